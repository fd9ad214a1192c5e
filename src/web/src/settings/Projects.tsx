import { Folder, Pencil, Plus, Settings2, Trash } from "lucide-preact";
import { useState } from "preact/hooks";
import { projectPath } from "../config/pages";
import { addProject, mutateProject } from "../protocol/commands";
import type { Project } from "../protocol/operations";
import { previewDeletion } from "../state/deletion";
import { chooseProject } from "../state/drafts";
import { projects } from "../state/shell";
import { Button } from "../ui/Button";
import { ask, FormDialog } from "../ui/Dialog";
import { Field, TextInput } from "../ui/fields";
import { MenuButton } from "../ui/Menu";
import { Section } from "../ui/parts";

export async function addAndChoose(folder: string) {
  chooseProject(await addProject(folder.trim()));
}

export function FolderField(props: { value: string; autofocus?: boolean; onChange: (folder: string) => void }) {
  return (
    <Field label="Folder" hint="Its full path on the machine that runs t3d. Most often it is a git repository.">
      <TextInput required mono placeholder="/home/you/code/app" {...props} />
    </Field>
  );
}

function rename({ id, ownTitle }: { id: string; ownTitle: string }) {
  const run = (title: string) => mutateProject("project.update", id, { title });
  return ask({ title: "Rename project", action: "Rename", field: "Name", initial: ownTitle, run });
}

async function remove(project: Project) {
  const { threadCount, summary: text } = await previewDeletion({ projectId: project.id });
  if (await ask({ title: `Remove ${project.title}?`, text, action: "Remove", danger: true })) {
    await mutateProject("project.delete", project.id, { force: threadCount > 0 });
  }
}

export function Projects() {
  const [folder, setFolder] = useState<string>();
  const actionsFor = (project: Project & { ownTitle: string }) => () => [
    { label: "Rename…", icon: Pencil, run: () => rename(project) },
    { label: "Remove…", icon: Trash, danger: true, run: () => remove(project) },
  ];
  return (
    <Section
      title="Projects"
      action={
        <Button icon={Plus} onClick={() => setFolder("")}>
          Add project
        </Button>
      }
    >
      <ul class="card list">
        {projects.value.length === 0 && <li class="blank">There is no project yet.</li>}
        {projects.value.map((project) => (
          <li key={project.id} class="list-row">
            <Folder class="muted" />
            <span class="tile-text">
              <strong class="clip">{project.title}</strong>
              <span class="small muted clip" title={project.workspaceRoot}>
                {project.workspaceRoot}
              </span>
            </span>
            <a
              class="button quiet icon-only"
              href={projectPath(project.id)}
              aria-label={`Settings of ${project.title}`}
            >
              <Settings2 />
            </a>
            <MenuButton label={`Actions for ${project.title}`} actions={actionsFor(project)} />
          </li>
        ))}
      </ul>
      {folder !== undefined && (
        <FormDialog
          title="Add a project"
          action="Add"
          onSubmit={() => addAndChoose(folder)}
          onClose={() => setFolder(undefined)}
        >
          <FolderField autofocus value={folder} onChange={setFolder} />
        </FormDialog>
      )}
    </Section>
  );
}
