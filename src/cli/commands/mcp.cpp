#include "../command.hpp"

#include "t3/base/rpc_codes.hpp"
#include "t3/daemon/mcp_relay.hpp"
#include "t3/net/server.hpp"

#include <cstdio>
#include <future>
#include <list>
#include <mutex>

namespace t3::cli {
namespace {

constexpr std::size_t maxOpenCalls = 256;

T3_RECORD(McpFlags, (bool, readOnly, flag("--read-only", "Refuse every call that would change something")));
T3_RECORD(ToolFlags,
  (string, tool, argument("tool", "Its name, like task_status"))
  (string, text,
    argument("[arguments]", "A JSON object, or - for stdin (default: {})").as(Typed::Text), "{}"));

/// Nothing at the end of stdin. A line that is too long is cut, and so does not parse.
std::optional<std::string> readLine() {
  std::string line;
  int byte = 0;
  while ((byte = getchar_unlocked()) != EOF && byte != '\n') {
    if (line.size() < net::maxMessageBytes) {
      line += static_cast<char>(byte);
    }
  }
  return byte == EOF && line.empty() ? std::nullopt : std::optional(std::move(line));
}

void reply(const Json& message) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  printJson(message);
}

void replyError(const Json& id, int code, std::string_view message) {
  reply({{"jsonrpc", "2.0"}, {"id", id}, {"error", {{"code", code}, {"message", message}}}});
}

void relay(const Context& context, const McpMessage& message, bool readOnly) {
  const auto answer = message.send(context, readOnly);
  if (answer && !answer->is_null()) {
    reply(*answer);
  } else if (!answer && !message.id().is_null()) {
    replyError(message.id(), rpc_codes::internalError, answer.error().message);
  }
}

/// Once stdin has ended, the calls that are still open are answered.
Exit serveStdio(const Context& context, const McpFlags& flags) {
  std::list<std::future<void>> calls;
  while (const auto line = readLine()) {
    if (trim(*line).empty()) {
      continue;
    }
    calls.remove_if(
        [](const auto& call) { return call.wait_for(Duration::zero()) == std::future_status::ready; });
    auto message = parseJson(*line);
    if (!message) {
      replyError(nullptr, rpc_codes::parseError, message.error().message);
    } else if (calls.size() < maxOpenCalls) {
      calls.push_back(std::async(std::launch::async, relay, std::cref(context),
                                 McpMessage(std::move(*message)), flags.readOnly));
    } else if (message->contains("id")) {
      replyError(member(*message, "id"), rpc_codes::internalError,
                 "Too many calls are open. Wait for one to end.");
    }
  }
  return ExitCode::Success;
}

Exit callTool(const Context& context, const ToolFlags& flags) {
  T3_LET(arguments, parseJson(flags.text));
  const McpMessage message(Json{{"jsonrpc", "2.0"},
                                {"id", "acp-mcp-call"},
                                {"method", "tools/call"},
                                {"params", {{"name", flags.tool}, {"arguments", std::move(arguments)}}}});
  T3_LET(answer, message.send(context, false));
  if (answer.contains("error")) {
    return invalid("{}", textAt(member(answer, "error"), "message"));
  }
  const Json& result = member(answer, "result");
  T3_LET(value, parseJson(textAt(arrayAt(result, "content").at(0), "text"), anyJsonValues));
  printJson(value);
  return flagAt(result, "isError") ? ExitCode::Failure : ExitCode::Success;
}

} // namespace

Commands mcpCommands() {
  return {command<serveStdio>("mcp", "Serve the agents' tools over stdio, to an outside agent"),
          command<callTool>("acp-mcp-call", "Call one of the agents' tools from a shell")};
}

} // namespace t3::cli
