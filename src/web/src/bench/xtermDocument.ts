// xterm.js styles itself with <style> elements and style attributes, which the Content-Security-Policy refuses.
// It gets a document in which both go through the CSS object model, so the policy stays as strict as it is.

function sheetElement(sheets: CSSStyleSheet[]) {
  const sheet = new CSSStyleSheet();
  sheets.push(sheet);
  document.adoptedStyleSheets = [...document.adoptedStyleSheets, sheet];
  const set = (text: string) => sheet.replaceSync(text);
  return Object.defineProperty(document.createElement("template"), "textContent", { set });
}

function setAttribute(this: HTMLElement, name: string, value: string) {
  if (name === "style") {
    this.style.cssText = value;
  } else {
    HTMLElement.prototype.setAttribute.call(this, name, value);
  }
}

export function xtermDocument() {
  const sheets: CSSStyleSheet[] = [];
  const createElement = (tag: string) =>
    tag === "style" ? sheetElement(sheets) : Object.assign(document.createElement(tag), { setAttribute });
  const get = (target: Document, key: keyof Document): unknown => {
    const value: unknown = target[key];
    return key === "createElement" ? createElement : typeof value === "function" ? value.bind(target) : value;
  };
  return {
    document: new Proxy(document, { get }),
    dispose() {
      document.adoptedStyleSheets = document.adoptedStyleSheets.filter((sheet) => !sheets.includes(sheet));
    },
  };
}
