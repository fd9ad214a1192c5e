import type { LucideIcon } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { guard } from "./guard";
import { useAction } from "./hooks";

interface Props {
  icon?: LucideIcon;
  /** The name of a button that shows only its icon. */
  label?: string;
  kind?: "primary" | "quiet" | "danger";
  disabled?: boolean;
  /** It approves, stops, sends or deletes, so it waits a moment after it appears or moves. */
  guarded?: boolean;
  /** It is guarded too. */
  submits?: boolean;
  expanded?: boolean;
  class?: string;
  /** While its promise is pending the button takes no clicks. A failure is shown. */
  onClick?: (button: HTMLElement) => unknown;
  children?: ComponentChildren;
}

export function Button({ icon: Icon, label, kind, disabled, submits, expanded, onClick, children, ...rest }: Props) {
  const [busy, run] = useAction();
  const element = useRef<HTMLButtonElement>(null);
  const isGuarded = submits || rest.guarded;
  useLayoutEffect(() => (isGuarded && element.current ? guard(element.current) : undefined), [isGuarded]);
  return (
    <button
      ref={element}
      type={submits ? "submit" : "button"}
      class={`button ${kind ?? (children ? "" : "quiet")} ${children ? "" : "icon-only"} ${rest.class ?? ""}`}
      aria-label={label}
      title={label}
      aria-busy={busy}
      aria-expanded={expanded}
      disabled={disabled}
      onClick={({ currentTarget }) => onClick && run(() => onClick(currentTarget))}
    >
      {Icon && <Icon />}
      {children}
    </button>
  );
}
