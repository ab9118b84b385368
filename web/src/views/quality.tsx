import { hasRole, useCall } from "../core/api";
import { number } from "../core/format";
import { go, href } from "../core/route";
import { Action } from "../parts/action";
import { Card, Choice, Heading } from "../parts/frame";
import { Empty } from "../parts/states";
import { Time } from "../parts/status";
import { Paged, Table } from "../parts/table";
import { Alerts, Pipelines } from "./automation";
import { Incidents } from "./incident";
import { readTarget, TargetFields } from "./suite";
import { RunBadge, SuiteRuns } from "./suite_run";

function NewSuite() {
  const connections = useCall("list_connections", { limit: 200 }).data?.result ?? [];
  return (
    <Action
      of="create_suite"
      label="New suite"
      kind="primary"
      ask={["name", "connection_id"]}
      values={{ connection_id: connections.find(({ built_in }) => built_in)?.id }}
      choices={{ connection_id: Object.fromEntries(connections.map(({ id, name }) => [id, name])) }}
      read={readTarget}
      after={({ id }) => go(href(["suites", id]))}
    >
      <TargetFields />
    </Action>
  );
}

function Suites() {
  return (
    <Card>
      <Paged of="list_suites" input={{}}>
        {({ result }) => (
          <Table
            rows={result}
            empty={
              <Empty title="No suites yet">
                A suite holds the checks on one table. Choose New suite, or run{" "}
                <code>dbt test</code>.
              </Empty>
            }
            columns={{
              Suite: (suite) => <a href={href(["suites", suite.id])}>{suite.name}</a>,
              Verdict: (suite) => <RunBadge run={suite.last_run} />,
              Data: (suite) => <span class="muted">{suite.asset_name}</span>,
              "#Checks": (suite) => number(suite.check_count),
              "#Last run": (suite) => <Time at={suite.last_run?.at} />,
            }}
          />
        )}
      </Paged>
    </Card>
  );
}

export function Quality({ tab = "suites" }: { tab?: string }) {
  const tabs = {
    suites: <Suites />,
    incidents: <Incidents />,
    runs: <SuiteRuns />,
    pipelines: <Pipelines />,
    alerts: <Alerts />,
  };
  return (
    <>
      <Heading title="Quality" about="Checks on your data, dbt's tests among them.">
        {hasRole("member", "admin") && <NewSuite />}
      </Heading>
      <Choice
        label="Quality"
        names={Object.keys(tabs)}
        current={tab}
        link={(name) => href(["quality", name])}
      />
      {tabs[tab as keyof typeof tabs] ?? tabs.suites}
    </>
  );
}
