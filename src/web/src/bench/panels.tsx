// The terminal and the preview, beside a conversation. The address says which is open.

import { AppWindow, SquareTerminal } from "lucide-preact";
import type { Thread } from "../protocol/records";
import { isNarrow } from "../state/device";
import { machineOf } from "../state/machine";
import { address, navigate, threadPath } from "../state/router";
import { Button } from "../ui/Button";
import { lazy } from "../ui/lazy";
import type { Action } from "../ui/Menu";

const Terminals = lazy(async () => (await import("./Terminals")).Terminals);
const Preview = lazy(async () => (await import("./Preview")).Preview);

const panels = [
  { name: "terminal", label: "Terminal", icon: SquareTerminal, View: Terminals },
  { name: "preview", label: "Preview", icon: AppWindow, View: Preview },
];

const isHere = (thread: Thread) => !thread.remoteChild && !machineOf(thread.id);
const openPanel = () => panels.find(({ name }) => name === address.value.pathname.split("/")[4]);

function toggle(thread: Thread, name: string) {
  navigate(threadPath(thread.id) + (openPanel()?.name === name ? "" : `/${name}`));
}

/** A phone's header has no room for their buttons, so they are in its menu. */
export const panelActions = (thread: Thread): Action[] =>
  isNarrow.value && isHere(thread)
    ? panels.map(({ name, label, icon }) => ({ label, icon, run: () => navigate(`${threadPath(thread.id)}/${name}`) }))
    : [];

export const PanelButtons = ({ thread }: { thread: Thread }) =>
  isNarrow.value || !isHere(thread) ? null : (
    <>
      {panels.map(({ name, label, icon }) => (
        <Button
          key={name}
          icon={icon}
          label={label}
          class="bench-button"
          expanded={openPanel()?.name === name}
          onClick={() => toggle(thread, name)}
        />
      ))}
    </>
  );

export function SidePanel({ thread }: { thread: Thread }) {
  const panel = openPanel();
  return !panel ? null : (
    <section class="bench" aria-label={panel.label}>
      <panel.View thread={thread} />
    </section>
  );
}
