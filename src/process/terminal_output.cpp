#include "t3/base/text.hpp"
#include "t3/process/terminal.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace t3::process {
namespace {

constexpr std::size_t maxScrollbackBytes = 256U << 10U;
/// It is cut in steps, so that a flood does not move it for each piece.
constexpr std::size_t cutScrollbackBytes = 192U << 10U;
constexpr std::size_t longestCutLine = 4096;

/// The size of the sequence that `text` starts with if it is not to be replayed, and else 0.
std::size_t sizeOfQuery(std::string_view text) {
  if (text.starts_with("\033[")) {
    const std::size_t last = text.find_first_not_of("0123456789;:<=>?$", 2);
    const std::string_view body = last == std::string_view::npos ? "" : text.substr(2, last - 1);
    const bool asks = body.ends_with('n') || body.ends_with('c') || body.ends_with("$p") || body == "?u" ||
                      (body.starts_with('>') && body.ends_with('q')) ||
                      (body.starts_with('1') && body.ends_with('t'));
    return asks ? last + 1 : 0;
  }
  const bool isCommand = text.starts_with("\033]");
  const std::size_t end =
      isCommand || text.starts_with("\033P") ? text.find_first_of("\a\033", 2) : std::string_view::npos;
  if (end == std::string_view::npos) {
    return 0;
  }
  const std::string_view body = text.substr(2, end - 2);
  const bool asks = isCommand ? body.ends_with(";?") || body.starts_with("52;")
                              : body.starts_with("$q") || body.starts_with("+q");
  return !asks ? 0 : text[end] == '\a' ? end + 1 : text.substr(end).starts_with("\033\\") ? end + 2 : end;
}

} // namespace

std::size_t wholeCharacters(std::string_view bytes) {
  for (std::size_t back = 1; back <= std::min<std::size_t>(3, bytes.size()); ++back) {
    const auto byte = static_cast<unsigned char>(bytes[bytes.size() - back]);
    if ((byte & 0xC0U) != 0x80U) {
      return std::cmp_greater(std::countl_one(byte), back) ? bytes.size() - back : bytes.size();
    }
  }
  return bytes.size();
}

std::optional<std::string_view> Scrollback::from(std::uint64_t offset) const {
  return offset < begin_ || offset > end() ? std::nullopt : std::optional(text().substr(offset - begin_));
}

std::string Scrollback::replay() const {
  std::string kept;
  for (std::string_view rest = text_; !rest.empty();) {
    const std::size_t query = sizeOfQuery(rest);
    const std::size_t size = query > 0 ? query : std::min(rest.find('\033', 1), rest.size());
    kept += rest.substr(0, query > 0 ? 0 : size);
    rest.remove_prefix(size);
  }
  return kept;
}

void Scrollback::append(std::uint64_t offset, std::string_view text) {
  if (offset != end()) {
    begin_ = offset;
    text_.clear();
  }
  text_ += text;
  if (text_.size() > maxScrollbackBytes) {
    const std::string_view tail = lastBytes(text_, cutScrollbackBytes);
    // A line's start is not inside an escape sequence.
    const std::size_t dropped = text_.size() - tail.size() + (tail.substr(0, longestCutLine).find('\n') + 1);
    text_.erase(0, dropped);
    begin_ += dropped;
  }
}

} // namespace t3::process
