// The text of a message, with completion of files and commands.

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { isTouch } from "../state/device";
import { type Completion, type Place, useCompletions } from "./completions";

interface Props {
  text: string;
  placeholder: string;
  /** Whose files and commands are offered. */
  place: Place;
  provider: string;
  onChange: (text: string) => void;
  onEnter: (withModifier: boolean) => void;
  onFiles: (files: File[]) => void;
}

export function PromptField({ text, placeholder, place, provider, onChange, onEnter, onFiles }: Props) {
  const element = useRef<HTMLTextAreaElement>(null);
  const [caret, setCaret] = useState<number>();
  const [pointed, setPointed] = useState<string>();
  const { title, typed, options } = useCompletions(text.slice(0, caret ?? 0), place, provider);
  // The mark holds to an option and not to a place, since the list changes as answers come.
  const chosen = options.findIndex((option) => (pointed === undefined ? option.continues : option.text === pointed));
  const isOpen = options.length > 0;

  useLayoutEffect(() => {
    document.getElementById(`completion-${Math.max(chosen, 0)}`)?.scrollIntoView({ block: "nearest" });
  }, [chosen, options.length]);
  useLayoutEffect(() => void (isTouch.value || element.current?.focus()), []);
  useLayoutEffect(() => {
    const field = element.current;
    if (field) {
      field.style.height = "auto";
      field.style.height = `${field.scrollHeight}px`;
    }
  }, [text]);

  const complete = (option: Completion) => {
    const field = element.current;
    if (field && caret !== undefined) {
      field.setRangeText(`${option.text} `, caret - typed.length, caret, "end");
      setCaret(undefined);
      onChange(field.value);
    }
  };

  const onKeyDown = (event: KeyboardEvent) => {
    const next = { ArrowDown: (chosen + 1) % options.length, ArrowUp: Math.max(chosen, 0) - 1 }[event.key];
    const withModifier = event.metaKey || event.ctrlKey;
    const taken = options[{ Tab: Math.max(chosen, 0), Enter: chosen }[event.key] ?? -1];
    if (event.isComposing) {
      return;
    } else if (isOpen && next !== undefined) {
      setPointed(options.at(next)?.text);
    } else if (taken && !event.shiftKey && !withModifier) {
      complete(taken);
    } else if (event.key === "Escape") {
      return isOpen ? setCaret(undefined) : element.current?.blur();
    } else if (event.key === "Enter" && !event.shiftKey && (withModifier || !isTouch.value)) {
      setCaret(undefined);
      onEnter(withModifier);
    } else {
      return /^(Arrow|Home|End)/.test(event.key) ? setCaret(undefined) : undefined;
    }
    event.preventDefault();
  };

  const onPaste = (event: ClipboardEvent) => {
    // Text that is copied from a document comes with a picture of itself.
    if (event.clipboardData?.files.length && !event.clipboardData.types.includes("text/plain")) {
      event.preventDefault();
      onFiles([...event.clipboardData.files]);
    }
  };

  return (
    <>
      {isOpen && (
        <div id="completions" class="options mentions" role="listbox" aria-label={title}>
          {options.map((option, at) => (
            <div
              key={option.text}
              id={`completion-${at}`}
              role="option"
              aria-selected={at === chosen}
              onMouseDown={(event) => (event.preventDefault(), complete(option))}
            >
              <span class="clip">{option.label}</span>
              <span class="clip hint">{option.hint}</span>
            </div>
          ))}
        </div>
      )}
      <textarea
        ref={element}
        rows={1}
        aria-label="Message"
        aria-autocomplete="list"
        aria-controls={isOpen ? "completions" : undefined}
        aria-activedescendant={chosen >= 0 ? `completion-${chosen}` : undefined}
        placeholder={placeholder}
        value={text}
        onInput={({ currentTarget }) => {
          setCaret(currentTarget.selectionStart);
          setPointed(undefined);
          onChange(currentTarget.value);
        }}
        onBlur={() => setCaret(undefined)}
        onClick={() => setCaret(undefined)}
        onKeyDown={onKeyDown}
        onPaste={onPaste}
      />
    </>
  );
}
