/* The graph around a model, and a column's path through it. */
import { useCall } from "../core/api";
import { count } from "../core/format";
import { hrefWith, modelHref, route } from "../core/route";
import type { Maybe } from "../core/types";
import { Card, Choice } from "../parts/frame";
import { Loaded, Notes, Problem } from "../parts/states";
import { Table } from "../parts/table";
import { Graph } from "../pictures/graph";
import { splitColumn } from "../pictures/layout";
import { traceGaps } from "../pictures/trace";

const REACHES: Record<string, { depth: number; limit: number }> = {
  direct: { depth: 1, limit: 200 },
  near: { depth: 4, limit: 30 },
  far: { depth: 1000, limit: 200 },
};
const MOST_STEPS = 60;

/** Apart from the drawing, so that it can be asked for beside the model and not after it. */
export function useGraph(model: Maybe<string>) {
  const { root: target, reach = "near" } = route.use().query;
  return useCall("get_lineage_graph", model && { model, target, ...REACHES[reach] });
}
export type GraphAnswer = ReturnType<typeof useGraph>;

export function Lineage({
  model,
  graph,
  columns = [],
}: {
  model: string;
  graph: GraphAnswer;
  columns?: string[];
}) {
  const { root: target, column, reach = "near" } = route.use().query;
  const traces = ["upstream", "downstream"].map((direction) =>
    useCall("column_lineage", column && { model, target, column, direction, limit: MOST_STEPS }),
  );
  const whole = traces.every(({ data, error }) => data || error);
  const flows = whole ? traces.flatMap(({ data }) => data?.edges ?? []) : [];
  const known = new Set(graph.data?.nodes.map(({ label }) => label));
  const traced = flows.flatMap(({ from, to }) =>
    [from, to].map((end) => splitColumn(end, known)[0]),
  );
  const models = [...new Set([...known, ...traced])];
  const health = useCall("list_verdicts", graph.data && { models, target }, { keep: true });
  const reaches = (
    <Choice
      kind="segments"
      label="Reach"
      names={Object.keys(REACHES)}
      current={reach}
      link={(name) => hrefWith({ reach: name })}
    />
  );
  return (
    <>
      <Card title="Lineage" tools={reaches}>
        {columns.length > 0 && (
          <Choice
            kind="chips"
            label="Trace a column"
            names={columns}
            current={column ?? ""}
            title={(name) => name}
            link={(name) => hrefWith({ column: name === column ? null : name })}
          />
        )}
        <Problem error={traces[0].error ?? traces[1].error ?? health.error} />
        <Notes notes={traces.flatMap(({ data }) => (data ? traceGaps(data) : []))} />
        <Loaded of={graph}>
          {({ nodes, total }) => (
            <>
              <Graph
                resources={nodes}
                flows={flows}
                focus={nodes[0].label}
                column={column}
                verdicts={health.data?.verdicts ?? {}}
                link={(label, name) => modelHref(label, { column: name })}
              />
              {nodes.length < total && (
                <small>
                  The nearest {nodes.length} of {count(total, "resource")}. Choose one to go on from
                  there.
                </small>
              )}
            </>
          )}
        </Loaded>
      </Card>
      {column && whole && !traces.some(({ error }) => error) && (
        <Card title={`The path of ${column}`}>
          <Table
            rows={flows.toSorted((a, b) => +(a.kind === "condition") - +(b.kind === "condition"))}
            empty={<p class="muted">No step leads to this column, or from it.</p>}
            columns={{
              From: (step) => step.from,
              To: (step) => step.to,
              How: (step) => <span class="muted">{step.kind}</span>,
              Expression: (step) => step.kind !== "copy" && <code>{step.expression}</code>,
              Where: (step) => (
                <small class="path">{[step.file, step.line].filter(Boolean).join(":")}</small>
              ),
            }}
          />
        </Card>
      )}
    </>
  );
}
