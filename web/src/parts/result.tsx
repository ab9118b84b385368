/* What a check found. */
import { count, number, text, words } from "../core/format";
import type { Output } from "../core/types";
import { Facts } from "./frame";
import { DataRows } from "./table";

type Result = Omit<Output<"dryrun_check">, "source">;

function figures(found: unknown) {
  if (found == null) return [];
  const members = typeof found === "object" && !Array.isArray(found) ? found : { observed: found };
  return Object.entries(members)
    .filter(([, value]) => value != null)
    .map(([name, value]) => [words(name), typeof value === "number" ? number(value) : text(value)]);
}

export function ResultDetail({
  result,
}: {
  result: Result & { sample_failures_purged_at?: unknown };
}) {
  const { unexpected_rows, unexpected_index_list, partial_unexpected_list, ...totals } =
    result.sample_failures ?? {};
  const rows: Loose[] | undefined =
    unexpected_rows ??
    unexpected_index_list ??
    partial_unexpected_list?.map((value: unknown) => ({ value }));
  const remarks = [
    rows?.length && `A sample of ${count(rows.length, "failing row")}.`,
    result.redacted_columns?.length && `Masked: ${result.redacted_columns.join(", ")}.`,
    result.sampling && "The check read only a sample of the table.",
    result.sample_failures_purged_at && "Its sample rows have since been purged.",
  ].filter(Boolean);
  return (
    <div class="stack">
      <Facts of={Object.fromEntries([...figures(result.observed_value), ...figures(totals)])} />
      <DataRows rows={rows} />
      {remarks.length > 0 && <small>{remarks.join(" ")}</small>}
    </div>
  );
}
