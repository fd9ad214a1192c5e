#include "copilot.hpp"

#include "../launch.hpp"
#include "outcomes.hpp"
#include "updates.hpp"

#include "t3/base/text.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <charconv>

namespace t3::drivers::acp {
namespace {

constexpr std::string_view errorMark = "Error: ";
constexpr std::size_t maxErrorBytes = 4096;

} // namespace

Result<> configureCopilot(const config::ProviderInstance& instance, const Host& host,
                          const LaunchRequest& request, Program& program) {
  // With it, Copilot would ask nothing in any mode.
  if (constexpr const char* allowAll = "COPILOT_ALLOW_ALL";
      !asksNothing(request.setup) && !variableOf(instance, host, allowAll).empty()) {
    program.environment[allowAll] = "false";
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
  int status = 0;
  std::ignore = std::from_chars(cause.data(), cause.data() + cause.size(), status);
  return failureOf({{"code", status}, {"message", cause}, {"data", {{"errorName", "APIError"}}}},
                   nameOf(Step::Prompt), core::FailureCode::ProviderError);
}

} // namespace t3::drivers::acp
