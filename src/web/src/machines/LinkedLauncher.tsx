// Choosing a linked machine for a new thread, and starting it there.

import { ArrowUp, Folder, GitFork, Server } from "lucide-preact";
import { Composer } from "../composer/Composer";
import { firstSelection } from "../composer/defaults";
import { titleOf } from "../composer/NewThread";
import type { LinkView } from "../protocol/operations";
import type { ChosenModes } from "../protocol/records";
import { call } from "../protocol/socket";
import { type Draft, draftOf } from "../state/drafts";
import { idOn, shownMachine } from "../state/machine";
import { address, navigate, threadPath } from "../state/router";
import { toast } from "../state/toasts";
import { Button } from "../ui/Button";
import { optionsOf, Picker } from "../ui/fields";
import { useKept } from "../ui/hooks";
import { Notice, Pending } from "../ui/parts";
import { useMachine } from "./useMachine";

export const newThreadPath = (machine: string) => `/app/new${machine && `?${new URLSearchParams({ machine })}`}`;

function moveDraft(environmentId: string) {
  const draft = draftOf("new");
  if (draft.get().attachments.length > 0) {
    toast("Attach the files again. They were stored on the machine that you have left.");
  }
  draft.edit({ attachments: [] });
  navigate(newThreadPath(environmentId), { replace: true });
}

export function MachinePicker({ links, value = "" }: { links: LinkView[]; value?: string }) {
  const options = links.map(({ environmentId, label, access, status }) => {
    const obstacle = status !== "reachable" ? status : access === "read-only" && "read only";
    return { value: environmentId, label: obstacle ? `${label} (${obstacle})` : label, disabled: Boolean(obstacle) };
  });
  return (
    <Picker
      label="Machine"
      icon={Server}
      value={value}
      options={[{ value: "", label: "This machine" }, ...options]}
      onChange={moveDraft}
    />
  );
}

type Choices = Partial<ChosenModes> & { projectId?: string; checkout?: "root" | "worktree" };

export function LinkedLauncher({ environmentId }: { environmentId: string }) {
  const { links, link, isLoaded, error } = useMachine(environmentId, 10_000);
  const [chosen = {}, keep] = useKept<Choices>(`launch ${environmentId}`);
  const choose = (change: Choices) => {
    keep({ ...chosen, ...change });
    // With other choices it is another command.
    draftOf("new").edit({});
  };
  const projects = shownMachine.value?.projects ?? [];
  const project = projects.find(({ id }) => id === chosen.projectId) ?? projects[0];
  const { checkout = "root", runtimeMode, interactionMode = "default" } = chosen;
  const selection = chosen.modelSelection ?? project?.defaultModelSelection ?? firstSelection();
  const modes = { modelSelection: { ...selection, model: selection.model ?? "default" }, runtimeMode, interactionMode };

  const launch = async (draft: Draft) => {
    const { threadId } = await call("t3d.t3_thread_launch", {
      ...modes,
      projectId: project?.id,
      title: titleOf(draft),
      workspaceStrategy: { type: checkout },
      clientRequestId: draft.id,
      message: draft.text,
      attachments: draft.attachments,
    });
    // Full access is chosen for one thread.
    keep({ ...chosen, runtimeMode: undefined });
    if (address.value.pathname === "/app/new") {
      navigate(threadPath(idOn(environmentId, threadId)));
    }
  };

  return (
    <div class="launcher stack">
      <h2>What should we work on?</h2>
      <div class="pickers">
        {project && (
          <>
            <Picker
              label="Project"
              icon={Folder}
              value={project.id}
              options={projects.map(({ id, title }) => ({ value: id, label: title }))}
              onChange={(projectId) => choose({ projectId })}
            />
            <Picker
              label="Checkout"
              icon={GitFork}
              value={checkout}
              options={optionsOf({ root: "Project folder", worktree: "New worktree" })}
              onChange={(other) => choose({ checkout: other })}
            />
          </>
        )}
        {links && <MachinePicker links={links} value={environmentId} />}
      </div>
      {!isLoaded ? (
        <Pending error={error} />
      ) : !project ? (
        <Notice>{`${link?.label} has no project. Add one there.`}</Notice>
      ) : (
        <Composer
          place={{ projectId: project.id }}
          placeholder={`Describe a task for ${link?.label}.`}
          modes={modes}
          defaultLabel="Default there"
          onModes={choose}
          onSend={launch}
          buttons={(send) => (
            <Button guarded kind="primary" icon={ArrowUp} disabled={!send} onClick={() => send?.(false)}>
              Start
            </Button>
          )}
        />
      )}
    </div>
  );
}
