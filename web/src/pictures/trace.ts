import type { Output } from "../core/types";

/** Why the picture of a trace is not the whole of it. */
export function traceGaps({ edges, total, unresolved }: Output<"column_lineage">) {
  return [
    edges.length < total ? `Only ${edges.length} of ${total} steps are drawn.` : null,
    ...unresolved.slice(0, 5).map((gap) => `The trace stops at ${gap.model}: ${gap.reason}`),
    unresolved.length > 5 ? `It stops in ${unresolved.length - 5} more places.` : null,
  ];
}
