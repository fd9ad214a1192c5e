// MCP over Streamable HTTP, with no sessions: one POST, one JSON answer.

#include "doors.hpp"
#include "mcp_tools.hpp"

#include "t3/base/hash.hpp"
#include "t3/base/rpc_codes.hpp"
#include "t3/base/text.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>

namespace t3::api {
namespace {

/// Has no handshake: each request names its version.
constexpr std::string_view statelessVersion = "2026-07-28";
constexpr std::string_view fallbackVersion = "2025-06-18";
constexpr std::array<std::string_view, 3> versions{statelessVersion, "2025-11-25", fallbackVersion};

constexpr int headerMismatch = -32020;
constexpr int unsupportedVersion = -32022;

struct Refusal {
  int code;
  std::string message;
  int status = 400;
  Json data;
};

void refuse(const HttpExchange& http, const Json& id, const Refusal& refusal) {
  Json error = {{"code", refusal.code}, {"message", refusal.message}};
  if (!refusal.data.is_null()) {
    error["data"] = refusal.data;
  }
  http.respondJson({{"jsonrpc", "2.0"}, {"id", id}, {"error", std::move(error)}}, refusal.status);
}

/// A call in progress. A client that gives up on one may say so and leave the connection open.
class OpenCall {
public:
  OpenCall(const auth::Caller& caller, const Json& id) : entry_(all().emplace(keyOf(caller, id), wanted_)) {}
  OpenCall(const OpenCall&) = delete;
  ~OpenCall() { all().erase(entry_); }

  static void cancel(const auth::Caller& caller, const Json& id) {
    for (auto [entry, end] = all().equal_range(keyOf(caller, id)); entry != end; ++entry) {
      *entry->second = false;
    }
  }

  [[nodiscard]] std::shared_ptr<const bool> wanted() const { return wanted_; }

private:
  using Calls = std::multimap<std::string, std::shared_ptr<bool>>;

  static Calls& all() {
    static Calls calls;
    return calls;
  }
  static std::string keyOf(const auth::Caller& caller, const Json& id) {
    return caller.id + " " + dumpJson(id);
  }

