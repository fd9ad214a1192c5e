import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { Button } from "../ui/Button";
import { useAction, useKept } from "../ui/hooks";
import { Notice } from "../ui/parts";
import { focusMessage } from "./focus";

interface Props {
  placeholder: string;
  /** The text stays if it fails. */
  onSend: (text: string) => Promise<unknown>;
  above?: ComponentChildren;
  /** Buttons beside Send. */
  children?: ComponentChildren;
}

/** For a thread whose model and modes are not this page's to choose. */
export function PlainComposer({ placeholder, onSend, above, children }: Props) {
  const [text = "", setText, typed] = useKept<string>(`message ${location.pathname}`);
  const [error, setError] = useState("");
  const [busy, run] = useAction(setError);
  const submit = (event: Event) => {
    event.preventDefault();
    run(async () => {
      setError("");
      await onSend(text);
      const later = typed() ?? "";
      setText(later.startsWith(text) ? later.slice(text.length) : later);
    });
  };
  return (
    <div class="dock">
      {error && <Notice tone="red">{error}</Notice>}
      <form class="composer" onSubmit={submit}>
        {above}
        <textarea
          aria-label="Message"
          rows={2}
          placeholder={placeholder}
          value={text}
          onInput={(event) => setText(event.currentTarget.value)}
        />
        <div class="composer-bar">
          <div class="composer-buttons" onClick={focusMessage}>
            {children}
            <Button submits kind="primary" disabled={busy || !text.trim()}>
              Send
            </Button>
          </div>
        </div>
      </form>
    </div>
  );
}
