// The form of what is set as a whole: a model, a script, a notification's target.

import { useState } from "preact/hooks";
import { defaultsFor } from "../composer/defaults";
import { ModelPickers } from "../composer/ModePickers";
import type { WholeModelChoice } from "../protocol/operations";
import { FormDialog } from "../ui/Dialog";
import { Ticked } from "../ui/parts";
import { hintOf, labelOf, membersOf, type Schema, summaryOf, textOf, valueOf } from "./schema";
import { ValueInput } from "./ValueInput";

interface Props {
  title: string;
  schema: Schema;
  stored: Record<string, unknown>;
  onSave: (value: object) => unknown;
  onClose: () => void;
}

function ModelDialog({ title, stored, onSave, onClose }: Props) {
  const first = stored.instanceId ? { model: "default", ...stored } : defaultsFor("").modelSelection;
  const [{ modelSelection }, set] = useState({ modelSelection: first as WholeModelChoice });
  return (
    <FormDialog title={title} action="Save" onSubmit={() => onSave(modelSelection)} onClose={onClose}>
      <div class="pickers">
        <ModelPickers modelSelection={modelSelection} onChange={set} />
      </div>
    </FormDialog>
  );
}

function MembersDialog({ title, schema, stored, onSave, onClose }: Props) {
  const [texts, setTexts] = useState<Partial<Record<string, string>>>({});
  const members = membersOf(schema);
  const save = () => {
    const values = members.map(([name, member]) => {
      const text = texts[name];
      return [name, text === undefined ? stored[name] : valueOf(text, member, stored[name])] as const;
    });
    return onSave(Object.fromEntries(values));
  };
  return (
    <FormDialog title={title} action="Save" onSubmit={save} onClose={onClose}>
      {members.map(([name, member]) => (
        <div key={name} class="field">
          <strong class="small">{labelOf(name)}</strong>
          <ValueInput
            label={labelOf(name)}
            schema={member}
            stored={stored[name]}
            text={texts[name] ?? textOf(stored[name])}
            usual={summaryOf(member.default, member)}
            required={schema.required?.includes(name)}
            onChange={(text) => setTexts({ ...texts, [name]: text })}
          />
          <small>
            <Ticked text={hintOf(member)} />
          </small>
        </div>
      ))}
    </FormDialog>
  );
}

export const ObjectDialog = (props: Props) =>
  props.schema.properties?.instanceId ? <ModelDialog {...props} /> : <MembersDialog {...props} />;
