

#include "t3/daemon/mcp_relay.hpp"

#include "t3/base/hash.hpp"
#include "t3/base/random.hpp"
#include "t3/contract/tools.hpp"
#include "t3/t3compat/methods.hpp"

#include <mutex>
#include <thread>

namespace t3::daemon {
namespace {

/// Together they outlast a restart.
constexpr int maxAttempts = 60;
constexpr Duration relayRetryPause = 250ms;

/// What HTTP repeats of a message that names its version.
Pairs headersFor(const Json& message) {
  const Json& params = member(message, "params");
  const auto version = optionalTextAt(member(params, "_meta"), "io.modelcontextprotocol/protocolVersion");
  Pairs headers{{"accept", "application/json, text/event-stream"}};
  if (version) {
    headers.emplace_back("mcp-protocol-version", percentEncode(*version));
    headers.emplace_back("mcp-method", "=?base64?" + toBase64(textAt(message, "method")) + "?=");
    headers.emplace_back("mcp-name", "=?base64?" + toBase64(textAt(params, "name")) + "?=");
  }
  return headers;
}

Result<Endpoint> reach(const Client& client) {
  // Calls that find no daemon at the same moment start one between them.
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  T3_LET(endpoint, client.reach(Needs::LastingDaemon));
  return std::move(endpoint).value();
}

/// A daemon that is stopping still answers, with a tool failure that the next one will not give.
std::optional<std::string> refusalToRepeat(const Json& answer) {
  const Json& result = member(answer, "result");
  if (!flagAt(result, "isError")) {
    return std::nullopt;
  }
  const Json failure = parseJson(textAt(arrayAt(result, "content").at(0), "text")).value_or(Json());
  return textAt(failure, "code") == nameOf(ErrorCode::Unavailable) ? optionalTextAt(failure, "message")
                                                                   : std::nullopt;
}

Result<Json> post(const Endpoint& endpoint, const Json& message, bool readOnly, bool repeatable) {
  T3_LET(response, endpoint.post(readOnly ? "/mcp?access=read-only" : "/mcp", dumpJson(message), 24h,
                                 headersFor(message)));
  if (response.status == 202) {
    return Json();
  }
  T3_LET(body, parseJson(response.body, anyJsonValues));
  if (const auto refusal = refusalToRepeat(body); refusal && repeatable) {
    return fail(ErrorCode::Unavailable, "{}", *refusal);
  }
  if (body.contains("jsonrpc")) {
    return std::move(body);
  }
  return fail(response.status == 503 ? ErrorCode::Unavailable : ErrorCode::Internal, "{}",
              textAt(body, "message"));
}

} // namespace

McpMessage::McpMessage(Json message) : message_(std::move(message)) {
  if (textAt(message_, "method") != "tools/call" || !member(message_, "params").is_object()) {
    return;
  }
  Json& outer = message_["params"];
  const bool isFinder = textAt(outer, "name") == contract::ToolFinder::spec.name;
  if (isFinder && !member(member(outer, "arguments"), "arguments").is_object()) {
    return;
  }
  // The finder's arguments have the shape of a call.
  Json& params = isFinder ? outer["arguments"] : outer;
  const ops::Handler* tool = t3compat::table().find(textAt(params, "name"));
  const bool takesKey = tool != nullptr && member(params, "arguments").is_object() &&
                        tool->argumentSchema()["properties"].contains("clientRequestId");
  repeatable_ = takesKey || (tool != nullptr && tool->onlyReads());
  if (takesKey && member(member(params, "arguments"), "clientRequestId").is_null()) {
    params["arguments"]["clientRequestId"] = randomUuid();
  }
}

Result<Json> McpMessage::send(const Client& client, bool readOnly) const {
  for (int attempt = 1;; ++attempt) {
    T3_LET(endpoint, reach(client));
    auto answer = post(endpoint, message_, readOnly, repeatable_);
    if (answer || answer.error().code != ErrorCode::Unavailable) {
      return answer;
    }
    if (!repeatable_ || attempt == maxAttempts) {
      return fail(ErrorCode::Unavailable, "{} The call may have taken effect: look before you repeat it.",
                  answer.error().message);
    }
    std::this_thread::sleep_for(relayRetryPause);
  }
}

} // namespace t3::daemon
