const PATHS = {
  home: "M2.5 7.5 8 2.5l5.5 5v6h-3.7v-4H6.2v4H2.5z",
  explore: "M1.5 6h4v4h-4zM10.5 2h4v4h-4zM10.5 10h4v4h-4zM5.5 8c3 0 2-4 5-4M5.5 8c3 0 2 4 5 4",
  runs: "M2 3.5h7M5 8h9M3.5 12.5h6",
  quality: "M8 1.8 13.2 3.6v4c0 3.2-2.2 5.5-5.2 6.6-3-1.1-5.2-3.4-5.2-6.6v-4zM5.8 8l1.6 1.6 3-3.2",
  review: "M3.5 1.8h6l3 3v9.4h-9zM8 5v4M6 7h4M6 11.5h4",
  settings: "M2 4.5h6M11.5 4.5H14M2 11.5h2.5M8 11.5h6M8 2.8h3.5v3.4H8zM4.5 9.8H8v3.4H4.5z",
  search: "M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9zM10.5 10.5 14 14",
  theme: "M13.5 9.5A5.8 5.8 0 0 1 6.5 2.5a5.8 5.8 0 1 0 7 7z",
  leave: "M6.5 2.5h-4v11h4M6.5 8H14M11 5l3 3-3 3",
  good: "M3.5 8.5l3 3 6-7",
  warn: "M8 3v6.2M8 12.6v.2",
  bad: "M4.2 4.2l7.6 7.6M11.8 4.2l-7.6 7.6",
  idle: "M4.5 8h7",
  busy: "M8 2.5A5.5 5.5 0 1 1 2.5 8",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class={`icon icon-${name}`} viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
