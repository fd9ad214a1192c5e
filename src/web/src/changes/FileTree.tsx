// The changed files by folder.

import { Check, ChevronRight, FileDiff, FileMinus, FilePlus, FileSymlink, MessageSquare } from "lucide-preact";
import { useContext, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { RemarksContext } from "../review/remarks";
import { TextInput } from "../ui/fields";
import { exact, words } from "../ui/format";
import type { ChangedFile } from "./diff";
import type { Reading } from "./reading";

const mostRows = 500;
const icons = {
  added: <FilePlus class="green" />,
  deleted: <FileMinus class="red" />,
  renamed: <FileSymlink class="muted" />,
  modified: <FileDiff class="muted" />,
};

interface Entry {
  name: string;
  /** A folder's ends with a slash. */
  path: string;
  file?: ChangedFile;
  children: Entry[];
}

function treeOf(files: ChangedFile[]) {
  const top: Entry = { name: "", path: "", children: [] };
  const folders = new Map<string, Entry>();
  for (const file of files) {
    const names = file.path.split("/");
    let parent = top;
    for (const name of names.slice(0, -1)) {
      const path = `${parent.path}${name}/`;
      const folder = folders.get(path) ?? { name, path, children: [] };
      if (!folders.has(path)) {
        folders.set(path, folder);
        parent.children.push(folder);
      }
      parent = folder;
    }
    parent.children.push({ name: names.at(-1) ?? "", path: file.path, file, children: [] });
  }
  return top.children;
}

/** A folder that holds only a folder shares a row with it. */
function joined(entry: Entry): Entry {
  const [only, second] = entry.children;
  return only && !only.file && !second ? joined({ ...only, name: `${entry.name}/${only.name}` }) : entry;
}

const rowsOf = (entries: Entry[], isOpen: (path: string) => boolean, depth = 0): (Entry & { depth: number })[] =>
  entries.map(joined).flatMap((entry) => {
    const below = isOpen(entry.path) ? rowsOf(entry.children, isOpen, depth + 1) : [];
    return [{ ...entry, depth }, ...below];
  });

interface Props {
  reading: Reading;
  autofocus?: boolean;
  onChoose?: () => void;
}

export function FileTree({ reading, autofocus, onChoose }: Props) {
  const { files, at, viewed } = reading;
  const [filter, setFilter] = useState("");
  const [folds, setFolds] = useState<Partial<Record<string, boolean>>>({});
  const list = useRef<HTMLUListElement>(null);
  const remarks = useContext(RemarksContext);
  const remarked = new Set([...(remarks?.comments ?? []), ...(remarks?.findings ?? [])].map(({ path }) => path));
  const current = files[at];
  const wanted = filter.trim().toLowerCase();
  const matches = useMemo(() => files.filter(({ path }) => path.toLowerCase().includes(wanted)), [files, wanted]);
  // With many files, only the way to the current one starts open.
  const isOpen = (path: string) =>
    wanted !== "" || (folds[path] ?? (files.length <= mostRows / 2 || Boolean(current?.path.startsWith(path))));
  const rows = useMemo(() => rowsOf(treeOf(matches), isOpen), [matches, folds, current]);
  useLayoutEffect(() => list.current?.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" }), [at]);

  const choose = (event: Event, file?: ChangedFile) => {
    event.preventDefault();
    if (file) {
      onChoose?.();
      reading.setOpen(file, true);
      reading.goTo(file);
    }
  };
  return (
    <nav class="file-tree" aria-label="Changed files">
      <form onSubmit={(event) => choose(event, matches[0])}>
        <TextInput autofocus={autofocus} label="Find a file" placeholder="Find" value={filter} onChange={setFilter} />
      </form>
      <ul ref={list}>
        {rows.slice(0, mostRows).map(({ name, path, file, depth }) => (
          <li key={path} style={{ paddingLeft: Math.min(depth, 8) * 12 }}>
            {file ? (
              <a
                href="#"
                class={viewed.has(file) ? "muted" : undefined}
                title={`${words(file.kind)}: ${path}`}
                aria-current={file === current || undefined}
                onClick={(event) => choose(event, file)}
              >
                {icons[file.kind as keyof typeof icons]}
                <span class="clip grow">{name}</span>
                {remarked.has(path) && <MessageSquare class="accent" role="img" aria-label="Has comments" />}
                {viewed.has(file) && <Check class="green" role="img" aria-label="Viewed" />}
              </a>
            ) : (
              <button
                class="muted"
                title={path}
                aria-expanded={isOpen(path)}
                onClick={() => setFolds({ ...folds, [path]: !isOpen(path) })}
              >
                <ChevronRight class="chevron" />
                <span class="clip">{name}</span>
              </button>
            )}
          </li>
        ))}
        {rows.length > mostRows && <li class="blank">Find reaches {exact(rows.length - mostRows)} more.</li>}
        {rows.length === 0 && <li class="blank">No changed file has that in its path.</li>}
      </ul>
    </nav>
  );
}
