// Tool calls and reasoning, folded. A tool's output is fetched when it is opened.

import { Bot, Brain, FilePen, Globe, Layers, type LucideIcon, Search, Terminal, Wrench } from "lucide-preact";
import { useMemo } from "preact/hooks";
import type { Item } from "../protocol/records";
import { threadPath } from "../state/router";
import { Markdown } from "../text/Markdown";
import { Output } from "../text/Verbatim";
import { plural, words } from "../ui/format";
import { useQuery } from "../ui/hooks";
import { Fold, LineCounts, Pending, Spinner } from "../ui/parts";

const kinds: Partial<Record<Item["type"], { icon: LucideIcon; verb: string; noun: string }>> = {
  reasoning: { icon: Brain, verb: "Reasoning", noun: "thought" },
  command_execution: { icon: Terminal, verb: "Command", noun: "command" },
  file_change: { icon: FilePen, verb: "Edit", noun: "edit" },
  file_search: { icon: Search, verb: "Search", noun: "lookup" },
  web_search: { icon: Globe, verb: "Web search", noun: "lookup" },
  dynamic_tool: { icon: Wrench, verb: "Tool", noun: "tool call" },
  subagent: { icon: Bot, verb: "Task", noun: "task" },
};

export const isActivity = (item: Item) => item.type in kinds;
const isRunning = (item: Item) => item.status === "running" || item.status === "pending";
const hasFailed = (item: Item) =>
  item.status === "failed" || (item.type === "command_execution" && Boolean(item.exitCode));

function subjectOf(item: Item) {
  switch (item.type) {
    case "command_execution":
      return item.input;
    case "file_change":
      return item.fileName;
    case "file_search":
      return item.pattern;
    case "web_search":
      return item.patterns?.join(", ");
    case "dynamic_tool":
      return item.toolName;
    case "subagent":
      return item.title ?? item.prompt;
    default:
      return undefined;
  }
}

function Subject({ item, lead }: { item: Item; lead?: string }) {
  if (item.type === "file_change") {
    return (
      <span class="clip from-start subject mono">
        <bdi dir="ltr">
          {lead}
          {item.fileName}
        </bdi>
      </span>
    );
  }
  const text = subjectOf(item)?.slice(0, 300);
  const isProse = item.type === "subagent" || item.type === "web_search";
  return text ? (
    <span class={isProse ? "clip subject" : "clip subject mono"}>
      {lead}
      {text}
    </span>
  ) : null;
}

const asText = (value: unknown) => (typeof value === "string" ? value : JSON.stringify(value, null, 2));

function ToolOutput({ item }: { item: Item }) {
  const { data, error } = useQuery(
    "orchestration.getTurnItem",
    { threadId: item.threadId, itemId: item.id },
    { version: item.status + item.updatedAt, everyMs: isRunning(item) ? 1000 : undefined },
  );
  if (!data) {
    return <Pending error={error} />;
  }
  const output = data.item?.output;
  return output ? <Output text={asText(output)} /> : <p class="small muted">No output</p>;
}

function StepBody({ item }: { item: Item }) {
  if (item.type === "reasoning") {
    return (
      <div class="muted">
        <Markdown text={item.text} />
      </div>
    );
  }
  if (item.type === "subagent") {
    return (
      <>
        <Output text={item.prompt} />
        {item.result && <Markdown text={item.result} />}
        {item.childThreadId && (
          <a class="link" href={threadPath(item.childThreadId)}>
            Open its thread
          </a>
        )}
      </>
    );
  }
  const input = item.type === "dynamic_tool" ? asText(item.input) : subjectOf(item);
  return (
    <>
      {input && <Output text={input} />}
      <ToolOutput item={item} />
    </>
  );
}

function Step({ item }: { item: Item }) {
  const { icon: Icon = Wrench, verb } = kinds[item.type] ?? {};
  const exitCode = item.type === "command_execution" && item.exitCode;
  const summary = (
    <>
      {isRunning(item) ? <Spinner /> : <Icon />}
      <span>{verb}</span>
      <Subject item={item} />
      {item.type === "file_change" && item.additions !== undefined && <LineCounts {...item} />}
      {hasFailed(item) && <span class="red">{exitCode ? `Exit ${exitCode}` : "Failed"}</span>}
      {(item.status === "cancelled" || item.status === "interrupted") && <span>{words(item.status)}</span>}
    </>
  );
  return (
    <Fold summary={summary}>
      <StepBody item={item} />
    </Fold>
  );
}

function Steps({ items }: { items: Item[] }) {
  const counts = new Map<string, number>();
  for (const item of items) {
    const noun = kinds[item.type]?.noun ?? "step";
    counts.set(noun, (counts.get(noun) ?? 0) + 1);
  }
  const running = items.findLast(isRunning);
  const failed = items.filter(hasFailed).length;
  const summary = (
    <>
      {running ? <Spinner /> : <Layers />}
      <span class="clip">{[...counts].map(([noun, count]) => plural(count, noun)).join(", ")}</span>
      {failed > 0 && <span class="red">{failed} failed</span>}
      {running && <Subject item={running} lead="· " />}
    </>
  );
  return (
    <Fold class="steps" summary={summary}>
      {items.map((item) => (
        <Step key={item.id} item={item} />
      ))}
    </Fold>
  );
}

export function Activity({ items }: { items: [Item, ...Item[]] }) {
  return useMemo(
    () => (items.length === 1 ? <Step item={items[0]} /> : <Steps items={items} />),
    [items.length, ...items],
  );
}
