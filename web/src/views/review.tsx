import { useState } from "preact/hooks";
import { useCall } from "../core/api";
import { count, number, text } from "../core/format";
import { go, hrefWith, modelHref, route } from "../core/route";
import type { Output } from "../core/types";
import { Card, Facts, Finding, Heading } from "../parts/frame";
import { Empty, Loaded, Notes } from "../parts/states";
import { Badge, Mark } from "../parts/status";
import { DataRows, Table } from "../parts/table";

type Findings = Output<"review_changes">;
const LIMIT = 500;

/** A changed cell reads "before → after". */
function exampleRow({ change, before, after }: Loose) {
  const cells = Object.entries(after ?? before).map(([name, value]) => [
    name,
    before && after && text(before[name]) !== text(value)
      ? `${text(before[name])} → ${text(value)}`
      : value,
  ]);
  return { "(row)": change, ...Object.fromEntries(cells) };
}

function DataDiff({ diff }: { diff: Loose }) {
  return (
    <Card
      title={`Data in ${diff.model}`}
      tools={<small>Matched on {diff.matched_on?.join(", ") ?? "whole rows"}</small>}
    >
      <Facts
        large
        of={{
          "Rows before": number(diff.rows_before),
          "Rows after": number(diff.rows_after),
          Changed: number(diff.rows_changed),
          Added: number(diff.rows_added),
          Removed: number(diff.rows_removed),
        }}
      />
      <div class="row">
        {diff.columns.map(({ column, rows_changed, type_before, type_after }: Loose) => (
          <span key={column} class="badge warn">
            {column}: {count(rows_changed, "row")}{" "}
            {type_after && `(${type_before} → ${type_after})`}
          </span>
        ))}
      </div>
      <DataRows rows={diff.examples.map(exampleRow)} />
      {diff.note && <small>{diff.note}</small>}
    </Card>
  );
}

function ColumnChanges({ change }: { change: Findings["changed"][0] }) {
  const kinds = [
    ["good", "+", change.added],
    ["bad", "−", change.removed],
    ["warn", "~", change.altered],
    ["idle", "", change.also],
  ] as const;
  return (
    <div class="row">
      {kinds.flatMap(([tone, sign, names]) =>
        names?.map((name) => (
          <span key={sign + name} class={`badge ${tone}`}>
            {sign} {name}
          </span>
        )),
      )}
    </div>
  );
}

function Report({ review, base }: { review: Findings; base: string }) {
  if (review.verdict === "unchanged")
    return (
      <Empty title={`Nothing differs from ${base}`}>
        Edit a model, or compare with another revision.
      </Empty>
    );
  const doubts = [...(review.unresolved ?? []), ...(review.not_compared ?? [])];
  return (
    <>
      <Notes
        notes={[
          review.truncated
            ? `Each list is cut at ${LIMIT}. Run plumbline review_changes for all.`
            : null,
          review.full_refresh?.length
            ? `Needs --full-refresh: ${review.full_refresh.join(", ")}`
            : null,
          ...doubts.map(
            ({ model, column, reason }) =>
              `Not judged: ${model}${column ? `.${column}` : ""}, since ${reason}`,
          ),
        ]}
      />
      {review.breaking.length > 0 && (
        <Card title="What will break">
          <ul>
            {review.breaking.map(({ model, file, line, reason }, place) => (
              <Finding
                key={place}
                mark={<Mark status="breaking" />}
                title={model}
                href={modelHref(model, { tab: "sql" })}
                aside={[file, line].filter(Boolean).join(":")}
              >
                {reason}
              </Finding>
            ))}
          </ul>
        </Card>
      )}
      <div class="columns">
        <Card title="Changed">
          <Table
            rows={review.changed}
            columns={{
              Model: ({ model, change }) => (
                <a href={change === "removed" ? undefined : modelHref(model)}>{model}</a>
              ),
              Change: ({ change }) => change,
              Columns: (change) => <ColumnChanges change={change} />,
            }}
          />
        </Card>
        <Card title={`Impacted: ${review.counts.impacted}`}>
          <div class="chips">
            {review.impacted.map((model) => (
              <a key={model} href={modelHref(model)}>
                {model}
              </a>
            ))}
          </div>
          {review.selector && (
            <Facts of={{ "Selector to rebuild": <code>{review.selector}</code> }} />
          )}
        </Card>
      </div>
      {review.data?.map((diff, place) => (
        <DataDiff key={place} diff={diff} />
      ))}
    </>
  );
}

function Comparison({ base, data }: { base: string; data: boolean }) {
  const review = useCall("review_changes", { base, data, limit: LIMIT }, { once: data });
  return (
    <Loaded of={review}>
      {(findings) => (
        <>
          <div class="row">
            <Badge status={findings.verdict} />
            {!data && findings.verdict !== "unchanged" && (
              <small>The data has not been compared.</small>
            )}
          </div>
          <Report review={findings} base={base} />
        </>
      )}
    </Loaded>
  );
}

export function Review() {
  const { base = "HEAD", data } = route.use().query;
  const [round, setRound] = useState(0);
  function compare(event: SubmitEvent) {
    event.preventDefault();
    const typed = new FormData(event.target as HTMLFormElement, event.submitter);
    const address = hrefWith({ base: `${typed.get("base")}`.trim(), data: typed.get("data") && 1 });
    if (address === location.hash) setRound(round + 1);
    go(address);
  }
  return (
    <>
      <Heading title="Review" about="What the working tree's edits do, before anything is built.">
        <form class="row" onSubmit={compare}>
          <input
            key={base}
            name="base"
            aria-label="Git revision to compare with"
            defaultValue={base}
          />
          <button type="submit">Compare</button>
          <button type="submit" class="primary" name="data" value="1">
            Compare the data too
          </button>
        </form>
      </Heading>
      <Comparison key={round} base={base} data={!!data} />
    </>
  );
}
