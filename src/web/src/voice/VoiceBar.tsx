// Dictation, reading aloud, and both in turn. Speech only ever becomes a message: it answers no request.

import { Mic, Square } from "lucide-preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Item } from "../protocol/records";
import { isWorking } from "../state/attention";
import type { Conversation } from "../state/conversation";
import { draftOf } from "../state/drafts";
import { outbox } from "../state/outbox";
import { findThread } from "../state/shell";
import { stored } from "../state/stored";
import { Button } from "../ui/Button";
import { Checkbox } from "../ui/fields";
import { canListen, canSpeak, hush, listen, speak } from "./speech";
import "./voice.css";

const readsAloud = stored("readAloud", false);

/** The thread's state, its reply and the end of the sound come one after the other. */
const pauseMs = 400;
const mostSilences = 3;

const whereSoundGoes =
  "Your browser may send the sound to its maker: Chrome to Google, Edge to Microsoft, Safari to Apple. " +
  "t3d gets only the text.";

function wordsOf(item: Item) {
  const isWhole = item.status !== "running" && item.status !== "pending";
  switch (item.type) {
    case "assistant_message":
      return isWhole ? item.text : undefined;
    case "proposed_plan":
      return isWhole ? `${item.markdown}\nThe plan waits for you on the screen.` : undefined;
    case "approval_request":
      return "It needs your approval, on the screen.";
    case "user_input_request":
      return "It has a question for you, on the screen.";
    case "error":
      return item.failure.message;
  }
}

/** Reads what comes while it is on, and says whether it is speaking. */
function useReading(conversation: Conversation | undefined, isOn: boolean) {
  const [unsaid, setUnsaid] = useState(0);
  const items = isOn && conversation?.loaded.value ? conversation.items.value : undefined;
  const last = useRef<number>();
  useEffect(() => {
    const news = items?.filter((item) => item.ordinal > (last.current ?? -1) && wordsOf(item));
    for (const item of last.current === undefined ? [] : (news ?? [])) {
      setUnsaid((count) => count + 1);
      void speak(wordsOf(item) ?? "").then(() => setUnsaid((count) => count - 1));
    }
    last.current = news && (news.at(-1)?.ordinal ?? last.current ?? -1);
  }, [items]);
  useEffect(() => (isOn ? hush : undefined), [isOn]);
  return unsaid > 0;
}

interface Props {
  draftKey: string;
  conversation?: Conversation;
  onSend: () => void;
}

export function VoiceBar({ draftKey, conversation, onSend }: Props) {
  // Neither is remembered, so the microphone is never on unasked.
  const [dictating, setDictating] = useState(false);
  const [handsFree, setHandsFree] = useState(false);
  const [silences, setSilences] = useState(0);
  const [guess, onGuess] = useState("");
  const [problem, setProblem] = useState("");
  const isSpeaking = useReading(conversation, canSpeak && (readsAloud.value || handsFree));
  const latest = useRef({ onSend, finish: () => {} }).current;
  latest.onSend = onSend;

  const onPhrase = (phrase: string) => {
    const draft = draftOf(draftKey);
    const { text } = draft.get();
    draft.edit({ text: /\S$/.test(text) ? `${text} ${phrase}` : text + phrase });
  };
  useEffect(() => {
    if (dictating) {
      const onEnd = (why: string) => (setDictating(false), setProblem(why));
      const { finish, cancel } = listen({ continuous: true, onPhrase, onGuess, onEnd });
      latest.finish = finish;
      return cancel;
    }
  }, [dictating]);

  const thread = findThread(draftKey);
  const { leaving, error } = outbox.value[draftKey] ?? {};
  const asks = Boolean(thread?.pendingRuntimeRequest ?? thread?.hasActionableProposedPlan);
  const isMyTurn = handsFree && thread !== undefined && !isWorking(thread) && !asks && !isSpeaking && !leaving;
  const giveUp = (why: string) => (setHandsFree(false), setProblem(why));
  useEffect(() => void (error && setHandsFree(false)), [error]);
  useEffect(() => {
    let heard = false;
    let cancel: (() => void) | undefined;
    const onEnd = (why: string) => {
      if (why || (!heard && silences + 1 >= mostSilences)) {
        return giveUp(why || "Nothing was heard, so hands-free is off.");
      }
      setSilences(heard ? 0 : silences + 1);
      return heard && latest.onSend();
    };
    const hear = (phrase: string) => ((heard = true), onPhrase(phrase));
    const begin = () => ({ cancel } = listen({ continuous: false, onPhrase: hear, onGuess, onEnd }));
    const timer = isMyTurn ? setTimeout(begin, pauseMs) : undefined;
    return () => (clearTimeout(timer), cancel?.());
  }, [isMyTurn, silences]);

  const dictate = () => (dictating ? latest.finish() : (setProblem(""), canSpeak && hush(), setDictating(true)));
  const goHandsFree = (isOn: boolean) => (setProblem(""), setSilences(0), setDictating(false), setHandsFree(isOn));
  const waiting = handsFree && (asks ? "Answer on the screen to go on." : "Listens when the agent is done.");
  const status = dictating || isMyTurn ? guess || "Listening…" : problem || waiting;
  return (
    <div class="voice" role="group" aria-label="Voice">
      <div class="row wrap">
        {canListen && (
          <Button icon={dictating ? Square : Mic} disabled={handsFree} onClick={dictate}>
            {dictating ? "Stop dictating" : "Dictate"}
          </Button>
        )}
        {canSpeak && conversation && (
          <Checkbox
            label="Read replies aloud"
            checked={readsAloud.value || handsFree}
            onChange={(isOn) => ((readsAloud.value = isOn), isOn || setHandsFree(false))}
          />
        )}
        {canSpeak && canListen && conversation && (
          <Checkbox label="Hands-free: send what I say" checked={handsFree} onChange={goHandsFree} />
        )}
        {isSpeaking && <Button onClick={hush}>Stop reading</Button>}
      </div>
      <p role="status" class={problem ? "small red" : "small accent"}>
        {status}
      </p>
      <p class="small muted">
        {canListen ? whereSoundGoes : "This browser takes no dictation."}
        {canSpeak && conversation && " Without a voice on this device, replies may go to an online one."}
      </p>
    </div>
  );
}
