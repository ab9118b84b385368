import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { parseJson } from "./json";
import { signal } from "./signal";
import type { Answer, Failure, Input, Operation, Output, Schema } from "./types";

export interface Session {
  mode: string;
  provider_login: boolean;
  user: { email: string; role: string } | null;
}

export const session = signal<Answer<Session>>({});
/** The input schema of each operation that this server offers. */
export const offered = signal<Partial<Record<Operation, Schema>> | null>(null);
const revision = signal(0);

/** Makes every view ask again. */
export function refresh() {
  revision.set(revision.get() + 1);
}

export async function request(path: string, body?: object, abort?: AbortSignal) {
  const key = sessionStorage.getItem("key");
  let response: Response;
  let reply: Loose;
  try {
    response = await fetch(`/api/v1/${path}`, {
      method: body ? "POST" : "GET",
      headers: {
        "Content-Type": "application/json",
        ...(key && { Authorization: `Bearer ${key}` }),
      },
      body: JSON.stringify(body),
      signal: abort,
    });
    reply = parseJson(await response.text());
  } catch {
    throw { message: "The server does not answer.", hint: "Check that plumbline still runs." };
  }
  if (response.ok) return reply;
  if (response.status === 401 && !path.startsWith("auth/")) loadSession();
  throw reply.error?.code === "unknown_tool"
    ? {
        code: "unknown_tool",
        message: `This server does not offer ${path}.`,
        hint: "Start it in a dbt project, and name the toolset in --toolsets; or use plumbline ui.",
      }
    : reply.error;
}

export function call<Name extends Operation>(name: Name, input: Input<Name>, abort?: AbortSignal) {
  return request(name, input, abort) as Promise<Output<Name>>;
}

export async function loadSession() {
  try {
    session.set({ data: (await request("auth/session", {})) as Session });
  } catch (error) {
    session.set({ error: error as Failure });
  }
}

export async function loadOffered() {
  const operations = Object.values<Loose>((await request("openapi.json")).paths)
    .map((path) => path.post)
    .filter((post) => post?.requestBody?.content["application/json"]);
  offered.set(
    Object.fromEntries(
      operations.map((post) => [
        post.operationId,
        post.requestBody.content["application/json"].schema,
      ]),
    ),
  );
}

export function hasRole(...roles: string[]) {
  return roles.includes(session.get().data?.user?.role ?? "");
}

interface Options<Data> {
  /** A refresh does not repeat it: for costly work, and for reads that the audit log records. */
  once?: boolean;
  /** Show the last answer until that of the new input comes. */
  keep?: boolean;
  /** Ask again each second while this holds. */
  pollWhile?: (data: Data) => boolean;
}

/** The answer of an operation, kept fresh. Without an input, nothing is asked. */
export function useCall<Name extends Operation>(
  name: Name,
  input: Input<Name> | false | null | undefined | "",
  { once, keep, pollWhile }: Options<Output<Name>> = {},
): Answer<Output<Name>> {
  const key = input ? JSON.stringify([name, input]) : "";
  const round = revision.use();
  const [state, setState] = useState<Answer<Output<Name>> & { key?: string }>({});
  const polled = useRef(false);
  useLayoutEffect(() => {
    if (!input) return;
    const leaving = new AbortController();
    const ask = async () => {
      try {
        const data = await call(name, input, leaving.signal);
        const wasPolled = polled.current;
        setState({ key, data });
        polled.current = !!pollWhile?.(data);
        if (polled.current) setTimeout(() => leaving.signal.aborted || ask(), 1000);
        else if (wasPolled) refresh();
      } catch (error) {
        if (!leaving.signal.aborted)
          setState((old) => ({ ...(old.key === key && old), key, error: error as Failure }));
      }
    };
    ask();
    return () => leaving.abort();
  }, [key, once || round]);
  return key && (state.key === key || keep) ? state : {};
}
