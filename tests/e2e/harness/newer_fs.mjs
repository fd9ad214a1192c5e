// For `node --import`. The MCP conformance tool imports Node 22's globSync, for a command that no test runs.

import { register } from "node:module";
import { isMainThread } from "node:worker_threads";

if (isMainThread) {
  register(import.meta.url);
}

export function resolve(specifier, context, next) {
  const url = 'data:text/javascript,export * from "node:fs"; export const globSync = undefined;';
  const isTheTool = specifier === "fs" && context.parentURL.includes("/conformance/dist/");
  return isTheTool ? { url, shortCircuit: true } : next(specifier, context);
}
