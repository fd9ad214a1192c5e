#pragma once

#include "t3/base/json.hpp"
#include "t3/drivers/driver.hpp"

namespace t3::drivers::codex {

/// From the reply to `account/read`.
bool isSignedOut(const Json& account);
core::Failure signedOut();

/// From the message of an error reply.
bool isUnknownThread(std::string_view message);

/// From the error reply to a method of the handshake.
core::Failure handshakeFailure(std::string_view method, std::string_view message);

/// From a `configWarning`. With a broken config.toml Codex would go on with its default provider.
std::optional<core::Failure> configFailure(const Json& warning);

/// From what Codex printed as it gave up.
std::optional<core::Failure> startFailureIn(std::string_view errorTail);

/// From a turn's `error`.
core::Failure turnFailure(const Json& error, std::optional<Time> resetAt);

core::Notice retryNotice(const Json& error);

/// From a `mcpServer/startupStatus/updated`.
core::Notice serverFailureNotice(std::string_view name, const Json& status);

} // namespace t3::drivers::codex
