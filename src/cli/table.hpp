#pragma once

// Lists for people to read.

#include "t3/base/time.hpp"

#include <string>
#include <vector>

namespace t3::cli {

struct Screen {
  std::size_t columns = SIZE_MAX;
  std::size_t rows = SIZE_MAX;
};

/// That of stdout. A pipe or a file has no limits.
Screen screenSize();

/// As `plainLine` gives it, and cut to so many of a terminal's columns.
std::string fitted(std::string_view text, std::size_t columns);

/// As `plainLine` gives it, in whole lines that fit, each after `indent` spaces.
std::string wrapped(std::string_view text, std::size_t columns, std::size_t indent = 0);

/// How many of a terminal's rows these lines take.
std::size_t heightOf(std::string_view lines, std::size_t columns);

/// Like "now", "5m", "3h" or "12d".
std::string describeAge(Time time);
/// Like "2026-11-01 18:00", in this machine's zone.
std::string describeLocalTime(Time time);

struct Column {
  std::string_view heading;
  /// If set, it may be cut down to this.
  std::size_t leastWidth = 0;
  /// If set, it is left out when cutting is not enough. The highest goes first.
  int dropOrder = 0;
};

using TableRows = std::vector<std::vector<std::string>>;

/// Whole lines that fit the width. Headings are shown if there are any, and a column with no text is left
/// out.
std::string drawTable(const std::vector<Column>& columns, TableRows rows,
                      std::size_t width = screenSize().columns);

} // namespace t3::cli
