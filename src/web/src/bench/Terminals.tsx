import { Plus, SquareTerminal, Trash2 } from "lucide-preact";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Thread } from "../protocol/records";
import { may } from "../protocol/session";
import { call } from "../protocol/socket";
import { isTouch } from "../state/device";
import { Button } from "../ui/Button";
import { ask } from "../ui/Dialog";
import { Select } from "../ui/fields";
import { useAction, useQuery } from "../ui/hooks";
import { Advice, Empty, Notice, Pending } from "../ui/parts";
import { Screen, type TerminalName } from "./screen";
import "./bench.css";

interface Shown {
  terminalId: string;
  cursor?: string;
}

const keys = Object.entries({ Esc: "\x1b", Tab: "\t", "^C": "\x03" });
const arrows = [["←", "Left", "D"], ["↓", "Down", "B"], ["↑", "Up", "A"], ["→", "Right", "C"]] as const;

/** What a phone's keyboard lacks. The terminal keeps the focus, so that the keyboard stays. */
function Keys({ screen }: { screen: Screen }) {
  const holds = screen.holdsControl;
  return (
    <div class="bench-bar keys" role="group" aria-label="Keys" onMouseDown={(event) => event.preventDefault()}>
      <button class="button" aria-pressed={holds.value} onClick={() => (holds.value = !holds.value)}>
        Ctrl
      </button>
      {keys.map(([label, text]) => (
        <button key={label} class="button" onClick={() => screen.type(text)}>
          {label}
        </button>
      ))}
      {arrows.map(([arrow, label, letter]) => (
        <button key={label} class="button" aria-label={label} onClick={() => screen.typeArrow(letter)}>
          {arrow}
        </button>
      ))}
    </div>
  );
}

function ScreenView({ threadId, terminalId, cursor, onRestart }: TerminalName & Shown & { onRestart: () => unknown }) {
  const element = useRef<HTMLDivElement>(null);
  const screen = useMemo(() => new Screen({ threadId, terminalId }), []);
  useLayoutEffect(() => {
    if (element.current) {
      screen.open(element.current, cursor);
    }
    return () => screen.close();
  }, []);
  return (
    <>
      <div ref={element} class="screen" />
      {screen.end.value ? (
        <Notice action={<Button onClick={onRestart}>Start again</Button>}>{screen.end.value}</Notice>
      ) : (
        isTouch.value && <Keys screen={screen} />
      )}
    </>
  );
}

function OwnTerminals({ threadId }: { threadId: string }) {
  const { data, error, reload } = useQuery("t3d.terminal_list", { threadId }, { everyMs: 2000 });
  const [shown, setShown] = useState<Shown>();
  const [problem, setProblem] = useState("");
  const [isOpening, run] = useAction(setProblem);
  const open = (terminalId?: string) =>
    run(async () => {
      setProblem("");
      setShown(await call("t3d.terminal_open", { threadId, terminalId }));
      reload();
    });
  useEffect(() => {
    const first = data?.terminals[0];
    if (first && !shown) {
      setShown({ terminalId: first.terminalId });
    } else if (data && !shown) {
      open("term-1");
    }
  }, [Boolean(data)]);

  const terminals = data?.terminals ?? [];
  const close = async ({ terminalId }: Shown) => {
    const { terminals: now } = await call("t3d.terminal_list", { threadId });
    const own = now.find((each) => each.terminalId === terminalId);
    const text = `It runs ${own?.label}, which ends with it.`;
    if (own?.isBusy && !(await ask({ title: "Close the terminal?", text, action: "Close it", danger: true }))) {
      return;
    }
    if (own) {
      await call("t3d.terminal_close", { threadId, terminalId });
    }
    setShown(now.findLast((each) => each !== own));
    reload();
  };

  if (!shown) {
    return data && !isOpening ? (
      <Empty icon={SquareTerminal} title="No terminal is open" text={problem || "It starts in this thread's folder."}>
        <Button onClick={() => open()}>New terminal</Button>
      </Empty>
    ) : (
      <Pending error={error} />
    );
  }
  const { terminalId, cursor } = shown;
  const options = terminals.map((each) => ({ value: each.terminalId, label: `${each.terminalId}: ${each.label}` }));
  return (
    <>
      <div class="bench-bar">
        <Select label="Terminal" value={terminalId} options={options} onChange={(id) => setShown({ terminalId: id })} />
        <Button icon={Plus} label="New terminal" onClick={() => open()} />
        <span class="grow" />
        <Button icon={Trash2} label="Close the terminal" onClick={() => close(shown)} />
      </div>
      {problem && <Notice tone="red">{problem}</Notice>}
      <ScreenView key={shown} {...{ threadId, terminalId, cursor }} onRestart={() => open(terminalId)} />
    </>
  );
}

export const Terminals = ({ thread }: { thread: Thread }) =>
  may("terminal:operate") ? (
    <OwnTerminals threadId={thread.id} />
  ) : (
    <Notice tone="amber">
      <Advice text="This browser lacks the scope `terminal:operate`. Run `t3 pair`, and open its link here." />
    </Notice>
  );
