/* The view is a function of the address's fragment: #/PART/PART?name=value */
import { signal } from "./signal";
import type { Maybe } from "./types";

type Parameters = Record<string, Maybe<string | number>>;

function decoded(part: string) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

function read() {
  const [path, ...query] = location.hash.slice(1).split("?");
  return {
    parts: path.split("/").filter(Boolean).map(decoded),
    query: Object.fromEntries(new URLSearchParams(query.join("?"))) as Partial<
      Record<string, string>
    >,
  };
}

export const route = signal(read());
addEventListener("hashchange", () => route.set(read()));

export function href(parts: Maybe<string>[], query: Parameters = {}) {
  const given = Object.entries(query).filter(([, value]) => value);
  const text = new URLSearchParams(given.map(([name, value]) => [name, `${value}`])).toString();
  return `#/${parts.map((part) => encodeURIComponent(part ?? "")).join("/")}${text && `?${text}`}`;
}

/** This view, with some parameters changed. */
export function hrefWith(changes: Parameters) {
  return href(route.get().parts, { ...route.get().query, ...changes });
}

export function modelHref(model: Maybe<string>, more: Parameters = {}) {
  const { root, q, type } = route.get().query;
  return href(["explore", model], { root, q, type, ...more });
}

export function go(address: string) {
  location.hash = address;
}

/** Without a step in the browser's history. */
export function replace(address: string) {
  history.replaceState(null, "", address);
  route.set(read());
}
