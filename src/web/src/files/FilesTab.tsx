import { ChevronRight, File as FileIcon, FilePlus, FolderOpen, Lock } from "lucide-preact";
import { useState } from "preact/hooks";
import type { FileEntry, LineMatch } from "../protocol/operations";
import type { Thread } from "../protocol/records";
import { may } from "../protocol/session";
import { address, navigate, threadPath } from "../state/router";
import { Button } from "../ui/Button";
import { Checkbox, Segments, TextInput } from "../ui/fields";
import { useQuery } from "../ui/hooks";
import { Badge, Empty, Pending } from "../ui/parts";
import { editsOf, setEdit } from "./edits";
import { FilePane } from "./FilePane";
import "./files.css";

interface Place {
  threadId: string;
  /** The file that is open. */
  current: string;
  /** It changes when the files may have. */
  version: string;
}

const entriesPerPage = 500;
const filesPath = (threadId: string, query?: Record<string, string>) =>
  `${threadPath(threadId)}/files${query ? `?${new URLSearchParams(query)}` : ""}`;
const lastName = (path: string) => path.slice(path.lastIndexOf("/") + 1);

function FileLink({ place, path, label = path, dim }: { place: Place; path: string; label?: string; dim?: boolean }) {
  return (
    <a
      class={dim ? "file-row muted" : "file-row"}
      href={filesPath(place.threadId, { path })}
      aria-current={path === place.current ? "page" : undefined}
    >
      <FileIcon />
      <span class="clip from-start">
        <bdi dir="ltr">{label}</bdi>
      </span>
    </a>
  );
}

function Subfolder({ place, entry }: { place: Place; entry: FileEntry }) {
  const [chosen, setChosen] = useState<boolean>();
  const open = chosen ?? place.current.startsWith(`${entry.path}/`);
  return (
    <>
      <button class={entry.ignored ? "file-row muted" : "file-row"} aria-expanded={open} onClick={() => setChosen(!open)}>
        <ChevronRight class="chevron" />
        <span class="clip">{lastName(entry.path)}</span>
      </button>
      {open && <Folder place={place} path={entry.path} />}
    </>
  );
}

function Folder({ place, path }: { place: Place; path: string }) {
  const { data, error } = useQuery("t3d.file_list", { threadId: place.threadId, path }, { version: place.version });
  const [shown, setShown] = useState(entriesPerPage);
  return !data ? (
    <Pending error={error} />
  ) : (
    <ul>
      {data.entries.slice(0, shown).map((entry) => (
        <li key={entry.path}>
          {entry.kind === "directory" ? (
            <Subfolder place={place} entry={entry} />
          ) : (
            <FileLink place={place} path={entry.path} label={lastName(entry.path)} dim={entry.ignored} />
          )}
        </li>
      ))}
      {data.entries.length > shown ? (
        <li>
          <Button onClick={() => setShown(shown + entriesPerPage)}>Show more</Button>
        </li>
      ) : (
        (data.truncated || data.entries.length === 0) && (
          <li class="file-row muted">{data.truncated ? "There are more. Search for them." : "Empty"}</li>
        )
      )}
    </ul>
  );
}

const Ending = ({ count, truncated }: { count: number; truncated: boolean }) =>
  truncated ? <p class="blank">There are more. Narrow the search.</p> : count ? null : <p class="blank">No match.</p>;

function Names({ place, query }: { place: Place; query: string }) {
  const { threadId } = place;
  const { latest, error } = useQuery("t3d.file_find", { threadId, query, only: "file" }, { delayMs: 120 });
  const create = () => {
    setEdit(threadId, query, editsOf(threadId).get(query) ?? { text: "" });
    navigate(filesPath(threadId, { path: query }));
  };
  return !latest || error ? (
    <Pending error={error} />
  ) : (
    <>
      {latest.entries.map(({ path }) => (
        <FileLink key={path} place={place} path={path} />
      ))}
      <Ending count={latest.entries.length} truncated={latest.truncated} />
      {may("filesystem:write") && !latest.entries.some(({ path }) => path === query) && (
        <button class="file-row muted" onClick={create}>
          <FilePlus />
          <span class="clip">New file {query}</span>
        </button>
      )}
    </>
  );
}

