#include "usage.hpp"

#include "../translate.hpp"

#include "t3/core/run.hpp"

#include <nlohmann/json.hpp>

#include <cmath>

namespace t3::drivers::acp {
namespace {

/// The protocol does not say whether the input includes the cache, or the output the thoughts. What the
/// total has beyond those two shows it.
core::Usage tokensOf(const Json& usage, Dialect dialect) {
  const std::int64_t input = tokensAt(usage, "inputTokens");
  const std::int64_t output = tokensAt(usage, "outputTokens");
  const std::int64_t read = tokensAt(usage, "cachedReadTokens");
  const std::int64_t written = tokensAt(usage, "cachedWriteTokens");
  const std::int64_t thoughts = tokensAt(usage, "thoughtTokens");
  const std::int64_t beyond = tokensAt(usage, "totalTokens") - input - output;
  const bool cacheIsInInput =
      beyond != read + written && (beyond == 0 || beyond == thoughts) && input >= read;
  // Gemini CLI leaves thoughts out of its total too.
  const bool thoughtsAreApart =
      dialect == Dialect::Gemini || beyond == thoughts + (cacheIsInInput ? 0 : read + written);
  return {cacheIsInInput ? input - read : input + written, read, output + (thoughtsAreApart ? thoughts : 0)};
}

/// A count that has fallen was started anew.
core::Usage tokensSince(const core::Usage& before, const core::Usage& now) {
  const core::Usage more{now.inputTokens - before.inputTokens,
                         now.cachedInputTokens - before.cachedInputTokens,
                         now.outputTokens - before.outputTokens};
  return more.inputTokens < 0 || more.cachedInputTokens < 0 || more.outputTokens < 0 ? now : more;
}

void addTo(std::optional<core::Usage>& total, core::Usage more) {
  total = more += total.value_or(core::Usage{});
}

} // namespace

void noteCost(State& state, const Json& update) {
  const Json& cost = member(update, "cost");
  if (const Json& amount = member(cost, "amount"); amount.is_number() && textAt(cost, "currency") == "USD") {
    state.cost = amount.get<double>();
  }
}

void countAnswer(State& state, const Preset& preset, const Json& answer) {
  if (const Json& usage = member(answer, "usage"); usage.is_object()) {
    const core::Usage tokens = tokensOf(usage, state.dialect);
    addTo(state.turn.usage,
          preset.countsAllTurns ? tokensSince(std::exchange(state.tokensCounted, tokens), tokens) : tokens);
  }
}

void countRequest(State& state, const Json& request) {
  addTo(state.tapped, {tokensAt(request, "input"), tokensAt(request, "cached"), tokensAt(request, "output"),
                       amountAt(request, "cost")});
}

std::optional<core::Usage> usageOfTurn(const State& state) {
  std::optional<core::Usage> usage = state.tapped ? state.tapped : state.turn.usage;
  // The protocol has only the whole session's cost, so a turn's is unknown unless that was told before it.
  if (!state.tapped && state.cost && state.costCounted && (usage || *state.cost > *state.costCounted)) {
    usage = usage.value_or(core::Usage{});
    usage->costUsd = *state.cost - *state.costCounted;
  }
  if (usage && usage->costUsd) {
    // Rounded, to hide the error of the arithmetic.
    usage->costUsd = std::round(std::clamp(*usage->costUsd, 0.0, 1e9) * 1e9) / 1e9;
  }
  return usage;
}

std::optional<core::Usage> takeUsageOfTurn(State& state) {
  const auto usage = usageOfTurn(state);
  state.tapped.reset();
  if (state.cost) {
    state.costCounted = state.cost;
  }
  return usage;
}

} // namespace t3::drivers::acp
