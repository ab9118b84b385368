import { Notes } from "../parts/states";
import { History } from "../pictures/history";
import { showInHost, useTool, type ViewProps } from "./host";

function CheckView({ result }: ViewProps<"get_check_history">) {
  const check = useTool("get_check", { suite_id: result.suite_id, check_id: result.check_id });
  return (
    <>
      <h1>{check.data?.name ?? "Check history"}</h1>
      <Notes notes={[check.error && `Its thresholds are not shown: ${check.error.message}`]} />
      <History history={result} check={check.data} />
    </>
  );
}

showInHost(CheckView);
