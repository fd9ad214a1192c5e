#pragma once

// Git beside an agent that is not trusted. The rules of git.hpp hold here too.
//
// A sandbox that writes a checkout sees a private git folder in the place of the real one, whose objects it
// can only read. Syncing takes its work on its own branches in, as a fetch would, and gives it the real refs.

#include "t3/git/git.hpp"
#include "t3/process/bubblewrap.hpp"

namespace t3::git {

/// What goes before a command to run it in a sandbox. Its `cwd` is not used.
using SandboxEntry = process::Command;

/// Comes after a `SandboxEntry`'s arguments for a filter, which gets a read-only sandbox and needs no git.
inline constexpr std::string_view filterArgument = "--filter";

/// While one exists, git runs no hook or file monitor for the thread that made it. With an entry, hooks and
/// filters run in that sandbox instead.
class HookGuard {
public:
  explicit HookGuard(bool wanted, std::optional<SandboxEntry> entry = {});
  HookGuard(const HookGuard&) = delete;
  HookGuard& operator=(const HookGuard&) = delete;
  ~HookGuard();

  static bool inForce();
  /// Null if hooks are not to run in a sandbox.
  static const SandboxEntry* sandbox();

private:
  const HookGuard* outer_;
  bool wanted_;
  std::optional<SandboxEntry> entry_;
};

/// In a thread's own worktree they are part of its change, which a rebase must be able to update.
enum class TrackedHooks { Guarded, Writable };

/// A sandbox's use of a checkout. Destroying it syncs a last time.
class SandboxedCheckout {
public:
  /// `mounts` lets `cwd` be written. This mounts the private git
  /// folders, and guards all that tells the real git what to run. Later filters in the checkout run through
  /// `entry`.
  static Result<SandboxedCheckout> open(process::Mounts& mounts, const Path& cwd, const SandboxEntry& entry,
                                        TrackedHooks hooks);

  SandboxedCheckout() = default;
  SandboxedCheckout(SandboxedCheckout&&) = default;
  SandboxedCheckout& operator=(SandboxedCheckout&&) = default;
  ~SandboxedCheckout();

  /// Cheap if nothing has changed.
  void sync() const;
  /// Has git in the sandbox ignore a file, which is given by its real path.
  void ignore(const Path& file) const;
  /// Shows the git folders of submodules, once the first has been made outside.
  void showNewSubmodules(const process::Bubblewrap& running);

private:
  Result<> enter(process::Mounts& mounts, const Path& top, const SandboxEntry& entry, int depth);
  Result<> guardHooks(process::Mounts& mounts, const Path& top, const Path& hooks);
  Result<> reserve(process::Mounts& mounts, const Path& path);

  TrackedHooks hooks_ = TrackedHooks::Guarded;
  /// The checkout and its submodules, each with a lock that says it is in use.
  std::vector<std::pair<Path, Descriptor>> entered_;
  /// Empty folders that keep the sandbox from making something of that name.
  std::vector<Path> reserved_;
  /// The `modules` folders that do not exist yet.
  std::vector<Path> awaited_;
};

// These two take any folder of a checkout, and start no process.
/// Shows its git folders, read-only. False if there are none.
bool revealRepository(process::Mounts& mounts, const Path& folder);
/// The text of its repository's `config`.
std::string sharedSettingsOf(const Path& folder);

/// Whether the index of the repository around the file has just that content for it.
bool isAsStaged(const Path& file);

/// What syncing has had to say since the last call, such as that a commit went to another branch.
std::vector<std::string> takeSyncNotices(const Path& top);

} // namespace t3::git
