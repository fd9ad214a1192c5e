#pragma once

// Hooks and filters may run files of the checkout, which a sandbox may have written. So they run in one too.

#include "../runner.hpp"

namespace t3::git {

/// The settings that send the filters of the checkout at `folder` through its sandbox, if it has had one.
/// `environment` is git's.
Result<Names> confinedFilters(const Path& folder, const Names& arguments,
                              const process::Environment& environment);

/// Runs a hook in the sandbox of the `HookGuard`, if there are both. Fails with what the hook said.
Result<> runHookInSandbox(const Path& top, const std::string& name, const Names& arguments,
                          const std::string& input = {});

/// The same, and without a sandbox as git would. For a hook that git itself is kept from running.
Result<> runHook(const Path& top, const std::string& name, const Names& arguments,
                 const std::string& input = {});

/// The names of the checkout's hooks. None if the `HookGuard` lets none run.
Result<Names> installedHooks(const Path& top);

inline const Names commitHooks{"pre-commit", "prepare-commit-msg", "commit-msg"};

struct CommitDraft {
  std::string tree;
  std::string message;
};

/// The same for the hooks that come before a commit, which may change its tree and its message.
Result<CommitDraft> runCommitHooksInSandbox(const Path& top, CommitDraft draft);
Result<CommitDraft> runCommitHooks(const Path& top, CommitDraft draft);

} // namespace t3::git
