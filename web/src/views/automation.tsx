/* What starts runs, and who hears of them. */
import { useCall } from "../core/api";
import { href } from "../core/route";
import type { Maybe } from "../core/types";
import { Action } from "../parts/action";
import { Card, Facts } from "../parts/frame";
import { Empty, Loaded, Notes } from "../parts/states";
import { Badge, Time } from "../parts/status";
import { Paged, Table } from "../parts/table";

type Scope = { suite_id: string; editable: boolean };

function Switch({ on }: { on: Maybe<boolean> }) {
  return <Badge status={on ? "active" : "paused"} />;
}

function warnings(result: Loose) {
  const notes = result.notes ?? result.warnings?.map(({ message }: Loose) => message);
  return notes?.length ? <Notes notes={["It is saved.", ...notes]} /> : null;
}

export function Schedules({ suite_id, editable }: Scope) {
  const values = { cron: "0 6 * * *", timezone: Intl.DateTimeFormat().resolvedOptions().timeZone };
  const add = editable && (
    <Action
      of="create_schedule"
      label="New schedule"
      input={{ suite_id }}
      ask={["cron", "timezone"]}
      values={values}
      show={warnings}
    />
  );
  return (
    <Card title="Schedules" tools={add}>
      <Paged of="list_schedules" input={{ suite_id }}>
        {({ result }) => (
          <Table
            rows={result}
            empty={<Empty title="No schedule">Add one to run this suite at set times.</Empty>}
            columns={{
              When: ({ cron }) => <code>{cron}</code>,
              Zone: ({ timezone }) => timezone,
              State: ({ enabled }) => <Switch on={enabled} />,
              Next: ({ next_run_at }) => <Time at={next_run_at} />,
              Last: ({ last_run_at, last_skip_reason }) => (
                <>
                  <Time at={last_run_at} />{" "}
                  {last_skip_reason && <small>Skipped: {last_skip_reason}</small>}
                </>
              ),
              Actions: ({ id: schedule_id, ...schedule }) =>
                editable && (
                  <>
                    <Action
                      of="update_schedule"
                      label="Edit"
                      input={{ schedule_id }}
                      ask={["cron", "timezone", "enabled"]}
                      values={schedule}
                    />
                    <Action
                      of="delete_schedule"
                      label="Delete"
                      kind="danger"
                      input={{ schedule_id }}
                    >
                      <p>The suite will no longer run at {schedule.cron}.</p>
                    </Action>
                  </>
                ),
            }}
          />
        )}
      </Paged>
    </Card>
  );
}

export function Bindings({ suite_id, editable }: Scope) {
  const misses = useCall("get_near_misses", { suite_id }).data?.near_misses;
  const add = editable && (
    <Action
      of="create_trigger_binding"
      label="New binding"
      input={{ suite_id }}
      ask={["provider", "pipeline_or_dag_id", "env"]}
      show={warnings}
    />
  );
  return (
    <Card title="Pipeline bindings" tools={add}>
      <Notes
        notes={misses?.map(
          (miss) =>
            `${miss.pipeline_or_dag_id} ran in ${miss.run_env}, but is bound in ${miss.binding_env}.`,
        )}
      />
      <Paged of="list_trigger_bindings" input={{ suite_id }}>
        {({ result }) => (
          <Table
            rows={result}
            empty={
              <Empty title="No binding">Add one to run this suite after a pipeline succeeds.</Empty>
            }
            columns={{
              Pipeline: (binding) => binding.pipeline_or_dag_id,
              Provider: (binding) => `${binding.provider}, ${binding.env}`,
              State: ({ enabled }) => <Switch on={enabled} />,
              Actions: ({ id: binding_id, enabled, pipeline_or_dag_id }) =>
                editable && (
                  <>
                    <Action
                      of="update_trigger_binding"
                      label={enabled ? "Pause" : "Resume"}
                      input={{ binding_id, enabled: !enabled }}
                    />
                    <Action
                      of="delete_trigger_binding"
                      label="Delete"
                      kind="danger"
                      input={{ binding_id }}
                    >
                      <p>The suite will no longer run after {pipeline_or_dag_id}.</p>
                    </Action>
                  </>
                ),
            }}
          />
        )}
      </Paged>
    </Card>
  );
}

