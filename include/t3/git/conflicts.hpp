#pragma once

// Which changes would conflict, with a branch or with each other. The rules of snapshots.hpp hold here too.

#include "t3/git/snapshots.hpp"

#include <map>
#include <set>

namespace t3::git {

struct OpenChange {
  /// Unique among those that are compared.
  std::string name;
  std::string base;
  std::string files;
  /// Those of one group are not compared, unless it is empty.
  std::string group;

  bool operator==(const OpenChange&) const = default;
};

struct ChangeConflicts {
  bool withTip = false;
  /// The names of other changes.
  std::set<std::string> others;
};

class TrialMerger;

/// Remembers what it has found for one branch, so that a change which has not moved is not merged again.
class ConflictFinder {
public:
  /// The paths that differ between two commits, and whether the second has each.
  using Paths = std::map<std::string, bool>;

  /// Merges only where paths overlap. False if it stopped at the deadline: the next call goes on from there.
  /// What cannot be read or merged counts as no conflict.
  bool compare(const Path& repository, const std::string& tip, const std::vector<OpenChange>& changes,
               Clock::time_point deadline);

  /// By name, as far as they are known.
  [[nodiscard]] std::map<std::string, ChangeConflicts> found() const;

private:
  struct Entry {
    OpenChange change;
    std::optional<Paths> paths;
    /// The one that `withTip` is about.
    std::string tip;
    bool withTip = false;
    /// It has been compared with the entries before this number.
    std::uint64_t comparedBefore = 0;
    /// The numbers of the earlier entries that it conflicts with.
    std::vector<std::uint64_t> rivals;
  };

  static bool areRivals(TrialMerger& merger, const Entry& one, const Entry& other);

  /// Numbered as they come. A change that moves gets a new entry.
  std::map<std::uint64_t, Entry> entries_;
  std::uint64_t nextNumber_ = 0;
};

/// Changes when the branch may have moved. It only asks for three files' metadata, so the loop may call it.
std::string stampOfBranch(const Path& commonDir, const std::string& branch);

} // namespace t3::git
