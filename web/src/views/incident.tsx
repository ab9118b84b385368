import { hasRole, useCall } from "../core/api";
import { number } from "../core/format";
import { href, hrefWith, modelHref, route } from "../core/route";
import type { Output } from "../core/types";
import { Action } from "../parts/action";
import { Card, Choice, Facts, Heading } from "../parts/frame";
import { Empty, Loaded, Problem } from "../parts/states";
import { Badge, Time } from "../parts/status";
import { Paged, Table } from "../parts/table";
import { CheckHistory, CheckResult } from "./check";
import { LikelyCause } from "./health";
import { Lineage, useGraph } from "./lineage";

function Responses({ incident }: { incident: { id: string; status: string } }) {
  const input = { incident_id: incident.id };
  if (!hasRole("member", "admin")) return null;
  return (
    <>
      {incident.status === "open" && (
        <Action of="ack_incident" label="Acknowledge" input={input} ask={["note"]} />
      )}
      {incident.status !== "resolved" && (
        <Action of="resolve_incident" label="Resolve" input={input} ask={["note"]} />
      )}
    </>
  );
}

export function Incidents({ suite_id }: { suite_id?: string }) {
  const { status = "unresolved" } = route.use().query;
  const filter = (
    <Choice
      kind="segments"
      label="Status"
      names={["unresolved", "open", "acknowledged", "resolved"]}
      current={status}
      link={(name) => hrefWith({ status: name })}
    />
  );
  return (
    <Card title="Incidents" tools={filter}>
      <Paged of="list_incidents" input={{ suite_id, status }}>
        {({ incidents }) => (
          <Table
            rows={incidents}
            empty={
              <Empty title={`No ${status} incidents`}>A check that warns or fails opens one.</Empty>
            }
            columns={{
              Severity: (incident) => <Badge status={incident.latest_severity} />,
              Check: (incident) => (
                <>
                  <a href={href(["incidents", incident.id])}>{incident.check_name}</a>
                  <br />
                  <small>{incident.asset_name}</small>
                </>
              ),
              Status: (incident) => incident.status,
              "#Times seen": (incident) => number(incident.occurrence_count),
              "#Last seen": (incident) => <Time at={incident.last_seen_at} />,
              Actions: (incident) => <Responses incident={incident} />,
            }}
          />
        )}
      </Paged>
    </Card>
  );
}

function Opened({ incident }: { incident: Output<"get_incident"> }) {
  const { suite_id, check_id, asset_id, evidence } = incident;
  const model = useCall("get_asset", asset_id && { asset_id, limit: 1 }).data?.summary.dbt_id;
  const health = useCall("model_health", model && { model, limit: 1 });
  const graph = useGraph(model);
  const pipeline = evidence?.upstream_pipeline_run;
  return (
    <>
      <Heading
        title={incident.check_name}
        above={["Incidents", "#/quality/incidents"]}
        badge={<Badge status={incident.status} />}
      >
        <Responses incident={incident} />
      </Heading>
      <LikelyCause health={health.data} />
      {health.error?.code !== "unknown_tool" && <Problem error={health.error} />}
      <Card>
        <Facts
          of={{
            Severity: <Badge status={incident.latest_severity} />,
            Data: <a href={model ? modelHref(model) : undefined}>{incident.asset_name}</a>,
            Opened: <Time at={incident.created_at} />,
            "Last seen": <Time at={incident.last_seen_at} />,
            "Times seen": number(incident.occurrence_count),
            "Assets downstream": number(evidence?.downstream_total),
            Check: <a href={href(["suites", suite_id, "checks", check_id])}>Its rule</a>,
            Before: incident.prior_incident_id && (
              <a href={href(["incidents", incident.prior_incident_id])}>The earlier incident</a>
            ),
            Pipeline:
              pipeline &&
              `${pipeline.provider}: ${pipeline.pipeline ?? pipeline.pipeline_or_dag_id}`,
            "Note on acknowledging": incident.acknowledge_note,
            "Note on resolving": incident.resolution_note,
          }}
        />
      </Card>
      <div class="columns">
        <CheckHistory suite_id={suite_id} check_id={check_id} />
        <CheckResult title="What failed" run_id={evidence?.run_id} check_id={check_id} />
      </div>
      {model && <Lineage model={model} graph={graph} />}
    </>
  );
}

export function Incident({ id }: { id: string }) {
  return (
    <Loaded of={useCall("get_incident", { incident_id: id })}>
      {(data) => <Opened incident={data} />}
    </Loaded>
  );
}
