import { Checkbox, Select, TextInput } from "../ui/fields";
import { choiceLabel, choicesOf, hidden, isList, type Schema } from "./schema";

interface Props {
  label: string;
  schema: Schema;
  stored: unknown;
  text: string;
  /** What holds while it is blank. */
  usual: string;
  required?: boolean;
  onChange: (text: string) => void;
}

const longTexts = ["Prompt", "Command"];

export function ValueInput({ label, schema, stored, text, usual, required, onChange }: Props) {
  const choices = choicesOf(schema);
  if (choices) {
    const options = choices.map((value) => ({ value, label: choiceLabel(value) }));
    const unset = { value: "", label: required ? "Choose one" : usual ? `Default (${usual})` : "Default" };
    return <Select label={label} value={text} options={[unset, ...options]} onChange={onChange} />;
  }
  const several = schema.items && choicesOf(schema.items);
  if (several) {
    const chosen = text.split("\n");
    const set = (choice: string) => (isOn: boolean) =>
      onChange(several.filter((each) => (each === choice ? isOn : chosen.includes(each))).join("\n"));
    return (
      <div class="row wrap choices" role="group" aria-label={label}>
        {several.map((each) => (
          <Checkbox key={each} label={choiceLabel(each)} checked={chosen.includes(each)} onChange={set(each)} />
        ))}
      </div>
    );
  }
  if (schema.writeOnly) {
    const isKept = stored === hidden;
    return (
      <TextInput
        label={label}
        type="password"
        required={required && !isKept}
        placeholder={isKept ? "Set, and hidden" : undefined}
        value={text === hidden ? "" : text}
        onChange={(typed) => onChange(typed || (isKept ? hidden : ""))}
      />
    );
  }
  const lines = isList(schema, stored);
  const isLong = lines || longTexts.includes(label) || (typeof stored === "string" && stored.includes("\n"));
  const placeholder = usual || (lines ? "One on each line" : undefined);
  return <TextInput {...{ label, required, placeholder, onChange }} mono rows={isLong ? 2 : undefined} value={text} />;
}
