import { Plus, Server } from "lucide-preact";
import { useState } from "preact/hooks";
import type { LinkView } from "../protocol/operations";
import { call } from "../protocol/socket";
import { remoteThreadPath } from "../state/router";
import { Button } from "../ui/Button";
import { ask, FormDialog } from "../ui/Dialog";
import { Field, optionsOf, Select, TextInput } from "../ui/fields";
import { words } from "../ui/format";
import { useQuery } from "../ui/hooks";
import { Page } from "../ui/Page";
import { Advice, Ago, Badge, Empty, Notice, Outcome, Pending, Section } from "../ui/parts";
import { RemoteThread } from "./RemoteThread";

const shownThreads = 20;
const accesses = {
  "read-only": "Read only",
  "approval-required": "Approval required",
  "auto-accept-edits": "Accept edits",
  auto: "Auto",
  "full-access": "Full access",
};

function LinkDialog({ onClose }: { onClose: () => void }) {
  const [url, setUrl] = useState("");
  const [pairingCode, setCode] = useState("");
  const [access, setAccess] = useState<keyof typeof accesses>("approval-required");
  const codeInUrl = /#token=([\w.]+)/.exec(url)?.[1] ?? "";
  const submit = () => call("t3d.environment_link", { urls: [url], pairingCode: pairingCode || codeInUrl, access });
  return (
    <FormDialog title="Link a machine" action="Link" onSubmit={submit} onClose={onClose}>
      <Field label="Address">
        <TextInput mono autofocus required value={url} onChange={setUrl} placeholder="https://192.168.1.20:3773" />
      </Field>
      <Field label="Pairing code" hint="Run t3 pair on that machine. Its link, as the address, has the code in it.">
        <TextInput mono required={!codeInUrl} value={pairingCode} onChange={setCode} />
      </Field>
      <Field label="Access" hint="The most that work from here may do there.">
        <Select value={access} options={optionsOf(accesses)} onChange={setAccess} />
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
  return (
    <Section title={link.label} action={<Button onClick={unlink}>Unlink</Button>}>
      <p class="row small muted">
        <Badge tone={link.status === "reachable" ? "green" : "amber"}>{words(link.status)}</Badge>
        <span class="clip">
          {words(link.access)} · {link.urls[0]}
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

export function Machines({ environmentId, threadId }: { environmentId?: string; threadId?: string }) {
  const [linking, setLinking] = useState(false);
  const { data, error, reload } = useQuery(
    "t3d.t3_environment_links",
    {},
    { everyMs: 10_000 },
  );
  if (environmentId && threadId) {
    const label = data?.links.find((link) => link.environmentId === environmentId)?.label;
    return <RemoteThread key={threadId} environmentId={environmentId} threadId={threadId} label={label} />;
  }
  const add = data?.enabled && (
    <Button icon={Plus} onClick={() => setLinking(true)}>
      Link a machine
    </Button>
  );
  return (
    <Page title="Machines" actions={add}>
      {!data && <Pending error={error} />}
      {data?.enabled === false && (
        <Notice>
          Linked machines are off. Set <code>linkedEnvironmentsEnabled</code> to true in <code>settings.json</code>,
          here and on the other machine.
        </Notice>
      )}
      {data?.links.length === 0 && (
        <Empty icon={Server} title="No machine is linked" text="Link one to start threads and tasks on it from here." />
      )}
      {data?.enabled && data.links.map((link) => <Machine key={link.environmentId} link={link} onUnlinked={reload} />)}
      {linking && <LinkDialog onClose={() => (setLinking(false), reload())} />}
    </Page>
  );
}
