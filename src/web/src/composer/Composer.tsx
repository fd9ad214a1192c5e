// The box that a new thread and a running one share.

import { Paperclip } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useRef, useState } from "preact/hooks";
import type { ChosenModes } from "../protocol/records";
import { connection } from "../protocol/socket";
import { type Draft, draftOf, sentCount } from "../state/drafts";
import { findProvider } from "../state/providers";
import { report } from "../state/toasts";
import { Button } from "../ui/Button";
import { useAction, useDroppedFiles } from "../ui/hooks";
import { Advice, Notice, Spinner } from "../ui/parts";
import { AttachmentList, mostAttachments, upload } from "./attachments";
import { focusMessage } from "./focus";
import { ModePickers } from "./ModePickers";
import { PromptField } from "./PromptField";

interface Props {
  place: { projectId: string; threadId?: string };
  placeholder: string;
  modes: ChosenModes;
  /** For a new thread: see `ModePickers`. */
  defaultLabel?: string;
  onModes: (change: Partial<ChosenModes>) => void;
  onSend: (draft: Draft, steers: boolean) => Promise<unknown>;
  /** `send` is missing while there is nothing that can be sent. */
  buttons: (send: ((steers: boolean) => void) | undefined, isEmpty: boolean) => ComponentChildren;
}

export function Composer({ place, placeholder, modes, defaultLabel, onModes, onSend, buttons }: Props) {
  const draft = draftOf(place.threadId ?? "new");
  const { text, attachments } = draft.get();
  const picker = useRef<HTMLInputElement>(null);
  const [uploads, setUploads] = useState(0);
  const [error, setError] = useState("");
  const [sending, run] = useAction(setError);
  const isEmpty = !text.trim() && attachments.length === 0;
  const ready = !isEmpty && !sending && uploads === 0;
  const provider = findProvider(modes.modelSelection.instanceId);

  // The draft stays until the daemon has it, so that a break or a reload loses nothing.
  const send = (steers: boolean) =>
    run(async () => {
      const sent = draft.get();
      setError("");
      try {
        const withoutPreviews = sent.attachments.map((each) => ({ ...each, preview: undefined }));
        await onSend({ ...sent, attachments: withoutPreviews }, steers);
      } catch (failure) {
        // A refused command stays refused, so the next try needs another id.
        draft.edit({});
        throw failure;
      }
      sentCount.value++;
      const later = draft.get();
      draft.edit({
        text: later.text.startsWith(sent.text) ? later.text.slice(sent.text.length) : later.text,
        attachments: later.attachments.filter(({ id }) => !sent.attachments.some((each) => each.id === id)),
        title: undefined,
        branch: undefined,
      });
    });

  const attach = (files: File[]) => {
    if (attachments.length + uploads + files.length > mostAttachments) {
      return report(`A message can have ${mostAttachments} attachments.`);
    }
    setUploads((count) => count + files.length);
    for (const file of files) {
      void upload(file)
        .then((stored) => draft.edit({ attachments: [...draft.get().attachments, stored] }), report)
        .finally(() => setUploads((count) => count - 1));
    }
  };
  useDroppedFiles(attach);

  return (
    <>
      {error && (
        <Notice tone="red">
          <Advice text={error} />
        </Notice>
      )}
      {!error && provider && provider.status !== "ready" && (
        <Notice tone="amber">
          <strong>{provider.displayName} is not ready.</strong> <Advice text={provider.message ?? ""} />
        </Notice>
      )}
      <div class="composer">
        <AttachmentList
          list={attachments}
          onRemove={(index) => draft.edit({ attachments: attachments.toSpliced(index, 1) })}
        />
        <PromptField
          text={text}
          place={place}
          placeholder={placeholder}
          onChange={(typed) => draft.edit({ text: typed })}
          onEnter={(steers) => ready && send(steers)}
          onFiles={attach}
        />
        <div class="composer-bar">
          <ModePickers modes={modes} defaultLabel={defaultLabel} onChange={onModes} />
          <div class="composer-buttons" onClick={focusMessage}>
            {sending && connection.value !== "live" && <span class="small muted">Waiting to send</span>}
            {uploads > 0 && (
              <span class="status muted" role="status" aria-label="Uploading">
                <Spinner />
              </span>
            )}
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
