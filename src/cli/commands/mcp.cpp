// `t3 mcp` and `t3 acp-mcp-call`.

#include "../input.hpp"
#include "../mcp_relay.hpp"
#include "../output.hpp"
#include "commands.hpp"

#include "t3/base/rpc_codes.hpp"
#include "t3/base/text.hpp"
#include "t3/net/server.hpp"

#include <cstdio>
#include <future>
#include <list>
#include <mutex>

namespace t3::cli {
namespace {

constexpr std::size_t maxOpenCalls = 256;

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
Result<ExitCode> serveStdio(const Context& context, bool readOnly) {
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
                                 McpMessage(std::move(*message)), readOnly));
    } else if (message->contains("id")) {
      replyError(member(*message, "id"), rpc_codes::internalError,
                 "Too many calls are open. Wait for one to end.");
    }
  }
  return ExitCode::Success;
}

Result<ExitCode> callTool(const Context& context, const std::string& tool,
                          const std::optional<std::string>& given) {
  T3_LET(text, readArgument(given.value_or("{}"), net::maxMessageBytes));
  T3_LET(arguments, parseJson(text));
  const McpMessage message(Json{{"jsonrpc", "2.0"},
                                {"id", "acp-mcp-call"},
                                {"method", "tools/call"},
                                {"params", {{"name", tool}, {"arguments", std::move(arguments)}}}});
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

Result<ExitCode> mcpCommand(Parser& parser) {
  bool readOnly = false;
  parser.flag("--read-only", readOnly, "Refuse every call that would change something");
  return parser.run([&](const Context& context) { return serveStdio(context, readOnly); });
}

Result<ExitCode> acpMcpCallCommand(Parser& parser) {
  std::string tool;
  std::optional<std::string> arguments;
  parser.argument("tool", tool, "Its name, like task_status");
  parser.argument("arguments", arguments, "A JSON object, or - for stdin (default: {})");
  return parser.run([&](const Context& context) { return callTool(context, tool, arguments); });
}

} // namespace t3::cli
