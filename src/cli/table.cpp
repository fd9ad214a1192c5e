#include "table.hpp"

#include "output.hpp"

#include "t3/base/text.hpp"
#include "t3/base/zone.hpp"

#include <sys/ioctl.h>
#include <unistd.h>
#include <utf8proc.h>

#include <algorithm>
#include <ranges>

namespace t3::cli {
namespace {

constexpr std::size_t columnGap = 2;

struct Extent {
  std::size_t bytes = 0;
  std::size_t columns = 0;
};

/// The longest start of a valid text that takes no more than `most` columns.
Extent extentOf(std::string_view text, std::size_t most = SIZE_MAX) {
  constexpr utf8proc_int32_t asEmoji = 0xFE0F;
  Extent extent;
  for (std::size_t previous = 0; extent.bytes < text.size();) {
    utf8proc_int32_t point = 0;
    const auto length =
        utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data() + extent.bytes),
                         static_cast<utf8proc_ssize_t>(text.size() - extent.bytes), &point);
    previous = point == asEmoji && previous == 1 ? 1 : static_cast<std::size_t>(utf8proc_charwidth(point));
    if (length <= 0 || extent.columns + previous > most) {
      break;
    }
    extent = {extent.bytes + static_cast<std::size_t>(length), extent.columns + previous};
  }
  return extent;
}

/// Gives 0 for a column that is left out.
std::vector<std::size_t> fitWidths(const std::vector<Column>& columns, std::vector<std::size_t> widths,
                                   std::size_t room) {
  const auto leastOf = [&](std::size_t index) {
    return columns[index].leastWidth > 0 ? std::min(columns[index].leastWidth, widths[index]) : widths[index];
  };
  const auto total = [&](const auto& widthOf) {
    std::size_t sum = 0;
    for (std::size_t index = 0; index < widths.size(); ++index) {
      sum += widths[index] > 0 ? widthOf(index) + (sum > 0 ? columnGap : 0) : 0;
    }
    return sum;
  };
  const auto highest = [&](const auto& scoreOf) {
    return std::ranges::max(std::views::iota(std::size_t{0}, widths.size()), {}, scoreOf);
  };
  const auto dropOrder = [&](std::size_t index) { return widths[index] > 0 ? columns[index].dropOrder : 0; };
  while (total(leastOf) > room && dropOrder(highest(dropOrder)) > 0) {
    widths[highest(dropOrder)] = 0;
  }
  const auto spare = [&](std::size_t index) { return widths[index] - leastOf(index); };
  while (total([&](std::size_t index) { return widths[index]; }) > room && spare(highest(spare)) > 0) {
    --widths[highest(spare)];
  }
  return widths;
}

} // namespace

Screen screenSize() {
  if (!isTerminal(stdout)) {
    return {};
  }
  winsize size{};
  ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
  const std::size_t columns = asNumber<std::size_t>(ownVariable("COLUMNS")).value_or(size.ws_col);
  return {columns > 0 ? columns : 80, size.ws_row > 0 ? size.ws_row : 24U};
}

std::string fitted(std::string_view text, std::size_t columns) {
  const std::string line = plainLine(text);
  return extentOf(line, columns).bytes == line.size()
             ? line
             : line.substr(0, extentOf(line, std::max<std::size_t>(columns, 1) - 1).bytes) + "…";
}

std::string wrapped(std::string_view text, std::size_t columns, std::size_t indent) {
  const std::string plain = plainLine(text);
  const std::size_t room = std::max(columns, indent + 10) - indent;
  std::string lines;
  for (std::string_view rest = trim(plain); !rest.empty();) {
    std::size_t end = std::max<std::size_t>(extentOf(rest, room).bytes, 1);
    end = end < rest.size() ? std::min(rest.rfind(' ', end), end) : end;
    lines += fmt::format("{:{}}{}\n", "", indent, rest.substr(0, end));
    rest = trim(rest.substr(end));
  }
  return lines;
}

std::size_t heightOf(std::string_view lines, std::size_t columns) {
  std::size_t rows = 0;
  for (const std::string_view line : linesIn(lines)) {
    rows += 1 + ((std::max<std::size_t>(extentOf(line).columns, 1) - 1) / columns);
  }
  return rows;
}

std::string describeAge(Time time) {
  const auto minutes = (currentTime() - time) / 1min;
  return minutes < 1         ? "now"
         : minutes < 60      ? fmt::format("{}m", minutes)
         : minutes / 60 < 48 ? fmt::format("{}h", minutes / 60)
                             : fmt::format("{}d", minutes / 60 / 24);
}

std::string describeLocalTime(Time time) {
  const Time onTheWall(toLocal(time, localZoneName()).time_since_epoch());
  return replaced(formatTime(onTheWall).substr(0, 16), "T", " ");
}

std::string drawTable(const std::vector<Column>& columns, TableRows rows, std::size_t width) {
  std::vector<std::size_t> widths(columns.size());
  for (auto& row : rows) {
    for (std::size_t index = 0; index < columns.size(); ++index) {
      row[index] = plainLine(row[index]);
      widths[index] = std::max(
          widths[index],
          row[index].empty() ? 0 : std::max(extentOf(row[index]).columns, columns[index].heading.size()));
    }
  }
  widths = fitWidths(columns, std::move(widths), width);
  if (!columns.front().heading.empty()) {
    auto& headings = *rows.emplace(rows.begin());
    for (const Column& column : columns) {
      headings.emplace_back(column.heading);
    }
  }
  std::string lines;
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t index = 0; index < columns.size(); ++index) {
      if (widths[index] > 0) {
        const std::string cell = fitted(row[index], widths[index]);
        line += cell + std::string(widths[index] - extentOf(cell).columns + columnGap, ' ');
      }
    }
    lines += fitted(line.substr(0, line.find_last_not_of(' ') + 1), width) + '\n';
  }
  return lines;
}

} // namespace t3::cli
