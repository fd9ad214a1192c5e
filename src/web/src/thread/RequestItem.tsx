import { MessageCircleQuestionMark, Shield } from "lucide-preact";
import { Decision } from "../inbox/Decision";
import { QuestionForm, SecretForm } from "../inbox/QuestionForm";
import type { ItemOf, Request } from "../protocol/records";
import { asksToLand, attentionLabels } from "../state/attention";
import type { Conversation } from "../state/conversation";
import { machineLabel, machineOf } from "../state/machine";
import { findThread } from "../state/shell";
import { Verbatim } from "../text/Verbatim";
import { Fold } from "../ui/parts";
import { AttentionIcon } from "../ui/StatusIcon";

type Asked = ItemOf<"approval_request" | "user_input_request">;

function outcomeOf(item: Asked, request?: Request) {
  if (request?.status !== "resolved") {
    return request ? "Not answered" : "Asked";
  }
  const refused = request.decision === "decline" || request.decision === "cancel";
  return item.type === "approval_request" ? (refused ? "Denied" : "Approved") : refused ? "Declined" : "Answered";
}

function Settled({ item, request }: { item: Asked; request?: Request }) {
  const isApproval = item.type === "approval_request";
  const subject = isApproval ? item.prompt : (item.secret?.label ?? item.questions[0]?.question);
  const summary = (
    <>
      {isApproval ? <Shield /> : <MessageCircleQuestionMark />}
      <span>{outcomeOf(item, request)}</span>
      <span class="clip subject">{subject?.split("\n")[0]}</span>
    </>
  );
  return (
    <Fold summary={summary}>
      {isApproval ? (
        <Verbatim text={item.prompt ?? ""} />
      ) : (
        item.questions.map(({ id, question }) => (
          <p key={id} class="plain">
            {question} <strong>{[request?.answers?.[id]].flat().join(", ")}</strong>
          </p>
        ))
      )}
    </Fold>
  );
}

export function RequestItem({ item, conversation }: { item: Asked; conversation: Conversation }) {
  const id = item.requestId;
  const request = conversation.requests.value.get(id);
  if (request?.status !== "pending") {
    return <Settled item={item} request={request} />;
  }
  const kind = item.type === "approval_request" ? "approval" : "question";
  const isToLand = asksToLand(findThread(item.threadId), id);
  return (
    <section class="card padded stack asking" aria-label={attentionLabels[kind]}>
      <p class="row">
        <AttentionIcon attention={kind} />
        <strong>{isToLand ? "Asks to land" : attentionLabels[kind]}</strong>
      </p>
      {item.type === "approval_request" ? (
        <>
          <Verbatim text={item.prompt ?? item.title ?? ""} />
          <Decision entry={{ id, kind, threadId: item.threadId }} />
        </>
      ) : item.secret && machineOf(item.threadId) ? (
        <p class="muted">It asks for a secret, which only a person on {machineLabel()} can give.</p>
      ) : item.secret ? (
        <SecretForm id={id} secret={item.secret} />
      ) : (
        <QuestionForm id={id} threadId={item.threadId} questions={item.questions} />
      )}
    </section>
  );
}
