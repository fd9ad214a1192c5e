import { PanelLeft } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";
import { inbox } from "../state/inbox";
import { drawerOpen } from "../state/router";
import { Button } from "./Button";

interface Props {
  title: string;
  /** What comes before the title, such as its project. */
  crumb?: ComponentChildren;
  actions?: ComponentChildren;
  children?: ComponentChildren;
}

export function PageHead({ title, crumb, actions }: Props) {
  const waiting = inbox.value?.items.length ?? 0;
  useEffect(() => {
    document.title = `${waiting > 0 ? `(${waiting}) ` : ""}${title} · t3d`;
  }, [title, waiting]);
  return (
    <header class="page-head">
      <Button
        icon={PanelLeft}
        label="Open the sidebar"
        class={waiting > 0 ? "drawer-button has-news" : "drawer-button"}
        onClick={() => (drawerOpen.value = true)}
      />
      {crumb && <span class="crumb clip">{crumb}</span>}
      <h1 class="clip" title={title}>
        {title}
      </h1>
      {actions}
    </header>
  );
}

export function Page({ children, wide, ...head }: Props & { wide?: boolean }) {
  return (
    <>
      <PageHead {...head} />
      <div class="scroller" tabIndex={0} role="region" aria-label={head.title}>
        <div class={wide ? "page wide" : "page"}>{children}</div>
      </div>
    </>
  );
}
