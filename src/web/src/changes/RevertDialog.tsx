import { useState } from "preact/hooks";
import { newId } from "../protocol/commands";
import { call } from "../protocol/socket";
import { toast } from "../state/toasts";
import { FormDialog } from "../ui/Dialog";
import { Checkbox } from "../ui/fields";
import { useQuery } from "../ui/hooks";
import { Notice } from "../ui/parts";
import { yieldsToForce } from "./diff";
import { FileList } from "./FileList";

export type Revert = { threadId: string } & ({ toTurn: number } | { undo: true });

async function revert(request: Revert, force: boolean) {
  const { warnings } = await call("t3d.thread_revert", { ...request, force, clientRequestId: newId() });
  warnings.forEach((warning) => toast(warning, { isError: true }));
}

function wordsFor(request: Revert) {
  if ("undo" in request) {
    return { title: "Undo the revert?", action: "Undo", text: "The turns and their edits come back." };
  }
  return {
    title: request.toTurn ? `Revert every turn after turn ${request.toTurn}?` : "Revert every turn?",
    action: "Revert",
    text: "Those turns and their edits are taken back. You can undo it until the next turn runs.",
  };
}

export function RevertDialog(props: { request: Revert; onDone: () => void; onClose: () => void }) {
  const { request, onDone, onClose } = props;
  const [force, setForce] = useState(false);
  const { data, error, failure } = useQuery("t3d.thread_revert", { ...request, force, dryRun: true });
  const { text, ...words } = wordsFor(request);
  return (
    <FormDialog {...words} danger onSubmit={() => revert(request, force).then(onDone)} onClose={onClose}>
      <p class="muted">
        {text} {force ? "So are everyone else's edits since." : "Everyone else's edits stay."}
      </p>
      {error && <Notice tone="amber">{error}</Notice>}
      {data && (data.files.length > 0 ? <FileList files={data.files} /> : <p class="muted">No file changes.</p>)}
      {(force || yieldsToForce(failure)) && (
        <Checkbox label="Force: make all files as they were" checked={force} onChange={setForce} />
      )}
    </FormDialog>
  );
}
