import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { dispatch } from "../protocol/commands";
import type { Question, SecretPrompt } from "../protocol/operations";
import { respond } from "../state/inbox";
import { machineOf } from "../state/machine";
import { Button } from "../ui/Button";
import { Field, TextInput } from "../ui/fields";
import { words } from "../ui/format";
import { useAction, useKept } from "../ui/hooks";
import "./question.css";

interface Answer {
  chosen: string[];
  typed: string;
}

const noAnswer: Answer = { chosen: [], typed: "" };
const textsOf = ({ chosen, typed }: Answer) => (typed.trim() ? [...chosen, typed.trim()] : chosen);

/** Without an `id` it cannot be declined. */
function AnswerForm(props: { id?: string; ready: boolean; onSubmit: () => unknown; children: ComponentChildren }) {
  const { id } = props;
  const [busy, run] = useAction();
  return (
    <form class="stack" onSubmit={(event) => (event.preventDefault(), run(props.onSubmit))}>
      {props.children}
      <div class="row">
        <Button submits kind="primary" disabled={busy || !props.ready}>
          Answer
        </Button>
        {id && (
          <Button guarded onClick={() => respond(id, { action: "deny" })}>
            Decline
          </Button>
        )}
      </div>
    </form>
  );
}

function Choices(props: { name: string; question: Question; answer: Answer; onChange: (answer: Answer) => void }) {
  const {
    question: { question, options, multiSelect },
    answer,
    onChange,
  } = props;
  const choose = (label: string, on: boolean) => {
    const others = answer.chosen.filter((each) => each !== label);
    onChange(multiSelect ? { ...answer, chosen: on ? [...others, label] : others } : { chosen: [label], typed: "" });
  };
  return (
    <fieldset class="question">
      <legend class="plain">{question}</legend>
      {options.map(({ label, description }) => (
        <label key={label} class="choice">
          <input
            type={(multiSelect ? "checkbox" : "radio") as "radio"}
            name={props.name}
            checked={answer.chosen.includes(label)}
            onChange={(event) => choose(label, event.currentTarget.checked)}
          />
          <span>
            {label} {description !== label && <span class="muted">{description}</span>}
          </span>
        </label>
      ))}
      <TextInput
        label="Your own answer"
        placeholder={options.length > 0 ? "Or your own answer" : "Your answer"}
        value={answer.typed}
        onChange={(typed) => onChange({ chosen: multiSelect ? answer.chosen : [], typed })}
      />
    </fieldset>
  );
}

export function QuestionForm({ id, threadId, questions }: { id: string; threadId: string; questions: Question[] }) {
  const [given = [], setGiven] = useKept<Answer[]>(`answers ${id}`);
  const texts = questions.map((_, index) => textsOf(given[index] ?? noAnswer));
  const answers = Object.fromEntries(
    questions.map((question, index) => [question.id, question.multiSelect ? texts[index] : texts[index]?.[0]]),
  );
  const submit = () => dispatch("runtime-request.respond", threadId, { requestId: id, answers });
  const ready = texts.every((each) => each.length > 0);
  return (
    <AnswerForm id={machineOf(threadId) ? undefined : id} ready={ready} onSubmit={submit}>
      {questions.map((question, index) => (
        <Choices
          key={question.id}
          name={`${id}-${index}`}
          question={question}
          answer={given[index] ?? noAnswer}
          onChange={(answer) => setGiven(Object.assign([...given], { [index]: answer }))}
        />
      ))}
    </AnswerForm>
  );
}

export function SecretForm({ id, secret }: { id: string; secret: SecretPrompt }) {
  const [answers, setAnswers] = useState(secret.fields.map(() => secret.suggested ?? ""));
  return (
    <AnswerForm id={id} ready={answers.every(Boolean)} onSubmit={() => respond(id, { action: "answer", answers })}>
      <p class="plain">{secret.reason}</p>
      {secret.url && /^https?:\/\//.test(secret.url) && (
        <a class="link clip" href={secret.url} target="_blank" rel="noopener noreferrer">
          {secret.url}
        </a>
      )}
      {secret.fields.map((field, index) => (
        <Field key={field} label={secret.fields.length > 1 ? words(field) : secret.label}>
          <TextInput
            mono
            type={secret.suggested ? "text" : "password"}
            placeholder={secret.placeholder}
            value={answers[index] ?? ""}
            onChange={(value) => setAnswers(answers.with(index, value))}
          />
        </Field>
      ))}
      <p class="small muted">This is kept out of the conversation.</p>
    </AnswerForm>
  );
}
