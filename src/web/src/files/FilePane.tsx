import { createTwoFilesPatch } from "diff";
import { ArrowLeft, Download, Pencil } from "lucide-preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Thread } from "../protocol/records";
import { may } from "../protocol/session";
import { call, NeedsForce, read } from "../protocol/socket";
import { attempt, toast } from "../state/toasts";
import { highlighterFor } from "../text/highlight";
import { SafeHtml } from "../text/SafeHtml";
import { Verbatim } from "../text/Verbatim";
import { Button } from "../ui/Button";
import { bytes } from "../ui/format";
import { useQuery } from "../ui/hooks";
import { Fold, Notice, Pending } from "../ui/parts";
import { isPicture, openSource, Picture } from "./assets";
import { editsOf, setEdit } from "./edits";

const longestHighlighted = 150_000;

/** As a text field has it. The daemon puts the mark and the line ends back. */
const asTyped = (text: string) => text.replace(/^\uFEFF/, "").replaceAll("\r\n", "\n");

function Source({ text, path, line }: { text: string; path: string; line: number }) {
  const highlight = text.length < longestHighlighted ? highlighterFor(/\.(\w+)$/.exec(path)?.[1] ?? "") : undefined;
  const html = useMemo(() => highlight?.(text), [text, highlight]);
  const numbers = useMemo(() => Array.from(text.split(/\n(?!$)/), (_, index) => index + 1).join("\n"), [text]);
  const marker = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => marker.current?.scrollIntoView({ block: "center", inline: "start" }), [line]);
  return (
    <div class="source" tabIndex={0} role="region" aria-label="Content">
      {line > 0 && <div ref={marker} class="marker" style={{ "--line-index": line - 1 }} />}
      <pre aria-hidden>{numbers}</pre>
      <pre>{html ? <SafeHtml inline html={html} /> : text}</pre>
    </div>
  );
}

function Difference({ theirs, mine }: { theirs: string; mine: string }) {
  const patch = useMemo(
    () => createTwoFilesPatch("on disk", "yours", theirs, mine, undefined, undefined, { timeout: 300 }),
    [theirs, mine],
  );
  return <Verbatim class="bounded" text={patch?.replace(/^=+\n/, "") ?? "They differ too much to compare."} />;
}

interface Props {
  thread: Thread;
  path: string;
  line: number;
  version: string;
  onSaved: () => void;
  onClose: () => void;
}

export function FilePane({ thread, path, line, version, onSaved, onClose }: Props) {
  const threadId = thread.id;
  const source = { threadId, path };
  const everyMs = thread.activeRunId ? 5000 : undefined;
  const { data, error, reload } = useQuery("t3d.file_read", source, { version, everyMs });
  const edit = editsOf(threadId).get(path);
  const [isEditing, setEditing] = useState(false);
  // What a save has written counts until the file has been read again.
  const [saved, setSaved] = useState<{ over: typeof data; text: string; version: string }>();
  const file = saved && saved.over === data ? saved : data;
  const text = useMemo(() => (file?.text === undefined ? undefined : asTyped(file.text)), [file?.text]);
  const isBehind = edit !== undefined && Boolean(file ?? error) && edit.version !== file?.version;
  // A field would turn a lone carriage return into a line end.
  const isEditable = may("filesystem:write") && text !== undefined && !data?.truncated && !text.includes("\r");

  const type = (typed: string) => {
    setEditing(true);
    setEdit(threadId, path, typed === text ? undefined : { version: (edit ?? file)?.version, text: typed });
  };
  const save = async (mine = edit) => {
    if (!mine) {
      return;
    }
    setEditing(true);
    try {
      const written = await call("t3d.file_write", { ...source, ...mine });
      const now = editsOf(threadId).get(path);
      setSaved({ over: data, text: mine.text, version: written.version });
      setEdit(threadId, path, now && now.text !== mine.text ? { ...now, version: written.version } : undefined);
      onSaved();
    } catch (failure) {
      // A conflict has a notice of its own.
      const now = await read("t3d.file_read", source).catch(() => undefined);
      if (!(failure instanceof NeedsForce) || now?.version === mine.version) {
        throw failure;
      }
    } finally {
      reload();
    }
  };
  const close = () => {
    setEditing(false);
    setEdit(threadId, path, undefined);
    if (edit) {
      toast("The edit is discarded", { undo: () => setEdit(threadId, path, edit) });
    }
  };
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key === "s" && (event.metaKey || event.ctrlKey)) {
      event.preventDefault();
      attempt(save);
    }
  };
  const overwrite = () => edit && save({ ...edit, version: file?.version });

  const overwriteButton = (
    <Button guarded onClick={overwrite}>
      Overwrite
    </Button>
  );
  const isOpen = edit !== undefined || (isEditing && isEditable);
  return (
    <section class="file-pane" aria-label={path}>
      <div class="row file-head">
        <Button class="back" icon={ArrowLeft} label="Back to the files" onClick={onClose} />
        <span class="clip from-start mono">
          <bdi dir="ltr">{data && data.path !== path ? `${path} → ${data.path}` : path}</bdi>
        </span>
        <span class="grow small muted nowrap">{data && bytes(data.sizeBytes)}</span>
        {isOpen ? (
          <>
            <Button onClick={close}>{edit ? "Discard" : "Done"}</Button>
            <Button kind="primary" disabled={!edit || isBehind} onClick={() => save()}>
              Save
            </Button>
          </>
        ) : (
          <>
            {data && <Button icon={Download} label="Download" onClick={() => openSource(source, true)} />}
            {isEditable && (
              <Button icon={Pencil} onClick={() => setEditing(true)}>
                Edit
              </Button>
            )}
          </>
        )}
      </div>
      {isBehind && (
        <div class="conflict">
          <Notice tone="amber" action={overwriteButton}>
            {file ? "The file has changed since you began to edit it." : error}
          </Notice>
          {text !== undefined && (
            <Fold summary="What overwriting would change" startsOpen>
              <Difference theirs={text} mine={edit.text} />
            </Fold>
          )}
        </div>
      )}
      {isOpen ? (
        <textarea
          class="input mono"
          aria-label="Content"
          wrap="off"
          spellcheck={false}
          autocapitalize="none"
          value={edit?.text ?? text}
          onInput={({ currentTarget }) => type(currentTarget.value)}
          onKeyDown={onKeyDown}
        />
      ) : !file ? (
        <div class="padded">
          <Pending error={error} />
        </div>
      ) : (
        <>
          {data?.truncated && text !== undefined && <p class="blank">Only the first 2 MB are shown.</p>}
          {isPicture(path) && (
            <div class="padded">
              <Picture source={source} name={path} version={file.version} />
            </div>
          )}
          {text !== undefined ? (
            <Source text={text} path={path} line={line} />
          ) : (
            !isPicture(path) && <p class="blank">A binary file, or text that is not UTF-8.</p>
          )}
        </>
      )}
    </section>
  );
}
