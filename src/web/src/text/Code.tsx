import { Copy } from "lucide-preact";
import { useMemo } from "preact/hooks";
import { Button } from "../ui/Button";
import { copy } from "../ui/clipboard";
import { highlighterFor } from "./highlight";
import { SafeHtml } from "./SafeHtml";

const longestHighlighted = 30_000;

export function Highlighted({ code, language }: { code: string; language?: string }) {
  const highlight = language && code.length < longestHighlighted ? highlighterFor(language) : undefined;
  const html = useMemo(() => highlight?.(code), [code, highlight]);
  return html?.includes("<") ? <SafeHtml inline html={html} /> : <>{code}</>;
}

export function CodeBlock({ code, language }: { code: string; language?: string }) {
  return (
    <div class="code-block">
      <pre tabIndex={0}>
        <code>
          <Highlighted code={code} language={language} />
        </code>
      </pre>
      <Button icon={Copy} label="Copy code" onClick={() => copy(code)} />
    </div>
  );
}
