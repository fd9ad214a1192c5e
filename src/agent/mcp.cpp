#include "mcp.hpp"

#include "agent.hpp"

#include "t3/base/text.hpp"
#include "t3/net/client.hpp"

#include <algorithm>
#include <future>
#include <thread>

namespace t3::agent {
namespace {

constexpr const char* protocolVersion = "2025-06-18";
/// For one request, and for a server that is away.
constexpr Duration timeout = 60s;
constexpr Duration retryPause = 100ms;
constexpr Duration cancelPause = 50ms;

Result<net::Response> post(const McpServer& server, Json message) {
  message["jsonrpc"] = "2.0";
  net::ClientRequest request{"POST", server.url, server.headers, dumpJson(message), timeout};
  request.direct = true;
  request.headers.emplace_back("Content-Type", "application/json");
  request.headers.emplace_back("Accept", "application/json, text/event-stream");
  T3_LET(response, net::fetch(std::move(request)));
  if (response.status >= 300) {
    return fail(response.status == 503 ? ErrorCode::Unavailable : ErrorCode::Internal,
                "{} answered with status {}: {}", server.name, response.status,
                ellipsize(cleanUtf8(response.body), 500));
  }
  return std::move(response);
}

/// The body is one message, or events of which the last is the answer.
Result<Json> resultIn(std::string_view body) {
  constexpr std::string_view event = "data:";
  if (!trim(body).starts_with('{')) {
    const std::size_t line = body.rfind("\ndata:");
    body.remove_prefix(std::min((line == std::string_view::npos ? 0 : line + 1) + event.size(), body.size()));
    body = body.substr(0, body.find('\n'));
  }
  T3_LET(answer, parseJson(body));
  if (answer.contains("error")) {
    return invalid("{}", dumpJson(answer["error"]));
  }
  return member(answer, "result");
}

Result<std::string> exchange(McpServer server, const McpCall& call) {
  const Json greeting{{"protocolVersion", protocolVersion},
                      {"capabilities", Json::object()},
                      {"clientInfo", {{"name", "t3-scripted"}, {"version", T3_VERSION}}}};
  T3_LET(opened, post(server, {{"id", 1}, {"method", "initialize"}, {"params", greeting}}));
  T3_TRY(resultIn(opened.body));
  server.headers.emplace_back("MCP-Protocol-Version", protocolVersion);
  if (const auto session = valueOf(opened.headers, "mcp-session-id")) {
    server.headers.emplace_back("Mcp-Session-Id", *session);
  }
  T3_TRY(post(server, {{"method", "notifications/initialized"}}));

  const Json params{{"name", call.tool}, {"arguments", call.arguments}};
  T3_LET(answered, post(server, {{"id", 2}, {"method", "tools/call"}, {"params", params}}));
  T3_LET(result, resultIn(answered.body));
  std::string text;
  for (const Json& block : arrayAt(result, "content")) {
    text += textAt(block, "text");
  }
  if (flagAt(result, "isError")) {
    return invalid("{}", text);
  }
  return result.contains("structuredContent") ? dumpJson(result["structuredContent"]) : text;
}

/// On a thread of its own, so that a cancel is heard. After one, the thread ends with its request.
Result<std::string> attempt(Agent& agent, const McpServer& server, const McpCall& call) {
  std::packaged_task<Result<std::string>()> work([server, call] { return exchange(server, call); });
  auto outcome = work.get_future();
  agent.channel().flush();
  std::thread(std::move(work)).detach();
  while (outcome.wait_for(cancelPause) != std::future_status::ready) {
    if (!agent.waitUntil(Clock::now() + 1ms)) {
      return invalid("The turn was stopped.");
    }
  }
  return outcome.get();
}

} // namespace

std::vector<McpServer> httpServersIn(const Json& params) {
  std::vector<McpServer> servers;
  for (const Json& given : arrayAt(params, "mcpServers")) {
    if (textAt(given, "type") == "http") {
      servers.push_back({textAt(given, "name"), textAt(given, "url")});
      for (const Json& header : arrayAt(given, "headers")) {
        servers.back().headers.emplace_back(textAt(header, "name"), textAt(header, "value"));
      }
    }
  }
  return servers;
}

Result<std::string> callMcpTool(Agent& agent, const McpServer& server, const McpCall& call) {
  const auto giveUpAt = Clock::now() + timeout;
  for (;;) {
    auto result = attempt(agent, server, call);
    if (result || result.error().code != ErrorCode::Unavailable || !call.key() || Clock::now() > giveUpAt ||
        !agent.waitUntil(Clock::now() + retryPause)) {
      return result;
    }
  }
}

} // namespace t3::agent
