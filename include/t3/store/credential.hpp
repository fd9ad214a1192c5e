#pragma once

#include "t3/base/enum.hpp"
#include "t3/base/fields.hpp"
#include "t3/base/time.hpp"
#include "t3/core/modes.hpp"

#include <string>
#include <vector>

namespace t3::store {

enum class CredentialKind { PairingCode, BearerToken, BrowserCookie, McpToken };
T3_ENUM_NAMES(CredentialKind, "one-time-token", "bearer-access-token", "browser-session-cookie",
              "mcp-access-token")

/// What a client says of itself.
struct ClientInfo {
  std::optional<std::string> label;
  std::optional<std::string> os;
  std::string deviceType = "unknown";
  /// Not its own word: it paired from another machine.
  std::optional<bool> remote;
};
T3_FIELDS(ClientInfo, label, os, deviceType, remote)

/// A pairing code or a session. Its secret is never stored.
struct Credential {
  std::string id;
  CredentialKind kind = CredentialKind::PairingCode;
  /// The secret's SHA-256, in hex.
  std::string hash;
  std::string subject;
  std::vector<std::string> scopes;
  bool statusOnly = false;
  ClientInfo client;
  Time issuedAt;
  Time expiresAt;
  /// Use moves its expiry on.
  bool slides = false;
  std::optional<Time> lastConnectedAt;
  /// The freest mode of an McpToken that may operate.
  std::optional<core::RuntimeMode> ceiling;
  /// Set for the McpToken of a linked machine.
  std::optional<core::LinkOrigin> link;
};
T3_FIELDS(Credential, id, kind, hash, subject, scopes, statusOnly, client, issuedAt, expiresAt, slides,
          lastConnectedAt, ceiling, link)

struct CredentialChanges {
  std::vector<Credential> saved;
  std::vector<std::string> removedIds;
};

} // namespace t3::store
