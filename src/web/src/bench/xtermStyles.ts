// xterm.js styles itself with <style> elements and style attributes, which the Content-Security-Policy refuses.
// Here both go through the CSS object model instead, so the policy stays as strict as it is.

import type { Terminal } from "@xterm/xterm";

interface XtermInsides {
  _core: { _renderService: { _renderer: { value: { _rowFactory: object } } } };
}

function sheetElement(sheets: CSSStyleSheet[]) {
  const sheet = new CSSStyleSheet();
  sheets.push(sheet);
  const set = (text: string) => sheet.replaceSync(text);
  return Object.defineProperty(document.createElement("template"), "textContent", { set });
}

/** Gives the way to take its styles out of the page again. */
export function openWithStyles(xterm: Terminal, parent: HTMLElement) {
  const sheets: CSSStyleSheet[] = [];
  const create = document.createElement.bind(document);
  // It makes its style elements in this one call, and its option for another document misses one of them.
  Object.assign(document, { createElement: (tag: string) => (tag === "style" ? sheetElement(sheets) : create(tag)) });
  try {
    xterm.open(parent);
  } finally {
    Reflect.deleteProperty(document, "createElement");
  }
  const _addStyle = (cell: HTMLElement, style: string) => (cell.style.cssText += style);
  Object.assign((xterm as unknown as XtermInsides)._core._renderService._renderer.value._rowFactory, { _addStyle });
  document.adoptedStyleSheets = [...document.adoptedStyleSheets, ...sheets];
  return () => (document.adoptedStyleSheets = document.adoptedStyleSheets.filter((each) => !sheets.includes(each)));
}
