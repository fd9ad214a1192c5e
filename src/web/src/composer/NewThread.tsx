import { ArrowUp, Folder, GitFork } from "lucide-preact";
import { useLayoutEffect } from "preact/hooks";
import type { Project } from "../protocol/operations";
import type { ChosenModes } from "../protocol/records";
import { call } from "../protocol/socket";
import {
  type Checkout,
  choose,
  chooseProject,
  type Draft,
  draftChoices,
  draftOf,
  rememberedChoices,
} from "../state/drafts";
import { environment, settingsVersion } from "../state/providers";
import { address, navigate, threadPath } from "../state/router";
import { findProject, projects } from "../state/shell";
import { attempt } from "../state/toasts";
import { Button } from "../ui/Button";
import { optionsOf, Picker } from "../ui/fields";
import { useQuery } from "../ui/hooks";
import { lazy, Nothing } from "../ui/lazy";
import { Page } from "../ui/Page";
import { Loading } from "../ui/parts";
import { Composer } from "./Composer";
import { defaultsFor, NoAgentNotice } from "./defaults";
import { defaultModeLabel } from "./modeLabels";
import { usualSelection } from "./ModePickers";

const FirstRun = lazy(async () => (await import("../settings/FirstRun")).FirstRun);
const SourcePickers = lazy(async () => (await import("./SourcePickers")).SourcePickers, Nothing);
const LinkedLauncher = lazy(async () => (await import("../machines/LinkedLauncher")).LinkedLauncher);
const MachinePicker = lazy(async () => (await import("../machines/LinkedLauncher")).MachinePicker, Nothing);

export function titleOf({ text, attachments }: Draft) {
  const letters = [...(text.trim().split("\n")[0] || attachments[0]?.name || "New thread")];
  return letters.length > 72 ? `${letters.slice(0, 71).join("").trim()}…` : letters.join("").trim();
}

function forgetUnusedChoices() {
  const { text, attachments } = draftOf("new").get();
  if (!text && attachments.length === 0) {
    draftChoices.value = undefined;
  }
}

function Launcher({ project }: { project: Project }) {
  const projectId = project.id;
  const defaults = defaultsFor(projectId);
  const chosen = draftChoices.value ?? {};
  const remembered = rememberedChoices();
  const { title, branch } = draftOf("new").get();
  const refs = useQuery("vcs.listRefs", { cwd: project.workspaceRoot, limit: 200 });
  const usual = useQuery("t3d.thread_defaults_read", { projectId }, { version: settingsVersion.value });
  const machines = useQuery("t3d.t3_environment_links", {}).data;
  const git = refs.data;
  const checkedOut = git?.refs.find((ref) => ref.current)?.name;
  const usualCheckout = usual.data?.envMode && (usual.data.envMode === "local" ? "root" : "worktree");
  const wanted = chosen.checkout ?? usualCheckout ?? (chosen.checkout === null ? null : remembered.checkout);
  const checkout = (git?.isRepo !== false && wanted) || "root";
  // Until then, the screen does not say where it would work.
  const isKnown = Boolean((git ?? refs.error) && (usual.data ?? usual.error));
  const selection = chosen.modelSelection ?? defaults.modelSelection;
  const modes: ChosenModes = {
    modelSelection:
      selection.model === "default"
        ? { ...usualSelection(selection.instanceId), options: selection.options }
        : selection,
    runtimeMode: chosen.runtimeMode ?? (defaults.runtimeMode ? undefined : remembered.runtimeMode),
    interactionMode: chosen.interactionMode ?? remembered.interactionMode ?? "default",
  };
  const { source } = chosen;
  const withProjects = chosen.withProjects?.filter((id) => id !== projectId && findProject(id)) ?? [];

  const launch = async (draft: Draft) => {
    const { id, text, attachments } = draft;
    const common = { ...modes, projectId, title: draft.title?.trim() || titleOf(draft) };
    const worktree = { type: "worktree" as const, baseRef: source, branch: draft.branch };
    if (!source && checkout !== "root" && checkout !== "worktree") {
      throw new Error(`Choose the ${{ branch: "branch", pull: "pull request", existing: "worktree" }[checkout]}.`);
    }
    const special = {
      root: undefined,
      worktree: withProjects.length > 0 && { workspaceStrategy: worktree, withProjects },
      branch: { workspaceStrategy: { ...worktree, branch: source } },
      pull: { pullRequest: Number(source) },
      existing: { workspaceStrategy: { type: "existing_worktree" as const, worktreePath: source } },
    }[checkout];
    // The second answers before it has fetched, but knows only the two plain checkouts.
    const { threadId } = await (special
      ? call("t3d.t3_thread_launch", { ...common, ...special, clientRequestId: id, message: text, attachments })
      : call("orchestration.launchThread", {
          ...common,
          commandId: id,
          creationSource: "web",
          workspaceStrategy: checkout === "root" ? { type: "root" } : worktree,
          initialMessage: { text, attachments },
        }));
    draftChoices.value = undefined;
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
          value={projectId}
          options={projects.value.map(({ id, title }) => ({ value: id, label: title }))}
          onChange={chooseProject}
        />
        {isKnown && git?.isRepo && (
          <Picker<Checkout>
            label="Checkout"
            icon={GitFork}
            value={checkout}
            options={optionsOf({
              root: `Project folder${checkedOut ? ` (${checkedOut})` : ""}`,
              worktree: `New worktree${branch ? ` (${branch})` : ""}`,
              branch: "Existing branch",
              pull: "Pull request",
              existing: "Existing worktree",
            })}
            onChange={(other) => choose({ checkout: other, source: undefined })}
          />
        )}
        {isKnown && git && checkout !== "root" && (
          <SourcePickers
            {...{ project, checkout, git, withProjects }}
            source={source ?? ""}
            fetches={git.hasPrimaryRemote && Boolean(usual.data?.startsFromOrigin)}
          />
        )}
        {isKnown && machines?.enabled && machines.links.length > 0 && <MachinePicker links={machines.links} />}
      </div>
      <NoAgentNotice selection={selection} />
      <Composer
        place={{ projectId }}
        placeholder="Describe a task. Type @ for a file, or / for a command."
        modes={modes}
        defaultLabel={defaultModeLabel(defaults.runtimeMode)}
        onModes={choose}
        isBlocked={!isKnown}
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
  const { hash, searchParams } = address.value;
  useLayoutEffect(forgetUnusedChoices, []);
  // A link may leave the provider to the app, which must know them first.
  const isReady = Boolean(environment.value);
  useLayoutEffect(() => {
    if (hash && isReady) {
      attempt(async () => (await import("./draftLink")).applyDraftLink(hash.slice(1)));
      navigate("/app/new", { replace: true });
    }
  }, [hash, isReady]);
  const projectId = draftChoices.value?.projectId ?? rememberedChoices().projectId;
  const project = findProject(projectId ?? "") ?? projects.value[0];
  const machine = searchParams.get("machine");
  if (machine) {
    return (
      <Page title="New thread">
        <LinkedLauncher key={machine} environmentId={machine} />
      </Page>
    );
  }
  if (!project) {
    return <FirstRun />;
  }
  return <Page title="New thread">{isReady ? <Launcher project={project} /> : <Loading />}</Page>;
}
