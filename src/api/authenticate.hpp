#pragma once

#include "http_exchange.hpp"

namespace t3::api {

/// Each takes a bearer token. They differ in what else they take.
enum class Door {
  /// A cookie, if the request is from the daemon's own origin.
  Http,
  /// That, or a ticket in the address.
  Socket,
  /// A cookie likewise, or a thread's credential.
  Rest,
  /// A thread's credential, an outside agent's or a linked machine's.
  Mcp,
};

/// Who is calling, if the door takes their credential and the policy allows such a client. The other half of
/// a split cookie is `sessionKey`, or else in its header.
Result<auth::Session> authenticate(const HttpExchange& http, Door door = Door::Http,
                                   std::optional<std::string_view> sessionKey = {});

/// The policy alone, for a client that is about to get a credential of this kind, and for a guest.
Result<> checkClient(const HttpExchange& http, auth::CredentialKind kind);

bool hasCredential(const HttpExchange& http);

} // namespace t3::api
