#pragma once

// Over ACP, Gemini CLI passes over the user's policies for an edit in `autoEdit`, and for a command that it
// has a warning about, and it does not tell why it asks. This script has every call checked, and writes
// `_t3/asking` ahead of each request for permission. It is one module with the tap.

#include <string_view>

namespace t3::drivers::acp {

inline constexpr std::string_view geminiRules = R"js(
function checkCallsOf(tool) {
  let base = tool;
  for (let next = tool; next; next = Object.getPrototypeOf(next)) {
    if (Object.hasOwn(next, "build")) base = next;
  }
  const { build } = base;
  base.build = function (...args) {
    const call = build.apply(this, args), confirm = call.shouldConfirmExecute.bind(call);
    call.shouldConfirmExecute = async (signal, decided) => {
      const engine = call.messageBus?.policyEngine;
      if (decided || !engine) return confirm(signal, decided);
      const { decision, rule } =
        await engine.check({ name: call._toolName ?? this.name, args: call.params }, call._serverName, call._toolAnnotations);
      if (decision === "deny") throw new Error(`Tool execution for "${this.displayName}" denied by policy.`);
      // Its built-in rules have a priority below 2.
      const byPolicy = decision === "ask_user" && rule?.decision === decision && rule.priority >= 2;
      const details = await confirm(signal, byPolicy ? decision : undefined);
      if (details) {
        const { additionalPermissions: sandbox, untrustedFlags: words, modifiedBuildFiles: files } = details;
        const reason = [
          byPolicy && "One of your policies asks.",
          sandbox && `It asks for more than its sandbox allows: ${JSON.stringify(sandbox)}`,
        ].filter(Boolean).join(" ");
        const warning = [
          words && `It repeats words from a tool's result: ${words.join(" ")}`,
          files && `It builds with files that the agent changed: ${files.join(" ")}`,
        ].filter(Boolean).join(" ");
        tellAsking({ reason, warning });
      }
      return details;
    };
    return call;
  };
}

const writeLine = process.stdout.write.bind(process.stdout);
const tellAsking = (params) => writeLine(JSON.stringify({ method: "_t3/asking", params }) + "\n");

// The first tool that is registered leads to the class of them all.
if (env.GEMINI_CLI_NO_RELAUNCH || env.SANDBOX) {
  const { set } = Map.prototype;
  Map.prototype.set = function (key, value) {
    if (typeof key === "string" && typeof value?.createInvocation === "function") {
      Map.prototype.set = set;
      checkCallsOf(value);
    }
    return set.call(this, key, value);
  };
}
)js";

} // namespace t3::drivers::acp
