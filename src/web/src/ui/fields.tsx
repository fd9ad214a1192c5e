import { ChevronDown, type LucideIcon } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

export function Field({ label, hint, children }: { label: string; hint?: string; children: ComponentChildren }) {
  return (
    <div class="field">
      <label>
        <span>{label}</span>
        {children}
      </label>
      {hint && <small>{hint}</small>}
    </div>
  );
}

interface TextProps {
  value: string;
  onChange: (value: string) => void;
  type?: "text" | "password" | "number" | "time" | "datetime-local";
  /** More than one line. */
  rows?: number;
  /** The name of a field that has no visible label. */
  label?: string;
  placeholder?: string;
  required?: boolean;
  autofocus?: boolean;
  mono?: boolean;
}

export function TextInput({ onChange, type = "text", rows, label, mono, ...rest }: TextProps) {
  const element = useRef<HTMLInputElement & HTMLTextAreaElement>(null);
  // The attribute alone works only in a dialog, or once per page.
  useLayoutEffect(() => void (rest.autofocus && element.current?.focus()), []);
  const shared = {
    ...rest,
    ref: element,
    class: mono ? "input mono" : "input",
    "aria-label": label,
    autocomplete: "off",
    ...(mono && { spellcheck: false, autocapitalize: "none" as const }),
    onInput: () => onChange(element.current?.value ?? ""),
  };
  return rows ? <textarea {...shared} rows={rows} /> : <input {...shared} type={type} />;
}

export interface Option<Value extends string = string> {
  value: Value;
  label: string;
  disabled?: boolean;
}

export const optionsOf = <Value extends string>(labels: Record<Value, string>) =>
  Object.entries<string>(labels).map(([value, label]) => ({ value: value as Value, label }));

interface ChoiceProps<Value extends string> {
  value: Value;
  options: Option<Value>[];
  onChange: (value: Value) => void;
}

export function Select<Value extends string>(props: ChoiceProps<Value> & { label?: string }) {
  const { value, options, onChange, label } = props;
  const all = options.some((option) => option.value === value) ? options : [{ value, label: value }, ...options];
  const choose = ({ currentTarget }: { currentTarget: HTMLSelectElement }) => {
    const chosen = currentTarget.value as Value;
    // Only `value` moves it, so a choice that the daemon refuses can be made again.
    currentTarget.value = value;
    onChange(chosen);
  };
  return (
    <select class="input" aria-label={label} value={value} onChange={choose}>
      {all.map((option) => (
        <option key={option.value} value={option.value} disabled={option.disabled}>
          {option.label}
        </option>
      ))}
    </select>
  );
}

/** As wide as its value. An unseen native select lies on top, so each device shows its own list. */
export function Picker<Value extends string>(props: ChoiceProps<Value> & { label: string; icon?: LucideIcon }) {
  const { icon: Icon, label, value, options } = props;
  return (
    <span class="picker" title={label}>
      {Icon && <Icon />}
      <span class="clip" aria-hidden>
        {options.find((option) => option.value === value)?.label ?? value}
      </span>
      <ChevronDown class="chevron" />
      <Select {...props} />
    </span>
  );
}

export function Segments<Value extends string>(props: ChoiceProps<Value> & { label: string }) {
  return (
    <div class="segments" role="group" aria-label={props.label}>
      {props.options.map(({ value, label }) => (
        <button key={value} type="button" aria-pressed={value === props.value} onClick={() => props.onChange(value)}>
          {label}
        </button>
      ))}
    </div>
  );
}

export function Checkbox(props: { label: string; checked: boolean; onChange: (checked: boolean) => void }) {
  return (
    <label class="check">
      <input type="checkbox" checked={props.checked} onChange={(e) => props.onChange(e.currentTarget.checked)} />
      {props.label}
    </label>
  );
}
