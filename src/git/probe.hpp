#pragma once

// libgit2 ignores some features of git without a word. These look for them, and take whatever they
// cannot read for one.

struct git_repository;

namespace t3::git {

/// Whether libgit2 sees the same configuration as git.
bool libraryFitsEnvironment();

/// Whether libgit2 sees the same refs and objects as git.
bool libraryCanRead(git_repository* repository);

} // namespace t3::git
