#pragma once

#include "../parser.hpp"

namespace t3::cli {

/// The flags that say which requests a webhook task takes, as typed.
struct HookOptions {
  std::optional<std::string> scheme;
  std::optional<std::string> header;
  std::optional<std::string> encoding;
  std::optional<std::string> prefix;
  std::optional<std::string> secretFile;
  std::optional<std::string> secretVariable;
  std::vector<std::string> filters;
  std::optional<std::string> replayKey;
  std::optional<std::string> coalesceKey;
  std::optional<std::string> coalesceWindow;
  std::optional<std::string> maxAge;

  bool noSignature = false;
  bool noFilters = false;
  bool noReplayKey = false;
  bool noCoalesceKey = false;
  bool noMaxAge = false;

  void declare(Parser& parser);
  void declareRemovals(Parser& parser);
  /// A ScheduleReader.
  [[nodiscard]] Result<Json> read(const Json& before) const;
};

} // namespace t3::cli
