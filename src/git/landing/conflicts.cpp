#include "../names.hpp"
#include "trial_merger.hpp"

#include "t3/git/landing.hpp"

#include <sys/stat.h>

#include <algorithm>

namespace t3::git {
namespace {

struct PathOverlap {
  bool exists = false;
  /// The paths that both have changed, unless one of them is deleted, and so perhaps renamed, or is a folder
  /// in the other.
  std::optional<Names> only = Names();
};

bool hasPathBelow(const ConflictFinder::Paths& paths, const std::string& folder) {
  const auto next = paths.lower_bound(folder + "/");
  return next != paths.end() && next->first.starts_with(folder + "/");
}

bool hasPathAbove(const ConflictFinder::Paths& paths, const std::string& path) {
  for (std::size_t slash = path.find('/'); slash != std::string::npos; slash = path.find('/', slash + 1)) {
    if (paths.contains(path.substr(0, slash))) {
      return true;
    }
  }
  return false;
}

PathOverlap overlapOf(const ConflictFinder::Paths& one, const ConflictFinder::Paths& other) {
  const auto& fewer = one.size() <= other.size() ? one : other;
  const auto& more = one.size() <= other.size() ? other : one;
  PathOverlap overlap;
  for (const auto& [path, isThere] : fewer) {
    const auto same = more.find(path);
    if (same != more.end() && same->second && isThere) {
      overlap.exists = true;
      overlap.only->push_back(path);
    } else if (same != more.end() || hasPathBelow(more, path) || hasPathAbove(more, path)) {
      return {true, std::nullopt};
    }
  }
  return overlap;
}

std::set<std::string> conflictsWithin(TrialMerger& merger, const PathOverlap& overlap,
                                      const OpenChange& change, const std::string& onto) {
  return overlap.exists ? merger.conflicts(change.base, onto, change.files, overlap.only)
                              .value_or(std::set<std::string>())
                        : std::set<std::string>();
}

} // namespace

bool ConflictFinder::areRivals(TrialMerger& merger, const Entry& one, const Entry& other) {
  if (!one.change.group.empty() && one.change.group == other.change.group) {
    return false;
  }
  const PathOverlap overlap = overlapOf(one.paths.value(), other.paths.value());
  const auto conflicts = conflictsWithin(merger, overlap, one.change, other.change.files);
  if (conflicts.empty() || one.change.base == other.change.base) {
    return !conflicts.empty();
  }
  // That may be a conflict with the commits between their bases. One between the changes shows both ways.
  return std::ranges::any_of(conflictsWithin(merger, overlap, other.change, one.change.files),
                             [&](const std::string& path) { return conflicts.contains(path); });
}

bool ConflictFinder::compare(const Path& repository, const std::string& tip,
                             const std::vector<OpenChange>& changes, Clock::time_point deadline) {
  std::map<std::string_view, const OpenChange*> unknown;
  for (const OpenChange& change : changes) {
    unknown[change.name] = &change;
  }
  std::erase_if(entries_, [&](const auto& numbered) {
    const auto wanted = unknown.find(numbered.second.change.name);
    if (wanted == unknown.end() || *wanted->second != numbered.second.change) {
      return true;
    }
    unknown.erase(wanted);
    return false;
  });
  for (const auto& [name, change] : unknown) {
    entries_.emplace(nextNumber_++, Entry{*change});
  }

  TrialMerger merger(repository);
  // So that a call which begins late still gets somewhere.
  bool hasWorked = false;
  const auto mayGoOn = [&] { return !std::exchange(hasWorked, true) || Clock::now() < deadline; };
  std::map<std::string, Paths> sinceBase{{tip, {}}};
  for (auto& [number, entry] : entries_) {
    const OpenChange& change = entry.change;
    if (entry.tip == tip) {
      continue;
    }
    if (!mayGoOn()) {
      return false;
    }
    if (!entry.paths) {
      entry.paths = merger.pathsBetween(change.base, change.files).value_or(Paths());
    }
    if (!sinceBase.contains(change.base)) {
      sinceBase[change.base] = merger.pathsBetween(change.base, tip).value_or(Paths());
    }
    entry.tip = tip;
    // A change that began on the remote's branch may be ahead of the local one.
    entry.withTip =
        !conflictsWithin(merger, overlapOf(*entry.paths, sinceBase[change.base]), change, tip).empty() &&
        !isAncestor(repository, tip, change.base).value_or(true);
  }
  for (auto& [number, entry] : entries_) {
    for (auto earlier = entries_.lower_bound(entry.comparedBefore); earlier->first < number; ++earlier) {
      if (!mayGoOn()) {
        return false;
      }
      if (areRivals(merger, entry, earlier->second)) {
        entry.rivals.push_back(earlier->first);
      }
      entry.comparedBefore = earlier->first + 1;
    }
  }
  return true;
}

std::map<std::string, ChangeConflicts> ConflictFinder::found() const {
  std::map<std::string, ChangeConflicts> all;
  for (const auto& [number, entry] : entries_) {
    all[entry.change.name].withTip = entry.withTip;
    for (const std::uint64_t rival : entry.rivals) {
      if (const auto other = entries_.find(rival); other != entries_.end()) {
        all[entry.change.name].others.insert(other->second.change.name);
        all[other->second.change.name].others.insert(entry.change.name);
      }
    }
  }
  return all;
}

std::string stampOfBranch(const Path& commonDir, const std::string& branch) {
  std::string stamp;
  for (const std::string& name : Names{branchPrefix + branch, "packed-refs", "reftable/tables.list"}) {
    // Each is replaced as a whole, but a new file may get the number of the one before the last.
    struct stat facts{};
    std::error_code ignored;
    stat((commonDir / name).c_str(), &facts);
    stamp += fmt::format("{} {};", facts.st_ino,
                         fs::last_write_time(commonDir / name, ignored).time_since_epoch().count());
  }
  return stamp;
}

} // namespace t3::git
