import { useEffect, useRef } from "preact/hooks";
import { useCall } from "../core/api";
import { count } from "../core/format";
import { hrefWith, modelHref, replace, route } from "../core/route";
import type { Answer, Maybe } from "../core/types";
import { Choice, Heading } from "../parts/frame";
import { Icon } from "../parts/icon";
import { Empty, Loaded } from "../parts/states";
import { PAGE_SIZE } from "../parts/table";
import { useGraph } from "./lineage";
import { Model } from "./model";

interface Found {
  results: { unique_id: string; name: string; description?: Maybe<string>; path?: Maybe<string> }[];
  total: number;
  notes?: string[];
}

const TYPES = ["model", "source", "seed", "snapshot", "exposure"];

/** The arrows walk from the search box through its results, and Enter opens the first. */
function walk(event: KeyboardEvent) {
  const stops = [...(event.currentTarget as Element).querySelectorAll<HTMLElement>("input, li a")];
  const place = stops.indexOf(event.target as HTMLElement);
  if (event.key === "Enter" && place === 0) stops[1]?.click();
  if (event.key !== "ArrowDown" && event.key !== "ArrowUp") return;
  event.preventDefault();
  stops[place + (event.key === "ArrowDown" ? 1 : -1)]?.focus();
}

/** Until dbt has written a manifest, models are found by the names of their files. */
function useFound(query: string | undefined, type: string, target?: string): Answer<Found> {
  const input = { query, type, target, limit: PAGE_SIZE };
  const found = useCall("dbt_tools_search_resources", input, { keep: true });
  const isUnparsed = found.error?.code === "not_found" && type === "model" && !target;
  const files = useCall(
    "discovery_list_models",
    isUnparsed && { filter: query, limit: PAGE_SIZE },
    {
      keep: true,
    },
  );
  if (!isUnparsed || files.error) return found;
  const data = files.data && {
    results: files.data.result.map(({ name, path }) => ({ unique_id: name, name, path })),
    total: files.data.total,
    notes: ["(by name only, until dbt parse has run)"],
  };
  return { data };
}

function Search({ current }: { current?: string }) {
  const { q = "", type = "model", root } = route.use().query;
  const found = useFound(q.trim() || undefined, type, root);
  const box = useRef<HTMLInputElement>(null);
  useEffect(() => {
    if (!current) box.current?.focus();
  }, [current]);
  return (
    <search class="finder" onKeyDown={walk}>
      <div class="search-box">
        <Icon name="search" />
        <input
          id="search"
          ref={box}
          type="search"
          aria-label="Search the project"
          placeholder="Search"
          autocomplete="off"
          value={q}
          onInput={(event) => replace(hrefWith({ q: event.currentTarget.value }))}
        />
        <kbd>/</kbd>
      </div>
      <Choice
        kind="chips"
        label="Type"
        names={TYPES}
        current={type}
        title={(name) => `${name}s`}
        link={(name) => hrefWith({ type: name })}
      />
      <Loaded of={found}>
        {({ results, total, notes }) => (
          <>
            <small role="status">
              {results.length < total && `${results.length} of `}
              {count(total, type)}
              {total ? "" : ". Try fewer words, or another type."}
              {notes?.filter((note) => !note.includes("offset")).map((note) => ` ${note}`)}
            </small>
            <ul>
              {results.map(({ unique_id, name, description, path }) => (
                <li key={unique_id}>
                  <a href={modelHref(unique_id)} aria-current={unique_id === current}>
                    <b>{name}</b>
                    <small>{description || path}</small>
                  </a>
                </li>
              ))}
            </ul>
          </>
        )}
      </Loaded>
    </search>
  );
}

export function Explore({ model }: { model?: string }) {
  const { root } = route.use().query;
  const details = useCall("get_model", model && { model, target: root });
  const graph = useGraph(model);
  return (
    <div class={model ? "explore opened" : "explore"}>
      <Search current={details.data?.id ?? model} />
      <div class="stack">
        {model ? (
          <Loaded of={details}>{(data) => <Model model={data} graph={graph} />}</Loaded>
        ) : (
          <>
            <Heading title="Explore" />
            <Empty title="Choose a model">
              See where its data comes from, what it feeds, and whether it can be trusted.
            </Empty>
          </>
        )}
      </div>
    </div>
  );
}
