#include "usage.hpp"

#include "../translate.hpp"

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

void addUsage(core::Usage& total, const Json& result) {
  const Json& usage = member(result, "usage");
  addInputTokens(total, usage);
  total.outputTokens += tokensAt(usage, "output_tokens");
  // `total_cost_usd` is no guide: it goes on from an earlier process, unless that one was killed.
  for (const Json& model : member(result, "model_usage_since_last_result")) {
    if (const auto cost = amountAt(model, "costUSD")) {
      total.costUsd = std::round((total.costUsd.value_or(0) + *cost) * 1e9) / 1e9;
    }
  }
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
