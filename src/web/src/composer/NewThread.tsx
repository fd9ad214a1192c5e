import { ArrowUp, Folder, GitBranch, GitFork } from "lucide-preact";
import { useLayoutEffect } from "preact/hooks";
import type { Project } from "../protocol/operations";
import type { ChosenModes } from "../protocol/records";
import { call } from "../protocol/socket";
import {
  choose,
  choseFullAccess,
  type Draft,
  draftOf,
  type LaunchChoices,
  linkChoices,
  rememberedChoices,
} from "../state/drafts";
import { environment } from "../state/providers";
import { address, navigate, threadPath } from "../state/router";
import { projects } from "../state/shell";
import { attempt } from "../state/toasts";
import { Button } from "../ui/Button";
import { optionsOf, Picker } from "../ui/fields";
import { useQuery } from "../ui/hooks";
import { lazy } from "../ui/lazy";
import { Page } from "../ui/Page";
import { Loading } from "../ui/parts";
import { Composer } from "./Composer";
import { defaultsFor, NoAgentNotice } from "./defaults";
import { applyDraftLink } from "./draftLink";
import { defaultModeLabel } from "./modeLabels";
import { usualSelection } from "./ModePickers";

const FirstRun = lazy(async () => (await import("../settings/FirstRun")).FirstRun);

function titleOf({ text, attachments }: Draft) {
  const letters = [...(text.trim().split("\n")[0] || attachments[0]?.name || "New thread")];
  return letters.length > 72 ? `${letters.slice(0, 71).join("").trim()}…` : letters.join("").trim();
}

function forgetUnusedLink() {
  const { text, attachments } = draftOf("new").get();
  if (!text && attachments.length === 0) {
    linkChoices.value = undefined;
  }
}

function Launcher({ project, choices }: { project: Project; choices: LaunchChoices }) {
  const defaults = defaultsFor(project.id);
  const { title, branch } = draftOf("new").get();
  const git = useQuery("vcs.listRefs", { cwd: project.workspaceRoot, limit: 200 }).data;
  const checkedOut = git?.refs.find((ref) => ref.current)?.name;
  // A remembered branch may have been deleted. A link may name a tag or a commit, which are not listed.
  const isGone = !linkChoices.value && git?.refs.every(({ name }) => name !== choices.baseRef);
  const baseRef = (isGone ? undefined : choices.baseRef) ?? checkedOut ?? "HEAD";
  const inWorktree = (choices.worktree ?? defaults.envMode === "worktree") && git?.isRepo !== false;
  const selection = choices.modelSelection ?? defaults.modelSelection;
  const modes: ChosenModes = {
    modelSelection:
      selection.model === "default"
        ? { ...usualSelection(selection.instanceId), options: selection.options }
        : selection,
    runtimeMode: choices.runtimeMode ?? (choseFullAccess.value ? "full-access" : undefined),
    interactionMode: choices.interactionMode ?? "default",
  };

  const launch = async (draft: Draft) => {
    const { threadId } = await call("orchestration.launchThread", {
      ...modes,
      commandId: draft.id,
      creationSource: "web",
      projectId: project.id,
      title: draft.title?.trim() || titleOf(draft),
      workspaceStrategy: inWorktree ? { type: "worktree", baseRef, branch: draft.branch } : { type: "root" },
      initialMessage: { text: draft.text, attachments: draft.attachments },
    });
    linkChoices.value = undefined;
    if (address.value.pathname === "/app/new") {
      navigate(threadPath(threadId));
    }
  };

  return (
    <div class="launcher stack">
      <h2>{title ?? "What should we work on?"}</h2>
      <div class="pickers">
        <Picker
          label="Project"
          icon={Folder}
          value={project.id}
          options={projects.value.map(({ id, title }) => ({ value: id, label: title }))}
          onChange={(projectId) => choose({ projectId, baseRef: undefined })}
        />
        {git?.isRepo && (
          <Picker
            label="Checkout"
            icon={GitFork}
            value={inWorktree ? "worktree" : "root"}
            options={optionsOf({
              root: `Project folder${checkedOut ? ` (${checkedOut})` : ""}`,
              worktree: `New worktree${branch ? ` (${branch})` : ""}`,
            })}
            onChange={(checkout) => choose({ worktree: checkout === "worktree" })}
          />
        )}
        {git && inWorktree && (
          <Picker
            label="Base branch"
            icon={GitBranch}
            value={baseRef}
            options={git.refs.map(({ name }) => ({ value: name, label: name }))}
            onChange={(name) => choose({ baseRef: name })}
          />
        )}
      </div>
      <NoAgentNotice selection={selection} />
      <Composer
        place={{ projectId: project.id }}
        placeholder="Describe a task. Type @ to mention a file."
        modes={modes}
        defaultLabel={defaultModeLabel(defaults.runtimeMode)}
        onModes={choose}
        onSend={launch}
        buttons={(send) => (
          <Button guarded kind="primary" icon={ArrowUp} disabled={!send} onClick={() => send?.(false)}>
            Start
          </Button>
        )}
      />
    </div>
  );
}

export function NewThread() {
  const { hash } = address.value;
  useLayoutEffect(forgetUnusedLink, []);
  useLayoutEffect(() => () => void (choseFullAccess.value = false), []);
  // A link may leave the provider to the app, which must know them first.
  const isReady = Boolean(environment.value);
  useLayoutEffect(() => {
    if (hash && isReady) {
      attempt(() => applyDraftLink(hash.slice(1)));
      navigate("/app/new", { replace: true });
    }
  }, [hash, isReady]);
  const choices = linkChoices.value ?? rememberedChoices();
  const project = projects.value.find(({ id }) => id === choices.projectId) ?? projects.value[0];
  if (!project) {
    return <FirstRun />;
  }
  return <Page title="New thread">{isReady ? <Launcher project={project} choices={choices} /> : <Loading />}</Page>;
}
