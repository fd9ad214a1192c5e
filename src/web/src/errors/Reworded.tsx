// The daemon advises a terminal: commands, flags, ids and UTC. Here they become names, local times and buttons.

import { dispatch } from "../protocol/commands";
import { call } from "../protocol/socket";
import { shownMachine } from "../state/machine";
import { address, navigate, threadPath } from "../state/router";
import { findProject, findThread } from "../state/shell";
import { toast } from "../state/toasts";
import { Button } from "../ui/Button";
import { dateTime } from "../ui/format";
import { type AdviceProps, Ticked } from "../ui/parts";

interface Step {
  /** The sentence that gives the advice. The button takes its place. */
  advice: RegExp;
  label: string;
  path?: string;
  /** It acts on the open thread. */
  run?: (threadId: string) => Promise<unknown>;
}

const settings = "/app/settings";
const steps: Step[] = [
  { advice: /guestSharingEnabled|linkedEnvironmentsEnabled|set publicUrl/, label: "Open Sharing and links",
    path: `${settings}/sharing` },
  { advice: /(token|apiUrl) (under \w+ )?in settings\.json/, label: "Open Code hosts", path: `${settings}/hosts` },
  { advice: /(Enable it|customModels) in settings\.json|`t3 provider list`\.$/, label: "Open Providers",
    path: settings },
  { advice: /with --verify/, label: "Set a check", path: `${settings}/defaults` },
  { advice: /`t3 inbox` (shows|again)/, label: "Go to Needs you", path: "/app/inbox" },
  { advice: /`t3 project (list|add)`/, label: "Open Projects", path: settings },
  { advice: /^`t3 batch (list|show)`/, label: "Open Batches", path: "/app/batches" },
  { advice: /`t3 worktree restore`/, label: "Restore the worktree",
    run: (threadId) => call("t3d.worktree_restore", { threadId }) },
  { advice: /`t3 thread unarchive`/, label: "Unarchive the thread",
    run: (threadId) => dispatch("thread.unarchive", threadId) },
];

/** What the app has a control for, by its name there. */
const phrases: [RegExp, string][] = [
  [/^\S+ needs the scope \S+/, "This browser may not do that."],
  [/needs the scope terminal:operate too/, "needs the right to use a terminal"],
  [/Pair again with it\./, "On the machine that runs t3d, `t3` opens the app with all rights."],
  [/ with `t3 thread stop`/g, ""],
  [/(that )?with `t3 land cancel`/g, "the landing"],
  [/ `t3 (land list|thread list|schedule list)` shows[^.]*\./g, ""],
  [/`t3 land undo`/g, "Undo"],
  [/`t3 thread diff`/g, "Changes"],
  [/[Rr]un `t3 (schedule|batch) resume`/g, "press Resume"],
  [/`t3 (schedule|batch) resume`/g, "Resume"],
  [/`t3 batch retry`/g, "Retry"],
  [/with `t3 land( [^`]*)?`/g, "with Land"],
  [/with --into/g, "as the target"],
  [/with --pr\b/g, "by pull request"],
  [/with --in\b/g, "with Existing worktree"],
  [/([Aa])dd --force/g, "$1llow Force"],
  [/`t3 config unset`/g, "Reset"],
];

const id = /(?<![\w/.-])(?:(thread|project|run|request) )?([\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})(?![\w/-])/gi;
const stamp = /\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z/g;

function nameOf(whole: string, noun: string | undefined, found: string) {
  const title = (findThread(found) ?? findProject(found))?.title;
  return title ? `“${title}”` : noun ? `${/^[A-Z]/.test(noun) ? "That" : "that"} ${noun.toLowerCase()}` : whole;
}

/** An id in a command has to stay. */
const withNames = (text: string) =>
  text
    .split(/(`[^`]*`)/)
    .map((part, index) =>
      index % 2 ? part : part.replace(id, nameOf).replace(stamp, (time) => (Date.parse(time) ? dateTime(time) : time)),
    )
    .join("");

export function Reworded({ text, inToast }: AdviceProps) {
  const [, screen, openId = ""] = address.value.pathname.split("/").slice(1);
  const other = [...text.matchAll(id)].map(([, , each]) => findThread(each ?? "")).find((one) => one?.id !== openId);
  const threadId = screen === "thread" && !inToast && !other ? openId : "";
  const sentences = text.split(/(?<=\. )/);
  const gives = (step: Step) => (sentence: string) => step.advice.test(sentence.trim());
  // The buttons act here, and a linked machine's advice is for there.
  const offered = shownMachine.value ? [] : steps;
  const step = offered.find((each) => (each.path ?? threadId) && sentences.some(gives(each)));
  // A first sentence also says what is wrong.
  const rest = sentences.filter((sentence, index) => index === 0 || !step || !gives(step)(sentence)).join("");
  const shown = withNames(phrases.reduce((said, [phrase, own]) => said.replace(phrase, own), rest));
  const next = step ?? (other && { label: "Open that thread", path: threadPath(other.id), run: undefined });
  const take = () =>
    next?.path ? navigate(next.path) : next?.run?.(threadId).then(() => toast("Done. You can try again."));
  return (
    <>
      <Ticked text={shown} />
      {next && (
        <Button guarded class="next-step" onClick={take}>
          {next.label}
        </Button>
      )}
    </>
  );
}
