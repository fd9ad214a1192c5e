#include "consent_page.hpp"

#include "t3/auth/authority.hpp"
#include "t3/base/hash.hpp"
#include "t3/net/url.hpp"

#include <array>

namespace t3::api {
namespace {

/// In the order of `auth::accessNames`.
constexpr std::array<std::string_view, 5> meanings{
    "It can read every project and conversation, and change nothing.",
    "It can also run agents that ask you before they edit or run anything.",
    "Its agents can edit files without asking.", "Its agents ask only for what their provider judges risky.",
    "Its agents can run any command as you, and it can change projects."};

/// Adds the half of the app's session that is not in the cookie.
constexpr std::string_view sessionKeyScript =
    R"(document.forms[0].sessionKey.value = JSON.parse(localStorage.getItem("t3d.sessionKey")) ?? "";)";

std::string escaped(std::string_view text) {
  std::string html;
  for (const char letter : text) {
    html +=
        std::string_view("&<>\"'").contains(letter) ? fmt::format("&#{};", int{letter}) : std::string{letter};
  }
  return html;
}

net::Response page(int status, std::string_view body) {
  return {
      status,
      {{"content-type", "text/html; charset=utf-8"},
       {"content-security-policy",
        fmt::format("default-src 'none'; script-src 'sha256-{}'; style-src 'unsafe-inline'; base-uri 'none'; "
                    "frame-ancestors 'none'",
                    toBase64(sha256(sessionKeyScript)))},
       {"x-frame-options", "DENY"},
       {"referrer-policy", "same-origin"}},
      fmt::format(R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>Connect to t3d</title>
<style>
body {{ font: 1rem/1.5 system-ui; max-width: 36rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }}
label {{ display: block; margin: .5rem 0 }}
</style>
<h1>Connect to t3d</h1>
{}
</html>
)",
                  body)};
}

std::string alert(const Error& error) {
  return fmt::format(R"(<p role="alert"><strong>{}</strong></p>)", escaped(error.message));
}

} // namespace

net::Response consentPage(const AuthorizationRequest& request, const std::optional<Error>& problem) {
  std::string choices;
  const auto names = auth::accessNames;
  for (std::size_t index = 0; index < names.size(); ++index) {
    choices +=
        fmt::format(R"(<label><input type="radio" name="access" value="{0}"{1}> <b>{0}</b>: {2}</label>)",
                    names[index], names[index] == request.access ? " checked" : "", meanings.at(index));
  }
  const auto url = net::parseUrl(request.redirectUri);
  const int status = !problem ? 200 : problem->code == ErrorCode::RateLimited ? 429 : 403;
  return page(status,
              fmt::format(R"(<p>A program at <b>{}</b> asks to use this t3d for 30 days. It calls itself
“<bdi>{}</bdi>”, which nobody has checked. Go on only if you have just started this yourself.</p>
{}
<form method="post">
<fieldset><legend>Access</legend>{}</fieldset>
<label>Pairing code from <code>t3 pair</code>, unless this browser is signed in:
<input name="code" autocomplete="off" spellcheck="false"></label>
<input type="hidden" name="sessionKey">
<button name="decision" value="approve">Approve</button>
<button name="decision" value="deny">Deny</button>
</form>
<script>{}</script>)",
                          escaped(url ? url->authority : request.redirectUri), escaped(request.client.name),
                          problem ? alert(*problem) : "", choices, sessionKeyScript));
}

net::Response refusalPage(const Error& error) {
  return page(400, alert(error));
}

} // namespace t3::api
