#pragma once

#include "t3/base/files.hpp"

#include <optional>
#include <string>

namespace t3::config {

/// Expands a leading `~` or `~/`, and changes nothing else.
std::string expandHome(std::string_view path);

/// Expands a leading `~` and makes the path absolute.
Path expandPath(std::string_view path);

/// Where everything is under the base directory.
struct Layout {
  Path base;

  /// From `--base-dir`, else T3CODE_HOME, else ~/.t3d.
  static Result<Layout> resolve(const std::optional<std::string>& flag);

  /// Makes the folders that every use needs.
  [[nodiscard]] Result<> create() const;

  [[nodiscard]] Path userdata() const { return base / "userdata"; }
  [[nodiscard]] Path database() const { return userdata() / "statev2.sqlite"; }
  [[nodiscard]] Path settings() const { return userdata() / "settings.json"; }
  [[nodiscard]] Path serverRuntime() const { return userdata() / "server-runtime.json"; }
  [[nodiscard]] Path lock() const { return userdata() / "server.lock"; }
  [[nodiscard]] Path secrets() const { return userdata() / "secrets"; }
  [[nodiscard]] Path ownerToken() const { return secrets() / "cli-token"; }
  [[nodiscard]] Path logs() const { return userdata() / "logs"; }
  [[nodiscard]] Path serverLog() const { return logs() / "server.log"; }
  [[nodiscard]] Path serviceEnvironment() const { return base / "service.env"; }
  [[nodiscard]] Path environmentId() const { return userdata() / "environment-id"; }
  [[nodiscard]] Path worktrees() const { return base / "worktrees"; }
  [[nodiscard]] Path attachments() const { return userdata() / "attachments"; }
  /// The steps of each change to a checkout that is under way.
  [[nodiscard]] Path intents() const { return userdata() / "intents"; }
  [[nodiscard]] Path catalogues() const { return base / "caches" / "providers"; }
  [[nodiscard]] Path runtime() const { return base / "runtime"; }
  /// The port that the daemon had last.
  [[nodiscard]] Path lastPort() const { return runtime() / "port"; }
  /// A copy of the certificate that the daemon serves, by which commands know it.
  [[nodiscard]] Path certificate() const { return runtime() / "certificate.pem"; }
  /// During `t3 restart`: the path of the program that the daemon is to become.
  [[nodiscard]] Path nextProgram() const { return runtime() / "next-program"; }
  [[nodiscard]] Path threadKey() const { return secrets() / "thread-key"; }
  /// The linked machines, with their credentials.
  [[nodiscard]] Path links() const { return secrets() / "links.json"; }
  /// One file for each webhook task that checks signatures.
  [[nodiscard]] Path signingSecrets() const { return secrets() / "signing"; }
  /// What people have given to request_secret, a folder for each request.
  [[nodiscard]] Path givenSecrets() const { return secrets() / "given"; }
  /// The variables of the shell that made a thread or an automation, in a file named by its id.
  [[nodiscard]] Path callerVariables() const { return secrets() / "variables"; }
  /// What each thread's sandbox keeps from one process to the next.
  [[nodiscard]] Path sandboxes() const { return userdata() / "sandboxes"; }
  /// The package caches of each project's sandboxes.
  [[nodiscard]] Path sandboxCaches() const { return base / "caches" / "sandboxes"; }
  [[nodiscard]] Path scratch() const { return base / "scratch"; }
  /// One folder per agent or job, with what only it may see.
  [[nodiscard]] Path privateFolders() const { return runtime() / "private"; }
  /// One folder per keeper.
  [[nodiscard]] Path agents() const { return runtime() / "agents"; }
};

/// The stable id of this data directory, made on first use. The caller holds the lock.
Result<std::string> loadEnvironmentId(const Layout& layout);

} // namespace t3::config
