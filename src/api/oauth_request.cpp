#include "oauth_request.hpp"

#include "t3/auth/authority.hpp"
#include "t3/base/hash.hpp"
#include "t3/base/text.hpp"
#include "t3/net/addresses.hpp"
#include "t3/net/url.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>

namespace t3::api {
namespace {

/// An id travels in a URL.
constexpr std::size_t maxMetadataBytes = 2048;
constexpr std::size_t maxStateBytes = 2048;
constexpr std::size_t maxNameCharacters = 80;
constexpr std::size_t challengeLength = 43;
constexpr std::size_t maxVerifierLength = 128;

std::optional<std::string> fromBase64Url(std::string text) {
  std::ranges::replace(text, '-', '+');
  std::ranges::replace(text, '_', '/');
  return fromBase64(text + std::string((4 - text.size() % 4) % 4, '='));
}

/// Whether it leads to an editor or another app. A scheme of the browser or the system must not pass, so it
/// is a known one, or a domain name in reverse as RFC 8252 asks.
bool isAppRedirect(std::string_view uri) {
  constexpr auto editors =
      std::to_array<std::string_view>({"cursor", "vscode", "vscode-insiders", "windsurf", "zed"});
  const std::string_view scheme = uri.substr(0, uri.find(":/"));
  return scheme != uri &&
         scheme.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-") == std::string_view::npos &&
         (std::ranges::count(editors, scheme) > 0 || (scheme.contains('.') && scheme.front() >= 'a'));
}

/// Browsers read a backslash or a letter outside ASCII in ways of their own, so neither may occur.
bool isSafeRedirect(const std::string& uri) {
  const auto url = net::parseUrl(uri);
  return (url ? url->secure || net::isLoopback(url->host) : isAppRedirect(uri)) &&
         std::ranges::none_of(uri, [](unsigned char byte) {
           return byte <= ' ' || byte == '#' || byte == '\\' || byte > '~';
         });
}

/// A program on the user's machine listens on whichever port is free.
bool isSameRedirect(const std::string& registered, const std::string& given) {
  const auto known = net::parseUrl(registered);
  const auto url = net::parseUrl(given);
  return registered == given || (known && url && isSafeRedirect(given) && !known->secure && !url->secure &&
                                 known->host == url->host && known->target == url->target);
}

std::string fieldOf(const Pairs& fields, std::string_view name) {
  return std::string(valueOf(fields, name).value_or(""));
}

std::string bindingOf(const Pairs& fields, std::string_view challenge) {
  return fmt::format("{}\n{}\n{}", fieldOf(fields, "client_id"), fieldOf(fields, "redirect_uri"), challenge);
}

} // namespace

Result<OAuthClient> OAuthClient::fromMetadata(const Json& metadata) {
  const std::string name = oneLine(cleanUtf8(trim(textAt(metadata, "client_name"))));
  OAuthClient client{name.empty() ? "An MCP client" : ellipsize(name, maxNameCharacters)};
  for (const Json& uri : arrayAt(metadata, "redirect_uris")) {
    if (!uri.is_string() || !isSafeRedirect(uri.get<std::string>())) {
      return invalid(
          "A redirect URI must be https, http on localhost, or an app's own scheme, with no fragment. "
          "Register such a one.");
    }
    client.redirectUris.push_back(uri.get<std::string>());
  }
  if (client.redirectUris.empty() || dumpJson(client.metadata()).size() > maxMetadataBytes) {
    return invalid("redirect_uris is missing or too long. Give at least one, in under 2 KiB.");
  }
  return client;
}

Result<OAuthClient> OAuthClient::fromId(std::string_view id) {
  auto client = fromMetadata(parseJson(fromBase64Url(std::string(id)).value_or("")).value_or(Json()));
  return client ? std::move(client) : invalid("client_id is not a registered client's. Register again.");
}

Json OAuthClient::metadata() const {
  return {{"client_name", name}, {"redirect_uris", redirectUris}};
}

std::string OAuthClient::id() const {
  return toBase64Url(dumpJson(metadata()));
}

Result<AuthorizationRequest> AuthorizationRequest::read(const Pairs& fields, const std::string& origin) {
  T3_LET(client, OAuthClient::fromId(fieldOf(fields, "client_id")));
  const std::string redirectUri = fieldOf(fields, "redirect_uri");
  if (std::ranges::none_of(client.redirectUris,
                           [&](const std::string& known) { return isSameRedirect(known, redirectUri); })) {
    return invalid("redirect_uri is not one that the client registered. Register it first.");
  }
  const std::string challenge = fieldOf(fields, "code_challenge");
  if (fieldOf(fields, "response_type") != "code" || fieldOf(fields, "code_challenge_method") != "S256" ||
      challenge.size() != challengeLength) {
    return invalid(
        "Only the code flow with PKCE is served. Send response_type=code and an S256 code_challenge.");
  }
  const std::string resource = fieldOf(fields, "resource");
  if (!resource.empty() && resource.substr(0, resource.find('?')) != origin + "/mcp") {
    return invalid("resource names another server. Use {}/mcp.", origin);
  }
  const std::string access(valueOf(fields, "access").value_or(auth::readOnlyAccess));
  if (const auto names = auth::accessNames; std::ranges::count(names, access) == 0) {
    return invalid("access is not known. Use one of: {}.", fmt::format("{}", fmt::join(names, ", ")));
  }
  if (fieldOf(fields, "state").size() > maxStateBytes) {
    return invalid("state is longer than 2 KiB. Send a shorter one.");
  }
  return AuthorizationRequest{std::move(client), redirectUri, bindingOf(fields, challenge), access,
                              std::optional<std::string>(valueOf(fields, "state"))};
}

Result<std::string> provenBinding(const Pairs& form) {
  const std::string verifier = fieldOf(form, "code_verifier");
  if (verifier.size() < challengeLength || verifier.size() > maxVerifierLength) {
    return invalid(
        "code_verifier must have 43 to 128 characters. Send the one that the challenge was made from.");
  }
  return bindingOf(form, toBase64Url(sha256(verifier)));
}

} // namespace t3::api
