#pragma once

// The scripted agent's MCP client, over Streamable HTTP.

#include "t3/base/json.hpp"
#include "t3/net/http.hpp"

#include <nlohmann/json.hpp>

namespace t3::agent {

class Agent;

struct McpServer {
  std::string name;
  std::string url;
  Pairs headers;
};

struct McpCall {
  std::string server;
  std::string tool;
  Json arguments;

  [[nodiscard]] std::optional<std::string> key() const {
    return optionalTextAt(arguments, "clientRequestId");
  }
};

/// From the parameters of a request that opens a session.
std::vector<McpServer> httpServersIn(const Json& params);

/// The tool's result as text; if the tool failed, that is the error's message. A call with a key is
/// repeated while the server is away. Cancelling the turn ends the wait.
Result<std::string> callMcpTool(Agent& agent, const McpServer& server, const McpCall& call);

} // namespace t3::agent
