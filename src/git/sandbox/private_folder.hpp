#pragma once

#include "../runner.hpp"

#include "t3/process/untrusted_folder.hpp"

#include <array>
#include <map>

namespace t3::git {

/// By name, with HEAD. A value is an id, or "ref: " and a name.
using RefTable = std::map<std::string, std::string>;

inline const std::string symbolicPrefix = "ref: ";

/// What git keeps in its folder while a merge, a rebase or the like is under way.
inline constexpr std::array operationFiles{"MERGE_HEAD",  "MERGE_MSG",    "MERGE_MODE",   "CHERRY_PICK_HEAD",
                                           "REVERT_HEAD", "rebase-merge", "rebase-apply", "sequencer"};

/// How things stood when the two folders last agreed. What differs from it on one side was done there.
struct SyncState {
  RefTable refs;
  /// The branches that the sandbox may move: the one that it was put on, and those that it made.
  std::string givenBranch;
  std::map<std::string, std::string> madeBranches;
  /// The submodules that had their git folder inside them before any sandbox ran.
  std::map<std::string, std::string> embedded;
  /// The stamps of the real `operationFiles` that both sides have.
  std::map<std::string, std::string> operations;
  /// By id. The value is empty until a notice has named it.
  std::map<std::string, std::string> stashes;
  /// What a notice has named: the sandbox's own tags, and "worktree <path>".
  std::map<std::string, std::string> told;
  /// How much of the private HEAD's log has been taken in.
  std::size_t logBytes = 0;
  std::string realIndex;
  std::string privateIndex;
  std::string realConfig;
  /// The private remote-tracking refs for which the real repository last fetched.
  std::string fetched;
};

struct ConfigEntry {
  /// Like "local".
  std::string scope;
  /// Like "file:.git/config".
  std::string origin;
  /// The key, and then the value on a line of its own.
  std::string text;
};

/// A checkout's private git folder, and what is kept beside it in the real one.
struct PrivateFolder {
  /// `top` need not be a checkout yet.
  static PrivateFolder of(const Path& top);

  Path top;
  Path own;
  Path shared;
  /// Only t3d writes this.
  Path home;
  process::UntrustedFolder inside;
  /// For the real repository.
  Runner git;
  /// What `config` gave last, and the stamp that the repository's file had before.
  mutable std::optional<std::pair<std::string, std::vector<ConfigEntry>>> lastConfig;

  [[nodiscard]] bool exists() const { return pathExists(home / "state"); }
  /// Whether the real repository does. A sandbox may be about to make it.
  [[nodiscard]] bool hasRepository() const { return pathExists(own / "HEAD"); }
  [[nodiscard]] Path agreedIndex() const { return home / "index"; }
  /// The private `config`, as t3d last wrote or read it.
  [[nodiscard]] Path seenConfig() const { return home / "config"; }
  [[nodiscard]] Path entryFile() const { return home / "entry"; }

  [[nodiscard]] SyncState load() const;
  [[nodiscard]] Result<> save(const SyncState& state) const;
  void note(const std::string& notice) const;

  /// Keeps other syncs out for as long as it is open.
  [[nodiscard]] Descriptor lock() const;
  /// Says that a sandbox has the folder, for as long as it is open.
  [[nodiscard]] Descriptor use() const;
  [[nodiscard]] bool isInUse() const;

  /// The real one, without t3d's own overrides.
  [[nodiscard]] Result<std::vector<ConfigEntry>> config() const;
  [[nodiscard]] Result<RefTable> realRefs() const;
  /// Whatever is not well formed is left out.
  [[nodiscard]] RefTable privateRefs() const;
};

bool isObjectId(std::string_view text);
/// Empty if there is none.
std::string entryIn(const RefTable& refs, const std::string& name);
/// The id that HEAD leads to, or "".
std::string headIn(const RefTable& refs);
/// In the form of `packed-refs`, without HEAD and other symbolic refs.
std::string packRefs(const RefTable& refs);

/// Makes the private folder anew, as a likeness of the real one.
Result<> createPrivateFolder(const PrivateFolder& folder, SyncState& state);
/// Writes the settings and hooks again, and the rest that the sandbox has no say in.
Result<> refreshSettings(const PrivateFolder& folder, SyncState& state);
/// Says which settings the sandbox has changed, since none of them comes out.
Result<> noteChangedSettings(const PrivateFolder& folder);
Result<> refreshHooks(const PrivateFolder& folder);
Result<> copyTreeIn(const PrivateFolder& folder, const Path& source, const Path& destination);

/// Brings objects, and all that they lead to, from the private folder to the real one.
Result<> takeInObjects(const PrivateFolder& folder, const SyncState& state, const Names& ids);
Result<> syncRefs(const PrivateFolder& folder, SyncState& state);
Result<> syncIndex(const PrivateFolder& folder, SyncState& state);
Result<> syncOperations(const PrivateFolder& folder, SyncState& state);

/// The caller holds the lock.
Result<> syncNow(const PrivateFolder& folder, SyncState& state);
/// Whether the private folder is as it was before the last sync, and that succeeded.
bool isTakenIn(const PrivateFolder& folder);
/// Does nothing, and starts no process, unless a sandbox has changed something or needs a change. A failure
/// becomes a notice.
void syncPrivateFolder(const Path& top);

/// Whether the submodule at `path`, whose git folder is not among `top`'s, cannot be a sandbox's work.
bool predatesSandbox(const Path& top, const std::string& path);

} // namespace t3::git
