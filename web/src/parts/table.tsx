import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { useCall } from "../core/api";
import { number, text } from "../core/format";
import type { Input, Maybe, Operation, Output } from "../core/types";
import { Loaded } from "./states";

/** By heading. One that starts with # holds numbers, and "Actions" holds buttons. */
export type Columns<Row> = Record<string, (row: Row) => ComponentChildren>;

function alignment(heading: string) {
  return heading === "Actions" ? "actions" : heading.startsWith("#") ? "figure" : undefined;
}

export function Table<Row>(props: {
  rows: Maybe<Row[]>;
  columns: Columns<Row>;
  empty?: ComponentChildren;
}) {
  const columns = Object.entries(props.columns);
  if (!props.rows?.length) return <>{props.empty}</>;
  return (
    <div class="scroller" tabIndex={0}>
      <table>
        <thead>
          <tr>
            {columns.map(([heading]) => (
              <th key={heading} class={alignment(heading)}>
                <span>{heading.replace(/^#/, "")}</span>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {props.rows.map((row, place) => (
            <tr key={(row as Loose).id ?? place}>
              {columns.map(([heading, cell]) => (
                <td
                  key={heading}
                  class={alignment(heading)}
                  data-heading={heading.replace(/^#/, "")}
                >
                  <div>{cell(row)}</div>
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

export function Cell({ value }: { value: unknown }) {
  return value === null ? <i class="muted">null</i> : text(value);
}

/** Rows of a user's data, under their own column names. */
export function DataRows({ rows }: { rows: Maybe<Loose[]> }) {
  const names = [...new Set(rows?.flatMap(Object.keys))];
  const columns = names.map((name) => [` ${name}`, (row: Loose) => <Cell value={row[name]} />]);
  return rows?.length ? (
    <div class="data">
      <Table rows={rows} columns={Object.fromEntries(columns)} />
    </div>
  ) : null;
}

export const PAGE_SIZE = 50;

export function Pager(props: { offset: number; total: number; go: (offset: number) => void }) {
  const { offset, total, go } = props;
  const end = Math.min(total, offset + PAGE_SIZE);
  return offset || end < total ? (
    <div class="pager row">
      <span class="muted">
        {number(Math.min(offset + 1, end))} to {number(end)} of {number(total)}
      </span>
      <button type="button" disabled={!offset} onClick={() => go(offset - PAGE_SIZE)}>
        Previous
      </button>
      <button type="button" disabled={end >= total} onClick={() => go(end)}>
        Next
      </button>
    </div>
  ) : null;
}

/** The offset within a list, which starts again when the list becomes another. */
export function useOffset(list: unknown): [number, (offset: number) => void] {
  const key = JSON.stringify(list);
  const [place, setPlace] = useState({ key, offset: 0 });
  return [place.key === key ? place.offset : 0, (offset) => setPlace({ key, offset })];
}

/** A list operation, a page at a time. */
export function Paged<Name extends Operation>(props: {
  of: Name;
  input: Input<Name>;
  once?: boolean;
  pollWhile?: (data: Output<Name>) => boolean;
  children: (data: Output<Name>) => ComponentChildren;
}) {
  const [offset, go] = useOffset([props.of, props.input]);
  const input = { ...props.input, limit: PAGE_SIZE, offset };
  return (
    <Loaded of={useCall(props.of, input, { once: props.once, pollWhile: props.pollWhile })}>
      {(data) => (
        <>
          {props.children(data)}
          <Pager offset={offset} total={(data as Loose).total} go={go} />
        </>
      )}
    </Loaded>
  );
}
