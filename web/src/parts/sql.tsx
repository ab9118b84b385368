/* Comments, Jinja, strings and keywords, in the order of KINDS. It only colours. */
const TOKENS =
  /(--.*|\/\*[\s\S]*?(?:\*\/|$)|\{#[\s\S]*?(?:#\}|$))|(\{[{%][\s\S]*?(?:[}%]\}|$))|('[^'\n]*')|\b(select|from|where|with|as|join|left|right|inner|outer|full|cross|on|using|group|order|by|having|qualify|limit|union|all|distinct|case|when|then|else|end|and|or|not|in|is|null|over|partition|filter)\b/gi;
const KINDS = ["comment", "jinja", "string", "keyword"];

export function Sql({ code }: { code: string }) {
  const source = code.trimEnd();
  const pieces = source.split(TOKENS).map((piece, place) => {
    const kind = KINDS[(place % (KINDS.length + 1)) - 1];
    return piece && kind ? <span class={kind}>{piece}</span> : piece;
  });
  const numbers = source.split("\n").map((_, line) => line + 1);
  return (
    <div class="sql scroller" tabIndex={0}>
      <pre aria-hidden="true">{numbers.join("\n")}</pre>
      <pre>{pieces}</pre>
    </div>
  );
}
