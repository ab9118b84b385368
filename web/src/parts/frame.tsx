/* The furniture of a view. */
import type { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";
import { words } from "../core/format";
import type { Maybe } from "../core/types";

export function Heading(props: {
  title: string;
  above?: [label: Maybe<string>, href: string];
  badge?: ComponentChildren;
  about?: ComponentChildren;
  children?: ComponentChildren;
}) {
  useEffect(() => {
    document.title = `${props.title} · plumbline`;
  }, [props.title]);
  return (
    <header class="heading">
      <div>
        {props.above && (
          <a class="above" href={props.above[1]}>
            {props.above[0] ?? "Back"}
          </a>
        )}
        <div class="row">
          <h1>{props.title}</h1>
          {props.badge}
        </div>
        {props.about && <p class="muted">{props.about}</p>}
      </div>
      <div class="row">{props.children}</div>
    </header>
  );
}

export function Card(props: {
  title?: string;
  tools?: ComponentChildren;
  children: ComponentChildren;
}) {
  return (
    <section class="card">
      {props.title && (
        <header>
          <h2>{props.title}</h2>
          <div class="row">{props.tools}</div>
        </header>
      )}
      {props.children}
    </section>
  );
}

interface ChoiceProps {
  label: string;
  names: string[];
  current: string;
  link: (name: string) => string;
  title?: (name: string) => string;
  kind?: "tabs" | "segments" | "chips";
}

/** One of several addresses. */
export function Choice({ label, names, current, link, title = words, kind }: ChoiceProps) {
  return (
    <nav class={kind ?? "tabs"} aria-label={label}>
      {names.map((name) => (
        <a key={name} href={link(name)} aria-current={name === current}>
          {title(name)}
        </a>
      ))}
    </nav>
  );
}

/** Names and values; those without a value are left out. */
export function Facts({ of, large }: { of: Record<string, ComponentChildren>; large?: boolean }) {
  return (
    <dl class={large ? "facts large" : "facts"}>
      {Object.entries(of)
        .filter(([, value]) => value != null && value !== false && value !== "")
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}

/** A line of a list of things that are wrong or right. */
export function Finding(props: {
  mark: ComponentChildren;
  title: ComponentChildren;
  href?: Maybe<string>;
  aside?: ComponentChildren;
  children?: ComponentChildren;
}) {
  return (
    <li class="finding">
      {props.mark}
      <div>
        {props.href ? <a href={props.href}>{props.title}</a> : <b>{props.title}</b>}
        <div class="muted">{props.children}</div>
      </div>
      <span class="muted">{props.aside}</span>
    </li>
  );
}
