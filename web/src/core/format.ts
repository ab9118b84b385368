import type { Maybe } from "./types";

export const NOTHING = "–";
const plain = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });
const small = new Intl.NumberFormat("en", { maximumSignificantDigits: 2 });
const precise = new Intl.NumberFormat("en", { maximumFractionDigits: 9 });
const relative = new Intl.RelativeTimeFormat("en", { numeric: "auto" });

export function number(value: Maybe<number>) {
  if (typeof value !== "number") return value == null ? NOTHING : text(value);
  if (Math.abs(value) < 0.1) return small.format(value);
  // 0.999 must not read as 1 beside a threshold of 1.
  return (Number.isInteger(+value.toFixed(2)) ? precise : plain).format(value);
}

export function count(value: Maybe<number>, noun: string) {
  return `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
}

export function duration(seconds: Maybe<number>) {
  if (seconds == null) return NOTHING;
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 120) return `${number(+seconds.toFixed(seconds < 10 ? 2 : 0))} s`;
  return seconds < 7200 ? `${+(seconds / 60).toFixed(1)} min` : `${+(seconds / 3600).toFixed(1)} h`;
}

export function bytes(value: number) {
  const power = Math.min(5, Math.floor(Math.log10(Math.max(1, value)) / 3));
  return `${plain.format(value / 1000 ** power)} ${["B", "kB", "MB", "GB", "TB", "PB"][power]}`;
}

export function fromNow(time: string) {
  const minutes = (Date.parse(time) - Date.now()) / 60000;
  if (Number.isNaN(minutes)) return time;
  if (Math.abs(minutes) < 1) return minutes > 0.1 ? "within a minute" : "just now";
  if (Math.abs(minutes) < 60) return relative.format(Math.trunc(minutes), "minute");
  if (Math.abs(minutes) < 2880) return relative.format(Math.trunc(minutes / 60), "hour");
  return relative.format(Math.trunc(minutes / 1440), "day");
}

export function capital(sentence: string) {
  return sentence.replace(/^[a-z]+\b(?![_./])/, (word) => word[0].toUpperCase() + word.slice(1));
}

/** min_value and rowsAffected as a person would write them. */
export function words(name: string) {
  const spaced = name.replace(/([a-z])([A-Z])/g, "$1 $2").replace(/[_:]/g, " ");
  return capital(
    spaced
      .trim()
      .toLowerCase()
      .replace(/\b(sql|url|ssl|json)\b/g, (short) => short.toUpperCase()),
  );
}

export function text(value: unknown): string {
  return typeof value === "string" ? value : (JSON.stringify(value) ?? "");
}

export function pairs(object: Maybe<Loose>) {
  return Object.entries(object ?? {})
    .filter(([, value]) => value != null)
    .map(([name, value]) => `${name}: ${text(value)}`)
    .join(", ");
}

/** A warehouse's figure, by the name that it has in the results. */
export function metric(name: string, value: Maybe<number>) {
  if (typeof value !== "number") return number(value);
  if (/bytes/i.test(name)) return bytes(value);
  return name.endsWith("Ms") ? duration(value / 1000) : number(value);
}
