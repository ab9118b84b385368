import "../style/timeline.css";
import { useMemo, useState } from "preact/hooks";
import { duration } from "../core/format";
import type { Output } from "../core/types";
import { Empty } from "../parts/states";
import { Badge, toneOf } from "../parts/status";
import { useWidth } from "./size";
import { Zoom } from "./zoom";

export type RunSummary = Output<"dbt_tools_get_run_summary">["summary"];
export type Execution = RunSummary["node_executions"][number];

/** Times become seconds from the first start. */
function arrange(executions: Execution[]) {
  const timed = executions
    .map((node) => ({
      node,
      start: Date.parse(node.started_at ?? "") / 1000,
      end: Date.parse(node.completed_at ?? "") / 1000,
    }))
    .filter(({ start, end }) => end >= start)
    .sort((a, b) => a.start - b.start);
  const bars = timed.map(({ node, start, end }) => ({
    node,
    start: start - timed[0].start,
    end: end - timed[0].start,
  }));
  const lanes = [
    ...Map.groupBy(bars, ({ node }) => node.thread_id?.replace(/ \(.*/, "") ?? "Thread"),
  ];
  lanes.sort(([a], [b]) => a.localeCompare(b, "en", { numeric: true }));
  const span = bars.reduce((latest, { end }) => Math.max(latest, end), 0.001);
  return { lanes, span, untimed: executions.length - bars.length };
}

function ticks(span: number, wanted: number) {
  const unit = span / wanted > 30 ? 60 : 1;
  const power = unit * 10 ** Math.floor(Math.log10(span / wanted / unit));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= span / wanted) ?? 10);
  return Array.from({ length: Math.ceil((span * 0.97) / step) }, (_, place) => place * step);
}

function Chosen({
  node,
  link,
}: {
  node?: Execution;
  link?: (node: Execution) => string | undefined;
}) {
  if (!node) return <span class="muted">Choose a bar to see its result.</span>;
  return (
    <>
      <Badge status={node.status} />
      <a href={link?.(node)}>{node.name}</a>
      <span class="muted">
        {node.resource_type} · {duration(node.execution_time)} {node.message && `· ${node.message}`}
      </span>
    </>
  );
}

export function Timeline(props: {
  run: RunSummary;
  link?: (node: Execution) => string | undefined;
}) {
  const { node_executions, critical_path } = props.run;
  const { lanes, span, untimed } = useMemo(() => arrange(node_executions), [node_executions]);
  const [frame, room] = useWidth();
  const [zoom, setZoom] = useState(1);
  const [chosen, choose] = useState<Execution>();
  const critical = new Set(critical_path?.path);
  const share = (seconds: number) => `${(100 * seconds) / span}%`;

  const bar = ({ node, start, end }: (typeof lanes)[0][1][0]) => {
    const isCritical = critical.has(node.unique_id);
    const tone = toneOf(node.status);
    return (
      <button
        key={node.unique_id}
        type="button"
        class={`bar ${tone} ${isCritical ? "critical" : ""}`}
        style={{ left: share(start), width: share(end - start) }}
        title={`${node.name}: ${node.status}, ${duration(node.execution_time)}`}
        tabIndex={isCritical || tone !== "good" ? 0 : -1}
        aria-pressed={chosen?.unique_id === node.unique_id}
        onClick={() => choose(node)}
      >
        {((end - start) / span) * room * zoom > 48 && node.name}
      </button>
    );
  };

  return (
    <div class="timeline stack" ref={frame}>
      {lanes.length ? (
        <>
          <div class="scroller">
            <div class="lanes" style={{ width: `${100 * zoom}%` }}>
              <div class="lane">
                <span />
                <div class="track axis">
                  {ticks(span, Math.max(2, (room * zoom) / 120)).map((tick) => (
                    <small key={tick} style={{ left: share(tick) }}>
                      {tick ? duration(tick) : "0"}
                    </small>
                  ))}
                </div>
              </div>
              {lanes.map(([thread, bars]) => (
                <div class="lane" key={thread}>
                  <span>{thread}</span>
                  <div class="track">{bars.map(bar)}</div>
                </div>
              ))}
            </div>
          </div>
          <div class="row spread">
            <div class="row" aria-live="polite">
              <Chosen node={chosen} link={props.link} />
            </div>
            <div class="row">
              <ul class="legend">
                {critical_path && (
                  <li class="path">critical path, {duration(critical_path.total_time)}</li>
                )}
                {untimed > 0 && <li class="idle">{untimed} without timing, not drawn</li>}
              </ul>
              <Zoom by={(direction) => setZoom(Math.max(1, Math.min(64, zoom * 2 ** direction)))} />
            </div>
          </div>
        </>
      ) : (
        <Empty title="No timings">
          Run <code>dbt build</code> to see its work by thread.
        </Empty>
      )}
    </div>
  );
}
