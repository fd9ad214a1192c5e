// The only way from a string to markup.

import DOMPurify from "dompurify";
import { type ComponentType, render } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

const rules = {
  ALLOWED_TAGS:
    "a blockquote br code del em h3 h4 h5 h6 hr li ol p pre span strong table tbody td th thead tr ul".split(" "),
  ALLOWED_ATTR: ["href", "title", "class", "start", "align", "target", "rel"],
  ALLOWED_URI_REGEXP: /^(https?:\/\/|mailto:|\/app\/open\?)/i,
  ADD_URI_SAFE_ATTR: ["start", "align", "target", "rel"],
  ALLOW_DATA_ATTR: false,
  ALLOW_ARIA_ATTR: false,
  RETURN_DOM_FRAGMENT: true as const,
};

interface Props {
  html: string;
  inline?: boolean;
  /** Draws the code that is inside a list or a quote. */
  Code?: ComponentType<{ code: string; language?: string }>;
}

export function SafeHtml({ html, inline, Code }: Props) {
  const element = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    element.current?.replaceChildren(DOMPurify.sanitize(html, rules) ?? "");
    // What scrolls sideways must be reachable by keyboard.
    element.current?.querySelectorAll<HTMLElement>("table, pre").forEach((wide) => (wide.tabIndex = 0));
    if (Code) {
      const hosts = [...(element.current?.querySelectorAll("pre") ?? [])].map((pre) => {
        const host = document.createElement("div");
        const language = pre.firstElementChild?.className.replace("language-", "");
        pre.replaceWith(host);
        render(<Code code={pre.textContent.replace(/\n$/, "")} language={language} />, host);
        return host;
      });
      return () => hosts.forEach((host) => render(null, host));
    }
  }, [html]);
  return inline ? <span ref={element} /> : <div ref={element} class="block" />;
}
