/* Buttons that change something. */
import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { call, offered, refresh } from "../core/api";
import type { Failure, Input, Operation, Output } from "../core/types";
import { Fields, type FieldsProps, pick, readFields } from "./fields";
import { Problem } from "./states";

/** Runs one piece of work at a time, and holds its error. */
export function useWork() {
  const [state, setState] = useState<{ busy?: boolean; error?: Failure }>({});
  async function run(work: () => Promise<unknown>) {
    if (state.busy) return;
    setState({ busy: true });
    try {
      await work();
      setState({});
    } catch (error) {
      setState({ error: error as Failure });
    }
  }
  const submit = (work: (form: HTMLFormElement) => Promise<unknown>) => (event: Event) => {
    event.preventDefault();
    run(() => work(event.target as HTMLFormElement));
  };
  return { ...state, run, submit, clear: () => setState({}) };
}

function Dialog(props: { title: string; close: () => void; children: ComponentChildren }) {
  const dialog = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} aria-labelledby={id} onClose={props.close}>
      <h2 id={id}>{props.title}</h2>
      {props.children}
    </dialog>
  );
}

function closeDialog(event: Event) {
  (event.target as Element).closest("dialog")?.close();
}

interface ActionProps<Name extends Operation> extends Pick<FieldsProps, "values" | "choices"> {
  of: Name;
  label: string;
  title?: string;
  kind?: "primary" | "danger";
  input?: Partial<Input<Name>>;
  /** The arguments to ask for. With none of these and no children, the button acts at once. */
  ask?: (keyof Input<Name> & string)[];
  /** A warning, or further fields, which `read` turns into arguments. */
  children?: ComponentChildren;
  read?: (form: HTMLFormElement) => Partial<Input<Name>>;
  after?: (result: Output<Name>) => void;
  show?: (result: Output<Name>) => ComponentChildren;
}

/** It is absent where the server does not offer the operation. */
export function Action<Name extends Operation>(props: ActionProps<Name>) {
  const declared = offered.use()?.[props.of];
  const [asking, setAsking] = useState(false);
  const [outcome, setOutcome] = useState<ComponentChildren>(null);
  const work = useWork();
  if (!declared) return null;
  const schema = pick(declared, props.ask ?? []);

  async function act(form?: HTMLFormElement) {
    const typed = form && { ...readFields(form, schema), ...props.read?.(form) };
    const result = await call(props.of, { ...props.input, ...typed } as Input<Name>);
    const shown = props.show?.(result);
    if (shown) setOutcome(shown);
    else form?.closest("dialog")?.close();
    props.after?.(result);
    refresh();
  }

  function close() {
    setAsking(false);
    setOutcome(null);
    work.clear();
  }

  const start = () => (props.ask || props.children ? setAsking(true) : work.run(act));
  const isForm = asking && !outcome;
  return (
    <>
      <button type="button" class={props.kind} aria-busy={work.busy} onClick={start}>
        {props.label}
      </button>
      {(asking || outcome || work.error) && (
        <Dialog title={props.title ?? props.label} close={close}>
          <form class="stack" onSubmit={work.submit(act)}>
            {outcome}
            {isForm && props.ask && (
              <Fields schema={schema} values={props.values} choices={props.choices} />
            )}
            {isForm && props.children}
            <Problem error={work.error} />
            <footer class="row">
              <button type="button" onClick={closeDialog}>
                {isForm ? "Cancel" : "Close"}
              </button>
              {isForm && (
                <button type="submit" class={`primary ${props.kind ?? ""}`} aria-busy={work.busy}>
                  {/^(Edit|New|Change)/.test(props.label) ? "Save" : props.label}
                </button>
              )}
            </footer>
          </form>
        </Dialog>
      )}
    </>
  );
}
