#pragma once

#include "library.hpp"

namespace t3::git {

/// A repository for the length of one operation, with the back ends that the probe allows.
class Repository {
public:
  /// Nothing if `path` is in no repository.
  static Result<std::optional<Repository>> find(const Path& path);
  /// As `find`, where no repository is an error.
  static Result<Repository> open(const Path& path);

  [[nodiscard]] const Checkout& checkout() const { return checkout_; }

  /// Calls libgit2 if it can read this repository, and `git` if it cannot or fails.
  template <class Method, class... Args>
  [[nodiscard]] auto ask(Method method, const Args&... args) const {
    if (library_) {
      if (auto answer = (*library_.*method)(args...)) {
        return answer;
      }
    }
    return (*program_.*method)(args...);
  }

  /// Every checkout whose folder exists, the main one first.
  [[nodiscard]] std::vector<Checkout> checkouts() const;

private:
  RepositoryHandle handle_;
  std::unique_ptr<Backend> library_;
  std::unique_ptr<Backend> program_;
  Checkout checkout_;
};

/// libgit2's view of the repository that holds `folder`. Null unless it can be trusted with refs and objects.
RepositoryHandle openIfLibraryCanRead(const Path& folder);

/// A folder under `worktrees/` in the common git folder.
struct WorktreeEntry {
  Path folder;
  /// Missing if making the entry was cut short.
  std::optional<Path> worktree;
};

std::vector<WorktreeEntry> worktreeEntries(const Path& commonDir);

} // namespace t3::git
