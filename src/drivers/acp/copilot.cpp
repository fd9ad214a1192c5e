#include "copilot.hpp"

#include "../launch.hpp"
#include "outcomes.hpp"
#include "updates.hpp"

#include "t3/base/text.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace t3::drivers::acp {
namespace {

constexpr std::string_view errorMark = "Error: ";
constexpr std::size_t maxErrorBytes = 4096;

std::optional<Path> hooksOf(const Host& host, const Path& cwd, const Path& home) {
  for (const Path& folder : foldersToTop(host, cwd)) {
    if (folder == home) {
      break;
    }
    if (host.exists(folder / ".github/hooks")) {
      return folder / ".github/hooks";
    }
    for (const char* name : {".github/copilot/settings.json", ".github/copilot/settings.local.json",
                             ".claude/settings.json", ".claude/settings.local.json"}) {
      if (const Json settings = settingsIn(host, folder / name);
          !settings.is_object() || !member(settings, "hooks").empty()) {
        return folder / name;
      }
    }
  }
  return std::nullopt;
}

/// Over ACP it runs a folder's hooks whether it trusts the folder or not, and nothing turns them off.
Result<> checkHooksAreTrusted(const config::ProviderInstance& instance, const Host& host,
                              const LaunchRequest& request) {
  const Path home = variableOf(instance, host, "HOME");
  const auto hooks = hooksOf(host, request.setup.cwd, home);
  if (!hooks) {
    return {};
  }
  const Path moved = variableOf(instance, host, "COPILOT_HOME");
  const Json state = settingsIn(host, (moved.empty() ? home / ".copilot" : moved) / "config.json");
  const Path project = host.realPath(request.worktreeOf.value_or(request.setup.cwd));
  for (const Json& folder : arrayAt(state, "trustedFolders")) {
    if (folder.is_string() && liesIn(project, host.realPath(folder.get<std::string>()))) {
      return {};
    }
  }
  return invalid(
      "Copilot CLI would run the hooks of {} without asking. To trust them, run copilot once in {}. "
      "Or use full-access in a sandbox.",
      hooks->string(), project.string());
}

} // namespace

Result<> configureCopilot(const config::ProviderInstance& instance, const Host& host,
                          const LaunchRequest& request, Program& program) {
  if (!asksNothing(request.setup)) {
    T3_TRY(checkHooksAreTrusted(instance, host, request));
    // With it, Copilot would ask nothing in any mode.
    program.environment["COPILOT_ALLOW_ALL"] = "false";
  }

  if (request.tools) {
    program.argv.push_back(fmt::format("--allow-tool={}", toolServerName));
  }
  return {};
}

bool takeCopilotRemark(State& state, std::string_view text, Output& out) {
  releaseCopilotError(state, out);
  // A subagent speaks as if it were the agent, and its call has the same words as its result.
  if (std::ranges::any_of(state.tools, [](const auto& entry) { return entry.second.name == "task"; })) {
    return true;
  }
  // Its own remarks come in one piece. A model's words come in many, so they do not end with such a one.
  if (text.starts_with(errorMark) && state.inTurn()) {
    state.turn.error = firstBytes(text, maxErrorBytes);
    return true;
  }
  const bool isRemark = !state.text && (text.starts_with("Info: ") || text.starts_with("Warning: "));
  // It names each file that it makes, as the call does.
  if (isRemark && !text.starts_with("Info: /")) {
    out.events.emplace_back(core::Notice{std::string(text)});
  }
  return isRemark;
}

void releaseCopilotError(State& state, Output& out) {
  if (state.turn.error.empty()) {
    return;
  }
  if (!state.text || state.text->isThought) {
    endText(state, out);
    state.text = OpenText{fmt::format("text-{}", ++state.lastKey)};
  }
  out.events.emplace_back(
      core::TextDelta{state.text->key, core::TextKind::Message, std::exchange(state.turn.error, {})});
}

core::Failure copilotFailure(std::string_view error) {
  const std::string_view cause = error.substr(errorMark.size());
  const int status = leadingNumber<int>(cause).value_or(0);
  return failureOf({{"code", status}, {"message", cause}, {"data", {{"errorName", "APIError"}}}},
                   nameOf(Step::Prompt), core::FailureCode::ProviderError);
}

} // namespace t3::drivers::acp
