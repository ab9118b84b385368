import { useCall } from "../core/api";
import { count, duration, number } from "../core/format";
import { go, href } from "../core/route";
import type { Maybe } from "../core/types";
import { Action } from "../parts/action";
import { Card, Facts, Finding, Heading } from "../parts/frame";
import { ResultDetail } from "../parts/result";
import { Empty, Loaded, Problem } from "../parts/states";
import { Badge, Mark, Tally, Time } from "../parts/status";
import { Paged, Table } from "../parts/table";

interface RunState {
  status?: string;
  worst_severity?: Maybe<string>;
  error_count?: Maybe<number>;
  skip_count?: Maybe<number>;
}

export function isUnfinished(run: Maybe<RunState>) {
  return run?.status === "queued" || run?.status === "running";
}

/** "Succeeded" says only that a run was carried out, so its verdict is shown instead. */
export function RunBadge({ run }: { run: Maybe<RunState> }) {
  if (run?.status !== "succeeded")
    return (
      <Badge status={run?.status} label={run?.status === "failed" ? "Could not run" : undefined} />
    );
  const { worst_severity, error_count, skip_count } = run;
  return (
    <span class="row">
      {worst_severity && <Badge status={worst_severity} />}
      {!!error_count && <Badge status="error" label={count(error_count, "error")} />}
      {!!skip_count && <Badge status="skip" label={`${skip_count} skipped`} />}
      {!worst_severity && !error_count && !skip_count && (
        <Badge status="pass" label="No failures" />
      )}
    </span>
  );
}

export function RunButton(input: { suite_id: string; check_ids?: string[] }) {
  return (
    <Action
      of="trigger_suite_run"
      label="Run now"
      kind="primary"
      input={input}
      after={({ run_id }) => go(href(["runs", run_id]))}
    />
  );
}

export function SuiteRuns({ suite_id }: { suite_id?: string }) {
  return (
    <Card>
      <Paged of="list_runs" input={{ suite_id }} pollWhile={({ runs }) => runs.some(isUnfinished)}>
        {({ runs }) => (
          <Table
            rows={runs}
            empty={
              <Empty title="No runs yet">Choose Run now in a suite, or give it a schedule.</Empty>
            }
            columns={{
              Started: (run) => (
                <a href={href(["runs", run.id])}>
                  <Time at={run.created_at} />
                </a>
              ),
              Suite: (run) => run.suite_name,
              Verdict: (run) => <RunBadge run={run} />,
              By: (run) => <span class="muted">{run.triggered_by?.split(":")[0]}</span>,
              "#Passed": (run) =>
                run.results_final && `${number(run.checks_passed)} of ${number(run.checks_total)}`,
            }}
          />
        )}
      </Paged>
    </Card>
  );
}

function Results({ id, problems_only }: { id: string; problems_only: boolean }) {
  return (
    <Paged of="get_run_results" once input={{ run_id: id, problems_only }}>
      {({ checks, suite_id }) => (
        <ul>
          {checks.map((result) => (
            <Finding
              key={result.check_id}
              mark={<Mark status={result.status} />}
              title={result.name}
              href={href(["suites", suite_id, "checks", result.check_id])}
              aside={result.status}
            >
              {problems_only && <ResultDetail result={result} />}
            </Finding>
          ))}
        </ul>
      )}
    </Paged>
  );
}

export function SuiteRun({ id }: { id: string }) {
  const progress = useCall("get_run_status", { run_id: id, limit: 1 }, { pollWhile: isUnfinished });
  const { suite_id, run } =
    useCall(
      "get_run_results",
      { run_id: id, limit: 1, problems_only: progress.data?.results_final },
      { once: true, keep: true },
    ).data ?? {};
  const suite = useCall("get_suite", suite_id && { suite_id }).data;
  return (
    <Loaded of={progress}>
      {(state) => (
        <>
          <Heading
            title="Suite run"
            above={[suite?.name, suite_id ? href(["suites", suite_id]) : "#/quality"]}
            badge={
              <Badge
                status={state.status}
                label={state.status === "succeeded" ? "Finished" : undefined}
              />
            }
          >
            {isUnfinished(state) && (
              <Action of="cancel_run" label="Cancel the run" input={{ run_id: id }} />
            )}
          </Heading>
          <Problem error={state.failure_reason ? { message: state.failure_reason } : null} />
          <Card>
            <div aria-live="polite">
              <Facts
                large
                of={{
                  "Checks done": `${number(state.completed_checks)} of ${number(state.total_checks)}`,
                  Took: state.elapsed_ms != null && duration(state.elapsed_ms / 1000),
                  Started: <Time at={run?.started_at} />,
                }}
              />
            </div>
            {isUnfinished(state) ? (
              <progress
                aria-label="Checks done"
                max={state.total_checks}
                value={state.completed_checks || undefined}
              />
            ) : (
              <Tally counts={state.counts} />
            )}
          </Card>
          {state.results_final && (
            <>
              {state.counts.pass !== state.total_checks && (
                <Card title="What did not pass">
                  <Results id={id} problems_only />
                </Card>
              )}
              <Card title="All checks">
                <Results id={id} problems_only={false} />
              </Card>
            </>
          )}
        </>
      )}
    </Loaded>
  );
}
