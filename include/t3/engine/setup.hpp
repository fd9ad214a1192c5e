#pragma once

// What a project gives a new checkout and a new thread. All of it blocks.

#include "t3/config/settings.hpp"
#include "t3/core/task.hpp"
#include "t3/git/worktrees.hpp"

namespace t3::engine {

struct Setup {
  git::Submodules submodules = git::Submodules::Recursive;
  std::vector<core::Script> scripts;
  std::vector<core::Script> teardown;
  /// Whatever they are for. One whose name another has gets its id added to that.
  std::vector<core::Script> all;
  /// The names of those in t3.json that have a `previewUrl`, which nothing follows.
  std::vector<std::string> withPreviewUrl;
};

/// `folder` is where the project lies in the new checkout.
Result<Setup> setupOf(const core::Project& project, const config::ThreadDefaults& defaults,
                      const Path& folder);

/// The project's t3.json as the branch that `baseRef` leads to has it, which no agent's files can change. For
/// a folder with no such branch it is the file itself.
Result<config::ProjectFile> sharedProjectFile(const Path& root, const std::optional<std::string>& baseRef);

/// `defaultVerify`, from the settings or else from that file.
Result<std::optional<core::Check>> projectCheck(const config::ThreadDefaults& defaults, const Path& root,
                                                const std::optional<std::string>& baseRef);

} // namespace t3::engine
