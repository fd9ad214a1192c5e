#pragma once

// Where other services' credentials are.

#include "view.hpp"

namespace t3::sandbox {

class Credentials {
public:
  explicit Credentials(const View& view);

  // These take a path as `placeOf` gives it.
  [[nodiscard]] bool isWithheld(const Path& place) const;
  /// A file of settings that tools need, less the credentials in it. Nothing if it needs no change.
  [[nodiscard]] std::optional<std::string> scrubbed(const Path& place) const;

  /// Does both for all that the sandbox would still see.
  [[nodiscard]] Result<> hide(View& view) const;
  /// The `.env` files of other projects that lie in the checkout, which `hide` leaves to the caller.
  [[nodiscard]] const std::set<Path>& inCheckout() const { return inCheckout_; }

private:
  void withholdEnvFiles(const Plan& plan);
  [[nodiscard]] bool isAllowed(const Path& place) const;

  Path home_;
  std::vector<Path> allowed_;
  std::set<Path> withheld_;
  std::set<Path> inCheckout_;
  std::set<Path> settings_;
  std::set<Path> gitSettings_;
  std::set<Path> shellScripts_;
};

/// Takes out the variables that look like secrets or name a hidden socket, but for the agent's own.
void dropSecretVariables(View& view);

/// Whether the variable is one of the agent's, by its name or by the agent's settings.
bool isAgentsVariable(const View& view, const std::string& name);

} // namespace t3::sandbox
