#pragma once

#include "../parser.hpp"

namespace t3::cli {

/// The flags that say when a task runs, as typed.
struct TimingOptions {
  std::optional<std::string> every;
  std::optional<std::string> at;
  std::optional<std::string> days;
  std::optional<std::string> once;
  std::optional<std::string> cron;
  std::optional<std::string> zone;

  void declare(Parser& parser);
  /// A ScheduleReader.
  [[nodiscard]] Result<Json> read(const Json& before) const;
};

} // namespace t3::cli
