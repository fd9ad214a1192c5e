// `t3 pair` and `t3 auth`.

#include "../output.hpp"
#include "../qr_code.hpp"
#include "commands.hpp"

#include "t3/auth/caller.hpp"
#include "t3/base/text.hpp"
#include "t3/config/settings.hpp"
#include "t3/net/addresses.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace t3::cli {
namespace {

/// What a new code or session may do, as typed.
struct GrantOptions {
  std::vector<std::string> scopes;
  std::optional<std::string> ttl;
  std::optional<std::string> label;
  bool statusOnly = false;
};

struct CodeOptions {
  GrantOptions grant;
  std::optional<std::string> baseUrl;
};

struct SessionOptions {
  GrantOptions grant;
  std::optional<std::string> subject;
  std::optional<std::string> access;
  bool tokenOnly = false;
};

void declareGrant(Parser& parser, GrantOptions& options, const std::string& usualScopes,
                  const std::string& usualLife) {
  parser.option("--scope SCOPE", options.scopes, "Repeatable (default: " + usualScopes + ")");
  parser.option("--ttl DURATION", options.ttl, "How long it is good for (default: " + usualLife + ")");
  parser.option("--label LABEL", options.label, "A name for the client, shown in lists");
  parser.flag("--status-only", options.statusOnly,
              "It may launch threads and see their state, never their conversation");
}

void declareCodeGrant(Parser& parser, GrantOptions& options) {
  declareGrant(parser, options, "orchestration:read and orchestration:operate", "5m");
}

Result<Json> grantArguments(const GrantOptions& options) {
  Json arguments{{"statusOnly", options.statusOnly}};
  for (const std::string& scope : options.scopes) {
    if (!enumFromName<auth::Scope>(scope)) {
      return invalid("--scope cannot be \"{}\". Use one of: {}.", ellipsize(scope, 40),
                     fmt::format("{}", fmt::join(enumNames(auth::Scope{}), ", ")));
    }
    arguments["scopes"].push_back(scope);
  }
  if (options.ttl) {
    T3_LET(life, parseDuration(*options.ttl));
    if (life == Duration::zero()) {
      return invalid("--ttl cannot be zero. Give a duration like 5m.");
    }
    arguments["ttlMs"] = life.count();
  }
  if (options.label) {
    arguments["label"] = *options.label;
  }
  return arguments;
}

/// T3's shapes: without these members, and with `statusOnly` only where it is set.
Json without(Json credential, std::initializer_list<const char*> keys) {
  for (const char* key : keys) {
    credential.erase(key);
  }
  if (!flagAt(credential, "statusOnly")) {
    credential.erase("statusOnly");
  }
  return credential;
}

std::string describeRights(const Json& credential) {
  const auto scopes = arrayAt(credential, "scopes").get<std::vector<std::string>>();
  const bool all = scopes.size() == auth::allScopes().size();
  const auto access = optionalTextAt(credential, "access");
  return (access ? "MCP, " + *access
          : all  ? "all scopes"
                 : fmt::format("{}", fmt::join(scopes, " "))) +
         (flagAt(credential, "statusOnly") ? " (status only)" : "");
}

/// The link is under `baseUrl`, else under the daemon's origin if one is required.
Result<Json> createCode(const Context& context, const CodeOptions& options, WithoutDaemon policy) {
  T3_LET(arguments, grantArguments(options.grant));
  T3_LET(code, context.call("auth_pairing_create", arguments, policy));
  const auto origin = policy == WithoutDaemon::Refuse ? optionalTextAt(code, "origin") : options.baseUrl;
  if (origin) {
    code["pairUrl"] = fmt::format("{}/pair#token={}", origin->substr(0, origin->find_last_not_of('/') + 1),
                                  textAt(code, "credential"));
  }
  return without(code, {"origin", "createdAt"});
}

void printIssued(const Json& credential) {
  for (const auto& [key, label] :
       {std::pair{"pairUrl", "Link:"}, std::pair{"credential", "Code:"}, std::pair{"token", "Token:"},
        std::pair{"id", "Id:"}, std::pair{"sessionId", "Id:"}, std::pair{"expiresAt", "Expires:"}}) {
    if (const auto value = optionalTextAt(credential, key)) {
      printLine(fmt::format("{:<9}{}", label, *value));
    }
  }
  printLine("Rights:  " + describeRights(credential));
}

Result<ExitCode> pair(const Context& context, const CodeOptions& options) {
  T3_LET(code, createCode(context, options, WithoutDaemon::Refuse));
  const std::string& link = textAt(code, "pairUrl");
  if (context.json) {
    printJson(code);
  } else {
    printDrawing(drawQrCode(link));
    printIssued(code);
  }
  if (!context.json && textAt(code, "credential").contains('.')) {
    printNote(
        "The daemon signed its own certificate, so a browser warns once. The part of the code after the "
        "dot is the SHA-256 fingerprint of its public key, and need not be typed there.");
  }
  if (net::isLoopback(config::hostOf(link))) {
    printNote(
        fmt::format("Warning: the address is loopback, so only this machine can use the link. For other "
                    "devices, stop the daemon and run `{}`.",
                    context.suggest({"serve", "--lan"})));
  }
  return ExitCode::Success;
}

ExitCode reportIssued(const Context& context, const Json& credential) {
  if (context.json) {
    printIndentedJson(credential);
  } else {
    printIssued(credential);
  }
  return ExitCode::Success;
}

Result<ExitCode> createPairing(const Context& context, const CodeOptions& options) {
  if (const auto& url = options.baseUrl;
      url && (!(url->starts_with("http://") || url->starts_with("https://")) ||
              config::hostOf(*url).empty() || url->find_first_of("?# ") != std::string::npos)) {
    return invalid("--base-url cannot be \"{}\". Write it like https://t3.example.com.", ellipsize(*url, 40));
  }
  T3_LET(code, createCode(context, options, WithoutDaemon::UseStore));
  return reportIssued(context, code);
}

Result<ExitCode> issueSession(const Context& context, const SessionOptions& options) {
  if (options.tokenOnly && context.json) {
    return invalid("--token-only and --json both say what to print. Keep one.");
  }
  T3_LET(arguments, grantArguments(options.grant));
  if (options.subject) {
    arguments["subject"] = *options.subject;
  }
  if (options.access) {
    arguments["access"] = *options.access;
  }
  T3_LET(session, context.call("auth_session_issue", arguments, WithoutDaemon::UseStore));
  if (options.tokenOnly) {
    printLine(textAt(session, "token"));
    return ExitCode::Success;
  }
  return reportIssued(context, without(session, {"connected", "issuedAt", "lastConnectedAt"}));
}

/// Pairing codes and sessions are listed and revoked alike.
struct Kind {
  std::string_view noun;
  std::string_view listOperation;
  std::string_view revokeOperation;
  std::string_view listKey;
  std::string_view idKey;
};

constexpr Kind pairingCodeKind{"pairing code", "auth_pairing_list", "auth_pairing_revoke", "codes", "id"};
constexpr Kind sessionKind{"session", "auth_session_list", "auth_session_revoke", "sessions", "sessionId"};

Result<ExitCode> listCredentials(const Context& context, const Kind& kind) {
  T3_LET(result, context.callRetrying(kind.listOperation, Json::object(), WithoutDaemon::UseStore));
  Json credentials = Json::array();
  for (const Json& credential : arrayAt(result, kind.listKey)) {
    credentials.push_back(without(credential, {}));
  }
  if (context.json) {
    printIndentedJson(credentials);
    return ExitCode::Success;
  }
  for (const Json& credential : credentials) {
    const Json& named = credential.contains("client") ? credential["client"] : credential;
    printLine(fmt::format("{}  {}  expires {}  {}{}", textAt(credential, kind.idKey),
                          optionalTextAt(named, "label").value_or("-"), textAt(credential, "expiresAt"),
                          describeRights(credential), flagAt(credential, "connected") ? "  connected" : ""));
  }
  if (credentials.empty()) {
    printNote(
        fmt::format("There are no {}s. Pair a client with `{}`.", kind.noun, context.suggest({"pair"})));
  }
  return ExitCode::Success;
}

Result<ExitCode> parseAndRevoke(Parser& parser, const Kind& kind) {
  std::string id;
  parser.argument("id", id, "Its id, or the start of it");
  return parser.run([&](const Context& context) -> Result<ExitCode> {
    T3_LET(result, context.call(kind.revokeOperation, {{"id", id}}, WithoutDaemon::UseStore));
    if (context.json) {
      printIndentedJson(result);
    } else if (flagAt(result, "revoked")) {
      printLine(fmt::format("Revoked {} {}.", kind.noun, id));
    } else {
      // Not quoted: it may be the secret, given by mistake for the id.
      printLine(fmt::format("No {} has that id, so nothing was revoked.", kind.noun));
    }
    return ExitCode::Success;
  });
}

} // namespace

