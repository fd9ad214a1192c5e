// A conversation that can only be looked at: a guest's, or one on another machine.

import { FilePen, SquareTerminal, Wrench } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { Markdown } from "../text/Markdown";
import { Output } from "../text/Verbatim";
import { Advice, Fold, Notice, Spinner } from "../ui/parts";
import { useFollow } from "./useFollow";

export interface PlainItem {
  position: number;
  type: string;
  status: string;
  /** A tool's command, file or name. */
  input?: string | null;
  text: string;
}

function Entry({ type, input, text }: PlainItem) {
  switch (type) {
    case "user_message":
      return <p class="user-message plain">{text}</p>;
    case "assistant_message":
    case "proposed_plan":
      return (
        <div class="reply">
          <Markdown text={text} />
        </div>
      );
    case "error":
      return (
        <Notice tone="red">
          <Advice text={text} />
        </Notice>
      );
    case "command_execution": {
      const summary = (
        <>
          <SquareTerminal />
          <span class="clip mono">{input}</span>
        </>
      );
      return (
        <Fold summary={summary}>
          <Output text={`$ ${input}\n${text}`} />
        </Fold>
      );
    }
    default:
      return input || text ? (
        <p class="aside-note row">
          {type === "file_change" ? <FilePen /> : input && <Wrench />}
          <span class="clip">{input ?? text}</span>
        </p>
      ) : null;
  }
}

/** `progress` says what the thread is doing, while it works. */
export function PlainTimeline(props: { items: PlainItem[]; progress?: string; children?: ComponentChildren }) {
  const { scroller, onScroll } = useFollow(undefined, () => undefined);
  return (
    <div class="timeline-frame">
      <div ref={scroller} class="scroller" tabIndex={0} role="region" aria-label="Conversation" onScroll={onScroll}>
        <div class="timeline">
          {props.items.map((item) => (
            <Entry key={item.position} {...item} />
          ))}
          {props.progress && (
            <p class="progress">
              <Spinner />
              {props.progress}
            </p>
          )}
          {props.children}
        </div>
      </div>
    </div>
  );
}