  std::shared_ptr<bool> wanted_ = std::make_shared<bool>(true);
  Calls::iterator entry_;
};

/// Leaves an agent no scope but read and operate, and only read if the address says so.
Result<> narrow(auth::Caller& caller, const HttpExchange& http) {
  const auto access = valueOf(http.request().query, "access");
  if (access && *access != auth::readOnlyAccess) {
    return invalid(
        "access in the address can only be read-only. For a mode, issue a token with that access.");
  }
  if (valueOf(http.request().query, "tools").value_or("all") != "all") {
    return invalid("tools in the address can only be all. Leave it out for a thread's usual list.");
  }
  std::erase_if(caller.scopes, [&](auth::Scope scope) {
    return scope != auth::Scope::Read && (access || scope != auth::Scope::Operate);
  });
  // A person's token has no ceiling, and here it counts as an agent's.
  caller.ceiling = caller.has(auth::Scope::Operate) || caller.threadId
                       ? caller.ceiling.value_or(core::Powers{})
                       : core::Powers{core::RuntimeMode::ApprovalRequired};
  return {};
}

ToolSet toolsFor(const HttpExchange& http, auth::Caller caller) {
  const bool hasFinder = caller.threadId && !valueOf(http.request().query, "tools");
  return {http.services, std::move(caller), hasFinder};
}

void challenge(const HttpExchange& http, const Error& error) {
  std::string scheme = "Bearer";
  // An agent in a thread must not be sent to sign in.
  if (!http.hasThreadToken()) {
    scheme +=
        fmt::format(" resource_metadata=\"{}/.well-known/oauth-protected-resource/mcp\"", http.origin());
  }
  http.respondJson({{"error", "invalid_mcp_credential"}, {"message", error.message}}, 401,
                   {{"www-authenticate", std::move(scheme)}});
}

const Json& metaOf(const Json& message) {
  return member(member(message, "params"), "_meta");
}

std::optional<std::string> versionIn(const Json& message) {
  return optionalTextAt(metaOf(message), "io.modelcontextprotocol/protocolVersion");
}

/// A header's value may come as `=?base64?...?=`.
std::optional<std::string> decodedHeader(const HttpExchange& http, std::string_view name) {
  constexpr std::string_view start = "=?base64?";
  const auto value = http.header(name);
  if (value && value->starts_with(start) && value->substr(start.size()).ends_with("?=")) {
    return fromBase64(value->substr(start.size(), value->size() - start.size() - 2));
  }
  return std::optional<std::string>(value);
}

/// A proxy may act on the headers alone, so they must say what the body says.
std::optional<Refusal> checkEnvelope(const HttpExchange& http, const Json& message, bool stateless) {
  const std::string& method = textAt(message, "method");
  const auto named = versionIn(message);
  Pairs mirrored{{"mcp-method", method}};
  if (method == "tools/call") {
    mirrored.emplace_back("mcp-name", textAt(member(message, "params"), "name"));
  }
  if (named) {
    mirrored.emplace_back("mcp-protocol-version", *named);
  }
  for (const auto& [name, value] : mirrored) {
    if ((stateless || http.header(name)) && decodedHeader(http, name) != value) {
      return Refusal{
          headerMismatch,
          fmt::format("The header {} is missing or differs from the body. Make them agree.", name)};
    }
  }
  const std::string_view version = http.header("mcp-protocol-version").value_or(fallbackVersion);
  if (method != "initialize" && std::ranges::count(versions, version) == 0) {
    return Refusal{unsupportedVersion,
                   "That protocol version is not supported. Use a listed one.",
                   400,
                   {{"supported", versions}, {"requested", version}}};
  }
  if (stateless &&
      (!named || !member(metaOf(message), "io.modelcontextprotocol/clientCapabilities").is_object())) {
    return Refusal{rpc_codes::invalidParams,
                   "params._meta lacks the protocol version or the client's capabilities. Send both."};
  }
  return std::nullopt;
}

Json serverInfo() {
  return {{"name", "t3-code"}, {"title", "t3d"}, {"version", T3_VERSION}};
}

Json introduction(const auth::Caller& caller) {
  return {{"capabilities", {{"tools", Json::object()}}}, {"instructions", serverInstructions(caller)}};
}

/// For every method but tools/call. Null if there is no such method.
Json answerAtOnce(const HttpExchange& http, const auth::Caller& caller, const Json& message, bool stateless) {
  const std::string& method = textAt(message, "method");
  Json result;
  if (method == "tools/list") {
    result["tools"] = toolsFor(http, caller).list();
  } else if (stateless && method == "server/discover") {
    result = introduction(caller);
    result["supportedVersions"] = versions;
  } else if (!stateless && method == "initialize") {
    const std::string_view wanted = textAt(member(message, "params"), "protocolVersion");
    const bool known = wanted != statelessVersion && std::ranges::count(versions, wanted) > 0;
    result = introduction(caller);
    result["protocolVersion"] = known ? wanted : fallbackVersion;
    result["serverInfo"] = serverInfo();
  } else if (!stateless && method == "ping") {
    result = Json::object();
  }
  if (stateless && !result.is_null()) {
    result["ttlMs"] = 0;
    result["cacheScope"] = "private";
  }
  return result;
}

Async<Result<Json>> answerCall(const HttpExchange& http, auth::Caller caller, Json& message) {
  const OpenCall open(caller, member(message, "id"));
  caller.isListening = [connected = http.listening(caller).isListening, wanted = open.wanted()] {
    return *wanted && connected();
  };
  const Json& params = member(message, "params");
  Json arguments =
      member(params, "arguments").is_null() ? Json::object() : std::move(message["params"]["arguments"]);
  const ToolSet tools = toolsFor(http, std::move(caller));
  co_return co_await tools.call(textAt(params, "name"), std::move(arguments));
}

Async<std::optional<Refusal>> answer(const HttpExchange& http, const auth::Caller& caller, Json& message) {
  const std::string& method = textAt(message, "method");
  const bool stateless = versionIn(message) == statelessVersion ||
                         (method != "initialize" && http.header("mcp-protocol-version") == statelessVersion);
  if (auto refusal = checkEnvelope(http, message, stateless)) {
    co_return refusal;
  }
  Result<Json> result = answerAtOnce(http, caller, message, stateless);
  if (method == "tools/call") {
    result = co_await answerCall(http, caller, message);
  }
  if (!result) {
    co_return Refusal{rpc_codes::invalidParams, result.error().message, 200};
  }
  if (result->is_null()) {
    co_return Refusal{
        rpc_codes::methodNotFound,
        fmt::format("There is no method \"{}\". This server has only tools.", ellipsize(method, 80)),
        stateless ? 404 : 200};
  }
  if (stateless) {
    (*result)["resultType"] = "complete";
    (*result)["_meta"]["io.modelcontextprotocol/serverInfo"] = serverInfo();
  }
  http.respondJson({{"jsonrpc", "2.0"}, {"id", member(message, "id")}, {"result", std::move(*result)}});
  co_return std::nullopt;
}

void receive(const HttpExchange& http, const auth::Caller& caller, const Json& notification) {
  if (textAt(notification, "method") == "notifications/cancelled") {
    OpenCall::cancel(caller, member(member(notification, "params"), "requestId"));
  }
  http.respond({202});
}

} // namespace

Handled serveMcp(const HttpExchange& http, std::string_view) {
  auto session = authenticate(http, Door::Mcp);
  if (!session && session.error().code == ErrorCode::Unauthenticated) {
    challenge(http, session.error());
    co_return Result<>();
  }
  T3_CO_TRY(session);
  auth::Caller& caller = session->caller;
  T3_CO_TRY(narrow(caller, http));
  auto message = co_await http.jsonBody();
  if (!message) {
    refuse(http, nullptr, {rpc_codes::parseError, message.error().message});
    co_return Result<>();
  }
  if (!admitLinkWork(http, caller, textAt(member(*message, "params"), "name"))) {
    co_return Result<>();
  }
  const Json& id = member(*message, "id");
  const bool hasId = id.is_string() || id.is_number_integer();
  const bool hasMethod = member(*message, "method").is_string();
  const bool isRequest = hasMethod && hasId;
  const bool needsNoAnswer =
      hasMethod ? !message->contains("id") : message->contains("result") || message->contains("error");
  if (textAt(*message, "jsonrpc") != "2.0" || (!isRequest && !needsNoAnswer)) {
    refuse(http, hasId ? id : Json(),
           {rpc_codes::invalidRequest, "That is not a JSON-RPC 2.0 message. Send one, and no batch."});
  } else if (needsNoAnswer) {
    receive(http, caller, *message);
  } else if (const auto refusal = co_await answer(http, caller, *message)) {
    refuse(http, id, *refusal);
  }
  co_return Result<>();
}

} // namespace t3::api
