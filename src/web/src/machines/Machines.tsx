import { Plus, Server } from "lucide-preact";
import { useState } from "preact/hooks";
import { runtimeModeLabels } from "../composer/modeLabels";
import type { LinkView } from "../protocol/operations";
import { call } from "../protocol/socket";
import { settingsVersion } from "../state/providers";
import { remoteThreadPath } from "../state/router";
import { Button } from "../ui/Button";
import { ask, FormDialog } from "../ui/Dialog";
import { Field, optionsOf, Select, TextInput } from "../ui/fields";
import { words } from "../ui/format";
import { useQuery } from "../ui/hooks";
import { Page } from "../ui/Page";
import { Advice, Ago, Badge, Empty, Notice, Outcome, Pending, Section } from "../ui/parts";
import { newThreadPath } from "./LinkedLauncher";

const shownThreads = 20;
const accesses = { "read-only": "Read only", ...runtimeModeLabels };
type Access = keyof typeof accesses;

function whatAllows(access: Access | "") {
  if (access === "full-access") {
    return "You and your agents can send to and stop every thread there, and run anything.";
  }
  return access === "read-only" || !access
    ? "Every link can read all threads there."
    : "It can send only to threads that it has started. To write to the others from here, choose Full access.";
}

function LinkDialog({ onClose }: { onClose: () => void }) {
  const [url, setUrl] = useState("");
  const [pairingCode, setCode] = useState("");
  const [access, setAccess] = useState<Access | "">("");
  const codeInUrl = /#token=([\w.]+)/.exec(url)?.[1] ?? "";
  const submit = () => {
    if (!access) {
      throw new Error("Choose the access.");
    }
    return call("t3d.environment_link", { urls: [url.trim()], pairingCode: codeInUrl || pairingCode, access });
  };
  return (
    <FormDialog title="Link a machine" action="Link" onSubmit={submit} onClose={onClose}>
      <Field label="Address" hint="The pairing link from that machine's Settings, or from t3 pair there.">
        <TextInput mono autofocus required value={url} onChange={setUrl} placeholder="https://192.168.1.20:3773" />
      </Field>
      {!codeInUrl && (
        <Field label="Pairing code" hint="A whole link has it already.">
          <TextInput mono required value={pairingCode} onChange={setCode} />
        </Field>
      )}
      <Field label="Access" hint={whatAllows(access)}>
        <Select value={access} options={optionsOf({ "": "Choose one", ...accesses })} onChange={setAccess} />
      </Field>
    </FormDialog>
  );
}

function Threads({ environmentId }: LinkView) {
  const { data, error } = useQuery(
    "t3d.t3_thread_list",
    { environmentId, allProjects: true, limit: shownThreads },
    { everyMs: 3000 },
  );
  if (!data) {
    return <Pending error={error} />;
  }
  return (
    <ul class="card list">
      {data.threads.map(({ threadId, title, state, status, explanation, updatedAt }) => (
        <li key={threadId}>
          <a class="list-row" href={remoteThreadPath(environmentId, threadId)}>
            <span class="tile-text">
              <strong class="clip">{title}</strong>
              <span class="small muted">
                {explanation !== status && explanation !== state && `${words(explanation)} · `}
                <Ago time={updatedAt} />
              </span>
            </span>
            <Outcome name={state === "landing" || state === "landed" ? state : status} />
          </a>
        </li>
      ))}
      {data.total === 0 && <li class="blank">It has no threads.</li>}
      {data.total > shownThreads && <li class="blank">These are the newest of {data.total}.</li>}
    </ul>
  );
}

function Machine({ link, onUnlinked }: { link: LinkView; onUnlinked: () => void }) {
  const unlink = async () => {
    const text = "Its threads go on there. Tasks that were delegated to it fail here.";
    if (await ask({ title: `Unlink ${link.label}?`, text, action: "Unlink", danger: true })) {
      await call("t3d.t3_environment_unlink", { environmentId: link.environmentId }).then(onUnlinked);
    }
  };
  const actions = (
    <span class="row">
      {link.status === "reachable" && link.access !== "read-only" && (
        <a class="button" href={newThreadPath(link.environmentId)}>
          New thread there
        </a>
      )}
      <Button onClick={unlink}>Unlink</Button>
    </span>
  );
  return (
    <Section title={link.label} action={actions}>
      <p class="row small muted">
        <Badge tone={link.status === "reachable" ? "green" : "amber"}>{words(link.status)}</Badge>
        <span class="clip">
          {accesses[link.access as Access]} · {link.urls[0]}
        </span>
      </p>
      {link.lastError ? (
        <Notice tone="amber">
          <Advice text={link.lastError} />
        </Notice>
      ) : (
        <Threads {...link} />
      )}
    </Section>
  );
}

export function Machines() {
  const [linking, setLinking] = useState(false);
  const { data, error, reload } = useQuery(
    "t3d.t3_environment_links",
    {},
    { everyMs: 10_000, version: settingsVersion.value },
  );
  const turnOn = (
    <a class="button" href="/app/settings/sharing">
      Open Sharing and links
    </a>
  );
  const add = data?.enabled && (
    <Button icon={Plus} onClick={() => setLinking(true)}>
      Link a machine
    </Button>
  );
  return (
    <Page title="Machines" actions={add}>
      {!data && <Pending error={error} />}
      {data?.enabled === false && (
        <Notice action={turnOn}>Linked machines are off. Turn them on here, and on the other machine.</Notice>
      )}
      {data?.links.length === 0 && (
        <Empty icon={Server} title="No machine is linked" text="Link one to start threads and tasks on it from here." />
      )}
      {data?.enabled && data.links.map((link) => <Machine key={link.environmentId} link={link} onUnlinked={reload} />)}
      {linking && <LinkDialog onClose={() => (setLinking(false), reload())} />}
    </Page>
  );
}
