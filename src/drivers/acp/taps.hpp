#pragma once

// OpenCode and Gemini CLI know more than they tell over ACP: what subagents and failed turns used, and
// that they wait for a limit. A tap is a few lines of JavaScript that hear the events inside the process,
// and write `_t3/usage` and `_t3/retry` among the agent's own lines.

#include <string_view>

namespace t3::drivers::acp {

/// A plugin, which hears of every session.
inline constexpr std::string_view openCodeTap = R"js(
const tell = (method, params) => process.stdout.write(JSON.stringify({ method, params }) + "\n");

export default async () => ({
  async event({ event }) {
    const { part, status } = event.properties ?? {};
    if (status?.type === "retry") {
      tell("_t3/retry", { ...status, waitMs: status.next - Date.now() });
    } else if (status?.type === "busy") {
      tell("_t3/prompt_taken", {});
    } else if (part?.type === "step-finish") {
      const { input, output, reasoning, cache } = part.tokens;
      tell("_t3/usage", { input: input + cache.write, cached: cache.read, output: output + reasoning, cost: part.cost });
    }
  },
});
)js";

/// Gemini CLI has no plugins, so Node.js imports this from the end of NODE_OPTIONS.
inline constexpr std::string_view geminiTap = R"js(
import Emitter from "node:events";
const { env } = process;
// The first process only starts the second.
if (env.GEMINI_CLI_NO_RELAUNCH || env.SANDBOX) {
  // The agent's commands are not to get it.
  env.NODE_OPTIONS = env.NODE_OPTIONS.replace(/ ?--import=data:\S+$/, "");
  if (!env.NODE_OPTIONS) delete env.NODE_OPTIONS;
  // The CLI replaces `write`.
  const write = process.stdout.write.bind(process.stdout), emit = Emitter.prototype.emit;
  let told = [0, 0, 0];
  Emitter.prototype.emit = function (name, event) {
    // These are the totals that its /stats shows.
    if (name === "update" && event?.metrics?.models) {
      const models = Object.values(event.metrics.models);
      const sum = (kind) => models.reduce((total, model) => total + (model?.tokens?.[kind] ?? 0), 0);
      const now = [sum("input") + sum("tool"), sum("cached"), sum("candidates") + sum("thoughts")];
      const [input, cached, output] = now.map((count, index) => count - told[index]);
      told = now;
      if (input + cached + output > 0) {
        write(JSON.stringify({ method: "_t3/usage", params: { input, cached, output } }) + "\n");
      }
    }
    return emit.apply(this, arguments);
  };
}
)js";

} // namespace t3::drivers::acp
