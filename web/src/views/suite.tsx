import { useCall } from "../core/api";
import { number, pairs, words } from "../core/format";
import { go, href, modelHref } from "../core/route";
import type { Maybe, Output, Schema } from "../core/types";
import { Action } from "../parts/action";
import { Fields, readFields } from "../parts/fields";
import { Card, Choice, Heading } from "../parts/frame";
import { Empty, Loaded, Problem } from "../parts/states";
import { Badge, Tally, Time } from "../parts/status";
import { Paged, Table } from "../parts/table";
import { Bindings, Notifications, Schedules } from "./automation";
import { Incidents } from "./incident";
import { Shares } from "./people";
import { isUnfinished, RunButton, SuiteRuns } from "./suite_run";

type SuiteDetails = Output<"get_suite">;

const TARGET: Schema = {
  properties: {
    table: { type: "string", title: "Model or table" },
    schema: { type: "string", description: "Of a table that dbt does not know" },
    path: { type: "string", title: "Or a file", description: "CSV, Parquet or JSON" },
  },
};

export function TargetFields({ target }: { target?: Maybe<Loose> }) {
  return <Fields schema={TARGET} prefix="target." values={target ?? {}} />;
}

/** What the form has no field for, such as sampling, stays as it was. */
export function readTarget(form: HTMLFormElement, old?: Maybe<Loose>) {
  const { table, schema, path, ...kept } = old ?? {};
  const typed = readFields(form, TARGET, "target.");
  const isSame = typed.table === table && typed.schema === schema && typed.path === path;
  return isSame ? {} : { target: { ...kept, ...typed } };
}

export function mayEdit(suite: Maybe<SuiteDetails>) {
  return !!suite && suite.my_permission !== "view";
}

function Checks({ suite }: { suite: SuiteDetails }) {
  const runs = useCall(
    "list_runs",
    { suite_id: suite.id, limit: 1 },
    { pollWhile: (data) => data.runs.some(isUnfinished) },
  );
  const run = runs.data?.runs[0];
  const latest = useCall("get_run_results", run?.results_final && { run_id: run.id, limit: 5000 }, {
    once: true,
  });
  const { checks, counts } = latest.data ?? {};
  const unjudged = isUnfinished(run) ? run?.status : null;
  const results = new Map(checks?.map((result) => [result.check_id, result]));
  const lastRun = run && (
    <a href={href(["runs", run.id])}>
      Last run: {run.status === "succeeded" ? <Time at={run.finished_at} /> : run.status}
    </a>
  );
  return (
    <Card title="Checks" tools={lastRun}>
      <Problem error={runs.error ?? latest.error} />
      {!!checks?.length && <Tally counts={counts} />}
      <Paged of="list_checks" input={{ suite_id: suite.id }}>
        {(page) => (
          <Table
            rows={page.checks}
            empty={<Empty title="No checks yet">Choose New check to add the first.</Empty>}
            columns={{
              Check: (check) => (
                <a href={href(["suites", suite.id, "checks", check.id])}>{check.name}</a>
              ),
              "In the last run": (check) =>
                (latest.data || (runs.data && !run?.results_final)) && (
                  <Badge
                    status={
                      check.enabled ? (results.get(check.id)?.status ?? unjudged) : "disabled"
                    }
                  />
                ),
              Rule: (check) => (
                <small>
                  {words(check.expectation_type)}
                  <br />
                  {pairs(check.config)}
                </small>
              ),
              "#Metric": (check) => number(results.get(check.id)?.metric_value),
            }}
          />
        )}
      </Paged>
    </Card>
  );
}

function Opened({ suite, tab }: { suite: SuiteDetails; tab: string }) {
  const asset = useCall("get_asset", suite.asset_id && { asset_id: suite.asset_id, limit: 1 }).data
    ?.summary;
  const scope = { suite_id: suite.id, editable: mayEdit(suite) };
  const isOwner = suite.my_permission === "owner" || suite.my_permission === "admin";
  const tabs = {
    checks: <Checks suite={suite} />,
    runs: <SuiteRuns suite_id={suite.id} />,
    incidents: <Incidents suite_id={suite.id} />,
    automation: (
      <>
        <Schedules {...scope} />
        <Bindings {...scope} />
        <Notifications {...scope} />
      </>
    ),
    ...(isOwner && { sharing: <Shares suite_id={suite.id} /> }),
  };
  return (
    <>
      <Heading
        title={suite.name}
        above={["Suites", "#/quality"]}
        about={
          <>
            {asset?.dbt_id ? (
              <a href={modelHref(asset.dbt_id)}>{asset.name}</a>
            ) : (
              pairs(suite.target)
            )}
            {suite.description && ` · ${suite.description}`}
          </>
        }
      >
        {isOwner && (
          <Action
            of="delete_suite"
            label="Delete"
            kind="danger"
            input={{ suite_id: suite.id }}
            after={() => go("#/quality")}
          >
            <p>
              This removes {suite.name} for good, with its checks, runs, incidents and schedules.
            </p>
          </Action>
        )}
        {scope.editable && (
          <>
            <Action
              of="update_suite"
              label="Edit"
              input={{ suite_id: suite.id }}
              ask={["name", "description"]}
              values={suite}
              read={(form) => ({
                description: `${new FormData(form).get("description")}`,
                ...readTarget(form, suite.target),
              })}
            >
              <TargetFields target={suite.target} />
            </Action>
            <a class="button" href={href(["suites", suite.id, "checks", "new"])}>
              New check
            </a>
            <RunButton suite_id={suite.id} />
          </>
        )}
      </Heading>
      <Choice
        label="Suite"
        names={Object.keys(tabs)}
        current={tab}
        link={(name) => href(["suites", suite.id, name])}
      />
      {tabs[tab as keyof typeof tabs] ?? tabs.checks}
    </>
  );
}

export function Suite({ id, tab = "checks" }: { id: string; tab?: string }) {
  return (
    <Loaded of={useCall("get_suite", { suite_id: id })}>
      {(suite) => <Opened suite={suite} tab={tab} />}
    </Loaded>
  );
}
