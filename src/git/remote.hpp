#pragma once

#include "backend.hpp"

namespace t3::git {

/// A configured remote. Always reached through `git`, which has the user's credentials.
struct Remote {
  Checkout repository;
  std::string name;
  Duration timeout;

  [[nodiscard]] std::string trackingRef(const std::string& branch) const {
    return "refs/remotes/" + name + "/" + branch;
  }

  /// Updates the branch's tracking ref and no other. False if the remote has no such branch.
  [[nodiscard]] Result<bool> fetch(const std::string& branch) const;
  /// The same for any ref.
  [[nodiscard]] Result<bool> fetchRef(const std::string& ref, const std::string& into) const;

  /// Asks for the branch that the remote's HEAD names.
  [[nodiscard]] Result<OptionalName> defaultBranch() const;
};

} // namespace t3::git
