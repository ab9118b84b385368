/* Form fields from a JSON Schema, and their values back. The server does the validating. */
import { useId } from "preact/hooks";
import { capital, text, words } from "../core/format";
import { parseJson } from "../core/json";
import type { Schema } from "../core/types";

export interface FieldsProps {
  schema: Schema;
  values?: Loose;
  /** Keeps apart the fields of several schemas in one form. */
  prefix?: string;
  /** For a field that takes an id: what to call each one. */
  choices?: Record<string, Record<string, string>>;
  columns?: string[];
}

const SECRETS = /^(secret|key|webhook|slack_webhook)$/;
const LONG_TEXTS = /_query$|^(note|description)$/;

/** Where any type will do, 5 is a number, and 007 and "5" are text. */
function guessed(typed: string) {
  try {
    return parseJson(typed);
  } catch {
    return typed;
  }
}

function written(schema: Schema, value: unknown): string {
  if (value === undefined) return "";
  if (Array.isArray(value) && schema.type === "array")
    return value.map((item) => written(schema.items ?? {}, item)).join("\n");
  return !schema.type && guessed(text(value)) !== value ? JSON.stringify(value) : text(value);
}

function parsed(schema: Schema, typed: string): unknown {
  if (schema.type !== "array")
    return schema.type === "string" || schema.enum ? typed : guessed(typed);
  const lines = typed.split(/\r?\n/).filter((line) => line.trim());
  return lines.map((line) => parsed(schema.items ?? {}, line.trim()));
}

/** A field that was left empty is absent. */
export function readFields(form: HTMLFormElement, schema: Schema, prefix = ""): Loose {
  const data = new FormData(form);
  const values: Loose = {};
  for (const [name, member] of Object.entries(schema.properties ?? {})) {
    const typed = data.getAll(prefix + name).join("\n");
    if (typed.trim()) values[name] = parsed(member, typed);
  }
  return values;
}

export function pick(schema: Schema | undefined, names: string[]): Schema {
  const known = names.filter((name) => schema?.properties?.[name]);
  return {
    required: schema?.required,
    properties: Object.fromEntries(known.map((name) => [name, schema?.properties?.[name] ?? {}])),
  };
}

function optionsOf(schema: Schema) {
  if (schema.type === "boolean") return { true: "Yes", false: "No" };
  return schema.enum && Object.fromEntries(schema.enum.map((value) => [value, value]));
}

function Field({ name, schema, form }: { name: string; schema: Schema; form: FieldsProps }) {
  const id = useId();
  const required = form.schema.required?.includes(name);
  const value = written(schema, form.values?.[name] ?? schema.default);
  const isList = schema.type === "array";
  const options = form.choices?.[name] ?? optionsOf((isList && schema.items) || schema);
  const isLong = isList || schema.type === "object" || LONG_TEXTS.test(name);
  const about = [
    !form.choices?.[name] && schema.description && capital(schema.description).replace(/\.?$/, "."),
    isList && !options && "One on each line.",
    schema.type === "object" && "As JSON.",
  ];
  const common = {
    id,
    name: (form.prefix ?? "") + name,
    required,
    "aria-describedby": `${id}-about`,
  };
  return (
    <div class={isLong ? "field long" : "field"}>
      <label for={id}>{schema.title ?? words(name.replace(/_id$/, ""))}</label>
      {options ? (
        <select {...common} multiple={isList}>
          {!isList && (!required || !value) && (
            <option value="">{required ? "Choose" : "Not set"}</option>
          )}
          {Object.entries(options).map(([option, label]) => (
            <option key={option} value={option} selected={value.split("\n").includes(option)}>
              {label}
            </option>
          ))}
        </select>
      ) : isLong ? (
        <textarea {...common} rows={3} defaultValue={value} spellcheck={false} />
      ) : SECRETS.test(name) ? (
        <input {...common} type="password" autocomplete="off" />
      ) : (
        <input {...common} list={`${id}-list`} defaultValue={value} autocomplete="off" />
      )}
      {schema.format === "column" && (
        <datalist id={`${id}-list`}>
          {form.columns?.map((column) => (
            <option key={column} value={column} />
          ))}
        </datalist>
      )}
      <small id={`${id}-about`}>{about.filter(Boolean).join(" ")}</small>
    </div>
  );
}

export function Fields(form: FieldsProps) {
  return (
    <div class="fields">
      {Object.entries(form.schema.properties ?? {}).map(([name, schema]) => (
        <Field key={name} name={name} schema={schema} form={form} />
      ))}
    </div>
  );
}
