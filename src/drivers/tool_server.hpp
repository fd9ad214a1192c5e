#pragma once

// What the drivers have in common when they give an agent t3d's own MCP server.

#include "t3/base/fields.hpp"
#include "t3/drivers/driver.hpp"

#include <chrono>

namespace t3::drivers {

T3_FIELDS(ToolServer, url, token, instructions)

/// Far longer than any of its tools waits.
inline constexpr std::chrono::seconds toolTimeout{3660};

/// How often a handshake tries to reach it. A failure is only read, and so retried, while the daemon is up.
inline constexpr int maxToolConnections = 3;

inline constexpr std::string_view toolsUnreachable =
    "The agent could not reach t3's tools, and goes on without them. Stop the thread and send a message to "
    "try again.";

/// The value of the Authorization header.
std::string authorizationOf(const ToolServer& server);

/// Whether this is `mcp__t3-code__TOOL`, and not a tool of a server whose name only begins like ours.
bool namesOwnTool(std::string_view name);

} // namespace t3::drivers
