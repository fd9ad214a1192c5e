// The project's scripts, and the page of a server on one of the thread's ports.

import { AppWindow, ExternalLink, RotateCw, ScrollText } from "lucide-preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { ScriptView } from "../protocol/operations";
import type { Thread } from "../protocol/records";
import { may } from "../protocol/session";
import { call } from "../protocol/socket";
import { attempt } from "../state/toasts";
import { Output } from "../text/Verbatim";
import { Button } from "../ui/Button";
import { Select, TextInput } from "../ui/fields";
import { useQuery } from "../ui/hooks";
import { Empty, Notice, Outcome, Pending } from "../ui/parts";
import "./bench.css";

interface OfThread {
  threadId: string;
}

function Log({ threadId, name }: OfThread & { name: string }) {
  const { data, error } = useQuery("t3d.script_logs", { threadId, name }, { everyMs: 1500 });
  const element = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => element.current?.firstElementChild?.scrollTo(0, 1e9), [data?.output]);
  const text = data && (`${data.output}${data.detail ? `\n(It ${data.detail}.)` : ""}` || "(No output yet.)");
  return <div ref={element}>{text ? <Output text={text} /> : <Pending error={error} />}</div>;
}

function Script({ threadId, script, onChange }: OfThread & { script: ScriptView; onChange: () => void }) {
  const { name, command, state } = script;
  const [showsLog, setShowsLog] = useState(false);
  const runs = state === "running" || state === "stopping";
  const toggle = () => call(runs ? "t3d.script_stop" : "t3d.script_run", { threadId, name }).finally(onChange);
  return (
    <li aria-label={name}>
      <div class="bench-bar">
        <strong class="clip">{name}</strong>
        <span class="mono muted clip grow" title={command}>
          {command}
        </span>
        {state !== "idle" && (
          <>
            <Outcome name={state} />
            <Button icon={ScrollText} label="Output" expanded={showsLog} onClick={() => setShowsLog(!showsLog)} />
          </>
        )}
        <Button key={runs} guarded disabled={!may("orchestration:operate")} onClick={toggle}>
          {runs ? "Stop" : "Run"}
        </Button>
      </div>
      {showsLog && <Log threadId={threadId} name={name} />}
    </li>
  );
}

function Scripts({ threadId }: OfThread) {
  const { data, error, reload } = useQuery("t3d.script_list", { threadId }, { everyMs: 2000 });
  const problem = error ?? data?.warnings.join(" ");
  return (
    <>
      {problem && <Notice tone="amber">{problem}</Notice>}
      {data && data.scripts.length > 0 && (
        <ul class="scripts" aria-label="Scripts">
          {data.scripts.map((script) => (
            <Script key={script.name} threadId={threadId} script={script} onChange={reload} />
          ))}
        </ul>
      )}
    </>
  );
}

/** Its origin is its own. It can neither lead the app's page away, nor open a window or a dialog. */
const pageRights = "allow-scripts allow-same-origin allow-forms";

const urlOf = ({ previewPort, path }: { previewPort?: number; path?: string }, to: string) =>
  `${location.protocol}//${location.hostname}:${previewPort}${path}&to=${encodeURIComponent(to)}`;

function Page({ threadId }: OfThread) {
  const [port, setPort] = useState<number>();
  const [path, setPath] = useState("/");
  // Asking again also brings the preview's port back after a restart of the daemon.
  const { latest, error } = useQuery("t3d.preview_open", { threadId, port }, { everyMs: 2000 });
  // Each answer has a new pass, which must not reload the page.
  const [source, setSource] = useState<string>();
  const serves = latest?.port !== undefined && latest.listening.includes(latest.port);
  useEffect(() => setSource(serves ? urlOf(latest, path) : undefined), [serves, latest?.previewPort]);
  useEffect(() => void (latest && !serves && setPort(undefined)), [latest]);

  if (error || !latest) {
    return <Pending error={error} />;
  }
  if (!serves) {
    const first = latest.firstPort;
    const text = `Run a script that listens on $PORT. This thread has the ports ${first} to ${first + 9}.`;
    return <Empty icon={AppWindow} title="No server is running" text={text} />;
  }
  const load = async () => setSource(urlOf(await call("t3d.preview_open", { threadId, port: latest.port }), path));
  const ports = latest.listening.map((each) => ({ value: `${each}`, label: `${each}` }));
  return (
    <>
      <form class="bench-bar" onSubmit={(event) => (event.preventDefault(), attempt(load))}>
        <Select label="Port" value={`${latest.port}`} options={ports} onChange={(each) => setPort(Number(each))} />
        <TextInput mono label="Path" value={path} onChange={setPath} />
        <Button icon={RotateCw} label="Reload" onClick={load} />
        <a
          class="button quiet icon-only"
          href={urlOf(latest, path)}
          target="_blank"
          rel="noopener noreferrer"
          aria-label="Open in a new tab"
          title="Open in a new tab"
        >
          <ExternalLink />
        </a>
      </form>
      {source && <iframe key={source} title="The server's page" src={source} sandbox={pageRights} />}
    </>
  );
}

export const Preview = ({ thread }: { thread: Thread }) => (
  <>
    <Scripts threadId={thread.id} />
    <Page threadId={thread.id} />
  </>
);
