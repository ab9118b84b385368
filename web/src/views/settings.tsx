import { hasRole } from "../core/api";
import { pairs } from "../core/format";
import { href, hrefWith, route } from "../core/route";
import { Action } from "../parts/action";
import { Card, Choice, Heading } from "../parts/frame";
import { Empty } from "../parts/states";
import { Badge, Time } from "../parts/status";
import { Paged, Table } from "../parts/table";
import { Connections } from "./connections";
import { People } from "./people";

function Keys() {
  const add = (
    <Action
      of="create_key"
      label="New key"
      kind="primary"
      ask={
        hasRole("admin") ? ["name", "days", "email", "role", "scopes"] : ["name", "days", "scopes"]
      }
      show={({ key }) => (
        <>
          <p>Copy this key now. It is not shown again.</p>
          <code class="secret">{key}</code>
        </>
      )}
    />
  );
  return (
    <Card title="API keys" tools={add}>
      <Paged of="list_keys" input={{}}>
        {({ keys }) => (
          <Table
            rows={keys}
            empty={
              <Empty title="No keys">A key lets an assistant or a script call this server.</Empty>
            }
            columns={{
              Key: (key) => (
                <>
                  {key.name} <code>{key.key_prefix}…</code>
                </>
              ),
              Owner: (key) => key.email,
              Scopes: (key) => <small>{key.scopes.join(", ")}</small>,
              "Last used": (key) => <Time at={key.last_used_at} />,
              Expires: (key) =>
                key.revoked_at ? <Badge status="revoked" /> : <Time at={key.expires_at} />,
              Actions: (key) =>
                !key.revoked_at && (
                  <Action of="revoke_key" label="Revoke" kind="danger" input={{ key_id: key.id }}>
                    <p>Whatever uses {key.key_prefix}… stops working at once.</p>
                  </Action>
                ),
            }}
          />
        )}
      </Paged>
    </Card>
  );
}

function Audit() {
  const { only } = route.use().query;
  const filter = (
    <Choice
      kind="segments"
      label="Kind of event"
      names={["all", "config", "access"]}
      current={only ?? "all"}
      link={(name) => hrefWith({ only: name === "all" ? null : name })}
    />
  );
  return (
    <Card title="Audit log" tools={filter}>
      <Paged of="list_audit_events" input={{ action_class: only }}>
        {({ events }) => (
          <Table
            rows={events}
            empty={<Empty title="Nothing is recorded yet" />}
            columns={{
              When: (event) => <Time at={event.occurred_at} />,
              Who: (event) => event.actor_label,
              Action: (event) => <code>{event.action}</code>,
              Details: ({ entity_type, entity_id, before, after }) => (
                <details>
                  <summary>{after?.name ?? before?.name ?? entity_type ?? "Details"}</summary>
                  <small>{pairs({ id: entity_id, before, after })}</small>
                </details>
              ),
            }}
          />
        )}
      </Paged>
    </Card>
  );
}

export function Settings({ tab = "connections" }: { tab?: string }) {
  const tabs = {
    connections: <Connections />,
    ...(hasRole("admin") && { people: <People /> }),
    keys: <Keys />,
    ...(hasRole("admin") && { audit: <Audit /> }),
  };
  return (
    <>
      <Heading title="Settings" />
      <Choice
        label="Settings"
        names={Object.keys(tabs)}
        current={tab}
        link={(name) => href(["settings", name])}
      />
      {tabs[tab as keyof typeof tabs] ?? tabs.connections}
    </>
  );
}
