import { useState } from "preact/hooks";
import { Button } from "../ui/Button";
import { useAction } from "../ui/hooks";
import { Page } from "../ui/Page";
import { Advice, Notice, Section } from "../ui/parts";
import { addAndChoose, FolderField } from "./Projects";
import { Providers } from "./Providers";
import "./settings.css";

/** Stands in for the composer until there is a project. */
export function FirstRun() {
  const [folder, setFolder] = useState("");
  const [error, setError] = useState("");
  const [busy, run] = useAction(setError);
  return (
    <Page title="Welcome">
      <div class="welcome">
        <img src="/icon.svg" alt="" width={44} height={44} />
        <h2>Run your coding agents from here</h2>
        <p class="muted">Add a project, describe a task, and close the tab if you like. The agents keep working.</p>
      </div>
      <Section title="Add your first project">
        <form class="card padded stack" onSubmit={(event) => (event.preventDefault(), run(() => addAndChoose(folder)))}>
          <FolderField autofocus value={folder} onChange={setFolder} />
          {error && (
            <Notice tone="red">
              <Advice text={error} />
            </Notice>
          )}
          <div>
            <Button submits kind="primary" disabled={busy}>
              Add and continue
            </Button>
          </div>
        </form>
      </Section>
      <Providers title="Agents on this machine" />
    </Page>
  );
}
