#include "snapshot_message.hpp"

#include "names.hpp"
#include "workbench.hpp"

#include "t3/base/text.hpp"

#include <algorithm>

namespace t3::git {
namespace {

/// Two odd names may share a line, which at worst keeps a file.
std::string lineFor(const std::string& path) {
  std::string line = "Left-out: " + cleanUtf8(path);
  std::ranges::replace(line, '\n', '?');
  return line;
}

} // namespace

std::string snapshotMessage(const Names& leftOut) {
  std::string message = leftOut.empty() ? "t3 snapshot\n" : "t3 snapshot\n\n";
  for (const std::string& path : leftOut) {
    message += lineFor(path) + "\n";
  }
  return message;
}

LeftOutPaths::LeftOutPaths(std::string_view commit) {
  const Names lines = splitLines(commit);
  lines_.insert(lines.begin(), lines.end());
}

bool LeftOutPaths::cover(const std::string& path) const {
  const auto isListed = [&](const std::string& name) { return lines_.contains(lineFor(name)); };
  return isListed(path) || std::ranges::any_of(foldersAbove(path), isListed);
}

} // namespace t3::git
