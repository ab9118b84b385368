import { fromNow, NOTHING, number, words } from "../core/format";
import type { Maybe } from "../core/types";
import { Icon } from "./icon";

const STATUSES = {
  good: "pass success healthy resolved sent compatible optimal active",
  warn: "warn warning partial_success acknowledged stable",
  bad: "fail failed failing critical error runtime_error breaking open",
  busy: "running queued pending",
};
export type Tone = keyof typeof STATUSES | "idle";

const TONES = new Map(
  Object.entries(STATUSES).flatMap(([tone, names]) =>
    names.split(" ").map((name) => [name, tone as Tone]),
  ),
);

/** A status that is not known is never drawn as good. */
export function toneOf(status: Maybe<string>): Tone {
  return TONES.get(status?.toLowerCase().replace(" ", "_") ?? "") ?? "idle";
}

export function Badge({ status, label }: { status: Maybe<string>; label?: string }) {
  return (
    <span class={`badge ${toneOf(status)}`}>
      <Icon name={toneOf(status)} />
      {label ?? words(status ?? "not run")}
    </span>
  );
}

/** A status as a shape and a colour. */
export function Mark({ status }: { status: Maybe<string> }) {
  return (
    <span class={`mark ${toneOf(status)}`} role="img" aria-label={status ?? "unknown"}>
      <Icon name={toneOf(status)} />
    </span>
  );
}

export function Time({ at }: { at: Maybe<string> }) {
  return at ? (
    <time dateTime={at} title={new Date(at).toLocaleString()}>
      {fromNow(at)}
    </time>
  ) : (
    <span class="muted">{NOTHING}</span>
  );
}

/** Counts by status, as one bar and its legend. */
export function Tally({ counts }: { counts: Maybe<Loose> }) {
  const present = Object.entries<number>(counts ?? {}).filter(([, amount]) => amount);
  const whole = present.reduce((sum, [, amount]) => sum + amount, 0);
  if (!present.length) return null;
  return (
    <div class="tally">
      <div class="tally-bar">
        {present.map(([status, amount]) => (
          <i key={status} class={toneOf(status)} style={{ width: `${(100 * amount) / whole}%` }} />
        ))}
      </div>
      <ul class="legend">
        {present.map(([status, amount]) => (
          <li key={status} class={toneOf(status)}>
            <b>{number(amount)}</b> {status}
          </li>
        ))}
      </ul>
    </div>
  );
}
