#pragma once

// Pairing codes and sessions.

#include "t3/auth/authority.hpp"
#include "t3/contract/common.hpp"

namespace t3::contract {

/// An argument that was meant to narrow a grant must not be passed over.
inline constexpr std::string_view howToNarrow = "Narrow a credential with scopes, statusOnly or ttlMs.";

T3_RECORD(GrantChoice,
  (optional<vector<auth::Scope>>, scopes,
    about("By default a code may read and operate, and a session has all of yours.")
      .flag("--scope SCOPE", "What it may do. By default a code reads and operates, and a session has all"))
  (bool, statusOnly, about("It may launch threads and see their state and title, never their conversation.")
    .flag("--status-only"))
  (optional<Int>, ttlMs,
    atLeast(1).about("By default a code lasts 5 minutes, and a session lapses after 30 idle days.")
      .flag("--ttl DURATION", "How long it is good for. Default: 5m for a code, 30 idle days for a session")
      .as(Typed::Duration))
  (optional<string>, label, anId.flag("--label LABEL", "A name for the client, shown in lists")));

T3_RECORD(CodeView,
  (string, id) (vector<string>, scopes) (bool, statusOnly) (Time, createdAt) (Time, expiresAt)
  (optional<string>, label));

T3_RECORD(SessionView,
  (string, sessionId) (store::CredentialKind, method) (vector<string>, scopes) (bool, statusOnly)
  (string, subject)
  (store::ClientInfo, client) (bool, connected) (Time, issuedAt) (Time, expiresAt)
  (Nullable<Time>, lastConnectedAt)
  (optional<string>, access) (optional<core::LinkOrigin>, link));

T3_RECORD(OneCredential,
  (string, id, anId.about("Or a unique start of it.").argument("id", "Its id, or the start of it")));
T3_RECORD(Revoked, (bool, revoked));

struct PairingCreate {
  static constexpr Spec spec{.name = "auth_pairing_create",
                             .summary = "Makes a one-time pairing code.",
                             .right = Right::ManageAccess,
                             .refusesUnknown = howToNarrow};
  using Args = GrantChoice;
  T3_RECORD(Result, (CodeView, code, inlined) (string, credential) (optional<string>, origin));
};

struct PairingList {
  static constexpr Spec spec{"auth_pairing_list", "Lists the pairing codes that are still good.",
                             Right::SeeAccess};
  using Args = Nothing;
  T3_RECORD(Result, (vector<CodeView>, codes));
};

struct PairingRevoke {
  static constexpr Spec spec{"auth_pairing_revoke", "Revokes a pairing code.", Right::ManageAccess};
  using Args = OneCredential;
  using Result = Revoked;
};

struct SessionIssue {
  static constexpr Spec spec{.name = "auth_session_issue",
                             .summary = "Issues a bearer token.",
                             .right = Right::ManageAccess,
                             .refusesUnknown = howToNarrow};
  T3_RECORD(Args,
    (GrantChoice, grant, inlined)
    (optional<string>, subject, anId.flag("--subject SUBJECT", "Whom it is for"))
    (optional<string>, access,
      about("Makes it an outside agent's: for /mcp only, for 30 days, and with this "
        "ceiling.").oneOf(auth::accessNames).flag("--access ACCESS")));
  T3_RECORD(Result, (SessionView, session, inlined) (string, token));
};

struct SessionList {
  static constexpr Spec spec{"auth_session_list", "Lists the sessions.", Right::SeeAccess};
  using Args = Nothing;
  T3_RECORD(Result, (vector<SessionView>, sessions));
};

struct SessionRevoke {
  static constexpr Spec spec{"auth_session_revoke", "Revokes a session, and closes its sockets.",
                             Right::ManageAccess};
  using Args = OneCredential;
  using Result = Revoked;
};

struct QrCode {
  static constexpr Spec spec{"qr_code", "Gives the rows of a QR code, such as that of a pairing link.",
                             Right::Read};
  T3_RECORD(Args, (string, text, trimmed(700)));
  T3_RECORD(Result, (vector<string>, rows));
};

} // namespace t3::contract
