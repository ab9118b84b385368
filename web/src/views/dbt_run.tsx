import { useState } from "preact/hooks";
import { offered, useCall } from "../core/api";
import { duration, metric, number, words } from "../core/format";
import { go, hrefWith, modelHref, route } from "../core/route";
import type { Output } from "../core/types";
import { Card, Choice, Facts, Finding, Heading } from "../parts/frame";
import { Empty, Loaded, Notes } from "../parts/states";
import { Badge, Mark, Tally, Time, toneOf } from "../parts/status";
import { DataRows, PAGE_SIZE, Pager, Table, useOffset } from "../parts/table";
import { type Execution, Timeline } from "../pictures/timeline";

const AT_ONCE = 3; // failures whose rows are read without being asked for

function linkOf({ resource_type, unique_id }: Execution) {
  return /^(model|seed|snapshot)$/.test(resource_type) ? modelHref(unique_id) : undefined;
}

function RootPicker({ root }: { root?: string }) {
  const status = useCall("dbt_tools_status", {}).data;
  function pickRoot(event: Event) {
    event.preventDefault();
    go(hrefWith({ root: `${new FormData(event.target as HTMLFormElement).get("root")}`.trim() }));
  }
  return (
    <form class="row" onSubmit={pickRoot}>
      <input
        key={root}
        class="wide"
        name="root"
        list="roots"
        aria-label="Artifact root"
        placeholder="Another root: a folder, s3://… or gs://…"
        defaultValue={root}
      />
      <datalist id="roots">
        {status?.cachedTargets?.map(({ target }) => (
          <option key={target} value={target} />
        ))}
      </datalist>
      <button type="submit">Switch</button>
      {root && <a href={hrefWith({ root: null })}>Back to the usual root</a>}
    </form>
  );
}

function FailingRows({ test, atOnce }: { test: string; atOnce: boolean }) {
  const [wanted, want] = useState(atOnce);
  const rows = useCall("get_failing_rows", wanted && { unique_id: test }, { once: true });
  if (!wanted)
    return (
      <button type="button" onClick={() => want(true)}>
        Show its rows
      </button>
    );
  return (
    <Loaded of={rows}>
      {({ failing_rows, failing_rows_error }) => (
        <>
          <DataRows rows={failing_rows} />
          <small>
            {failing_rows_error ??
              (failing_rows?.length ? "A few rows that fail now, masked." : "No row fails now.")}
          </small>
        </>
      )}
    </Loaded>
  );
}

function Failures({ nodes, withRows }: { nodes: Execution[]; withRows: boolean }) {
  const [offset, goTo] = useOffset(nodes.length);
  return (
    <Card title={`Failures and warnings: ${nodes.length}`}>
      <ul>
        {nodes.slice(offset, offset + PAGE_SIZE).map((node, place) => (
          <Finding
            key={`${node.unique_id} ${node.completed_at}`}
            mark={<Mark status={node.status} />}
            title={node.name}
            href={linkOf(node)}
            aside={node.resource_type}
          >
            <pre class="message">{node.message}</pre>
            {withRows && node.resource_type === "test" && node.status !== "error" && (
              <FailingRows test={node.unique_id} atOnce={place < AT_ONCE} />
            )}
          </Finding>
        ))}
      </ul>
      <Pager offset={offset} total={nodes.length} go={goTo} />
    </Card>
  );
}

function Nodes({ nodes, metrics }: { nodes: Execution[]; metrics: string[] }) {
  const { sort = "time" } = route.use().query;
  const [offset, goTo] = useOffset([sort, nodes.length]);
  const size = (node: Execution) =>
    Number((sort === "time" ? node.execution_time : node.adapter_metrics?.[sort]) ?? 0);
  const costs = metrics.map((name) => [
    `#${words(name)}`,
    (node: Execution) => metric(name, node.adapter_metrics?.[name]),
  ]);
  const orders = metrics.length > 0 && (
    <Choice
      kind="segments"
      label="Largest first"
      names={["time", ...metrics]}
      current={sort}
      link={(name) => hrefWith({ sort: name })}
    />
  );
  return (
    <Card title="Time and warehouse cost" tools={orders}>
      <Table
        rows={nodes.toSorted((a, b) => size(b) - size(a)).slice(offset, offset + PAGE_SIZE)}
        columns={{
          Node: (node) => <a href={linkOf(node)}>{node.name}</a>,
          Type: (node) => <span class="muted">{node.resource_type}</span>,
          Status: (node) => <Badge status={node.status} />,
          "#Time": (node) => duration(node.execution_time),
          ...Object.fromEntries(costs),
        }}
      />
      <Pager offset={offset} total={nodes.length} go={goTo} />
      {!metrics.length && <small>The warehouse reported no costs for this command.</small>}
    </Card>
  );
}

function Report({ run, root }: { run: Output<"dbt_tools_get_run_summary">; root?: string }) {
  const { summary } = run;
  const nodes = summary.node_executions;
  const scopes = useCall("get_profile", {}, { once: true }).data?.scopes;
  const canQuery = !!offered.use()?.remote_query_database && !!scopes?.includes("query");
  const troubles = ["bad", "warn"].flatMap((tone) =>
    nodes.filter((node) => toneOf(node.status) === tone),
  );
  const totals = Object.entries(run.adapterTotals ?? {})
    .filter(([name]) => name.startsWith("total"))
    .map(([name, value]) => [name[5].toLowerCase() + name.slice(6), value] as const);
  if (!nodes.length)
    return (
      <Empty title="This root holds no results">
        Run <code>dbt build</code>, or switch to another root.
      </Empty>
    );
  return (
    <>
      <Notes notes={[summary.caveat, ...(run.notes ?? [])]} />
      <Card>
        <Facts
          large
          of={{
            Took: duration(summary.elapsed_time),
            "Work on all threads": duration(summary.total_execution_time),
            Nodes: number(summary.total_nodes),
            ...Object.fromEntries(
              totals.map(([name, value]) => [words(name), metric(name, value)]),
            ),
          }}
        />
        <Tally counts={summary.nodes_by_status} />
      </Card>
      <Card title="Timeline">
        <Timeline run={summary} link={linkOf} />
      </Card>
      {troubles.length > 0 && <Failures nodes={troubles} withRows={canQuery && !root} />}
      <Nodes nodes={nodes} metrics={totals.map(([name]) => name)} />
    </>
  );
}

export function DbtRun() {
  const { root } = route.use().query;
  const run = useCall("dbt_tools_get_run_summary", { target: root, timeline: true });
  const summary = run.data?.summary;
  return (
    <>
      <Heading
        title={summary?.command ? `dbt ${summary.command}` : "Runs"}
        about={
          summary?.generated_at && (
            <>
              The last dbt command, finished <Time at={summary.generated_at} />
            </>
          )
        }
      >
        <RootPicker root={root} />
      </Heading>
      <Loaded of={run}>{(data) => <Report run={data} root={root} />}</Loaded>
    </>
  );
}
