import { Link2Off, Paperclip } from "lucide-preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { AttachmentList, base64Of } from "../composer/attachments";
import { PlainComposer } from "../composer/PlainComposer";
import { messageOf } from "../state/toasts";
import { PlainTimeline } from "../thread/PlainTimeline";
import { Button } from "../ui/Button";
import { dateTime, words } from "../ui/format";
import { Badge, Empty, Loading, Spinner } from "../ui/parts";
import { follow, guestCall, type GuestView } from "./api";

const mostFiles = 4;
const mostBytes = 10_000_000;

function GuestComposer() {
  const [files, setFiles] = useState<File[]>([]);
  const picker = useRef<HTMLInputElement>(null);
  const send = async (text: string) => {
    if (files.length > mostFiles || files.reduce((sum, file) => sum + file.size, 0) > mostBytes) {
      throw new Error(`A message can have ${mostFiles} files, of 10 MB in all.`);
    }
    const encoded = files.map(async (file) => ({ name: file.name, dataBase64: await base64Of(file) }));
    await guestCall("send", { text, files: await Promise.all(encoded) });
    setFiles([]);
  };
  const add = ({ currentTarget }: { currentTarget: HTMLInputElement }) => {
    setFiles([...files, ...(currentTarget.files ?? [])]);
    currentTarget.value = "";
  };
  const list = (
    <AttachmentList
      list={files.map(({ name, size, type }) => ({ id: name, name, type: "file", mimeType: type, sizeBytes: size }))}
      onRemove={(index) => setFiles(files.toSpliced(index, 1))}
    />
  );
  return (
    <PlainComposer placeholder="Suggest a message. The owner decides whether it is sent." onSend={send} above={list}>
      <input ref={picker} type="file" multiple hidden onChange={add} />
      <Button icon={Paperclip} label="Attach files" onClick={() => picker.current?.click()} />
    </PlainComposer>
  );
}

function Shared({ view }: { view: GuestView }) {
  return (
    <div class="chat">
      <PlainTimeline items={view.items} progress={view.working ? words(view.explanation) : undefined}>
        {view.waiting.map(({ id, text, attachments }) => (
          <div key={id} class="user-message">
            <p class="small muted">Waiting for the owner</p>
            <p class="plain">{text}</p>
            <AttachmentList list={attachments} />
          </div>
        ))}
      </PlainTimeline>
      <GuestComposer />
    </div>
  );
}

export function GuestPage() {
  const [view, setView] = useState<GuestView>();
  const [isAway, setAway] = useState(false);
  const [refusal, setRefusal] = useState("");
  useEffect(() => {
    // Another link to the same daemon differs only in its fragment.
    addEventListener("hashchange", () => location.reload());
    follow(setView, setAway).catch((error) => setRefusal(messageOf(error)));
  }, []);
  const shown = refusal ? undefined : view;
  const title = shown?.title ?? "A shared thread";
  useEffect(() => void (document.title = `${title} · t3d`), [title]);
  return (
    <div class="frame">
      <main>
        <header class="page-head">
          <img src="/icon.svg" alt="" width={20} height={20} />
          <h1 class="clip">{title}</h1>
          {shown && <Badge>Guest until {dateTime(shown.expiresAt)}</Badge>}
        </header>
        <div role="status" aria-label="Connection">
          {isAway && !refusal && (
            <div class="reconnecting">
              <Spinner /> Reconnecting…
            </div>
          )}
        </div>
        {refusal && <Empty icon={Link2Off} title="This link does not open" text={refusal} />}
        {shown && (
          <div class="thread-body">
            <Shared view={shown} />
          </div>
        )}
        {!refusal && !shown && <Loading />}
      </main>
    </div>
  );
}