function Deliveries({
  of,
}: {
  of: { channel?: string; status?: string; error?: Maybe<string> }[];
}) {
  return (
    <div class="row">
      {of.map(({ channel, status, error }) => (
        <span key={channel}>
          <Badge status={status} label={`${channel}: ${status}`} /> <small>{error}</small>
        </span>
      ))}
    </div>
  );
}

export function Notifications({ suite_id, editable }: Scope) {
  const config = useCall("get_notification_config", { suite_id });
  const tools = editable && config.data && (
    <>
      {[config.data.webhook_source, config.data.slack_webhook_source].includes("suite") && (
        <Action
          of="set_notification_config"
          label="Remove webhooks"
          kind="danger"
          input={{ suite_id, webhook: "", slack_webhook: "" }}
        >
          <p>
            This suite's alerts will go to the workspace's Slack and Teams webhooks, if it has any.
          </p>
        </Action>
      )}
      <Action
        of="send_test_alert"
        label="Send a test"
        input={{ suite_id }}
        show={({ channels }) => (
          <Deliveries
            of={channels.map((sent) => ({ ...sent, status: sent.delivered ? "sent" : "failed" }))}
          />
        )}
      />
      <Action
        of="set_notification_config"
        label="Change"
        title="Notifications"
        input={{ suite_id }}
        ask={[
          "enabled",
          "alert_on",
          "slack_webhook",
          "webhook",
          "email_recipients",
          "auto_resolve_incidents",
        ]}
        values={config.data}
        read={(form) =>
          new FormData(form).get("email_recipients") ? {} : { email_recipients: "" }
        }
      />
    </>
  );
  const origin = (source: Maybe<string>) => (source ? `The ${source}'s` : "None");
  return (
    <>
      <Card title="Notifications" tools={tools}>
        <Loaded of={config}>
          {(data) => (
            <Facts
              of={{
                State: <Switch on={data.enabled} />,
                "Alert on": data.alert_on,
                Slack: origin(data.slack_webhook_source),
                Teams: origin(data.webhook_source),
                "E-mail": data.email_recipients ?? origin(data.email_recipients_source),
                "A pass resolves incidents": data.auto_resolve_incidents ? "Yes" : "No",
              }}
            />
          )}
        </Loaded>
      </Card>
      <Alerts suite_id={suite_id} />
    </>
  );
}

export function Alerts({ suite_id }: { suite_id?: string }) {
  return (
    <Card title="Alerts">
      <Paged of="list_alerts" input={{ suite_id }}>
        {({ alerts }) => (
          <Table
            rows={alerts}
            empty={
              <Empty title="No alerts yet">
                Each one shows here, with where it went or why it did not.
              </Empty>
            }
            columns={{
              Alert: ({ title, run_id }) => (
                <a href={run_id ? href(["runs", run_id]) : undefined}>{title}</a>
              ),
              Delivery: ({ silence, deliveries }) =>
                silence ? <small>{silence}</small> : <Deliveries of={deliveries} />,
              "#When": ({ created_at }) => <Time at={created_at} />,
            }}
          />
        )}
      </Paged>
    </Card>
  );
}

export function Pipelines() {
  return (
    <Card title="The latest run of each pipeline">
      <Paged of="list_pipelines" input={{}}>
        {({ pipelines }) => (
          <Table
            rows={pipelines}
            empty={
              <Empty title="No pipeline has reported">
                Add an Airflow, Data Factory or dbt connection in{" "}
                <a href="#/settings/connections">Settings</a>.
              </Empty>
            }
            columns={{
              Pipeline: (run) => run.pipeline,
              Provider: (run) => `${run.provider}, ${run.env}`,
              Status: (run) => (
                <>
                  <Badge status={run.status === "succeeded" ? "success" : run.status} />{" "}
                  <small>{run.failure_reason}</small>
                </>
              ),
              Checks: ({ dq_run }) =>
                dq_run && <a href={href(["runs", dq_run.run_id])}>Its suite run</a>,
              "#Finished": (run) => <Time at={run.finished_at} />,
            }}
          />
        )}
      </Paged>
    </Card>
  );
}
