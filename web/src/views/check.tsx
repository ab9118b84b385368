import { useCall } from "../core/api";
import { fromNow, number, text, words } from "../core/format";
import { go, href, hrefWith, route } from "../core/route";
import type { Maybe, Output } from "../core/types";
import { Action } from "../parts/action";
import { Card, Facts, Heading } from "../parts/frame";
import { ResultDetail } from "../parts/result";
import { Empty, Loaded } from "../parts/states";
import { Badge } from "../parts/status";
import { History, LEVELS } from "../pictures/history";
import { CheckForm } from "./check_form";
import { mayEdit } from "./suite";
import { RunButton } from "./suite_run";

type CheckIds = { suite_id: string; check_id: string };

export function CheckHistory(ids: CheckIds) {
  const check = useCall("get_check", ids).data;
  return (
    <Card title="History">
      <Loaded of={useCall("get_check_history", { ...ids, limit: 180 })}>
        {(history) => (
          <History history={history} check={check} link={(run) => href(["runs", run])} />
        )}
      </Loaded>
    </Card>
  );
}

export function CheckResult(props: { title: string; run_id: Maybe<string>; check_id: string }) {
  const { run_id, check_id } = props;
  const run = useCall("get_run_results", run_id && { run_id, limit: 5000 }, { once: true });
  const result = run.data?.checks.find((check) => check.check_id === check_id);
  const none = <Empty title="No result" />;
  return (
    <Card title={props.title} tools={result && <Badge status={result.status} />}>
      {run_id ? (
        <Loaded of={run}>{() => (result ? <ResultDetail result={result} /> : none)}</Loaded>
      ) : (
        none
      )}
    </Card>
  );
}

function Changes({ check, ids }: { check: Output<"get_check">; ids: CheckIds }) {
  return (
    <>
      <Action of="snooze_check" label="Snooze alerts" input={ids} ask={["hours"]} />
      {check.dbt_id ? (
        <small>dbt runs this test; edit it in the project.</small>
      ) : (
        <>
          <Action
            of="update_check"
            label={check.enabled ? "Disable" : "Enable"}
            input={{ ...ids, enabled: !check.enabled }}
          />
          <Action
            of="delete_check"
            label="Delete"
            kind="danger"
            input={ids}
            after={() => go(href(["suites", ids.suite_id]))}
          >
            <p>This archives {check.name}. Its past results stay, and its incident is resolved.</p>
          </Action>
          <a class="button" href={hrefWith({ edit: 1 })}>
            Edit
          </a>
          <RunButton suite_id={ids.suite_id} check_ids={[ids.check_id]} />
        </>
      )}
    </>
  );
}

function Saved({ ids, suite }: { ids: CheckIds; suite?: Output<"get_suite"> }) {
  const editing = route.use().query.edit;
  const history = useCall("get_check_history", { ...ids, limit: 1 }).data;
  const latest = history?.points[0];
  const status = history ? latest?.status : "unknown";
  return (
    <Loaded of={useCall("get_check", ids)}>
      {(check) => (
        <>
          <Heading
            title={check.name}
            above={[suite?.name, href(["suites", ids.suite_id])]}
            badge={<Badge status={check.enabled ? status : "disabled"} />}
            about={words(check.expectation_type)}
          >
            {!editing && mayEdit(suite) && <Changes check={check} ids={ids} />}
          </Heading>
          {editing ? (
            <CheckForm suite_id={ids.suite_id} check={check} />
          ) : (
            <>
              <Card>
                <Facts
                  of={Object.fromEntries([
                    ...Object.entries(check.config ?? {}).map(([name, value]) => [
                      words(name),
                      <code>{text(value)}</code>,
                    ]),
                    ...LEVELS.map((level) => [
                      `${words(level)} at`,
                      number(check[`${level}_threshold`]),
                    ]),
                    ["Version", check.version_no],
                    [
                      "Snooze ends",
                      check.alert_snoozed_until && fromNow(check.alert_snoozed_until),
                    ],
                  ])}
                />
              </Card>
              <div class="columns">
                <CheckHistory {...ids} />
                <CheckResult title="Latest result" run_id={latest?.run_id} check_id={check.id} />
              </div>
            </>
          )}
        </>
      )}
    </Loaded>
  );
}

export function Check({ suite: suite_id, id }: { suite: string; id: string }) {
  const suite = useCall("get_suite", { suite_id }).data;
  if (id !== "new") return <Saved ids={{ suite_id, check_id: id }} suite={suite} />;
  return (
    <>
      <Heading title="New check" above={[suite?.name, href(["suites", suite_id])]} />
      <CheckForm suite_id={suite_id} />
    </>
  );
}
