/* The view's side of MCP Apps, version 2026-01-26: JSON-RPC with the frame's parent. */
import "../style/base.css";
import { type ComponentChildren, render } from "preact";
import { useEffect, useState } from "preact/hooks";
import { parseJson } from "../core/json";
import { signal } from "../core/signal";
import { setTheme } from "../core/theme";
import type { Answer, Input, Operation, Output } from "../core/types";
import { Loaded } from "../parts/states";

const waiting = new Map<number, (reply: Loose) => void>();
const shown = signal<Answer<Loose>>({});
let toolInput: Loose = {};
let lastId = 0;

function send(message: Loose) {
  parent.postMessage({ jsonrpc: "2.0", ...message }, "*");
}

function ask(method: string, params: Loose) {
  return new Promise<Loose>((resolve) => {
    waiting.set(++lastId, resolve);
    send({ id: lastId, method, params });
  });
}

function answerOf(result: Loose): Answer<Loose> {
  const text = result.content?.[0]?.text ?? "The tool gave no result.";
  if (result.structuredContent && !result.isError) return { data: result.structuredContent };
  try {
    const body = parseJson(text);
    return { error: { message: body.error ?? text, hint: body.hint } };
  } catch {
    return { error: { message: text } };
  }
}

const NOTIFICATIONS: Record<string, (params: Loose) => void> = {
  "ui/notifications/tool-input": (params) => {
    toolInput = params.arguments ?? {};
  },
  "ui/notifications/tool-result": (result) => shown.set(answerOf(result)),
  "ui/notifications/tool-cancelled": () =>
    shown.set({ error: { message: "The call was cancelled." } }),
  "ui/notifications/host-context-changed": ({ theme }) => theme && setTheme(theme),
};

function receive({ source, data }: MessageEvent) {
  if (source !== parent || data?.jsonrpc !== "2.0") return;
  const { id, method, params } = data;
  if (!method) waiting.get(id)?.(data);
  else if (id === undefined) NOTIFICATIONS[method]?.(params ?? {});
  else if (method === "ping" || method === "ui/resource-teardown") send({ id, result: {} });
  else send({ id, error: { code: -32601, message: `Unknown method: ${method}` } });
}

/** A further tool call, through the host. */
export function useTool<Name extends Operation>(name: Name, input: Input<Name>) {
  const [answer, setAnswer] = useState<Answer<Loose>>({});
  useEffect(() => {
    ask("tools/call", { name, arguments: input }).then(({ result, error }) =>
      setAnswer(error ? { error } : answerOf(result)),
    );
  }, [JSON.stringify(input)]);
  return answer as Answer<Output<Name>>;
}

export interface ViewProps<Name extends Operation> {
  input: Input<Name>;
  result: Output<Name>;
}

export async function showInHost<Name extends Operation>(
  View: (props: ViewProps<Name>) => ComponentChildren,
) {
  const Frame = () => (
    <main class="stack">
      <Loaded of={shown.use()}>
        {(result) => (
          <>
            <View input={toolInput as Input<Name>} result={result as Output<Name>} />
            {result.web_url && (
              <button type="button" onClick={() => ask("ui/open-link", { url: result.web_url })}>
                Open in plumbline
              </button>
            )}
          </>
        )}
      </Loaded>
    </main>
  );
  addEventListener("message", receive);
  render(<Frame />, document.body);
  const { result } = await ask("ui/initialize", {
    protocolVersion: "2026-01-26",
    appInfo: { name: document.title, version: "1" },
    appCapabilities: {},
  });
  setTheme(result?.hostContext?.theme);
  send({ method: "ui/notifications/initialized" });
  new ResizeObserver(() => {
    const { offsetWidth: width, offsetHeight: height } = document.body;
    send({ method: "ui/notifications/size-changed", params: { width, height } });
  }).observe(document.body);
}
