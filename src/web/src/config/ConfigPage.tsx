import { ChevronLeft, Trash } from "lucide-preact";
import { may } from "../protocol/session";
import { isNarrow } from "../state/device";
import { address, navigate } from "../state/router";
import { findProject } from "../state/shell";
import { Button } from "../ui/Button";
import { ask } from "../ui/Dialog";
import { Page } from "../ui/Page";
import { Notice, Pending } from "../ui/parts";
import { isOnPage, pages, projectPath } from "./pages";
import { labelOf, leavesOf, namedSchemaOf, type Schema } from "./schema";
import { Setting } from "./Setting";
import { type Config, useConfig } from "./useConfig";
import "./config.css";

function EntrySettings({ config, whole }: { config: Config; whole: Schema }) {
  const { key: group = "", name } = Object.fromEntries(address.value.searchParams);
  const schema = namedSchemaOf(whole.properties?.[group] ?? {});
  const key = `${group}.${name}`;
  if (!schema || !name) {
    return <Notice tone="amber">There is no such setting.</Notice>;
  }
  const isSet = leavesOf(schema).some((leaf) => config.own(key + leaf) !== undefined);
  const remove = async () => {
    const text = `All that is set here for “${name}” is lost.`;
    const run = () => config.write(key, undefined);
    if (await ask({ title: `Remove from ${labelOf(group)}?`, text, action: "Remove", danger: true, run })) {
      navigate(config.projectId ? projectPath(config.projectId) : "/app/settings");
    }
  };
  return (
    <>
      <ul class="card list">
        <Setting isBare config={config} name={key} label={name} schema={schema} />
      </ul>
      <div>
        <Button icon={Trash} disabled={!isSet} onClick={remove}>
          Remove these settings…
        </Button>
      </div>
    </>
  );
}

function Forms({ page, projectId }: { page: string; projectId?: string }) {
  const config = useConfig(projectId);
  const whole = config.schema;
  if (!whole) {
    return <Pending error={config.error} />;
  }
  const shown = Object.entries(whole.properties ?? {}).filter(([key, schema]) => isOnPage(page, key, schema));
  return (
    <>
      {config.warnings.map((warning) => (
        <Notice key={warning} tone="amber">
          {warning}
        </Notice>
      ))}
      {page === "entry" ? (
        <EntrySettings config={config} whole={whole} />
      ) : (
        <ul class="card list">
          <Setting isBare config={config} name="" label="" schema={{ properties: Object.fromEntries(shown) }} />
        </ul>
      )}
    </>
  );
}

export function ConfigPage({ page }: { page: string }) {
  const { searchParams } = address.value;
  const projectId = searchParams.get("project") ?? undefined;
  const project = findProject(projectId ?? "");
  const title = [project?.title, searchParams.get("name") ?? pages[page]?.title].filter(Boolean).join(": ");
  const hasOwn = page === "project" && project && (project.scripts.length > 0 || project.defaultModelSelection);
  return (
    <Page title={title || "Settings"} crumb={<a href="/app/settings">Settings</a>}>
      {isNarrow.value && (
        <a class="row link" href="/app/settings">
          <ChevronLeft /> Settings
        </a>
      )}
      {hasOwn && (
        <Notice tone="amber">
          Another client has given this project a model or scripts of its own. They come before those that are set here.
        </Notice>
      )}
      {may("settings:write") ? (
        <Forms page={page} projectId={projectId} />
      ) : (
        <Notice>
          This browser may not change settings. On the machine that runs t3d, open the app with <code>t3</code>, or pair
          this browser again with a new code from <code>t3 pair</code>.
        </Notice>
      )}
    </Page>
  );
}
