#pragma once

#include "t3/base/json.hpp"

#include <cstdio>
#include <vector>

namespace t3::cli {

bool isTerminal(std::FILE* stream);

/// Fit for one line of a terminal: line ends become spaces, and control characters are spelled out.
std::string plainLine(std::string_view text);

/// Text that a person decides by, whole: each line is indented, so that none passes for ours, and
/// whatever could hide or reorder a part of it is spelled out.
std::string quotedLines(std::string_view text);

/// Writes at once. A pipe or file gets the text as it is; a terminal gets no control character but
/// line ends and tabs.
void writeText(std::FILE* stream, std::string_view text);

/// Text on stdout, with a line end if it has none.
void printText(std::string_view text);
/// Exactly one line on stdout.
void printLine(std::string_view text);
void printJson(const Json& value);
void printIndentedJson(const Json& value);
/// Keeps escape sequences, so it is never for a user's or an agent's text.
void printDrawing(std::string_view lines);

/// Exactly one line on stderr.
void printNote(std::string_view text);
/// The `warnings` of an operation's result, on stderr.
void printWarnings(const Json& result);
/// One line on stderr with the first few of these paths, if there are any.
void printPaths(std::string_view label, const std::vector<std::string>& paths);

template <class First, class... Args>
void printLine(fmt::format_string<First, Args...> format, First&& first, Args&&... args) {
  printLine(fmt::format(format, std::forward<First>(first), std::forward<Args>(args)...));
}

template <class First, class... Args>
void printNote(fmt::format_string<First, Args...> format, First&& first, Args&&... args) {
  printNote(fmt::format(format, std::forward<First>(first), std::forward<Args>(args)...));
}

/// `{code, message}`.
Json encodeError(const Error& error);

} // namespace t3::cli
