#pragma once

#include "t3/base/enum.hpp"
#include "t3/base/result.hpp"

#include <vector>

namespace t3::agent {

enum class Verb {
  Say,
  Stream,
  Think,
  Sleep,
  Shell,
  Write,
  Echo,
  Seen,
  Ask,
  Limit,
  Error,
  Usage,
  Crash,
  Hang,
  Empty,
  Info,
  Plan,
  Todo,
  Subagent,
  Background,
  Window,
  Mcp,
  On
};
T3_ENUM_NAMES(Verb, "say", "stream", "think", "sleep", "shell", "write", "echo", "seen", "ask", "limit",
              "error", "usage", "crash", "hang", "empty", "info", "plan", "todo", "subagent", "background",
              "window", "mcp", "on")

struct Directive {
  Verb verb = Verb::Say;
  /// Trimmed, and without a number that leads a text.
  std::string argument;
  /// The argument of a verb that takes numbers.
  std::vector<double> numbers;

  [[nodiscard]] double number(std::size_t index, double fallback = 0) const {
    return index < numbers.size() ? numbers[index] : fallback;
  }
};

/// A directive starts with "@@" at the start of a line or after a space, and runs to the next one or
/// to the end of the line. The error is about the first bad one.
Result<std::vector<Directive>> parseScript(std::string_view prompt);

/// Removes the directives from the first `@@on` onwards, and returns them.
std::vector<Directive> takeReactions(std::vector<Directive>& script);

/// The directives under each `@@on` whose text is in the prompt.
std::vector<Directive> reactionsTo(std::string_view prompt, const std::vector<Directive>& reactions);

/// Removes the first word, and returns it.
std::string_view takeWord(std::string_view& text);

/// Turns each backslash and "n" into a line end.
std::string withLineEnds(std::string_view text);

/// The parts between bars, trimmed.
std::vector<std::string_view> splitAtBars(std::string_view text);

} // namespace t3::agent
