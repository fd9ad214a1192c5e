#include "usage.hpp"

#include "../saved_state.hpp"
#include "../translate.hpp"

#include "t3/core/run.hpp"

#include <nlohmann/json.hpp>

#include <cmath>

namespace t3::drivers::claude {
namespace {

std::optional<std::int64_t> minutesOf(std::string_view window) {
  if (window.starts_with("five_hour")) {
    return 5 * 60;
  }
  return window.starts_with("seven_day") ? std::optional<std::int64_t>(7 * 24 * 60) : std::nullopt;
}

} // namespace

void addInputTokens(core::Usage& total, const Json& usage) {
  total.inputTokens += tokensAt(usage, "input_tokens") + tokensAt(usage, "cache_creation_input_tokens");
  total.cachedInputTokens += tokensAt(usage, "cache_read_input_tokens");
}

void SubagentUsage::onAssistant(const Json& frame, Output& out) {
  const Json& message = member(frame, "message");
  const Json& usage = member(message, "usage");
  const std::string id = asLabel(textAt(message, "id"));
  if (!usage.is_object() || std::ranges::count(counted, id) > 0) {
    return;
  }
  remember(counted, id);
  core::Usage used{.outputTokens = tokensAt(usage, "output_tokens")};
  addInputTokens(used, usage);
  sinceResult += used;
  out.events.emplace_back(core::UsageAdded{used});
}

// `total_cost_usd` and `modelUsage` are no guide: they go on from an earlier process, unless that was killed.
core::Usage SubagentUsage::restOf(const Json& result) {
  core::Usage whole;
  for (const Json& model : member(result, "model_usage_since_last_result")) {
    whole += {tokensAt(model, "inputTokens") + tokensAt(model, "cacheCreationInputTokens"),
              tokensAt(model, "cacheReadInputTokens"), tokensAt(model, "outputTokens"),
              amountAt(model, "costUSD")};
  }
  const core::Usage rest = whole - std::exchange(sinceResult, {});
  // `usage` has the main conversation alone, so it is the least that is left.
  core::Usage own{.outputTokens = tokensAt(member(result, "usage"), "output_tokens")};
  addInputTokens(own, member(result, "usage"));
  return {std::max(rest.inputTokens, own.inputTokens),
          std::max(rest.cachedInputTokens, own.cachedInputTokens),
          std::max(rest.outputTokens, own.outputTokens), whole.costUsd};
}

std::int64_t promptTokensOf(const Json& usage) {
  return tokensAt(usage, "input_tokens") + tokensAt(usage, "cache_creation_input_tokens") +
         tokensAt(usage, "cache_read_input_tokens");
}

void reportFill(std::int64_t usedTokens, const std::string& model, const Json& result, Output& out) {
  const std::int64_t size = tokensAt(member(member(result, "modelUsage"), model), "contextWindow");
  if (usedTokens > 0 && size > 0) {
    out.events.emplace_back(core::ContextFill{usedTokens, size});
  }
}

void reportWindows(const Json& info, Output& out) {
  core::WindowsReported reported;
  for (const auto& entry : member(info, "unifiedWindows").items()) {
    if (const auto share = amountAt(entry.value(), "utilization")) {
      reported.windows.push_back({entry.key(), std::round(*share * 10000) / 100, minutesOf(entry.key()),
                                  unixTimeAt(entry.value(), "resetsAt")});
    }
  }
  if (!reported.windows.empty()) {
    out.events.emplace_back(std::move(reported));
  }
}

} // namespace t3::drivers::claude
