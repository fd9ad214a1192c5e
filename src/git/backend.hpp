#pragma once

#include "t3/git/git.hpp"

#include <memory>

namespace t3::git {

using Names = std::vector<std::string>;
using OptionalName = std::optional<std::string>;

/// What libgit2 and the `git` program can both do to one repository. A `ref` is a full name.
class Backend {
public:
  virtual ~Backend() = default;

  /// Nothing if there is no repository.
  [[nodiscard]] virtual Result<std::optional<Checkout>> checkout() const = 0;
  [[nodiscard]] virtual Result<Names> remotes() const = 0;
  /// The refs of the local branches.
  [[nodiscard]] virtual Result<Names> branchRefs() const = 0;
  [[nodiscard]] virtual Result<OptionalName> symbolicTarget(const std::string& ref) const = 0;
  [[nodiscard]] virtual Result<OptionalName> commitOf(const std::string& revision) const = 0;
  [[nodiscard]] virtual Result<Names> reflogMessages(const std::string& ref) const = 0;

  /// Fails if the ref exists. The message is logged even where reflogs are off.
  [[nodiscard]] virtual Result<> createRef(const std::string& ref, const std::string& commit,
                                           const std::string& message) const = 0;
  /// Fails unless the ref is at `commit`.
  [[nodiscard]] virtual Result<> deleteRef(const std::string& ref, const std::string& commit) const = 0;
  /// Checks out an existing branch. A failure may leave parts behind.
  [[nodiscard]] virtual Result<> addWorktree(const Path& path, const std::string& branch) const = 0;
};

std::unique_ptr<Backend> programBackend(Path folder);

} // namespace t3::git
