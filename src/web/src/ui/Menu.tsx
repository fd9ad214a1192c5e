import { signal } from "@preact/signals";
import { Ellipsis, type LucideIcon } from "lucide-preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { attempt } from "../state/toasts";
import { Button } from "./Button";

export interface Action {
  label: string;
  icon: LucideIcon;
  danger?: boolean;
  run: () => unknown;
}

interface OpenMenu {
  anchor: HTMLElement;
  actions: Action[];
}

const margin = 8;
const menu = signal<OpenMenu | undefined>(undefined);

export function MenuButton({ label, actions }: { label: string; actions: () => Action[] }) {
  const open = (anchor: HTMLElement) => (menu.value = { anchor, actions: actions() });
  return <Button icon={Ellipsis} label={label} class="menu-button" onClick={open} />;
}

function Menu({ anchor, actions }: OpenMenu) {
  const element = useRef<HTMLDivElement>(null);
  const close = () => {
    menu.value = undefined;
    anchor.focus();
  };

  useLayoutEffect(() => {
    const list = element.current;
    if (list) {
      list.showPopover();
      const { top, bottom, right } = anchor.getBoundingClientRect();
      const fitsBelow = bottom + list.offsetHeight + margin < innerHeight;
      list.style.top = `${Math.max(margin, fitsBelow ? bottom + 4 : top - list.offsetHeight - 4)}px`;
      list.style.left = `${Math.max(margin, right - list.offsetWidth)}px`;
      list.querySelector("button")?.focus();
    }
  }, [anchor]);

  const onKeyDown = (event: KeyboardEvent) => {
    const buttons = [...(element.current?.querySelectorAll("button") ?? [])];
    const at = buttons.findIndex((button) => button === document.activeElement);
    const target = { ArrowDown: (at + 1) % buttons.length, ArrowUp: at - 1, Home: 0, End: -1 }[event.key];
    if (target !== undefined) {
      event.preventDefault();
      buttons.at(target)?.focus();
    } else if (event.key === "Escape" || event.key === "Tab") {
      event.preventDefault();
      close();
    }
  };
  const onToggle = ({ newState }: { newState: string }) => newState === "closed" && (menu.value = undefined);

  return (
    <div ref={element} popover="auto" role="menu" class="menu" onKeyDown={onKeyDown} onBeforeToggle={onToggle}>
      {actions.map(({ label, icon: Icon, danger, run }) => (
        <button key={label} role="menuitem" class={danger ? "red" : ""} onClick={() => (close(), attempt(run))}>
          <Icon />
          {label}
        </button>
      ))}
    </div>
  );
}

export const MenuHost = () => (menu.value ? <Menu {...menu.value} /> : null);
