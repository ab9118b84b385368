import { Empty, Notes } from "../parts/states";
import { Graph } from "../pictures/graph";
import { traceGaps } from "../pictures/trace";
import { showInHost } from "./host";

showInHost<"column_lineage">(({ input, result }) => (
  <>
    <h1>
      {[result.model, input.column].filter(Boolean).join(".")}, {result.direction}
    </h1>
    <Notes notes={[...traceGaps(result), ...(result.notes ?? [])]} />
    {result.edges.length ? (
      <Graph resources={[]} flows={result.edges} focus={result.model} column={input.column} />
    ) : (
      <Empty title="Nothing to draw" />
    )}
  </>
));
