/* Any type of check, from the schemas that the server gives. */
import { useState } from "preact/hooks";
import { call, offered, refresh, useCall } from "../core/api";
import { number, words } from "../core/format";
import { go, href } from "../core/route";
import type { Output, Schema } from "../core/types";
import { useWork } from "../parts/action";
import { Fields, pick, readFields } from "../parts/fields";
import { Card } from "../parts/frame";
import { ResultDetail } from "../parts/result";
import { Empty, Loaded, Notes, Problem } from "../parts/states";
import { Badge } from "../parts/status";
import { LEVELS } from "../pictures/history";

type CheckType = Output<"list_check_types">["types"][0];
interface Props {
  suite_id: string;
  check?: Output<"get_check">;
}

const THRESHOLDS = LEVELS.map((level) => `${level}_threshold` as const);
const FIRST_TYPE = "expect_column_values_to_not_be_null";

function TypePicker(props: {
  types: CheckType[];
  type: CheckType;
  choose: (name: string) => void;
}) {
  return (
    <div class="field">
      <label for="type">Rule</label>
      <select
        id="type"
        value={props.type.name}
        onChange={(event) => props.choose(event.currentTarget.value)}
      >
        {props.types.map(({ name }) => (
          <option key={name} value={name}>
            {words(name)}
          </option>
        ))}
      </select>
    </div>
  );
}

function Form({
  suite_id,
  check,
  types,
  declared,
}: Props & { types: CheckType[]; declared: Schema }) {
  const [typeName, choose] = useState(check?.expectation_type ?? FIRST_TYPE);
  const [preview, setPreview] = useState<Output<"dryrun_check"> & { notes?: string[] }>();
  const [previewing, saving] = [useWork(), useWork()];
  const type = types.find(({ name }) => name === typeName) ?? types[0];
  const config = type.config as Schema;
  const columns = useCall("list_columns", { suite_id, limit: 1000 }, { once: true }).data?.columns;
  const needsSource = type.kind === "comparison" && !check;
  const connections = useCall("list_connections", needsSource && { limit: 200 }).data?.result ?? [];
  const naming = pick(declared, ["name", "dimension"]);
  const judging = pick(declared, [...THRESHOLDS, ...(needsSource ? ["source_connection_id"] : [])]);

  const ruleIn = (form: HTMLFormElement) => ({
    suite_id,
    expectation_type: type.name,
    config: readFields(form, config, "config."),
    ...readFields(form, judging),
  });

  async function save(form: HTMLFormElement) {
    const input = { ...ruleIn(form), ...(readFields(form, naming) as { name: string }) };
    const clear = [...THRESHOLDS, "dimension" as const].filter(
      (name) => !(name in input) && check?.[name] != null,
    );
    const saved = await (check
      ? call("update_check", { ...input, check_id: check.id, clear })
      : call("create_check", { ...input, kind: type.kind }));
    go(href(["suites", suite_id, "checks", saved.id]));
    refresh();
  }

  async function tryOut(form: HTMLFormElement) {
    const source_connection_id = check?.source_connection_id ?? undefined;
    setPreview(undefined);
    setPreview(
      await call("dryrun_check", { source_connection_id, ...ruleIn(form), kind: type.kind }),
    );
  }

  return (
    <div class="columns">
      <form class="card" onSubmit={saving.submit(save)} onInput={() => setPreview(undefined)}>
        <Fields schema={naming} values={check} />
        <TypePicker
          types={types.filter(({ kind }) => !check || kind === check.kind)}
          type={type}
          choose={choose}
        />
        <Fields schema={config} prefix="config." values={check?.config ?? {}} columns={columns} />
        <div>
          <h2>Thresholds</h2>
          <small>
            A metric at or above one gets that status. For a rule about rows, the metric is the
            percentage that break it.{" "}
            {type.needs_threshold
              ? "This rule needs a fail or critical threshold."
              : "With none, the rule alone decides."}
          </small>
        </div>
        <Fields
          schema={judging}
          values={check}
          choices={{
            source_connection_id: Object.fromEntries(connections.map(({ id, name }) => [id, name])),
          }}
        />
        <Problem error={saving.error} />
        <footer class="row">
          <button
            type="button"
            aria-busy={previewing.busy}
            onClick={({ currentTarget }) =>
              previewing.run(() => tryOut(currentTarget.form as HTMLFormElement))
            }
          >
            Preview
          </button>
          <button type="submit" class="primary" aria-busy={saving.busy}>
            Save the check
          </button>
        </footer>
      </form>
      <Card title="Preview" tools={preview && <Badge status={preview.status} />}>
        <div class="stack" aria-live="polite">
          <Problem error={previewing.error} />
          <Notes notes={preview?.notes} />
          {preview?.metric_value != null && <p>The metric is {number(preview.metric_value)}.</p>}
          {preview ? (
            <ResultDetail result={preview} />
          ) : (
            <Empty title="Try it first">Preview runs the rule on the data and saves nothing.</Empty>
          )}
        </div>
      </Card>
    </div>
  );
}

export function CheckForm(props: Props) {
  const operations = offered.use();
  const types = useCall("list_check_types", {}, { once: true });
  const declared = operations?.create_check;
  return (
    <Loaded of={operations ? types : {}}>
      {(data) =>
        declared ? (
          <Form {...props} types={data.types} declared={declared} />
        ) : (
          <Empty title="This server is read-only" />
        )
      }
    </Loaded>
  );
}
