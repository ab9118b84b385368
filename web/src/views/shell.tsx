/* The navigation, and the view that the address names. */
import { useEffect, useErrorBoundary, useRef } from "preact/hooks";
import { loadOffered, offered, request, session, useCall } from "../core/api";
import { words } from "../core/format";
import { go, href, route } from "../core/route";
import { isDark, setTheme } from "../core/theme";
import { Heading } from "../parts/frame";
import { Icon } from "../parts/icon";
import { Problem } from "../parts/states";
import { Arrival } from "./arrival";
import { Check } from "./check";
import { DbtRun } from "./dbt_run";
import { Explore } from "./explore";
import { Home } from "./home";
import { Incident } from "./incident";
import { Quality } from "./quality";
import { Review } from "./review";
import { Settings } from "./settings";
import { Brand } from "./sign_in";
import { Suite } from "./suite";
import { SuiteRun } from "./suite_run";

const SECTIONS = ["home", "explore", "runs", "quality", "review", "settings"] as const;

function viewOf([first = "home", second, third, fourth]: string[]) {
  if (first === "home") return ["home", <Home />] as const;
  if (first === "explore") return [first, <Explore model={second} />] as const;
  if (first === "runs" && !second) return [first, <DbtRun />] as const;
  if (first === "review") return [first, <Review />] as const;
  if (first === "settings") return [first, <Settings tab={second} />] as const;
  if (first === "quality") return [first, <Quality tab={second} />] as const;
  if (first === "runs") return ["quality", <SuiteRun id={second} />] as const;
  if (first === "incidents" && second) return ["quality", <Incident id={second} />] as const;
  if (first === "suites" && fourth)
    return ["quality", <Check suite={second} id={fourth} />] as const;
  if (first === "suites" && second) return ["quality", <Suite id={second} tab={third} />] as const;
  return ["", <Heading title="There is no such view" above={["Home", "#/"]} />] as const;
}

function searchOnSlash(event: KeyboardEvent) {
  if (event.key !== "/" || (event.target as Element).closest("input, textarea, select, dialog"))
    return;
  event.preventDefault();
  if (route.get().parts[0] !== "explore" || !document.getElementById("search")?.offsetParent)
    go("#/explore");
  document.getElementById("search")?.focus();
}

function switchTheme() {
  localStorage.setItem("theme", isDark.get() ? "light" : "dark");
  setTheme(localStorage.getItem("theme"));
}

async function signOut() {
  sessionStorage.clear();
  await request("auth/sign_out", {});
  location.reload();
}

export function Shell({ user }: { user: { email: string; role: string } }) {
  const { parts, query } = route.use();
  const [section, view] = viewOf(parts);
  const incidents = useCall("list_incidents", { status: "open", limit: 1 }).data;
  const main = useRef<HTMLElement>(null);
  const [crash, recover] = useErrorBoundary();
  useEffect(() => {
    if (incidents && !offered.get()) loadOffered();
  }, [incidents]);
  useEffect(() => addEventListener("keydown", searchOnSlash), []);
  useEffect(() => {
    recover();
    scrollTo(0, 0);
    if (!document.activeElement?.closest("main")) main.current?.focus({ preventScroll: true });
  }, [parts.join("/")]);
  return (
    <div class="shell">
      <header class="sidebar">
        <Brand />
        <nav aria-label="Sections">
          {SECTIONS.map((name) => (
            <a
              key={name}
              href={href(name === "home" ? [] : [name], {
                root: name === "explore" || name === "runs" ? query.root : null,
              })}
              aria-current={name === section}
            >
              <Icon name={name} />
              {words(name)}
              {name === "quality" && !!incidents?.total && (
                <span class="count" title="Open incidents">
                  {incidents.total}
                </span>
              )}
            </a>
          ))}
        </nav>
        <div class="account">
          <span title={user.email}>
            <b>{user.email}</b>
            <small>{user.role}</small>
          </span>
          <button
            type="button"
            aria-label="Dark theme"
            aria-pressed={isDark.use()}
            onClick={switchTheme}
          >
            <Icon name="theme" />
          </button>
          {session.get().data?.mode !== "local" && (
            <button type="button" aria-label="Sign out" onClick={signOut}>
              <Icon name="leave" />
            </button>
          )}
        </div>
      </header>
      <main ref={main} tabIndex={-1} class={`stack view-${section}`}>
        <Arrival>
          {crash ? (
            <Problem error={{ message: "This view could not be drawn.", hint: `${crash}` }} />
          ) : (
            view
          )}
        </Arrival>
      </main>
    </div>
  );
}
