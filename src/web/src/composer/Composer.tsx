// The box that a new thread and a running one share.

import { Mic, Paperclip } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { ChosenModes } from "../protocol/records";
import { connection } from "../protocol/socket";
import type { Conversation } from "../state/conversation";
import { type Draft, draftOf } from "../state/drafts";
import { machineOf } from "../state/machine";
import { outbox, sendDraft, withdrawDraft } from "../state/outbox";
import { findProvider } from "../state/providers";
import { stored } from "../state/stored";
import { report } from "../state/toasts";
import { Button } from "../ui/Button";
import { useDroppedFiles } from "../ui/hooks";
import { lazy, Nothing } from "../ui/lazy";
import { Advice, Notice, Spinner } from "../ui/parts";
import { AttachmentList, mostAttachments, upload } from "./attachments";
import { focusMessage } from "./focus";
import { ModePickers } from "./ModePickers";
import { PromptField } from "./PromptField";

const VoiceBar = lazy(async () => (await import("../voice/VoiceBar")).VoiceBar, Nothing);
const showsVoice = stored("voice", false);

interface Props {
  place: { projectId: string; threadId?: string };
  placeholder: string;
  modes: ChosenModes;
  /** For a new thread: see `ModePickers`. */
  defaultLabel?: string;
  /** Has the replies to read aloud. */
  conversation?: Conversation;
  onModes: (change: Partial<ChosenModes>) => void;
  /** Nothing can be sent yet. */
  isBlocked?: boolean;
  /** What a message waits for, and fails with. */
  first?: () => Promise<unknown>;
  onSend: (draft: Draft, steers: boolean) => Promise<unknown>;
  /** `send` is missing while there is nothing that can be sent. */
  buttons: (send: ((steers: boolean) => void) | undefined, isEmpty: boolean) => ComponentChildren;
}

export function Composer({ place, placeholder, modes, defaultLabel, onModes, onSend, buttons, ...rest }: Props) {
  const key = place.threadId ?? "new";
  const draft = draftOf(key);
  const { text, attachments } = draft.get();
  const picker = useRef<HTMLInputElement>(null);
  const [uploads, setUploads] = useState(0);
  const [afterUploads, setAfterUploads] = useState<{ steers: boolean }>();
  const { leaving, error } = outbox.value[key] ?? {};
  const isEmpty = !text.trim() && attachments.length === 0 && uploads === 0;
  const ready = !isEmpty && !leaving && !afterUploads && !rest.isBlocked;
  const provider = findProvider(modes.modelSelection.instanceId);

  const send = (steers: boolean) =>
    uploads > 0 ? setAfterUploads({ steers }) : void sendDraft(key, (sent) => onSend(sent, steers), rest.first?.());
  useLayoutEffect(() => {
    if (afterUploads && uploads === 0) {
      setAfterUploads(undefined);
      send(afterUploads.steers);
    }
  }, [afterUploads, uploads]);
  const edit = (fields: Partial<Draft>) => {
    setAfterUploads(undefined);
    draft.edit(fields);
  };

  const attach = (files: File[]) => {
    if (attachments.length + uploads + files.length > mostAttachments) {
      return report(`A message can have ${mostAttachments} attachments.`);
    }
    setUploads((count) => count + files.length);
    for (const file of files) {
      void upload(file, place.projectId)
        .then((uploaded) => draft.edit({ attachments: [...draft.get().attachments, uploaded] }))
        .catch((failure) => (setAfterUploads(undefined), report(failure)))
        .finally(() => setUploads((count) => count - 1));
    }
  };
  useDroppedFiles(attach);

  return (
    <>
      {error && !isEmpty && <Notice tone="red">{error}</Notice>}
      {leaving && connection.value !== "live" && (
        <Notice action={<Button onClick={() => withdrawDraft(key)}>Withdraw</Button>}>
          Waiting to send. Editing it withdraws it.
        </Notice>
      )}
      {!error && provider && provider.status !== "ready" && (
        <Notice tone="amber">
          <strong>{provider.displayName} is not ready.</strong> <Advice text={provider.message ?? ""} />
        </Notice>
      )}
      <div class="composer">
        {showsVoice.value && <VoiceBar draftKey={key} conversation={rest.conversation} onSend={() => send(false)} />}
        <AttachmentList
          list={attachments}
          onRemove={(index) => edit({ attachments: attachments.toSpliced(index, 1) })}
        />
        <PromptField
          text={text}
          place={place}
          placeholder={placeholder}
          provider={modes.modelSelection.instanceId}
          onChange={(typed) => edit({ text: typed })}
          onEnter={(steers) => ready && send(steers)}
          onFiles={attach}
        />
        <div class="composer-bar">
          <ModePickers {...{ modes, defaultLabel }} onlyModel={Boolean(machineOf(place.threadId))} onChange={onModes} />
          <div class="composer-buttons" onClick={focusMessage}>
            {afterUploads && <span class="small muted">Sends after the upload</span>}
            {uploads > 0 && (
              <span class="status muted" role="status" aria-label="Uploading">
                <Spinner />
              </span>
            )}
            <Button
              icon={Mic}
              label="Voice"
              expanded={showsVoice.value}
              onClick={() => (showsVoice.value = !showsVoice.value)}
            />
            <Button icon={Paperclip} label="Attach files" onClick={() => picker.current?.click()} />
            {buttons(ready ? send : undefined, isEmpty)}
          </div>
        </div>
        <input
          ref={picker}
          type="file"
          multiple
          hidden
          onChange={({ currentTarget }) => {
            attach([...(currentTarget.files ?? [])]);
            currentTarget.value = "";
          }}
        />
      </div>
    </>
  );
}
