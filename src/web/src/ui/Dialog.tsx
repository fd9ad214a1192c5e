import { signal } from "@preact/signals";
import { X } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { connection, nextCall, withdraw } from "../protocol/socket";
import { backHandlers } from "../state/router";
import { toast } from "../state/toasts";
import { Button } from "./Button";
import { Field, TextInput } from "./fields";
import { useAction } from "./hooks";
import { Notice } from "./parts";

interface ModalProps {
  title: string;
  class?: string;
  /** A click outside closes it. That is wrong for a form, which would lose what was typed. */
  light?: boolean;
  /** It holds what would be lost, so Esc and Back leave it open. Its buttons still close it. */
  unsaved?: boolean;
  onClose: () => void;
  children: ComponentChildren;
}

/** The browser's own modal, which keeps the focus inside and gives it back. */
export function Modal({ title, light, unsaved, onClose, children, ...rest }: ModalProps) {
  const element = useRef<HTMLDialogElement>(null);
  const latest = useRef({ unsaved, onClose });
  latest.current = { unsaved, onClose };
  useLayoutEffect(() => {
    const dialog = element.current;
    const onBack = () => latest.current.unsaved || latest.current.onClose();
    const onLeave = (event: Event) => latest.current.unsaved && event.preventDefault();
    dialog?.showModal();
    backHandlers.add(onBack);
    addEventListener("beforeunload", onLeave);
    return () => {
      dialog?.close();
      backHandlers.delete(onBack);
      removeEventListener("beforeunload", onLeave);
    };
  }, []);
  return (
    <dialog
      ref={element}
      class={rest.class}
      aria-label={title}
      onCancel={(event) => (unsaved ? event.preventDefault() : onClose())}
      // Browsers let a page refuse only the first of two Escs in a row.
      onClose={() => unsaved && element.current?.showModal()}
      onClick={(event) => light && event.target === element.current && onClose()}
    >
      {children}
    </dialog>
  );
}

export function Dialog({ children, ...props }: ModalProps) {
  return (
    <Modal {...props} class={`dialog ${props.class ?? ""}`}>
      <div class="dialog-head">
        <h2>{props.title}</h2>
        <Button icon={X} label="Close" onClick={props.onClose} />
      </div>
      {children}
    </Modal>
  );
}

interface FormProps extends ModalProps {
  action: string;
  danger?: boolean;
  /** The dialog closes if it succeeds, and shows why if not. */
  onSubmit: () => unknown;
}

/** It is unsaved once something has been typed in it, unless it says otherwise. */
export function FormDialog({ action, danger, onSubmit, children, ...props }: FormProps) {
  const [error, setError] = useState("");
  const [hasTyped, setTyped] = useState(false);
  const firstCall = useRef(Infinity);
  const form = useRef<HTMLFormElement>(null);
  const [busy, run] = useAction((message) => {
    setError(message);
    // The button lost the focus while it was disabled.
    form.current?.querySelector<HTMLElement>("[autofocus]")?.focus();
  });
  const submit = (event: Event) => {
    event.preventDefault();
    run(async () => {
      setError("");
      firstCall.current = nextCall();
      try {
        await onSubmit();
      } finally {
        firstCall.current = Infinity;
      }
      props.onClose();
    });
  };
  const cancel = () => {
    if (connection.value !== "live" && withdraw((number) => number >= firstCall.current)) {
      toast("It is not sent again, but may have been done before the connection broke.", { isError: true });
    }
    props.onClose();
  };
  const onInput = ({ target }: Event) => (target as Element).matches(".input:not(select)") && setTyped(true);
  return (
    <Dialog {...props} unsaved={props.unsaved ?? hasTyped} onClose={cancel}>
      <form ref={form} onSubmit={submit} onInput={onInput}>
        <div class="dialog-body">{children}</div>
        {error && <Notice tone="red">{error}</Notice>}
        <div class="dialog-foot">
          {busy && connection.value !== "live" && <span class="grow small muted">Waiting for the daemon</span>}
          <Button onClick={cancel}>Cancel</Button>
          <Button submits kind={danger ? "danger" : "primary"} disabled={busy}>
            {action}
          </Button>
        </div>
      </form>
    </Dialog>
  );
}

interface Inquiry {
  title: string;
  action: string;
  /** One paragraph, or several. */
  text?: string | string[];
  danger?: boolean;
  field?: string;
  initial?: string;
  /** Is given the answer. If it fails, the dialog stays and says why. */
  run?: (answer: string) => unknown;
}

const inquiry = signal<(Inquiry & { resolve: (answer?: string) => void }) | undefined>(undefined);

/** Gives the field's text, or the action's name if there is no field. Gives nothing if the person cancels. */
export const ask = (asked: Inquiry) =>
  new Promise<string | undefined>((resolve) => (inquiry.value = { ...asked, resolve }));

function InquiryDialog({ text, field, initial = "", run, resolve, ...props }: NonNullable<typeof inquiry.value>) {
  const [answer, setAnswer] = useState(initial);
  const close = () => {
    resolve();
    inquiry.value = undefined;
  };
  const submit = async () => {
    const given = field ? answer.trim() : props.action;
    await run?.(given);
    resolve(given);
  };
  return (
    <FormDialog {...props} onClose={close} onSubmit={submit}>
      {[text ?? []].flat().map((paragraph) => (
        <p key={paragraph} class="muted">
          {paragraph}
        </p>
      ))}
      {field && (
        <Field label={field}>
          <TextInput autofocus required value={answer} onChange={setAnswer} />
        </Field>
      )}
    </FormDialog>
  );
}

export const InquiryHost = () => (inquiry.value ? <InquiryDialog {...inquiry.value} /> : null);
