// What a new thread's worktree is made from, and which other projects it has.

import { FolderPlus, GitBranch, X } from "lucide-preact";
import { useState } from "preact/hooks";
import type { Project, RefView } from "../protocol/operations";
import type { ResultOf } from "../protocol/socket";
import { type Checkout, choose } from "../state/drafts";
import { findProject, projects } from "../state/shell";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { Picker, TextInput } from "../ui/fields";
import { useQuery } from "../ui/hooks";
import { Pending } from "../ui/parts";

interface Props {
  project: Project;
  checkout: Exclude<Checkout, "root">;
  source: string;
  withProjects: string[];
  /** The first page of the project's branches. */
  git: ResultOf<"vcs.listRefs">;
  fetches: boolean;
}

/** No branch has a space in its name, and no path begins with one. */
const search = " search";

/** A branch can be checked out only once, and the project's own folder is a checkout of its own. */
function optionsFor({ checkout, project }: Props, refs: RefView[]) {
  return refs.flatMap(({ name, isRemote, current, worktreePath }) => {
    if (checkout === "existing") {
      const isOther = worktreePath && !current && worktreePath !== project.workspaceRoot;
      return isOther ? { value: worktreePath, label: name } : [];
    }
    return checkout === "branch" && (isRemote || worktreePath) ? [] : { value: name, label: name };
  });
}

function BranchSearch({ onClose, ...props }: Props & { onClose: () => void }) {
  const [text, setText] = useState("");
  const wanted = { cwd: props.project.workspaceRoot, query: text.trim() || undefined, limit: 200 };
  const { data, error } = useQuery("vcs.listRefs", wanted, { delayMs: 120 });
  const options = optionsFor(props, data?.refs ?? []);
  return (
    <Dialog light title="Find a branch" onClose={onClose}>
      <div class="dialog-body">
        <TextInput autofocus mono label="Part of its name" value={text} onChange={setText} />
        {!data && <Pending error={error} />}
        <ul>
          {options.map(({ value, label }) => (
            <li key={value}>
              <button class="side-link" onClick={() => (choose({ source: value }), onClose())}>
                <span class="clip">{label}</span>
              </button>
            </li>
          ))}
        </ul>
        {data && options.length === 0 && <p class="blank">Nothing matches.</p>}
        {data?.nextCursor && <p class="blank">There are more. Type part of the name.</p>}
      </div>
    </Dialog>
  );
}

const optionOf = ({ id, title }: Pick<Project, "id" | "title">) => ({ value: id, label: title });

function OtherProjects({ project, withProjects }: Props) {
  const offered = projects.value.filter(({ id }) => id !== project.id && !withProjects.includes(id));
  return (
    <>
      {withProjects.map((id) => (
        <Button
          key={id}
          kind="quiet"
          icon={X}
          label={`With ${findProject(id)?.title}. Leave it out`}
          onClick={() => choose({ withProjects: withProjects.filter((each) => each !== id) })}
        >
          With {findProject(id)?.title}
        </Button>
      ))}
      {offered.length > 0 && (
        <Picker
          label="Another project"
          icon={FolderPlus}
          value=""
          options={[{ id: "", title: "Add a project" }, ...offered].map(optionOf)}
          onChange={(id) => id && choose({ checkout: "worktree", withProjects: [...withProjects, id] })}
        />
      )}
    </>
  );
}

export function SourcePickers(props: Props) {
  const { checkout, source, git, fetches } = props;
  const [searching, setSearching] = useState(false);
  if (checkout === "pull") {
    return (
      <span class="pull-number">
        <TextInput
          type="number"
          label="Pull request number"
          placeholder="Number"
          value={source}
          onChange={(number) => choose({ source: number })}
        />
      </span>
    );
  }
  const listed = optionsFor(props, git.refs);
  const isEmpty = listed.length === 0 && !git.nextCursor;
  const [label, none] = {
    worktree: ["Base branch", fetches ? "Default branch, fetched" : "Default branch"],
    branch: ["Branch", isEmpty ? "No branch is free" : "Choose a branch"],
    existing: ["Worktree", isEmpty ? "There is none" : "Choose a worktree"],
  }[checkout] as [string, string];
  const more = git.nextCursor ? [{ value: search, label: "Find another…" }] : [];
  return (
    <>
      <Picker
        label={label}
        icon={GitBranch}
        value={source}
        options={[{ value: "", label: none }, ...more, ...listed]}
        onChange={(value) => (value === search ? setSearching(true) : choose({ source: value || undefined }))}
      />
      {checkout === "worktree" && <OtherProjects {...props} />}
      {searching && <BranchSearch {...props} onClose={() => setSearching(false)} />}
    </>
  );
}
