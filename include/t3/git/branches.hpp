#pragma once
// What pickers show, and sharing work. The rules of git.hpp hold here too. `checkout` is any folder in one.

#include "t3/git/snapshots.hpp"

#include <cstdint>
#include <string>
#include <vector>

namespace t3::git {

struct Branch {
  /// Such as "main" or "origin/main".
  std::string name;
  std::optional<std::string> remote;
  bool current = false;
  bool isDefault = false;
  /// Where it is checked out.
  std::optional<std::string> worktreePath;
};

struct Branches {
  /// Local ones first: the current, the default, then the most recently committed to.
  std::vector<Branch> all;
  bool hasRemote = false;
};

Result<Branches> listBranches(const Path& checkout);

struct Status {
  std::optional<std::string> branch;
  bool isDefault = false;
  bool hasRemote = false;
  bool hasUpstream = false;
  /// Against the upstream as last fetched.
  std::int64_t ahead = 0;
  std::int64_t behind = 0;
  /// Against HEAD, untracked files too.
  std::vector<ChangedFile> files;
};

/// Takes no lock and writes nothing.
Result<Status> status(const Path& checkout);

struct Pushed {
  std::string remote;
  std::string branch;
  std::string commit;
};

/// Pushes the current branch under its own name, never by force, and makes that its upstream. Refuses
/// one that needs a submodule's commit which was not pushed.
/// With `newSince`, the commit at which the branch was made, it also refuses a name that the remote has for
/// earlier work.
Result<Pushed> push(const Path& checkout, const std::optional<std::string>& newSince = {});

struct Published {
  /// Its name on the remote.
  std::string branch;
  /// For the remote which has it, then for each other: every URL that it goes by, without a login.
  std::vector<std::vector<std::string>> remoteUrls;
};

/// What must show that a branch is on a remote. A push from a sandbox leaves no remote-tracking ref.
enum class Evidence { TrackingRef, None };

/// Nothing if the current branch is the default one, or is not known to be on a remote.
Result<std::optional<Published>> published(const Path& checkout, Evidence evidence);

/// What tells that a folder on another machine is the same project.
struct Identity {
  /// Its remotes' addresses, written the same way whatever their scheme.
  std::vector<std::string> remotes;
  /// Looked for only if asked, since that reads the whole history.
  std::optional<std::string> firstCommit;
  /// Where the folder lies in its repository.
  std::string subdirectory;
};

/// All empty for a folder that is in no repository.
Result<Identity> identify(const Path& folder, bool withFirstCommit);
Result<bool> hasCommit(const Path& checkout, const std::string& commit);

/// Tracked and untracked files, less the ignored, relative to this folder.
Result<std::vector<std::string>> listFiles(const Path& checkout);

/// `destination` is new or empty, and is left so by a failure. No error quotes a password in the URL.
/// A login in it is used for this clone alone, and is not stored.
Result<> clone(const std::string& url, const Path& destination);

/// A URL that is fit to show.
std::string withoutLogin(const std::string& url);

/// Makes an existing, empty folder a repository with a first commit. Gives why that commit failed, if it did.
Result<std::optional<std::string>> initRepository(const Path& folder);

} // namespace t3::git
