#pragma once

#include "t3/base/json.hpp"
#include "t3/drivers/driver.hpp"

namespace t3::drivers::claude {

/// Adds what the model read, from a `usage`.
void addInputTokens(core::Usage& total, const Json& usage);

/// What subagents are seen to use. A result has the true figures, but none comes if the CLI is stopped.
struct SubagentUsage {
  /// The latest messages. Each block of one comes in a frame of its own, with the same usage.
  std::vector<std::string> counted;
  core::Usage sinceResult;

  void onAssistant(const Json& frame, Output& out);
  /// The tokens and cost of every model request since the last result, less what has been reported here.
  core::Usage restOf(const Json& result);
};
T3_FIELDS(SubagentUsage, counted, sinceResult)

/// All that the model read for one message, from its `usage`.
std::int64_t promptTokensOf(const Json& usage);

/// Only a result tells the size of the model's window.
void reportFill(std::int64_t usedTokens, const std::string& model, const Json& result, Output& out);

/// From a `rate_limit_info`.
void reportWindows(const Json& info, Output& out);

} // namespace t3::drivers::claude
