export function Zoom({ by }: { by: (direction: number) => void }) {
  return (
    <div class="zoom">
      <button type="button" aria-label="Zoom out" onClick={() => by(-1)}>
        −
      </button>
      <button type="button" aria-label="Zoom in" onClick={() => by(1)}>
        +
      </button>
    </div>
  );
}
