import { count } from "../core/format";
import type { Output } from "../core/types";
import { Empty } from "../parts/states";
import { Mark, toneOf } from "../parts/status";
import { Chart } from "./chart";

export const LEVELS = ["warn", "fail", "critical"] as const;
const STRIP_LENGTH = 60;

export function History(props: {
  history: Output<"get_check_history">;
  check?: Output<"get_check">;
  link?: (run: string) => string;
}) {
  const points = props.history.points.toSorted((a, b) => Date.parse(a.at) - Date.parse(b.at));
  if (!points.length)
    return <Empty title="No results yet">Run the check to start its history.</Empty>;
  const thresholds = LEVELS.flatMap((name) => {
    const value = props.check?.[`${name}_threshold`];
    return value == null ? [] : { name, value, tone: toneOf(name) };
  });
  const latest = points.slice(-STRIP_LENGTH);
  return (
    <div class="stack">
      {points.some((point) => point.metric_value != null) && (
        <Chart
          label={`The check's metric in ${count(points.length, "run")}`}
          thresholds={thresholds}
          points={points.map(({ at, metric_value, status }) => ({
            at,
            value: metric_value,
            tone: toneOf(status),
            remark: status,
          }))}
        />
      )}
      <div class="strip">
        {latest.map(({ run_id, at, status }) => (
          <a key={run_id} href={props.link?.(run_id)} title={new Date(at).toLocaleString()}>
            <Mark status={status} />
          </a>
        ))}
        <small>
          {latest.length} of {count(props.history.total, "result")}, newest last
        </small>
      </div>
    </div>
  );
}
