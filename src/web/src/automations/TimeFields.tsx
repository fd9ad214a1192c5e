import { useRef, useState } from "preact/hooks";
import type { ScheduleView, Webhook } from "../protocol/operations";
import { Field, optionsOf, Select, TextInput } from "../ui/fields";
import type { WebhookForm } from "./HookFields";

type Timed = Exclude<ScheduleView["schedule"], Webhook>;
export type Trigger = Timed | WebhookForm;
interface Props<Kind = Timed> {
  trigger: Kind;
  onChange: (trigger: Trigger) => void;
}

const minute = 60_000;
const kinds = { fixed_time: "On set days", interval: "At an interval", cron: "By a cron line", once: "Once" };
const dayNames = ["Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"];
export const everyDay = [1, 2, 3, 4, 5, 6, 0];

export function newTrigger(type: Trigger["type"], zone?: string): Trigger {
  const timeZone = zone ?? Intl.DateTimeFormat().resolvedOptions().timeZone;
  switch (type) {
    case "interval":
      return { type, everyMs: 60 * minute };
    case "fixed_time":
      return { type, timeOfDay: "09:00", weekdays: [1, 2, 3, 4, 5], timeZone };
    case "cron":
      return { type, expression: "0 9 * * 1-5", timeZone };
    case "once":
      return { type, runAt: new Date(new Date().setHours(24 + 9, 0, 0, 0)).toISOString() };
    case "webhook":
      return { type };
  }
}

function Weekdays({ trigger, onChange }: Props<Extract<Timed, { type: "fixed_time" }>>) {
  const days = trigger.weekdays;
  const toggle = (day: number) =>
    onChange({ ...trigger, weekdays: days.includes(day) ? days.filter((each) => each !== day) : [...days, day] });
  return (
    <div class="segments days" role="group" aria-label="Days">
      {everyDay.map((day) => (
        <button key={day} type="button" aria-pressed={days.includes(day)} onClick={() => toggle(day)}>
          {dayNames[day]}
        </button>
      ))}
    </div>
  );
}

/** Keeps what is typed, which on the way is often no number or time. */
function Typed(props: {
  label: string;
  type: "number" | "datetime-local";
  initial: string;
  onChange: (text: string) => void;
}) {
  const [text, setText] = useState(props.initial);
  const change = (typed: string) => {
    setText(typed);
    return typed && props.onChange(typed);
  };
  return (
    <Field label={props.label}>
      <TextInput required type={props.type} value={text} onChange={change} />
    </Field>
  );
}

function localTime(iso: string) {
  const time = new Date(iso);
  return new Date(time.getTime() - time.getTimezoneOffset() * minute).toISOString().slice(0, 16);
}

export function TimeFields({ trigger, onChange }: Props) {
  const patch = (fields: object) => onChange({ ...trigger, ...fields });
  // It also outlasts a kind that has none.
  const zone = useRef<string>();
  zone.current = "timeZone" in trigger ? trigger.timeZone : zone.current;
  const setKind = (type: Trigger["type"]) => onChange(newTrigger(type, zone.current));
  return (
    <>
      <div class="fields">
        <Field label="When">
          <Select value={trigger.type} options={optionsOf(kinds)} onChange={setKind} />
        </Field>
        {trigger.type === "interval" && (
          <Typed
            label="Minutes between runs"
            type="number"
            initial={String(Math.round(trigger.everyMs / minute))}
            onChange={(text) => patch({ everyMs: Math.round(Number(text) * minute) })}
          />
        )}
        {trigger.type === "once" && (
          <Typed
            label="Date and time"
            type="datetime-local"
            initial={localTime(trigger.runAt)}
            onChange={(text) => patch({ runAt: new Date(text).toJSON() ?? text })}
          />
        )}
        {trigger.type === "fixed_time" && (
          <Field label="Time">
            <TextInput required type="time" value={trigger.timeOfDay} onChange={(timeOfDay) => patch({ timeOfDay })} />
          </Field>
        )}
        {trigger.type === "cron" && (
          <Field label="Cron line">
            <TextInput required mono value={trigger.expression} onChange={(expression) => patch({ expression })} />
          </Field>
        )}
        {"timeZone" in trigger && (
          <Field label="Time zone">
            <TextInput required value={trigger.timeZone} onChange={(timeZone) => patch({ timeZone })} />
          </Field>
        )}
      </div>
      {trigger.type === "fixed_time" && <Weekdays trigger={trigger} onChange={onChange} />}
    </>
  );
}
