// Syntax highlighting. Each grammar is fetched when code in its language first shows.

import { signal } from "@preact/signals";
import type { HLJSApi } from "highlight.js";

const grammars = {
  bash: () => import("highlight.js/lib/languages/bash"),
  cpp: () => import("highlight.js/lib/languages/cpp"),
  csharp: () => import("highlight.js/lib/languages/csharp"),
  css: () => import("highlight.js/lib/languages/css"),
  diff: () => import("highlight.js/lib/languages/diff"),
  go: () => import("highlight.js/lib/languages/go"),
  ini: () => import("highlight.js/lib/languages/ini"),
  java: () => import("highlight.js/lib/languages/java"),
  javascript: () => import("highlight.js/lib/languages/javascript"),
  json: () => import("highlight.js/lib/languages/json"),
  kotlin: () => import("highlight.js/lib/languages/kotlin"),
  php: () => import("highlight.js/lib/languages/php"),
  python: () => import("highlight.js/lib/languages/python"),
  ruby: () => import("highlight.js/lib/languages/ruby"),
  rust: () => import("highlight.js/lib/languages/rust"),
  sql: () => import("highlight.js/lib/languages/sql"),
  swift: () => import("highlight.js/lib/languages/swift"),
  typescript: () => import("highlight.js/lib/languages/typescript"),
  xml: () => import("highlight.js/lib/languages/xml"),
  yaml: () => import("highlight.js/lib/languages/yaml"),
};
type Language = keyof typeof grammars;

const otherNames: Partial<Record<Language, string>> = {
  bash: "sh zsh shell",
  cpp: "c h cc hpp cxx c++",
  csharp: "cs",
  diff: "patch",
  go: "golang",
  ini: "toml",
  javascript: "js jsx mjs cjs",
  json: "jsonc",
  kotlin: "kt",
  python: "py",
  ruby: "rb",
  rust: "rs",
  typescript: "ts tsx mts",
  xml: "html svg",
  yaml: "yml",
};

const languages = new Map(
  (Object.keys(grammars) as Language[]).flatMap((language) =>
    [language, ...(otherNames[language]?.split(" ") ?? [])].map((name) => [name, language] as const),
  ),
);

type Highlighter = (code: string) => string;
const highlighters = signal<Partial<Record<Language, Highlighter>>>({});
const requested = new Set<Language>();

function register(hljs: HLJSApi, language: Language, grammar: Parameters<HLJSApi["registerLanguage"]>[1]) {
  hljs.registerLanguage(language, grammar);
  const highlight = (code: string) => hljs.highlight(code, { language, ignoreIllegals: true }).value;
  highlighters.value = { ...highlighters.value, [language]: highlight };
}

/** `name` is a language or a file's extension. Gives nothing until its grammar has come, or if there is none. */
export function highlighterFor(name: string) {
  const language = languages.get(name.toLowerCase());
  if (language && !requested.has(language)) {
    requested.add(language);
    Promise.all([import("highlight.js/lib/core"), grammars[language]()]).then(
      ([core, grammar]) => register(core.default, language, grammar.default),
      // The code stays plain.
      () => undefined,
    );
  }
  return language && highlighters.value[language];
}
