// The text of a message, with file search after an "@".

import { File as FileIcon } from "lucide-preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { isTouch } from "../state/device";
import { useQuery } from "../ui/hooks";

interface Props {
  text: string;
  placeholder: string;
  /** Where files are searched. */
  place: { projectId: string; threadId?: string };
  onChange: (text: string) => void;
  onEnter: (withModifier: boolean) => void;
  onFiles: (files: File[]) => void;
}

export function PromptField({ text, placeholder, place, onChange, onEnter, onFiles }: Props) {
  const element = useRef<HTMLTextAreaElement>(null);
  const [caret, setCaret] = useState<number>();
  const [index, setIndex] = useState(0);
  const query = caret === undefined ? undefined : /(?:^|\s)@([^\s@]{0,200})$/.exec(text.slice(0, caret))?.[1];
  const wanted = query === undefined ? null : { ...place, query, limit: 8 };
  const search = useQuery("t3d.file_search", wanted, { delayMs: 60 });
  const files = (wanted && !search.error && (search.data ?? search.latest)?.files) || [];
  const chosen = Math.min(index, files.length - 1);

  useLayoutEffect(() => void (isTouch.value || element.current?.focus()), []);
  useLayoutEffect(() => {
    const field = element.current;
    if (field) {
      field.style.height = "auto";
      field.style.height = `${field.scrollHeight}px`;
    }
  }, [text]);

  const mention = (path: string) => {
    const field = element.current;
    if (field && caret !== undefined && query !== undefined) {
      field.setRangeText(/\s/.test(path) ? `"${path}" ` : `${path} `, caret - query.length, caret, "end");
      setCaret(undefined);
      onChange(field.value);
    }
  };

  const onKeyDown = (event: KeyboardEvent) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const file = files[chosen];
    const withModifier = event.metaKey || event.ctrlKey;
    if (event.isComposing) {
      return;
    } else if (file && step) {
      setIndex((chosen + step + files.length) % files.length);
    } else if (file && (event.key === "Enter" || event.key === "Tab")) {
      mention(file);
    } else if (event.key === "Escape") {
      return file ? setCaret(undefined) : element.current?.blur();
    } else if (event.key === "Enter" && !event.shiftKey && (withModifier || !isTouch.value)) {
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
      {files.length > 0 && (
        <div id="files" class="options mentions" role="listbox" aria-label="Files">
          {files.map((path, at) => (
            <div
              key={path}
              id={`file-${at}`}
              role="option"
              aria-selected={at === chosen}
              onMouseDown={(event) => (event.preventDefault(), mention(path))}
            >
              <FileIcon />
              <span class="clip">{path}</span>
            </div>
          ))}
        </div>
      )}
      <textarea
        ref={element}
        rows={1}
        aria-label="Message"
        aria-autocomplete="list"
        aria-controls={files.length > 0 ? "files" : undefined}
        aria-activedescendant={files.length > 0 ? `file-${chosen}` : undefined}
        placeholder={placeholder}
        value={text}
        onInput={({ currentTarget }) => {
          setCaret(currentTarget.selectionStart);
          setIndex(0);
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