Result<ExitCode> pairCommand(Parser& parser) {
  CodeOptions options;
  declareCodeGrant(parser, options.grant);
  for (const char* flag : {"--tailscale", "--tailscale-serve", "--tailscale-serve-port"}) {
    parser.refuse(flag, "is not in t3d. Run `tailscale serve` for the daemon's port, set publicUrl in "
                        "settings.json to the address that it prints, then run `t3 pair`.");
  }
  return parser.run([&](const Context& context) { return pair(context, options); });
}

Result<ExitCode> authPairingCreateCommand(Parser& parser) {
  CodeOptions options;
  declareCodeGrant(parser, options.grant);
  parser.option("--base-url URL", options.baseUrl, "Also print a link, under this address of the daemon");
  return parser.run([&](const Context& context) { return createPairing(context, options); });
}

Result<ExitCode> authPairingListCommand(Parser& parser) {
  return parser.run([](const Context& context) { return listCredentials(context, pairingCodeKind); });
}

Result<ExitCode> authPairingRevokeCommand(Parser& parser) {
  return parseAndRevoke(parser, pairingCodeKind);
}

Result<ExitCode> authSessionIssueCommand(Parser& parser) {
  SessionOptions options;
  declareGrant(parser, options.grant, "all", "until it is idle for 30 days");
  parser.option("--access ACCESS", options.access,
                "For an outside agent, on /mcp only: read-only or a runtime mode");
  parser.option("--subject SUBJECT", options.subject, "Whom it is for");
  parser.flag("--token-only", options.tokenOnly, "Print nothing but the token");
  return parser.run([&](const Context& context) { return issueSession(context, options); });
}

Result<ExitCode> authSessionListCommand(Parser& parser) {
  return parser.run([](const Context& context) { return listCredentials(context, sessionKind); });
}

Result<ExitCode> authSessionRevokeCommand(Parser& parser) {
  return parseAndRevoke(parser, sessionKind);
}

} // namespace t3::cli
