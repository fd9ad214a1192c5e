// One setting, in the form that its declaration calls for.

import { ChevronRight, Pencil, Plus, Trash } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { navigate } from "../state/router";
import { Button } from "../ui/Button";
import { ask } from "../ui/Dialog";
import { useAction, useKept } from "../ui/hooks";
import { Badge, Notice, Ticked } from "../ui/parts";
import { ObjectDialog } from "./ObjectDialog";
import { entryPath } from "./pages";
import {
  choicesOf,
  hintOf,
  isGroup,
  labelOf,
  membersOf,
  namedSchemaOf,
  type Schema,
  summaryOf,
  textOf,
  valueOf,
} from "./schema";
import type { Config } from "./useConfig";
import { ValueInput } from "./ValueInput";

interface Props {
  config: Config;
  /** Its dotted key. */
  name: string;
  label: string;
  schema: Schema;
}

const sources: Partial<Record<string, string>> = { policy: "Set by policy", "t3.json": "From t3.json" };

/** A new script is most often for setup. */
const newEntries: Partial<Record<string, object>> = { defaultProjectScripts: { runOnWorktreeCreate: true } };

function Row({ config, name, label, schema, children }: Props & { children: ComponentChildren }) {
  const source = config.inForce(name)?.source ?? "";
  return (
    <li class="setting">
      <div class="tile-text">
        <strong>
          {label} {sources[source] && <Badge>{sources[source]}</Badge>}
        </strong>
        <span class="small muted">
          <Ticked text={hintOf(schema)} />
        </span>
      </div>
      <fieldset class="stack" aria-label={label} disabled={source === "policy"}>
        {children}
      </fieldset>
    </li>
  );
}

/** What holds if nothing is set here. While something is, only a default is known. */
function usualOf({ config, name, schema }: Props) {
  const inForce = config.own(name) === undefined ? config.inForce(name)?.value : undefined;
  return summaryOf(inForce ?? (config.projectId ? undefined : schema.default), schema);
}

/** A choice is saved at once, and text by its button. */
function Plain(props: Props) {
  const { config, name, label, schema } = props;
  const stored = config.own(name);
  const [typed, setTyped, latest] = useKept<string>(`setting ${config.projectId} ${name}`);
  const [error, setError] = useState("");
  const [busy, run] = useAction(setError);
  const save = (text: string) =>
    run(async () => {
      setError("");
      await config.write(name, valueOf(text, schema, stored));
      setTyped(latest() === text ? undefined : latest());
    });
  const isChanged = typed !== undefined && typed !== textOf(stored);
  const remove = () =>
    ask({ title: `Remove ${label}?`, action: "Remove", danger: true, run: () => config.write(name, undefined) });
  return (
    <Row {...props}>
      <form class="row" onSubmit={(event) => (event.preventDefault(), isChanged && save(typed))}>
        <ValueInput
          {...{ label, schema, stored }}
          text={typed ?? textOf(stored)}
          usual={usualOf(props)}
          onChange={choicesOf(schema) ? save : setTyped}
        />
        {isChanged && (
          <Button submits kind="primary" disabled={busy}>
            Save
          </Button>
        )}
        {!isChanged && schema.writeOnly && stored !== undefined && (
          <Button icon={Trash} label={`Remove ${label}`} onClick={remove} />
        )}
      </form>
      {error && <Notice tone="red">{error}</Notice>}
    </Row>
  );
}

/** One object, or a list of them. */
function Objects(props: Props) {
  const { config, name, label, schema } = props;
  const each = schema.items ?? schema;
  const stored = [config.own(name) ?? []].flat() as Record<string, unknown>[];
  const [edit, setEdit] = useState<{ index: number; before: typeof stored }>();
  const write = (index: number, value?: object) => config.write(name, value, schema.items && index);
  const save = (value: object) => {
    if (JSON.stringify(stored) !== JSON.stringify(edit?.before)) {
      throw new Error("This was changed elsewhere meanwhile. Cancel, and look at it again.");
    }
    return write(edit?.index ?? 0, value);
  };
  const remove = (index: number) => {
    const text = summaryOf(stored[index], each);
    return ask({ title: `Remove from ${label}?`, text, action: "Remove", danger: true, run: () => write(index) });
  };
  return (
    <Row {...props}>
      {stored.map((entry, index) => (
        <div key={index} class="row">
          <span class="grow small plain">{summaryOf(entry, each)}</span>
          <Button icon={Pencil} label="Edit" onClick={() => setEdit({ index, before: stored })} />
          <Button icon={Trash} label="Remove" onClick={() => remove(index)} />
        </div>
      ))}
      {(schema.items ?? stored.length === 0) && (
        <div class="row">
          <span class="grow small muted plain">{stored.length === 0 && (usualOf(props) || "None")}</span>
          <Button icon={Plus} onClick={() => setEdit({ index: stored.length, before: stored })}>
            {schema.items ? "Add" : "Set"}
          </Button>
        </div>
      )}
      {edit && (
        <ObjectDialog
          title={label}
          schema={each}
          stored={edit.before[edit.index] ?? { ...newEntries[name] }}
          onSave={save}
          onClose={() => setEdit(undefined)}
        />
      )}
    </Row>
  );
}

/** An entry comes to be when its page sets something. */
export async function addNamed(key: string, projectId?: string) {
  const name = await ask({ title: `Add to ${labelOf(key)}`, action: "Continue", field: "Name" });
  return name && navigate(entryPath(key, name, projectId));
}

function Named(props: Props & { entry: Schema }) {
  const { config, name: key, entry } = props;
  return (
    <Row {...props}>
      {config.namesIn(key, entry).map((name) => (
        <a key={name} class="row link" href={entryPath(key, name, config.projectId)}>
          <span class="clip grow">{name}</span>
          <ChevronRight />
        </a>
      ))}
      <div class="row">
        <span class="grow" />
        <Button icon={Plus} onClick={() => addNamed(key, config.projectId)}>
          Add
        </Button>
      </div>
    </Row>
  );
}

/** Rows of a list. `isBare` leaves out a group's heading. */
export function Setting({ isBare, ...props }: Props & { isBare?: boolean }) {
  const { config, name, label, schema } = props;
  const entry = namedSchemaOf(schema);
  if (!isGroup(schema)) {
    const hasMembers = (schema.items ?? schema).properties;
    return entry ? <Named {...props} entry={entry} /> : hasMembers ? <Objects {...props} /> : <Plain {...props} />;
  }
  // Its groups come last, since nothing marks the end of one.
  const members = membersOf(schema).sort(([, a], [, b]) => Number(isGroup(a)) - Number(isGroup(b)));
  return (
    <>
      {!isBare && (
        <li class="setting-group">
          <h2>{label}</h2>
          <p class="small muted">
            <Ticked text={hintOf(schema)} />
          </p>
        </li>
      )}
      {members.map(([member, declared]) => {
        const key = name ? `${name}.${member}` : member;
        return <Setting key={key} config={config} name={key} label={labelOf(member)} schema={declared} />;
      })}
    </>
  );
}
