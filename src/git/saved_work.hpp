#pragma once

// What a saved ref holds: a commit whose tree is the working files, with two parents. The first is the work
// as ordinary commits on HEAD, or HEAD itself. The second is a child of HEAD whose files are the record
// below.

#include "runner.hpp"

#include <map>
#include <optional>
#include <string>

namespace t3::git {

/// Names in the record. `index` is the index file itself, which alone keeps intent-to-add and other flags.
inline const std::string indexRecord = "index";
/// Empty if HEAD was detached.
inline const std::string branchRecord = "branch";
/// The paths that a sparse checkout lacked.
inline const std::string absentRecord = "absent";
/// Files of the worktree's git folder, by their names in the record.
inline const std::map<std::string, Path> settingRecords{{"config", "config.worktree"},
                                                        {"sparse", "info/sparse-checkout"}};

struct SavedWork {
  std::string commit;
  /// The worktree was removed in this state. Otherwise work may have gone on in it.
  bool removed = false;

  [[nodiscard]] std::string head() const { return commit + "^2^"; }
  [[nodiscard]] std::string work() const { return commit + "^1"; }
  [[nodiscard]] std::string record() const { return commit + "^2"; }
};

struct WorkToSave {
  std::string head;
  std::string indexTree;
  std::string filesTree;
  /// Contents by name.
  std::map<std::string, std::string> record;
};

Result<> writeSavedWork(const Runner& git, const std::string& ref, const WorkToSave& work);
Result<std::optional<SavedWork>> readSavedWork(const Runner& git, const std::string& ref);
Result<OptionalName> readRecord(const Runner& git, const SavedWork& saved, const std::string& name);
Result<> markRemoved(const Runner& git, const std::string& ref);
Result<> dropSavedWork(const Runner& git, const std::string& ref);

} // namespace t3::git
