import { FileDiff, History, Redo2, Undo2 } from "lucide-preact";
import { useMemo, useState } from "preact/hooks";
import { newId } from "../protocol/commands";
import { call } from "../protocol/socket";
import type { FileStat, Thread } from "../protocol/types";
import { isBusy } from "../state/attention";
import type { Conversation } from "../state/conversation";
import { address, navigate, threadPath } from "../state/router";
import { toast } from "../state/toasts";
import { Button } from "../ui/Button";
import { ask } from "../ui/Dialog";
import { Checkbox, Picker } from "../ui/fields";
import { plural } from "../ui/format";
import { useQuery } from "../ui/hooks";
import { Empty, LineCounts, Loading, Notice, Pending } from "../ui/parts";
import { CommitBar } from "./CommitBar";
import { FileView } from "./FileView";
import { patchesByPath } from "./patches";

interface Diff {
  diff: string;
  truncated: boolean;
  files: FileStat[];
  additions: number;
  deletions: number;
  leftOut: unknown[];
}

const filesPerPage = 200;
const linesOpenAtFirst = 1500;

function Files({ diff }: { diff: Diff }) {
  const patches = useMemo(() => patchesByPath(diff.diff), [diff.diff]);
  const [shown, setShown] = useState(filesPerPage);
  let lines = 0;
  return (
    <div class="stack">
      {diff.truncated && <Notice tone="amber">This diff is too large to show in full.</Notice>}
      {diff.leftOut.length > 0 && (
        <Notice tone="amber">
          Checkpoints leave out {plural(diff.leftOut.length, "path")}, which this does not show.
        </Notice>
      )}
      {diff.files.slice(0, shown).map((file) => {
        lines += file.additions + file.deletions;
        return <FileView key={file.path} file={file} patch={patches.get(file.path)} open={lines < linesOpenAtFirst} />;
      })}
      {diff.files.length > shown && <Button onClick={() => setShown(shown + filesPerPage)}>Show more files</Button>}
    </div>
  );
}

export function Changes({ thread, conversation }: { thread: Thread; conversation: Conversation }) {
  const [ignoreWhitespace, setIgnoreWhitespace] = useState(false);
  const path = `${threadPath(thread.id)}/changes`;
  const runs = [...conversation.runs.value.values()].sort((a, b) => a.ordinal - b.ordinal);
  const checkpoints = [...conversation.checkpoints.value.values()];
  const kept = checkpoints.flatMap((each) => (each.status === "ready" ? (each.appRunOrdinal ?? []) : []));
  // The snapshot has only the latest runs. The earlier ones are known by their numbers.
  const earlier = Array.from({ length: (runs[0]?.ordinal ?? 1) - 1 }, (_, index) => index + 1);
  const turns = [...earlier, ...kept.sort((a, b) => a - b)];
  const turn = turns.find((each) => String(each) === address.value.searchParams.get("turn"));
  const canUndo = runs.findLast((run) => run.status !== "cancelled")?.status === "rolled_back";
  const version = `${kept.join()} ${canUndo}`;
  const wanted = turns.length > 0 ? { threadId: thread.id, turn, ignoreWhitespace } : null;
  const { data, error } = useQuery<Diff>("t3d.thread_diff", wanted, { version });

  const change = (fields: object) =>
    call("t3d.thread_revert", { threadId: thread.id, clientRequestId: newId(), ...fields });
  const revert = async () => {
    const toTurn = turns.findLast((each) => each < (turn ?? 0)) ?? 0;
    const text =
      `The files and the conversation go back to ${toTurn ? `the end of turn ${toTurn}` : "the start"}, ` +
      "along with any edits made in this checkout since. You can undo it until the next turn runs.";
    const title = turn ? `Revert turn ${turn} and all after it?` : "Revert every turn?";
    if (await ask({ title, text, action: "Revert", danger: true })) {
      await change({ toTurn });
      navigate(path, { replace: true });
    }
  };
  const undo = () => change({ undo: true }).then(() => toast("The revert is undone"));
  const labelOf = (ordinal: number) => {
    const run = runs.find((each) => each.ordinal === ordinal);
    const text = conversation.messages.value
      .get(run?.userMessageId ?? "")
      ?.text.trim()
      .split("\n")[0];
    return `Turn ${ordinal}${text ? `: ${text.slice(0, 50)}` : ""}`;
  };

  const none = (text: string) => <Empty icon={FileDiff} title="No changes" text={text} />;
  return (
    <>
      <div class="toolbar">
        <Picker
          label="Turn"
          icon={History}
          value={String(turn ?? "")}
          options={[
            { value: "", label: "All turns" },
            ...turns.map((each) => ({ value: `${each}`, label: labelOf(each) })),
          ]}
          onChange={(value) => navigate(value ? `${path}?turn=${value}` : path, { replace: true })}
        />
        <span class="grow small muted">
          {data && (
            <>
              {plural(data.files.length, "file")} <LineCounts {...data} />
            </>
          )}
        </span>
        <Checkbox label="Hide whitespace" checked={ignoreWhitespace} onChange={setIgnoreWhitespace} />
        <Button icon={Undo2} disabled={turns.length === 0 || isBusy(thread)} onClick={revert}>
          Revert…
        </Button>
      </div>
      <div class="scroller" tabIndex={0} role="region" aria-label="Changes">
        <div class="changes stack">
          {canUndo && (
            <Notice
              action={
                <Button icon={Redo2} onClick={undo}>
                  Undo revert
                </Button>
              }
            >
              The thread was reverted. You can undo that until the next turn runs.
            </Notice>
          )}
          {!conversation.loaded.value ? (
            <Loading />
          ) : !wanted ? (
            none("When a turn ends in a git repository, what it changed shows here.")
          ) : !data ? (
            <Pending error={error} />
          ) : data.files.length === 0 ? (
            none(turn ? "This turn changed no files." : "No turn has changed a file.")
          ) : (
            <Files key={turn} diff={data} />
          )}
        </div>
      </div>
      <CommitBar thread={thread} version={version} />
    </>
  );
}
