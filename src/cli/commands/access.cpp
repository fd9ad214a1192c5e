#include "t3/contract/access.hpp"

#include "../command.hpp"
#include "../qr_code.hpp"

#include "t3/config/settings.hpp"
#include "t3/net/addresses.hpp"
#include "t3/net/url.hpp"

namespace t3::cli {
namespace {

constexpr std::array pairRefusals{
    Refusal{"--tailscale,--tailscale-serve,--tailscale-serve-port",
            "is not in t3d. Run `tailscale serve` for the daemon's port, set publicUrl in settings.json to "
            "the address that it prints, then run `t3 pair`."}};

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

string describeRights(const vector<string>& scopes, bool statusOnly, const optional<string>& access = {}) {
  return (access                                      ? "MCP, " + *access
          : scopes.size() == auth::allScopes().size() ? "all scopes"
                                                      : fmt::format("{}", fmt::join(scopes, " "))) +
         (statusOnly ? " (status only)" : "");
}

string pairingLink(std::string_view origin, const PairingCreate::Result& made) {
  return fmt::format("{}/pair#token={}", origin.substr(0, origin.find_last_not_of('/') + 1), made.credential);
}

/// Prints it unless `--json` is given, and gives what that shows.
Json showCode(const Context& context, const Answer<PairingCreate::Result>& made,
              const optional<string>& link) {
  Json shown = without(made.raw, {"origin", "createdAt"});
  if (link) {
    shown["pairUrl"] = *link;
  }
  if (!context.json) {
    printText(fmt::format("{}Code:    {}\nId:      {}\nExpires: {}\nRights:  {}",
                          link ? "Link:    " + *link + "\n" : "", made.credential, made.code.id,
                          formatTime(made.code.expiresAt),
                          describeRights(made.code.scopes, made.code.statusOnly)));
  }
  return shown;
}

Exit pairClient(const Context& context, const GrantChoice& args) {
  T3_LET(made, context.call<PairingCreate>(args, Needs::RunningDaemon));
  const string link = pairingLink(made.origin.value_or(""), made);
  if (!context.json) {
    printDrawing(drawQrCode(link));
  }
  if (const Json shown = showCode(context, made, link); context.json) {
    printJson(shown);
  } else if (made.credential.contains('.')) {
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
  return {};
}

T3_RECORD(CodeFlags,
  (GrantChoice, args, inlined)
  (optional<string>, baseUrl, flag("--base-url URL", "Also print a link, under this address of the daemon")));

Exit createCode(const Context& context, const CodeFlags& flags) {
  if (const auto& url = flags.baseUrl;
      url && (!net::parseUrl(*url) || url->find_first_of("?#") != string::npos)) {
    return invalid("--base-url cannot be \"{}\". Write it like https://t3.example.com.", ellipsize(*url, 40));
  }
  T3_LET(made, context.call<PairingCreate>(flags.args));
  const auto link = flags.baseUrl.transform([&](const string& url) { return pairingLink(url, made); });
  if (const Json shown = showCode(context, made, link); context.json) {
    printIndentedJson(shown);
  }
  return {};
}

T3_RECORD(SessionFlags,
  (SessionIssue::Args, args, inlined) (bool, tokenOnly, flag("--token-only", "Print nothing but the token")));

Exit issueSession(const Context& context, const SessionFlags& flags) {
  if (flags.tokenOnly && context.json) {
    return invalid("--token-only and --json both say what to print. Keep one.");
  }
  T3_LET(made, context.call<SessionIssue>(flags.args));
  const SessionView& session = made.session;
  if (context.json) {
    printIndentedJson(without(made.raw, {"connected", "issuedAt", "lastConnectedAt"}));
  } else if (flags.tokenOnly) {
    printLine(made.token);
  } else {
    printText(fmt::format("Token:   {}\nId:      {}\nExpires: {}\nRights:  {}", made.token, session.sessionId,
                          formatTime(session.expiresAt),
                          describeRights(session.scopes, session.statusOnly, session.access)));
  }
  return {};
}

string describeCredential(const CodeView& code) {
  return fmt::format("{}  {}  expires {}  {}", code.id, code.label.value_or("-"), formatTime(code.expiresAt),
                     describeRights(code.scopes, code.statusOnly));
}

string describeCredential(const SessionView& session) {
  return fmt::format("{}  {}  expires {}  {}{}", session.sessionId, session.client.label.value_or("-"),
                     formatTime(session.expiresAt),
                     describeRights(session.scopes, session.statusOnly, session.access),
                     session.connected ? "  connected" : "");
}

template <class View>
Exit printCredentials(const Context& context, const Json& raw, const vector<View>& views,
                      std::string_view noun) {
  if (context.json) {
    printIndentedJson(mapped(raw, [](const Json& each) { return without(each, {}); }));
    return {};
  }
  return context.list(
      raw, views, [](const View& view) { printLine(describeCredential(view)); },
      fmt::format("There are no {}s. Pair a client with `{}`.", noun, context.suggest({"pair"})));
}

Exit listCodes(const Context& context) {
  T3_LET(found, context.call<PairingList>());
  return printCredentials(context, found.raw["codes"], found.codes, "pairing code");
}

Exit listSessions(const Context& context) {
  T3_LET(found, context.call<SessionList>());
  return printCredentials(context, found.raw["sessions"], found.sessions, "session");
}

template <class Op>
Exit revokeCredential(const Context& context, const OneCredential& args) {
  const std::string_view noun = std::is_same_v<Op, SessionRevoke> ? "session" : "pairing code";
  T3_LET(result, context.call<Op>(args));
  if (context.json) {
    printIndentedJson(result.raw);
  } else if (result.revoked) {
    printLine("Revoked {} {}.", noun, args.id);
  } else {
    // Not quoted: it may be the secret, given by mistake for the id.
    printLine("No {} has that id, so nothing was revoked.", noun);
  }
  return {};
}

} // namespace

Commands accessCommands() {
  return {
      command<pairClient>("pair", "Print a one-time link and QR code for a client").refusing(pairRefusals),
      command<createCode>("auth pairing create", "Make a one-time pairing code"),
      command<listCodes>("auth pairing list", "List the pairing codes that are still good"),
      command<revokeCredential<PairingRevoke>>("auth pairing revoke", "Revoke a pairing code"),
      command<issueSession>("auth session issue", "Issue a bearer token"),
      command<listSessions>("auth session list", "List the sessions"),
      command<revokeCredential<SessionRevoke>>("auth session revoke",
                                               "Revoke a session, and close its sockets"),
  };
}

} // namespace t3::cli
