#include "names.hpp"
#include "program.hpp"
#include "repository.hpp"

#include "t3/base/text.hpp"
#include "t3/git/snapshots.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>

namespace t3::git {
namespace {

/// Most turns change nothing, and then no process need be started. False also when it cannot be told.
bool hasSameTrees(const Path& repository, const Range& range) {
  const RepositoryHandle library = openIfLibraryCanRead(repository);
  const TreeHandle from = library ? treeOf(library.get(), range.from) : nullptr;
  const TreeHandle to = from ? treeOf(library.get(), range.to) : nullptr;
  return to && git_oid_equal(git_tree_id(from.get()), git_tree_id(to.get())) != 0;
}

// diff-tree reads few of the user's settings. These two functions put those back to git's defaults.

GitCall diffCall() {
  GitCall call = quietCall();
  call.settings.insert(call.settings.end(),
                       {"diff.suppressBlankEmpty=false", "core.quotePath=true", "core.abbrev=auto"});
  call.run.timeout = localTimeout;
  return call;
}

Names diffArguments(const Range& range, const Names& format) {
  Names arguments{"diff-tree",
                  "-r",
                  "--find-renames",
                  "-l1000",
                  "--indent-heuristic",
                  "--no-color",
                  "--no-ext-diff",
                  "--no-textconv",
                  "--ignore-submodules=none"};
  arguments.insert(arguments.end(), format.begin(), format.end());
  if (range.ignoreWhitespace) {
    arguments.emplace_back("--ignore-all-space");
  }
  arguments.insert(arguments.end(),
                   {"--end-of-options", range.from + "^{tree}", range.to + "^{tree}", "--", ":/"});
  return arguments;
}

ChangeKind kindOf(char status) {
  switch (status) {
  case 'A':
    return ChangeKind::Added;
  case 'D':
    return ChangeKind::Deleted;
  case 'R':
    return ChangeKind::Renamed;
  default:
    return ChangeKind::Modified;
  }
}

/// The statuses come first, then the counts, which lack the files whose changes are all ignored.
std::vector<ChangedFile> parseChanges(const Names& fields) {
  std::map<std::string_view, ChangeKind> kinds;
  std::vector<ChangedFile> files;
  for (std::size_t at = 0; at < fields.size(); ++at) {
    const std::string& field = fields[at];
    if (field.starts_with(':')) {
      const ChangeKind kind = kindOf(field[field.rfind(' ') + 1]);
      at = std::min(at + (kind == ChangeKind::Renamed ? 2 : 1), fields.size() - 1);
      kinds[fields[at]] = kind;
      continue;
    }
    const std::size_t deletions = field.find('\t') + 1;
    std::string_view path = std::string_view(field).substr(field.find('\t', deletions) + 1);
    // A rename has its two paths in fields of their own.
    if (path.empty()) {
      at = std::min(at + 2, fields.size() - 1);
      path = fields[at];
    }
    files.push_back({.path = cleanUtf8(path),
                     .kind = kinds[path],
                     .additions = std::strtoll(field.c_str(), nullptr, 10),
                     .deletions = std::strtoll(field.c_str() + deletions, nullptr, 10)});
  }
  return files;
}

} // namespace

Result<std::vector<ChangedFile>> changedFiles(const Path& repository, const Range& range) {
  if (hasSameTrees(repository, range)) {
    return {};
  }
  T3_LET(output, gitOutputWith(repository, diffArguments(range, {"-z", "--raw", "--numstat"}), diffCall()));
  return parseChanges(splitAtNul(output));
}

Result<Patch> patch(const Path& repository, const Range& range, std::size_t maxBytes) {
  if (hasSameTrees(repository, range)) {
    return {};
  }
  GitCall call = diffCall();
  // One byte more shows that there is more.
  call.run.maxOutputBytes = std::max(maxBytes, maxBytes + 1);
  T3_LET(finished, runGitWith(repository, diffArguments(range, {"--patch"}), call));
  if (!finished.status.succeeded()) {
    return gitFailure(finished);
  }
  Patch made{.text = cleanUtf8(finished.output)};
  if (made.text.size() > maxBytes) {
    made.text.resize(std::string_view(made.text).substr(0, maxBytes).rfind('\n') + 1);
    made.truncated = true;
  }
  return made;
}

} // namespace t3::git
