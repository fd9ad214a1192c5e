// Small pieces that every screen shares.

import { signal } from "@preact/signals";
import { ChevronRight, CircleAlert, Info, LoaderCircle, type LucideIcon } from "lucide-preact";
import type { ComponentChildren, ComponentType } from "preact";
import { useState } from "preact/hooks";
import { connection } from "../protocol/socket";
import { now } from "../state/device";
import { dateTime, relative, words } from "./format";

export type Tone = "red" | "amber" | "green" | "accent" | "grey";
interface Parent {
  children?: ComponentChildren;
}

export const Spinner = () => <LoaderCircle class="spin" />;

export const Loading = () => (
  <div class="loading" role="status" aria-label="Loading">
    <Spinner />
  </div>
);

export const Badge = ({ tone = "grey", children }: Parent & { tone?: Tone }) => (
  <span class={`badge ${tone}`}>{children}</span>
);

const outcomeTones: [Tone, RegExp][] = [
  ["green", /^(completed|succeeded|accepted|passed|passing|landed)$/],
  ["red", /fail|rejected|error|too_long/],
  ["amber", /missed|expired|limited|timed_out/],
  ["accent", /running|pending|starting|landing/],
];

/** The daemon's word for how something went. */
export const Outcome = ({ name }: { name: string }) => (
  <Badge tone={outcomeTones.find(([, pattern]) => pattern.test(name))?.[0]}>{words(name)}</Badge>
);

interface NoticeProps extends Parent {
  tone?: Tone;
  icon?: ComponentChildren;
  action?: ComponentChildren;
}

export function Notice({ tone = "grey", icon, action, children }: NoticeProps) {
  return (
    <div class={`notice ${tone}`} role={tone === "red" ? "alert" : undefined}>
      {icon ?? (tone === "red" || tone === "amber" ? <CircleAlert /> : <Info />)}
      <div class="grow">{typeof children === "string" ? <Advice text={children} /> : children}</div>
      {action}
    </div>
  );
}

export function Empty({
  icon: Icon,
  title,
  text,
  children,
}: Parent & { icon: LucideIcon; title: string; text: string }) {
  return (
    <div class="empty">
      <span class="empty-icon">
        <Icon />
      </span>
      <h2>{title}</h2>
      <p class="muted">{text}</p>
      {children && <div class="row wrap">{children}</div>}
    </div>
  );
}

/** What stands in for an answer that has not come, or has failed. */
export const Pending = ({ error }: { error?: string }) => (error ? <Notice tone="red">{error}</Notice> : <Loading />);

export const Ago = ({ time }: { time: string }) => (
  <time dateTime={time} title={dateTime(time)}>
    {relative(time, now.value)}
  </time>
);

const isWebAddress = (url: string) => /^https?:\/\//.test(url);

/** Only a web address can be followed. */
export const OutsideLink = ({ url, children }: Parent & { url: string }) => (
  <a class="link underlined" href={isWebAddress(url) ? url : undefined} target="_blank" rel="noopener noreferrer">
    {children}
  </a>
);

/** A binary file, a rename and a change of mode have none. */
export const LineCounts = ({ additions = 0, deletions = 0 }: { additions?: number; deletions?: number }) =>
  additions + deletions === 0 ? null : (
    <span class="line-counts">
      <span class="green">+{additions}</span> <span class="red">−{deletions}</span>
    </span>
  );

/** Its children exist only while it is open, so a folded thing costs nothing. */
export function Fold(props: Parent & { summary: ComponentChildren; class?: string; startsOpen?: boolean }) {
  const [open, setOpen] = useState(props.startsOpen ?? false);
  return (
    <div class={`fold ${props.class ?? ""}`}>
      <button type="button" class="fold-head" aria-expanded={open} onClick={() => setOpen(!open)}>
        {props.summary}
        <ChevronRight class="chevron" />
      </button>
      {open && <div class="fold-body">{props.children}</div>}
    </div>
  );
}

/** Text whose commands are in backticks. */
export const Ticked = ({ text }: { text: string }) => (
  <>{text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part))}</>
);

export interface AdviceProps {
  text: string;
  /** There it may be of any thread, so no button acts on the open one. */
  inToast?: boolean;
}

const Reworded = signal<ComponentType<AdviceProps> | undefined>(undefined);
const isForTerminal = /`t3 |settings\.json| --[a-z]| scope |[\da-f]{8}-|\d\dT\d\d:/;

/** The daemon's words as the app says them. A guest, who has no connection, gets them as they are. */
export function Advice(props: AdviceProps) {
  const needsRewording = isForTerminal.test(props.text) && connection.value !== "connecting";
  if (needsRewording && !Reworded.value) {
    // Without it, the daemon's own words stand.
    import("../errors/Reworded").then((module) => (Reworded.value = module.Reworded)).catch(() => undefined);
  }
  return needsRewording && Reworded.value ? <Reworded.value {...props} /> : <Ticked text={props.text} />;
}

export function Section({ title, action, children }: Parent & { title: string; action?: ComponentChildren }) {
  return (
    <section class="section" aria-label={title}>
      <div class="section-head">
        <h2>{title}</h2>
        {action}
      </div>
      {children}
    </section>
  );
}
