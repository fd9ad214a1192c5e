#pragma once

#include "t3/config/layout.hpp"
#include "t3/core/ids.hpp"
#include "t3/core/link.hpp"
#include "t3/core/modes.hpp"

#include <functional>
#include <optional>
#include <vector>

namespace t3::auth {

/// T3's scopes. Its clients accept only those up to RelayWrite in a `scopes` array.
enum class Scope {
  Read,
  Operate,
  TerminalOperate,
  ReviewWrite,
  AccessRead,
  AccessWrite,
  RelayRead,
  RelayWrite,
  SettingsWrite,
  ProvidersManage,
  EnvironmentMaintain,
  PreviewOperate,
  DiagnosticsRead,
  TerminalRead,
  SourceControlWrite,
  FilesystemRead,
  FilesystemWrite,
  RelayConfigure,
};
T3_ENUM_NAMES(Scope, "orchestration:read", "orchestration:operate", "terminal:operate", "review:write",
              "access:read", "access:write", "relay:read", "relay:write", "settings:write",
              "providers:manage", "environment:maintain", "preview:operate", "diagnostics:read",
              "terminal:read", "source-control:write", "filesystem:read", "filesystem:write",
              "relay:configure")

std::vector<Scope> allScopes();

/// What an operation needs.
enum class Right {
  /// The state and titles of projects and threads.
  SeeStatus,
  /// Any file of a checkout.
  ReadFiles,
  /// Conversations too.
  Read,
  Launch,
  Operate,
  // These two are as strong as a shell.
  WriteFiles,
  UseTerminal,
  /// Branches and commits of a folder, apart from any thread's change.
  WriteSource,
  ChangeSettings,
  SeeAccess,
  ManageAccess,
  Maintain,
};

Scope scopeFor(Right right);

/// Who is calling.
struct Caller {
  /// The session. It also scopes idempotency keys.
  std::string id;
  std::vector<Scope> scopes;
  /// Of all that its scopes allow, it may only see status and launch.
  bool statusOnly = false;
  /// Set for an agent, which gets only the agents' operations, and nothing freer than this.
  std::optional<core::Powers> ceiling;
  /// Set for a thread's credential.
  std::optional<core::ThreadId> threadId;
  /// Whether an answer can still reach it. Empty if its door cannot tell.
  std::function<bool()> isListening;
  /// Set for a call from a linked machine, and for the threads that such calls have started.
  std::optional<core::LinkOrigin> linkOrigin;
  /// It has the credential of a link itself.
  bool isLink = false;
  /// Set for a sandboxed thread, also one that calls over a link.
  std::optional<core::Reach> reach;

  /// The user whose data directory this is.
  static Caller owner() { return {"owner", allScopes()}; }

  [[nodiscard]] bool has(Scope scope) const;
  [[nodiscard]] bool may(Right right) const;
};

/// The owner's token, which is made on first use. The caller holds the lock.
Result<std::string> loadOwnerToken(const config::Layout& layout);
/// Nothing if the file is missing, or too short to be one.
std::optional<std::string> readOwnerToken(const config::Layout& layout);

} // namespace t3::auth
