/* Any site can link to the page, so the address that it opens at starts no work by itself. */
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { route } from "../core/route";
import { Heading } from "../parts/frame";

export function Arrival({ children }: { children: ComponentChildren }) {
  const { root, data } = route.use().query;
  const work = [
    root?.includes(":") && `read ${root} with the server's credentials`,
    data && "run queries in the warehouse to compare data",
  ].filter(Boolean);
  const [unconfirmed, setUnconfirmed] = useState(work);
  if (!work.some((piece) => unconfirmed.includes(piece))) return <>{children}</>;
  return (
    <Heading title="Follow this link?" about={`It asks plumbline to ${work.join(", and ")}.`}>
      <button type="button" class="primary" onClick={() => setUnconfirmed([])}>
        Continue
      </button>
    </Heading>
  );
}
