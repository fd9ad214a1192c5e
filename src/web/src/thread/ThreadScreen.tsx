import { Compass, PanelRight, Share2 } from "lucide-preact";
import { useEffect, useLayoutEffect, useMemo, useState } from "preact/hooks";
import { panelActions, PanelButtons, SidePanel } from "../bench/panels";
import { ThreadComposer } from "../composer/ThreadComposer";
import { dispatch } from "../protocol/commands";
import type { Thread } from "../protocol/records";
import { isUnread, latestNewsAt } from "../state/attention";
import { Conversation } from "../state/conversation";
import { isNarrow, isVisible } from "../state/device";
import { machineLabel, machineOf } from "../state/machine";
import { remoteThreadPath, threadPath } from "../state/router";
import { findProject, findThread } from "../state/shell";
import { threadActions } from "../state/threadActions";
import { Button } from "../ui/Button";
import { lazy, Nothing } from "../ui/lazy";
import { MenuButton } from "../ui/Menu";
import { Page, PageHead } from "../ui/Page";
import { Empty, Loading, Notice } from "../ui/parts";
import { ContextMeter, Details } from "./Details";
import { Timeline } from "./Timeline";

const Changes = lazy(async () => (await import("../changes/Changes")).Changes);
const FilesTab = lazy(async () => (await import("../files/FilesTab")).FilesTab);
const LandingNotices = lazy(async () => (await import("../landing/LandingNotices")).LandingNotices, Nothing);
const Queue = lazy(async () => (await import("../composer/Queue")).Queue, Nothing);
const ShareDialog = lazy(async () => (await import("./ShareDialog")).ShareDialog, Nothing);

function ShareButton({ thread }: { thread: Thread }) {
  const [open, setOpen] = useState(false);
  return (
    <>
      <Button icon={Share2} label="Share" onClick={() => setOpen(true)} />
      {open && <ShareDialog thread={thread} onClose={() => setOpen(false)} />}
    </>
  );
}

/** A result is read once it has been on screen. "Mark as unread" lasts, since it changes nothing watched here. */
function useVisit(thread: Thread) {
  const visible = isVisible.value;
  useEffect(() => {
    if (visible && isUnread(thread) && !thread.archivedAt && !thread.isReadOnly) {
      // A client that may only read cannot mark it, and need not be told so.
      dispatch("thread.visit", thread.id, { visitedAt: latestNewsAt(thread) }).catch(() => undefined);
    }
  }, [visible, latestNewsAt(thread)]);
}

function Dock({ thread, conversation }: { thread: Thread; conversation: Conversation }) {
  const unarchive = <Button onClick={() => dispatch("thread.unarchive", thread.id)}>Unarchive</Button>;
  if (thread.remoteChild) {
    const { environmentId, threadId, label, problem } = thread.remoteChild;
    const open = (
      <a class="button" href={remoteThreadPath(environmentId, threadId)}>
        Open
      </a>
    );
    return (
      <div class="dock">
        <Notice tone={problem ? "amber" : "grey"} action={open}>
          {problem ?? `This task's thread is on ${label}.`}
        </Notice>
      </div>
    );
  }
  return (
    <div class="dock">
      {(thread.landing ?? thread.conflicts) && <LandingNotices thread={thread} inChat />}
      {(conversation.queue.value.length > 0 || conversation.edit.value) && (
        <Queue thread={thread} conversation={conversation} />
      )}
      {thread.isReadOnly ? (
        <Notice>This link can only read this thread. To write to it, link the machine with Full access.</Notice>
      ) : thread.archivedAt ? (
        <Notice action={unarchive}>This thread is archived.</Notice>
      ) : (
        <ThreadComposer thread={thread} conversation={conversation} />
      )}
    </div>
  );
}

export function OpenThread(props: { thread: Thread; conversation: Conversation; tab?: string }) {
  const { thread, conversation, tab } = props;
  const showsChanges = tab === "changes";
  // Files and terminals never cross a link.
  const isHere = !machineOf(thread.id);
  const showsFiles = isHere && tab === "files";
  const showsChat = !showsChanges && !showsFiles;
  const [detailsOpen, setDetailsOpen] = useState(false);
  useVisit(thread);
  const path = threadPath(thread.id);
  const actions = (
    <>
      {thread.contextWindow && !isNarrow.value && <ContextMeter {...thread.contextWindow} />}
      <nav class="segments tabs" aria-label="Thread">
        <a href={path} aria-current={showsChat ? "page" : undefined}>
          Chat
        </a>
        <a href={`${path}/changes`} aria-current={showsChanges ? "page" : undefined}>
          Changes
        </a>
        {isHere && (
          <a href={`${path}/files`} aria-current={showsFiles ? "page" : undefined}>
            Files
          </a>
        )}
      </nav>
      {showsChat && (
        <Button
          icon={PanelRight}
          label="Details"
          class="details-button"
          expanded={detailsOpen}
          onClick={() => setDetailsOpen(!detailsOpen)}
        />
      )}
      <PanelButtons thread={thread} />
      {isHere && !thread.archivedAt && !thread.remoteChild && <ShareButton thread={thread} />}
      <MenuButton label="Thread actions" actions={() => [...panelActions(thread), ...threadActions(thread)]} />
    </>
  );
  const crumb = [!isHere && machineLabel(), findProject(thread.projectId)?.title].filter(Boolean).join(" · ");
  return (
    <>
      <PageHead title={thread.title} crumb={crumb} actions={actions} />
      {showsChanges ? (
        <Changes thread={thread} conversation={conversation} />
      ) : showsFiles ? (
        <FilesTab thread={thread} />
      ) : (
        <div class={detailsOpen ? "thread-body details-open" : "thread-body"}>
          <div class="chat">
            <Timeline thread={thread} conversation={conversation} />
            <Dock thread={thread} conversation={conversation} />
          </div>
          <Details thread={thread} conversation={conversation} />
          {isHere && <SidePanel thread={thread} />}
        </div>
      )}
    </>
  );
}

export const CannotBeShown = ({ text }: { text: string }) => (
  <Page title="Thread">
    <Empty icon={Compass} title="This thread cannot be shown" text={text} />
  </Page>
);

export function ThreadScreen({ id, tab }: { id: string; tab?: string }) {
  const conversation = useMemo(() => new Conversation(id), [id]);
  useLayoutEffect(() => conversation.follow(), [conversation]);
  const thread = findThread(id);
  // A thread that was just launched reaches the shell a moment later, and one that was deleted leaves it.
  const [wasThere, setWasThere] = useState(false);
  useEffect(() => thread && setWasThere(true), [Boolean(thread)]);
  if (conversation.error.value || (wasThere && !thread)) {
    return <CannotBeShown text={conversation.error.value ?? "It has been deleted."} />;
  }
  return thread ? <OpenThread thread={thread} conversation={conversation} tab={tab} /> : <Loading />;
}
