import type { LucideIcon } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useAction } from "./hooks";

interface Props {
  icon?: LucideIcon;
  /** The name of a button that shows only its icon. */
  label?: string;
  kind?: "primary" | "quiet" | "danger";
  disabled?: boolean;
  submits?: boolean;
  expanded?: boolean;
  class?: string;
  /** While its promise is pending the button takes no clicks. A failure is shown. */
  onClick?: (button: HTMLElement) => unknown;
  children?: ComponentChildren;
}

export function Button({ icon: Icon, label, kind, disabled, submits, expanded, onClick, children, ...rest }: Props) {
  const [busy, run] = useAction();
  return (
    <button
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
