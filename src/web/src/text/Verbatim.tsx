// A command, a patch or a tool's output, exactly and in full.

// Characters that draw nothing, or turn the text round, could make a command look like another.
const unseen = /((?![\n\t]|\r\n)[\p{Cc}\p{Cf}\u2028\u2029])/u;
const codeOf = (mark: string) => `U+${(mark.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0")}`;

const revealed = (text: string) =>
  text.split(unseen).map((part, index) => (index % 2 ? <mark key={index}>{codeOf(part)}</mark> : part));

const lineClass = (line: string) =>
  /^(@@|\+\+\+ |--- |diff )/.test(line)
    ? "hunk"
    : line.startsWith("+")
      ? "added"
      : line.startsWith("-")
        ? "removed"
        : "";

export function Verbatim({ text, class: extra = "" }: { text: string; class?: string }) {
  // Claude Code's patches have a path and lines, and no header.
  const isPatch = (/^(@@ -\d|@@$|\+\+\+ )/m.test(text) || /^\/.*[^\\\n]\n[+-]/.test(text)) && text.length < 200_000;
  const line = (each: string, index: number) => (
    <span key={index} class={lineClass(each)}>
      {revealed(each)}
    </span>
  );
  return (
    <pre class={`verbatim ${isPatch ? "patch" : ""} ${extra}`} tabIndex={extra ? 0 : undefined}>
      {isPatch ? text.split(/(?<=\n)/).map(line) : revealed(text)}
    </pre>
  );
}

/** For reading rather than approving: without a terminal's colours, and scrolling if long. */
export function Output({ text }: { text: string }) {
  // eslint-disable-next-line no-control-regex
  return <Verbatim class="bounded" text={text.replace(/\x1b\[[0-9;?]*[A-Za-z]/g, "").replace(/\r\n?/g, "\n")} />;
}
