#pragma once

// Reading scheduled and webhook tasks, and putting them into words.

#include "../parser.hpp"

namespace t3::cli {

Result<Json> readTask(const Context& context, const std::string& id, bool withUrl = false);

/// Its id, title and what comes next. `done` is the change in a word, like "Paused".
std::string describeChange(std::string_view done, const Json& task);

/// All of it, as lines that are safe for a terminal.
std::string describeTask(const Json& task);

/// Like "body.action = opened".
std::string describeFilter(const Json& filter);

/// A labelled line that is safe for a terminal, or nothing if the value is empty.
std::string fieldLine(std::string_view label, std::string_view value);

/// The strings of an array, with commas between them.
std::string joinedTexts(const Json& texts);

/// Says on stderr what keeps an enabled task from running.
void printTaskWarnings(const Context& context, const Json& task);
void warnIfNoDaemon(const Context& context);

/// `--limit`, for a log that is read newest first.
struct LogOptions {
  std::optional<std::string> limit;

  void declare(Parser& parser);
  /// Prints the operation's entries under `key`, a line each, or as an array.
  [[nodiscard]] Result<ExitCode> print(const Context& context, std::string_view operation, Json arguments,
                                       std::string_view key,
                                       const std::function<std::string(const Json&)>& describe) const;
};

} // namespace t3::cli
