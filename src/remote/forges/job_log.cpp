#include "rest.hpp"

#include "t3/base/text.hpp"

#include <algorithm>

namespace t3::remote {
namespace {

constexpr std::size_t tailLines = 50;
constexpr std::size_t tailBytes = 4000;

/// What a terminal would be left showing of one line, without colours or the runner's time.
std::string plainLogLine(std::string_view line) {
  line.remove_suffix(line.ends_with('\r') ? 1 : 0);
  line.remove_prefix(line.rfind('\r') + 1);
  if (const std::size_t end = line.find("Z "); end >= 19 && end < 32 && line[4] == '-' && line[10] == 'T') {
    line.remove_prefix(end + 2);
  }
  std::string plain;
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (line.substr(at).starts_with("\x1b[")) {
      at = std::min(line.find_first_not_of("0123456789;?", at + 2), line.size());
    } else if (static_cast<unsigned char>(line[at]) >= ' ' || line[at] == '\t') {
      plain += line[at];
    }
  }
  return plain;
}

} // namespace

std::string endOfLog(std::string_view log) {
  // After its last error, a job of GitHub's goes on to log its cleanup.
  if (const std::size_t error = log.rfind("##[error]"); error != std::string_view::npos) {
    log = log.substr(0, log.find('\n', error));
  }
  const std::string last = cleanUtf8(log.substr(log.size() - std::min(log.size(), 16 * tailBytes)));
  std::vector<std::string> lines;
  for (const std::string_view line : linesIn(last)) {
    if (std::string plain = plainLogLine(line); !trim(plain).empty()) {
      lines.push_back(std::move(plain));
    }
  }
  std::string tail;
  for (std::size_t at = lines.size() - std::min(lines.size(), tailLines); at < lines.size(); ++at) {
    tail += (tail.empty() ? "" : "\n") + lines[at];
  }
  return std::string(lastBytes(tail, tailBytes));
}

} // namespace t3::remote
