// One xterm.js, joined to one of the daemon's terminals.

import { FitAddon } from "@xterm/addon-fit";
import { Terminal } from "@xterm/xterm";
import "@xterm/xterm/css/xterm.css";
import { signal } from "@preact/signals";
import { call, read } from "../protocol/socket";
import { isTouch } from "../state/device";
import { messageOf, report } from "../state/toasts";
import { openWithStyles } from "./xtermStyles";

export interface TerminalName {
  threadId: string;
  terminalId: string;
}

export class Screen {
  /** Why it shows no more. */
  readonly end = signal("");
  /** The next letter is typed with Ctrl, which a phone's keyboard lacks. */
  readonly holdsControl = signal(false);

  private readonly name: TerminalName;
  private dropStyles?: () => void;
  private readonly fitter = new FitAddon();
  private readonly sizes = new ResizeObserver(() => this.fit());
  private isClosed = false;
  private readonly xterm = new Terminal({
    fontFamily: getComputedStyle(document.documentElement).getPropertyValue("--mono"),
    fontSize: isTouch.value ? 12 : 13,
    minimumContrastRatio: 4.5,
    scrollback: 5000,
    theme: { background: "#121316", foreground: "#e8e9ed" },
  });

  constructor(name: TerminalName) {
    this.name = name;
  }

  /** Without a cursor it begins with all that the daemon has kept. */
  open(element: HTMLElement, cursor?: string) {
    this.xterm.loadAddon(this.fitter);
    this.dropStyles = openWithStyles(this.xterm, element);
    this.xterm.onData((data) => this.type(data));
    // With a selection, Ctrl-C copies.
    const copies = ({ ctrlKey, key }: KeyboardEvent) => ctrlKey && key === "c" && this.xterm.hasSelection();
    this.xterm.attachCustomKeyEventHandler((event) => !copies(event));
    element.addEventListener("copy", () => setTimeout(() => this.xterm.clearSelection()));
    // Another client may have set the size meanwhile.
    element.addEventListener("focusin", () => this.fit());
    this.scrollByTouch(element);
    this.sizes.observe(element);
    this.xterm.focus();
    this.follow(cursor).catch((error) => (this.end.value = messageOf(error)));
  }

  close() {
    this.isClosed = true;
    this.sizes.disconnect();
    this.xterm.dispose();
    this.dropStyles?.();
  }

  type(keys: string) {
    const withControl = this.holdsControl.value && /^[@-z ]$/.test(keys);
    this.holdsControl.value = false;
    const text = withControl ? String.fromCharCode(keys.charCodeAt(0) & 31) : keys;
    for (const [data] of this.end.value ? [] : text.matchAll(/.{1,30000}/gsu)) {
      call("t3d.terminal_write", { ...this.name, data }).catch(report);
    }
  }

  /** `letter` is that of its escape sequence. */
  typeArrow(letter: string) {
    this.type(`\x1b${this.xterm.modes.applicationCursorKeysMode ? "O" : "["}${letter}`);
  }

  private fit() {
    this.fitter.fit();
    const size = { cols: Math.min(this.xterm.cols, 1000), rows: Math.min(this.xterm.rows, 500) };
    // If the terminal has gone, its output says so.
    call("t3d.terminal_write", { ...this.name, ...size }, true).catch(() => undefined);
  }

  /** It asks for more only when the last piece is drawn, so nothing piles up here. */
  private async follow(cursor?: string) {
    while (!this.end.value) {
      const piece = await read("t3d.terminal_read", { ...this.name, cursor });
      if (this.isClosed) {
        return;
      }
      cursor = piece.cursor || undefined;
      // These cancel an escape sequence that a gap has cut, and reset the screen.
      await new Promise<void>((drawn) => this.xterm.write((piece.startsOver ? "\x18\x1bc" : "") + piece.data, drawn));
      if (piece.status === "closed") {
        this.end.value = "The terminal was closed.";
      } else if (piece.status === "exited") {
        const how = piece.exitSignal ? `was ended by signal ${piece.exitSignal}` : `exited with code ${piece.exitCode}`;
        this.end.value = `The shell ${how}.`;
      }
    }
  }

  private scrollByTouch(element: HTMLElement) {
    let lastY = 0;
    element.addEventListener("touchstart", ({ touches }) => (lastY = touches[0]?.clientY ?? 0), { passive: true });
    const onMove = ({ touches }: TouchEvent) => {
      const lineHeight = element.clientHeight / this.xterm.rows;
      const lines = Math.trunc((lastY - (touches[0]?.clientY ?? lastY)) / lineHeight);
      lastY -= lines * lineHeight;
      this.xterm.scrollLines(lines);
    };
    element.addEventListener("touchmove", onMove, { passive: true });
  }
}
