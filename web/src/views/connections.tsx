import { useState } from "preact/hooks";
import { hasRole, useCall } from "../core/api";
import { words } from "../core/format";
import type { Output, Schema } from "../core/types";
import { Action } from "../parts/action";
import { Fields, readFields } from "../parts/fields";
import { Card } from "../parts/frame";
import { Empty } from "../parts/states";
import { Badge, Time } from "../parts/status";
import { Paged, Table } from "../parts/table";

type ConnectionType = Output<"list_connection_types">["types"][0];

function credentialSchema({ credential }: ConnectionType): Schema {
  const properties = {
    secret: {
      type: "string",
      title: words(credential ?? ""),
      description: "Stored encrypted, and never shown",
    },
    secret_variable: {
      type: "string",
      title: "Or its variable",
      description: "In the server's environment",
    },
  };
  return credential ? { properties } : {};
}

function TypeFields({ type, config }: { type: ConnectionType; config?: Loose }) {
  return (
    <>
      <Fields schema={type.config} prefix="config." values={config} />
      <Fields schema={credentialSchema(type)} />
    </>
  );
}

function readType(form: HTMLFormElement, type: ConnectionType) {
  return {
    config: readFields(form, type.config, "config."),
    ...readFields(form, credentialSchema(type)),
  };
}

function NewConnection({ types }: { types: ConnectionType[] }) {
  const [type, choose] = useState(types[0]);
  return (
    <Action
      of="create_connection"
      label="New connection"
      kind="primary"
      input={{ type: type.name }}
      ask={["name", "env"]}
      read={(form) => readType(form, type)}
    >
      <div class="field">
        <label for="type">Type</label>
        <select
          id="type"
          value={type.name}
          onChange={(event) => choose(types[event.currentTarget.selectedIndex])}
        >
          {types.map(({ name }) => (
            <option key={name}>{name}</option>
          ))}
        </select>
      </div>
      <TypeFields key={type.name} type={type} />
    </Action>
  );
}

function Changes({ connection_id, types }: { connection_id: string; types: ConnectionType[] }) {
  const saved = useCall("get_connection", { connection_id, limit: 1 }).data;
  const type = types.find(({ name }) => name === saved?.type);
  if (!saved || !type) return null;
  return (
    <>
      <Action
        of="update_connection"
        label="Edit"
        input={{ connection_id }}
        ask={["name"]}
        values={saved}
        read={(form) => readType(form, type)}
      >
        <TypeFields type={type} config={saved.config} />
      </Action>
      <Action of="delete_connection" label="Delete" kind="danger" input={{ connection_id }}>
        <p>This removes {saved.name} and its credential.</p>
      </Action>
    </>
  );
}

export function Connections() {
  const types = useCall("list_connection_types", hasRole("admin") && {}, { once: true }).data
    ?.types;
  return (
    <Card title="Connections" tools={types && <NewConnection types={types} />}>
      <Paged of="list_connections" input={{}}>
        {({ result }) => (
          <Table
            rows={result}
            empty={
              <Empty title="No connections">
                An admin adds a database, a bucket or an orchestrator here.
              </Empty>
            }
            columns={{
              Name: ({ name, built_in }) => (
                <>
                  <b>{name}</b> {built_in && <small>built in</small>}
                </>
              ),
              Type: ({ type, env }) => `${type}, ${env}`,
              "Last used": (used) => (
                <>
                  <Time at={used.last_run_at ?? used.last_polled_at} />
                  <div class="error">{used.last_run_error ?? used.last_poll_error}</div>
                </>
              ),
              Actions: ({ id: connection_id, built_in }) => (
                <>
                  <Action
                    of="test_connection"
                    label="Test"
                    input={{ connection_id }}
                    show={({ name, ok }) => (
                      <p>
                        <Badge status={ok ? "pass" : "fail"} /> {name}{" "}
                        {ok ? "answers" : "does not answer"}.
                      </p>
                    )}
                  />
                  {types && !built_in && <Changes connection_id={connection_id} types={types} />}
                </>
              ),
            }}
          />
        )}
      </Paged>
    </Card>
  );
}
