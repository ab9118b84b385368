import { Loaded, Notes } from "../parts/states";
import { Tally, Time } from "../parts/status";
import { Timeline } from "../pictures/timeline";
import { showInHost, useTool, type ViewProps } from "./host";

/** Every node's timing would swamp the model, so the view asks for it apart. */
function RunView({ input, result }: ViewProps<"dbt_tools_get_run_summary">) {
  const { command, generated_at, caveat, nodes_by_status } = result.summary;
  const detailed = useTool("dbt_tools_get_run_summary", { ...input, timeline: true });
  return (
    <>
      <h1>
        dbt {command}, <Time at={generated_at} />
      </h1>
      <Notes notes={[caveat, ...(result.notes ?? [])]} />
      <Tally counts={nodes_by_status} />
      <Loaded of={detailed}>
        {({ summary }) => (
          <>
            {summary.generated_at !== generated_at && (
              <Notes notes={["dbt has run again since. The timeline shows its latest command."]} />
            )}
            <Timeline run={summary} />
          </>
        )}
      </Loaded>
    </>
  );
}

showInHost(RunView);
