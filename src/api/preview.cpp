// The door to a server that an agent may have written. A browser sends a host's cookies to all of its ports,
// so the daemon's own are taken out of each request, and the server may set none of them.

#include "authenticate.hpp"

#include "t3/api/router.hpp"
#include "t3/base/text.hpp"
#include "t3/net/tunnel.hpp"

namespace t3::api {
namespace {

constexpr std::string_view ownCookieMark = "t3_";

void refusePreview(const HttpExchange& http, std::string_view why) {
  http.exchange->respond({403,
                          {{"content-type", "text/plain; charset=utf-8"}, {"cache-control", "no-store"}},
                          fmt::format("{}\n", why)});
}

std::string previewCookieStart(int port) {
  return fmt::format("{}preview_{}=", ownCookieMark, port);
}

std::optional<auth::Session> sessionOfPreviewCookie(const HttpExchange& http, int port) {
  const std::string start = previewCookieStart(port);
  for (const std::string_view pair : split(http.header("cookie").value_or(""), ';')) {
    const std::string_view pass = trim(pair).starts_with(start) ? trim(pair).substr(start.size()) : "";
    if (auto session = ops::redeemPreviewPass(http.services.authority, ops::PassUse::Cookie, port, pass)) {
      return session;
    }
  }
  return std::nullopt;
}

void enterPreview(const HttpExchange& http, int port, const auth::Session& session) {
  const std::string_view to = valueOf(http.request().query, "to").value_or("/");
  const std::string cookie = fmt::format(
      "{}{}; HttpOnly; SameSite=Lax; Path=/; Max-Age={}{}", previewCookieStart(port),
      ops::issuePreviewPass(http.services.authority, ops::PassUse::Cookie, port, session.caller.id),
      ops::previewCookieLife.count(), http.request().encrypted ? "; Secure" : "");
  // With its origin before it, no path leads elsewhere.
  http.exchange->respond(
      {303,
       {{"location", fmt::format("{}/{}", http.origin(), to.substr(to.starts_with('/') ? 1 : 0))},
        {"set-cookie", cookie},
        {"cache-control", "no-store"}}});
}

/// Development servers answer only to the name that they know.
Pairs headersForServer(const HttpExchange& http, int port) {
  Pairs headers{{"host", fmt::format("localhost:{}", port)}};
  for (auto [name, value] : http.request().headers) {
    if (name == "cookie") {
      auto pairs = split(value, ';');
      std::erase_if(pairs, [](std::string_view pair) { return trim(pair).starts_with(ownCookieMark); });
      value = joined(pairs, "; ", [](std::string_view pair) { return trim(pair); });
    } else if (name == "origin" || name == "referer") {
      value = replaced(value, http.origin(), fmt::format("http://localhost:{}", port));
    }
    if (name != "host" && !value.empty()) {
      headers.emplace_back(std::move(name), std::move(value));
    }
  }
  return headers;
}

void editServersHeaders(Pairs& headers, int port, const std::string& origin) {
  // All but the last would reach the host's other ports.
  std::erase_if(headers, [](const auto& each) {
    const auto& [name, value] = each;
    return (name == "set-cookie" && trim(std::string_view(value).substr(value.starts_with('=') ? 1 : 0))
                                        .starts_with(ownCookieMark)) ||
           name == "clear-site-data" || name == "strict-transport-security" || name == "alt-svc" ||
           name == "x-frame-options";
  });
  for (auto& [name, value] : headers) {
    if (name == "location") {
      for (const char* host : {"localhost", "127.0.0.1", "[::1]", "0.0.0.0"}) {
        value = replaced(value, fmt::format("http://{}:{}", host, port), origin);
      }
    } else if (name == "content-security-policy") {
      auto rules = split(value, ';');
      std::erase_if(rules, [](std::string_view rule) { return trim(rule).starts_with("frame-ancestors"); });
      value = joined(rules, ";", std::identity());
    } else if (name == "referrer-policy" && value.contains("no-referrer") &&
               !value.contains("no-referrer-")) {
      // Otherwise the page's own forms would come with no origin, and be refused.
      value = "same-origin";
    }
  }
}

} // namespace

void routePreview(ops::Services& services, const std::shared_ptr<net::Exchange>& exchange,
                  const ops::PreviewTarget& target) {
  const HttpExchange http{services, exchange};
  const int port = target.port;
  const bool enters = http.request().path == ops::previewEntrance;
  const auto session = enters ? ops::redeemPreviewPass(services.authority, ops::PassUse::Entrance, port,
                                                       valueOf(http.request().query, "pass").value_or(""))
                              : sessionOfPreviewCookie(http, port);
  if (!session || !http.hasAllowedHost()) {
    refusePreview(http, "This preview needs a new pass. Open it from the thread in the app.");
    return;
  }
  // To a browser the host's other ports are the same site, so their pages would get the cookie sent.
  const bool isVisit = http.request().method == "GET" && !http.header("origin") &&
                       http.header("sec-fetch-mode").value_or("navigate") == "navigate";
  if (!isVisit && !http.isSameOrigin()) {
    refusePreview(http, "A preview answers only its own page.");
    return;
  }
  const bool isOwn = !session->expiresAt && !http.isRemote();
  Result<> allowed = isOwn ? Result<>() : checkClient(http, session->kind);
  allowed = allowed ? ops::checkPreviewTarget(services.engine, target) : allowed;
  if (!allowed) {
    refusePreview(http, allowed.error().message);
  } else if (enters) {
    enterPreview(http, port, *session);
  } else {
    net::forward(*exchange, {target.port, headersForServer(http, port),
                             [port, origin = http.origin()](Pairs& headers) {
                               editServersHeaders(headers, port, origin);
                             },
                             [&authority = services.authority, id = session->caller.id] {
                               return authority.peek(id).has_value();
                             }});
  }
}

} // namespace t3::api
