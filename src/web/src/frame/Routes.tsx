import { Compass } from "lucide-preact";
import { useLayoutEffect } from "preact/hooks";
import { NewThread } from "../composer/NewThread";
import { inbox } from "../state/inbox";
import { environment } from "../state/providers";
import { address, navigate, remoteThreadPath, threadPath } from "../state/router";
import { lazy } from "../ui/lazy";
import { Page } from "../ui/Page";
import { Empty, Loading } from "../ui/parts";

const Inbox = lazy(async () => (await import("../inbox/Inbox")).Inbox, () => <Page title="Needs you" />);
const ThreadScreen = lazy(async () => (await import("../thread/ThreadScreen")).ThreadScreen);
const Automations = lazy(async () => (await import("../automations/Automations")).Automations);
const Batches = lazy(async () => (await import("../work/Batches")).Batches);
const Report = lazy(async () => (await import("../work/Report")).Report);
const Machines = lazy(async () => (await import("../machines/Machines")).Machines);
const LinkedThread = lazy(async () => (await import("../machines/LinkedThread")).LinkedThread);
const UsageScreen = lazy(async () => (await import("../usage/UsageScreen")).UsageScreen);
const Settings = lazy(async () => (await import("../settings/Settings")).Settings);

function Redirect({ to }: { to: string }) {
  useLayoutEffect(() => navigate(to, { replace: true }), [to]);
  return null;
}

function Missing({ text }: { text: string }) {
  return (
    <Page title="Not found">
      <Empty icon={Compass} title="Nothing is here" text={text}>
        <a class="button" href="/app/inbox">
          Go to Needs you
        </a>
      </Empty>
    </Page>
  );
}

function OpenLink({ link }: { link: string }) {
  const [, environmentId, threadId] = /t3-thread:\/\/v\d+\/(?:([\w.:%-]+)\/)?([\w.:%-]+)/.exec(link) ?? [];
  if (!threadId) {
    return <Missing text="That is not a link to a thread." />;
  }
  if (!environment.value) {
    return <Loading />;
  }
  return environmentId && environmentId !== environment.value.environmentId ? (
    <Redirect to={remoteThreadPath(decoded(environmentId), decoded(threadId))} />
  ) : (
    <Redirect to={threadPath(decoded(threadId))} />
  );
}

function decoded(part: string) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

export function Routes() {
  const { pathname, searchParams, hash } = address.value;
  if (pathname === "/new") {
    return <Redirect to={`/app/new${hash}`} />;
  }
  const [screen = "", id, tab, linkedTab] = pathname.split("/").slice(2).map(decoded);
  switch (screen) {
    case "":
      return inbox.value ? <Redirect to={inbox.value.items.length > 0 ? "/app/inbox" : "/app/new"} /> : <Loading />;
    case "inbox":
      return <Inbox />;
    case "new":
      return <NewThread />;
    case "thread":
      return <ThreadScreen key={id} id={id ?? ""} tab={tab} />;
    case "open":
      return <OpenLink link={searchParams.get("link") ?? ""} />;
    case "batches":
      return <Batches id={id} />;
    case "report":
      return <Report />;
    case "automations":
      return <Automations id={id} />;
    case "machines":
      return id && tab ? <LinkedThread key={id + tab} environmentId={id} id={tab} tab={linkedTab} /> : <Machines />;
    case "usage":
      return <UsageScreen />;
    case "settings":
      return <Settings />;
    default:
      return <Missing text="The app has no page at this address." />;
  }
}
