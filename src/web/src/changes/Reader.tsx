// A diff with all that helps to read it: the tree, the choice of layout, and the keys.

import { Keyboard, ListTree } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { isNarrow, isTouch } from "../state/device";
import { stored } from "../state/stored";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { optionsOf, Segments } from "../ui/fields";
import { exact } from "../ui/format";
import { Files } from "./Files";
import { FileTree } from "./FileTree";
import { followScroll, keyHelp, useReadingKeys } from "./keys";
import type { Reading } from "./reading";

const leastPixelsForTree = 900;
const layouts = optionsOf({ unified: "Unified", split: "Side by side" });
const layout = stored<"unified" | "split">("diffLayout", "unified");
const wantsTree = stored("diffTree", true);

function useWidth() {
  const element = useRef<HTMLDivElement>(null);
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const measure = () => setWidth(element.current?.offsetWidth ?? 0);
    measure();
    addEventListener("resize", measure);
    return () => removeEventListener("resize", measure);
  }, []);
  return [element, width] as const;
}

const KeyHelp = ({ onClose }: { onClose: () => void }) => (
  <Dialog light title="Keys" onClose={onClose}>
    <div class="dialog-body key-help">
      {keyHelp.map(([keys, does]) => (
        <p key={keys} class="row">
          <span class="grow">{does}</span>
          {keys?.split(" ").map((key) => (
            <kbd key={key}>{key}</kbd>
          ))}
        </p>
      ))}
    </div>
  </Dialog>
);

/** Its children come before the files. */
export function Reader({ reading, children }: { reading: Reading; children: ComponentChildren }) {
  const { files, viewed, query } = reading;
  const [dialog, setDialog] = useState<"tree" | "keys">();
  const [element, width] = useWidth();
  const hasRoom = width >= leastPixelsForTree && !isNarrow.value;
  const hasTree = hasRoom && wantsTree.value && files.length > 1;
  const close = () => setDialog(undefined);
  const find = () => (hasTree ? element.current?.querySelector<HTMLElement>("nav input")?.focus() : setDialog("tree"));
  useReadingKeys(reading, { find, help: () => setDialog("keys") });
  return (
    <>
      {files.length > 0 && (
        <div class="toolbar reader-bar">
          {files.length > 1 && (
            <Button
              kind="quiet"
              icon={ListTree}
              expanded={hasRoom ? hasTree : undefined}
              onClick={() => (hasRoom ? (wantsTree.value = !hasTree) : setDialog("tree"))}
            >
              File tree
            </Button>
          )}
          <span class="grow small muted numbers">
            {exact(files.filter(viewed.has).length)} of {exact(files.length)} viewed
          </span>
          {!isNarrow.value && (
            <Segments label="Layout" value={layout.value} options={layouts} onChange={(to) => (layout.value = to)} />
          )}
          {!isNarrow.value && <Button icon={Keyboard} label="Keys" onClick={() => setDialog("keys")} />}
        </div>
      )}
      <div ref={element} class="reader">
        {hasTree && <FileTree reading={reading} />}
        <div class="scroller" tabIndex={0} role="region" aria-label="Changes" onScroll={() => followScroll(reading)}>
          <div class="changes stack">
            {children}
            <Files key={query.turn} reading={reading} isSplit={layout.value === "split" && !isNarrow.value} />
          </div>
        </div>
      </div>
      {dialog === "keys" && <KeyHelp onClose={close} />}
      {dialog === "tree" && (
        <Dialog light title="Changed files" onClose={close}>
          <FileTree reading={reading} autofocus={!isTouch.value} onChoose={close} />
        </Dialog>
      )}
    </>
  );
}
