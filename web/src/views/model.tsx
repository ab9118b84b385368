import { useCall } from "../core/api";
import { hrefWith, route } from "../core/route";
import type { Output } from "../core/types";
import { Card, Choice, Facts, Heading } from "../parts/frame";
import { Sql } from "../parts/sql";
import { Empty, Loaded, Notes } from "../parts/states";
import { Badge } from "../parts/status";
import { Table } from "../parts/table";
import { HealthReport, LikelyCause } from "./health";
import { type GraphAnswer, Lineage } from "./lineage";

type Props = { model: Output<"get_model"> };

function Columns({ model }: Props) {
  const testsOf = (name: string) =>
    model.tests.filter(({ column }) => column?.toLowerCase() === name.toLowerCase());
  return (
    <Card>
      <Notes
        notes={[model.columns_unknown && `It may have more columns: ${model.columns_unknown}`]}
      />
      <Table
        rows={model.columns}
        empty={<Empty title="No column is known" />}
        columns={{
          Column: ({ name }) => <a href={hrefWith({ tab: null, column: name })}>{name}</a>,
          Type: ({ type }) => <small>{type}</small>,
          Description: ({ description }) => description,
          Tests: ({ name }) => (
            <div class="row">
              {testsOf(name).map((test, place) => (
                <Badge key={place} status={test.status} label={test.name} />
              ))}
            </div>
          ),
        }}
      />
      {!model.columns.some(({ type }) => type) && (
        <small>
          Run <code>dbt docs generate</code> to see the types.
        </small>
      )}
    </Card>
  );
}

function Code({ model }: Props) {
  if (!model.sql) return <Empty title={`This ${model.type} has no SQL`} />;
  return (
    <>
      <Card title="As written" tools={<small>{model.file}</small>}>
        <Sql code={model.sql} />
      </Card>
      {model.compiled_sql && (
        <Card title="As dbt last compiled it">
          <Sql code={model.compiled_sql} />
        </Card>
      )}
    </>
  );
}

function Tests({ model }: Props) {
  return (
    <Card title="Tests in the last dbt command">
      <Table
        rows={model.tests}
        empty={
          <Empty title="dbt has not parsed any test of it">
            Run <code>dbt build</code> if its YAML has <code>data_tests</code>. If not, add some, or{" "}
            <a href="#/quality">create a suite</a>.
          </Empty>
        }
        columns={{
          Result: (test) => <Badge status={test.status} />,
          Test: (test) => test.name,
          Column: (test) => test.column,
          Message: (test) => <small>{test.message}</small>,
        }}
      />
    </Card>
  );
}

export function Model({ model, graph }: Props & { graph: GraphAnswer }) {
  const { tab = "lineage", root } = route.use().query;
  const health = useCall("model_health", model.in_project && { model: model.id, limit: 1 });
  const tabs = {
    lineage: (
      <Lineage model={model.id} graph={graph} columns={model.columns.map(({ name }) => name)} />
    ),
    columns: <Columns model={model} />,
    sql: <Code model={model} />,
    tests: <Tests model={model} />,
    ...(model.in_project && {
      health: <Loaded of={health}>{(data) => <HealthReport health={data} />}</Loaded>,
    }),
  };
  return (
    <>
      <Heading
        title={model.label}
        badge={health.data && <Badge status={health.data.verdict} />}
        about={model.description}
      >
        <Facts
          of={{
            Kind: [model.type, model.materialized !== model.type && model.materialized]
              .filter(Boolean)
              .join(", "),
            Relation: model.relation && <code>{model.relation}</code>,
            Artifacts: root,
          }}
        />
      </Heading>
      <Notes notes={model.notes} />
      <LikelyCause health={health.data} />
      <Choice
        label="Model"
        names={Object.keys(tabs)}
        current={tab}
        link={(name) => hrefWith({ tab: name })}
      />
      {tabs[tab as keyof typeof tabs] ?? tabs.lineage}
    </>
  );
}
