#pragma once

#include <charconv>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace t3 {

/// Valid UTF-8: every stray byte and NUL becomes U+FFFD.
std::string cleanUtf8(std::string_view bytes);

// The functions below take valid UTF-8 and never cut inside a character.

std::size_t countCharacters(std::string_view text);
std::size_t countUtf16Units(std::string_view text);
std::string_view firstCharacters(std::string_view text, std::size_t count);
std::string_view firstBytes(std::string_view text, std::size_t count);
std::string_view lastBytes(std::string_view text, std::size_t count);

/// At most `count` characters, the last of them "…" if something was cut.
std::string ellipsize(std::string_view text, std::size_t count);

/// The head and tail of a text that is longer than `bytes`, with a note of the cut between them.
std::string keepHeadAndTail(std::string_view text, std::size_t bytes);

std::string_view trim(std::string_view text);

/// Empty parts are kept, so there is at least one.
std::vector<std::string_view> split(std::string_view text, char separator);

/// Without their ends. The last one need not have one.
std::vector<std::string_view> linesIn(std::string_view text, char end = '\n');

/// `from` is not empty.
std::string replaced(std::string_view text, std::string_view from, std::string_view to);

/// The first line that is not blank, trimmed.
std::string_view firstLine(std::string_view text);

/// Runs of white space, line ends included, become one space.
std::string oneLine(std::string_view text);

/// Agents act on `@file` and the like in a prompt. A word joiner after the sign makes it plain text.
std::string withoutMentions(std::string_view text);

/// Paths or other names for a one-line message: the first twenty, and how many more there are.
std::string listOfNames(const std::vector<std::string>& names);

/// Like "1 file" or "2 files".
std::string counted(std::size_t count, std::string_view noun);

std::string lowerAscii(std::string_view text);

/// One word for a POSIX shell, which expands nothing in it.
std::string quoteForShell(std::string_view word);

/// Lower case in every script, for comparing without case.
std::string foldCase(std::string_view text);

/// The number that a text starts with, if that fits the type.
template <class Number>
std::optional<Number> leadingNumber(std::string_view text) {
  Number number{};
  return std::from_chars(text.begin(), text.end(), number).ec == std::errc{} ? std::optional(number)
                                                                             : std::nullopt;
}

/// The same for a text that has nothing else.
template <class Number>
std::optional<Number> asNumber(std::string_view text) {
  Number number{};
  const auto [end, problem] = std::from_chars(text.begin(), text.end(), number);
  return problem == std::errc{} && end == text.end() ? std::optional(number) : std::nullopt;
}

/// Of this process's environment. Empty if it is not set.
std::string ownVariable(const char* name);

} // namespace t3
