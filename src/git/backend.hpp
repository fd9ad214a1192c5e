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
};

std::unique_ptr<Backend> programBackend(Path folder);

} // namespace t3::git
