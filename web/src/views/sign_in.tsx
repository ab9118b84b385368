import { useState } from "preact/hooks";
import { loadSession, request, type Session } from "../core/api";
import type { Failure, Schema } from "../core/types";
import { useWork } from "../parts/action";
import { Fields, readFields } from "../parts/fields";
import { Problem } from "../parts/states";

export function Brand() {
  const icon = document.querySelector<HTMLLinkElement>("link[rel=icon]")?.href;
  return (
    <a class="brand" href="#/">
      <img src={icon} alt="" width={26} height={26} />
      plumbline
    </a>
  );
}

function OneField(props: {
  name: string;
  title: string;
  about?: string;
  button: string;
  send: (value: string) => Promise<unknown>;
}) {
  const work = useWork();
  const schema: Schema = {
    required: [props.name],
    properties: { [props.name]: { type: "string", title: props.title, description: props.about } },
  };
  const send = (form: HTMLFormElement) => props.send(readFields(form, schema)[props.name]?.trim());
  return (
    <form class="stack" onSubmit={work.submit(send)}>
      <Fields schema={schema} />
      <Problem error={work.error} />
      <button type="submit" class="primary" aria-busy={work.busy}>
        {props.button}
      </button>
    </form>
  );
}

function ByCode() {
  const [email, setEmail] = useState("");
  return email ? (
    <OneField
      key="code"
      name="code"
      title="Code"
      about={`If ${email} may sign in, a code is on its way there. Reload to ask for another`}
      button="Sign in"
      send={(code) => request("auth/verify", { email, code }).then(loadSession)}
    />
  ) : (
    <OneField
      name="email"
      title="E-mail address"
      button="Send me a code"
      send={(typed) => request("auth/code", { email: typed }).then(() => setEmail(typed))}
    />
  );
}

async function tryKey(key: string) {
  sessionStorage.setItem("key", key);
  await request("get_profile", {}).catch((error) => {
    sessionStorage.removeItem("key");
    throw error;
  });
  await loadSession();
}

function Ways({ session }: { session: Session }) {
  const byKey = (
    <OneField
      name="key"
      title="API key"
      about="An admin makes one with plumbline create_key. It is kept until this tab closes"
      button="Use this key"
      send={tryKey}
    />
  );
  if (session.mode === "local")
    return (
      <p>
        Run <code>plumbline ui</code> again, and open the link that it prints. A link works once.
      </p>
    );
  if (!session.provider_login && session.mode !== "email") return byKey;
  return (
    <>
      {session.provider_login ? (
        <a
          class="button primary"
          href="/api/v1/auth/login"
          onClick={() => sessionStorage.setItem("wanted", location.hash)}
        >
          Sign in with your organisation
        </a>
      ) : (
        <ByCode />
      )}
      <details>
        <summary>Use an API key instead</summary>
        {byKey}
      </details>
    </>
  );
}

export function SignIn({ session, error }: { session?: Session; error?: Failure }) {
  sessionStorage.removeItem("key"); // a key that has been revoked would mask any other way in
  return (
    <main class="sign-in stack">
      <Brand />
      <div class="card">
        <h1>Sign in</h1>
        <Problem error={error} />
        {session && <Ways session={session} />}
      </div>
    </main>
  );
}
