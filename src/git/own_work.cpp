// Tells a thread's edits from what only happens to differ between two snapshots.

#include "folders.hpp"
#include "names.hpp"
#include "stored_files.hpp"
#include "swap_plan.hpp"
#include "workbench.hpp"

#include "t3/base/text.hpp"
#include "t3/git/changes.hpp"

#include <algorithm>

namespace t3::git {
namespace {

/// Going by the subject of an entry in HEAD's log.
bool bringsOthersWork(std::string_view subject) {
  return std::ranges::any_of(std::array{"pull", "merge", "commit (merge)", "rebase", "checkout"},
                             [&](std::string_view action) { return subject.starts_with(action); });
}

/// The spans, oldest first, in which HEAD took in other commits on its way from `before` to `now`.
Result<std::vector<Range>> incomingSpans(const Path& top, const std::string& before, const std::string& now) {
  T3_LET(log, quietlyIn(top).lookUp({"log", "--walk-reflogs", "--max-count=1000", "--no-show-signature",
                                     "--format=%H %gs", "HEAD", "--"}));
  std::vector<Range> spans;
  bool hasReachedNow = false;
  bool wasIncoming = false;
  for (const std::string& line : splitLines(log.value_or(""))) {
    const std::string commit = line.substr(0, line.find(' '));
    if (wasIncoming) {
      spans.back().from = commit;
    }
    hasReachedNow = hasReachedNow || commit == now;
    if (hasReachedNow && commit == before) {
      std::ranges::reverse(spans);
      return spans;
    }
    const bool isIncoming = hasReachedNow && bringsOthersWork(trim(line.substr(commit.size())));
    if (!std::exchange(wasIncoming, isIncoming) && isIncoming) {
      spans.push_back({.to = commit});
    }
  }
  return {};
}

Result<std::string> without(const Path& top, const std::string& snapshot, const Names& paths) {
  T3_LET(stored, paths.empty() ? StoredFiles() : readFiles(top, snapshot));
  for (const std::string& path : paths) {
    stored.files.erase(path);
  }
  return paths.empty() ? Result<std::string>(snapshot) : writeFiles(top, stored);
}

} // namespace

Result<std::string> withIncoming(const Path& top, const Range& turn) {
  T3_LET(start, readSnapshot(top, turn.from));
  T3_LET(end, readSnapshot(top, turn.to));
  T3_LET(spans, start.head && end.head && start.head != end.head ? incomingSpans(top, *start.head, *end.head)
                                                                 : std::vector<Range>());
  std::string files = turn.from;
  for (const Range& span : spans) {
    T3_LET(merge, mergeSnapshots(top, span.from, files, span.to, MergeOf::WorkingFiles));
    files = std::move(merge.commit);
  }
  return files;
}

Result<std::string> withFilesOf(const Path& top, const std::string& snapshot, const std::string& source,
                                const std::set<std::string>& paths) {
  if (paths.empty()) {
    return snapshot;
  }
  T3_LET(stored, readFiles(top, snapshot));
  T3_LET(given, readFiles(top, source));
  for (const std::string& path : differingPaths(stored.files, given.files)) {
    const StoredFile* own = fileAt(stored.files, path);
    const StoredFile* other = fileAt(given.files, path);
    const bool staysSubmodule =
        own != nullptr && other != nullptr && own->isSubmodule() && other->isSubmodule();
    if (const auto folder = staysSubmodule ? submoduleAt(top, path) : std::nullopt) {
      std::set<std::string> inner;
      for (const std::string& each : paths) {
        if (auto rest = after(cleanUtf8(path) + "/", each)) {
          inner.insert(std::move(*rest));
        }
      }
      T3_LET(edits, withFilesOf(*folder, own->inside(), other->inside(), inner));
      stored.files.at(path).edits = edits == own->id ? "" : edits;
    } else if (paths.contains(cleanUtf8(path))) {
      setFile(stored.files, path, other);
    }
  }
  return writeFiles(top, stored);
}

Result<Names> dropIgnoreEffects(const Path& top, Range& range) {
  T3_LET(changed, changedFiles(top, range));
  const bool changesRules =
      std::ranges::any_of(changed, [](const ChangedFile& file) { return isNamed(file.path, ".gitignore"); });
  Names added;
  Names stillThere;
  for (const ChangedFile& file : changed) {
    if (file.kind == ChangeKind::Added && changesRules) {
      added.push_back(file.path);
    } else if (file.kind == ChangeKind::Deleted && isPresentBelow(top, file.path) &&
               !isRealFolder(top / file.path)) {
      stillThere.push_back(file.path);
    }
  }
  if (added.empty() && stillThere.empty()) {
    return {};
  }
  T3_LET(start, readSnapshot(top, range.from));
  T3_LET(committed, readFiles(top, start.head));
  std::erase_if(stillThere, [&](const std::string& path) { return committed.files.contains(path); });
  T3_LET(tracked, quietlyIn(top).fields({"ls-files", "-z"}));
  std::erase_if(added, [&](const std::string& path) { return std::ranges::binary_search(tracked, path); });
  T3_LET(unveiled, added.empty() ? Names() : onceIgnored(top, range.from, added));
  T3_LET(from, without(top, range.from, stillThere));
  T3_LET(to, without(top, range.to, unveiled));
  range = {from, to};
  return std::move(unveiled);
}

} // namespace t3::git