function marked({ lineContent, matchRanges }: LineMatch) {
  let done = Math.max(0, (matchRanges[0]?.start ?? 0) - 16);
  const parts = matchRanges.flatMap(({ start, end }) => [
    lineContent.slice(done, start),
    <mark key={start}>{lineContent.slice(start, (done = end))}</mark>,
  ]);
  return [...parts, lineContent.slice(done)];
}

function Lines({ place, query }: { place: Place; query: string }) {
  const { threadId } = place;
  const [caseSensitive, setCaseSensitive] = useState(false);
  const [useRegex, setUseRegex] = useState(false);
  const { data, error } = useQuery("t3d.file_grep", { threadId, query, caseSensitive, useRegex }, { delayMs: 400 });
  return (
    <>
      <div class="row switches">
        <Checkbox label="Match case" checked={caseSensitive} onChange={setCaseSensitive} />
        <Checkbox label="Pattern" checked={useRegex} onChange={setUseRegex} />
      </div>
      {data?.matches.flatMap((match, index, all) => [
        match.path !== all[index - 1]?.path && <FileLink key={match.path} place={place} path={match.path} />,
        <a key={index} class="file-row mono" href={filesPath(threadId, { path: match.path, line: `${match.lineNumber}` })}>
          <span class="muted">{match.lineNumber}</span>
          <span class="clip">{marked(match)}</span>
        </a>,
      ])}
      {data ? <Ending count={data.matches.length} truncated={data.truncated} /> : <Pending error={error} />}
      {data?.warnings.map((warning) => (
        <p key={warning} class="blank plain">
          {warning}
        </p>
      ))}
    </>
  );
}

const searches = [
  { value: "names", label: "Names" },
  { value: "lines", label: "Contents" },
];

export function FilesTab({ thread }: { thread: Thread }) {
  const [query, setQuery] = useState("");
  const [search, setSearch] = useState("names");
  const [saves, setSaves] = useState(0);
  if (!may("filesystem:read")) {
    const text = "This browser was paired without the scope filesystem:read. Pair it again, with t3 open or t3 pair.";
    return <Empty icon={Lock} title="Files cannot be shown" text={text} />;
  }
  const { searchParams } = address.value;
  const threadId = thread.id;
  const current = searchParams.get("path") ?? "";
  const place = { threadId, current, version: JSON.stringify([thread.status, thread.changed, saves]) };
  const unsaved = [...editsOf(threadId).keys()];
  return (
    <div class={current ? "files has-file" : "files"}>
      <nav aria-label="Files">
        <div class="row">
          <TextInput label="Search files" placeholder="Search" mono value={query} onChange={setQuery} />
          <Segments label="Search in" value={search} options={searches} onChange={setSearch} />
        </div>
        <div class="scroller">
          {unsaved.map((path) => (
            <div key={path} class="row">
              <FileLink place={place} path={path} />
              <Badge tone="amber">Unsaved</Badge>
            </div>
          ))}
          {query.trim() &&
            (search === "names" ? <Names place={place} query={query.trim()} /> : <Lines place={place} query={query} />)}
          <div hidden={query.trim() !== ""}>
            <Folder place={place} path="" />
          </div>
        </div>
      </nav>
      {current ? (
        <FilePane
          key={current}
          thread={thread}
          path={current}
          line={Number(searchParams.get("line"))}
          version={place.version}
          onSaved={() => setSaves((count) => count + 1)}
          onClose={() => navigate(filesPath(threadId))}
        />
      ) : (
        <Empty icon={FolderOpen} title="No file is open" text="Choose one, or search for a name to make a new one." />
      )}
    </div>
  );
}
