#include "t3/api/router.hpp"

#include "doors.hpp"
#include "protocol_http.hpp"

#include "t3/base/contained.hpp"
#include "t3/t3compat/methods.hpp"
#include "t3/workers/hooks.hpp"

#include <nlohmann/json.hpp>

namespace t3::api {
namespace {

Handled serveHealth(const HttpExchange& http, std::string_view) {
  http.respondJson({{"status", "ok"}});
  co_return Result<>();
}

Handled serveDescriptor(const HttpExchange& http, std::string_view) {
  http.respondJson(t3compat::environmentDescriptor(http.services));
  co_return Result<>();
}

/// T3's clients send their traces unasked, and send them again if that fails. t3d keeps none.
Handled dropTraces(const HttpExchange& http, std::string_view) {
  http.respond({204});
  co_return Result<>();
}

/// Whose form of error a route has.
enum class Errors { Ours, Protocol };

struct Route {
  std::string_view method;
  /// One that ends in `*` takes the rest of the path.
  std::string_view path;
  Handled (*handle)(const HttpExchange&, std::string_view);
  Errors errors = Errors::Protocol;
};

constexpr std::array routes{
    Route{"GET", "/api/v1/openapi.json", serveOpenApi, Errors::Ours},
    Route{"POST", "/api/v1/*", callOperation, Errors::Ours},
    Route{"POST", "/mcp", serveMcp, Errors::Ours},
    Route{"POST", "/api/auth/link", acceptLink, Errors::Ours},
    Route{"POST", "/api/guest/*", serveGuest, Errors::Ours},
    Route{"GET", "/api/assets/*", serveAsset, Errors::Ours},
    Route{"POST", "/api/attachments/upload/*", acceptUpload, Errors::Ours},
    Route{"GET", "/.well-known/oauth-protected-resource", describeResource, Errors::Ours},
    Route{"GET", "/.well-known/oauth-protected-resource/mcp", describeResource, Errors::Ours},
    Route{"GET", "/.well-known/oauth-authorization-server", describeAuthorizationServer, Errors::Ours},
    Route{"POST", "/oauth/mcp/register", registerClient, Errors::Ours},
    Route{"GET", "/oauth/mcp/authorize", askConsent, Errors::Ours},
    Route{"POST", "/oauth/mcp/authorize", takeConsent, Errors::Ours},
    Route{"POST", "/oauth/mcp/token", issueMcpToken, Errors::Ours},
    Route{"GET", "/healthz", serveHealth, Errors::Ours},
    Route{"GET", "/metrics", serveMetrics, Errors::Ours},
    Route{"GET", "/ws", upgradeSocket},
    Route{"GET", "/.well-known/t3/environment", serveDescriptor},
    Route{"GET", "/api/auth/session", describeSession},
    Route{"POST", "/oauth/token", exchangeToken},
    Route{"POST", "/api/auth/browser-session", startBrowserSession},
    Route{"POST", "/api/auth/websocket-ticket", issueTicket},
    Route{"POST", "/api/auth/websocket-ticket/*", issueTicket},
    Route{"POST", "/api/auth/pairing-token", createPairingCode},
    Route{"GET", "/api/auth/pairing-links", listPairingLinks},
    Route{"POST", "/api/auth/pairing-links/revoke", revokePairingLink},
    Route{"GET", "/api/auth/clients", listClients},
    Route{"POST", "/api/auth/clients/revoke", revokeClient},
    Route{"POST", "/api/auth/clients/revoke-others", revokeOtherClients},
    Route{"POST", "/api/observability/v1/traces", dropTraces},
    Route{"GET", "/api/projects", listProjects},
    Route{"POST", "/api/projects/mutate", mutateProject},
    Route{"GET", "/api/orchestration/shell", serveShell},
    Route{"GET", "/api/orchestration/threads/*", serveThread},
};

bool matches(const Route& route, std::string_view path) {
  return route.path.ends_with('*') ? path.starts_with(route.path.substr(0, route.path.size() - 1))
                                   : path == route.path;
}

Async<bool> serve(HttpExchange http, Route route) {
  const std::string_view path = http.request().path;
  const Result<> handled = co_await contained(
      route.path, route.handle(http, route.path.ends_with('*') ? path.substr(route.path.size() - 1) : ""));
  if (!handled && route.errors == Errors::Ours) {
    http.respondError(handled.error());
  } else if (!handled) {
    respondProtocolError(http, handled.error());
  }
  co_return true;
}

} // namespace

void route(ops::Services& services, const std::shared_ptr<net::Exchange>& exchange) {
  const HttpExchange http{services, exchange};
  const net::Request& request = http.request();
  if (!http.hasAllowedHost()) {
    http.respondJson(
        {{"code", "host_not_allowed"},
         {"message",
          "This daemon does not answer to that Host. Add the name to allowedHosts in settings.json."}},
        403);
    return;
  }
  if (request.path.starts_with(workers::hooksPath)) {
    routeHook(services, exchange);
    return;
  }
  if (request.path == "/mcp" && http.header("origin")) {
    http.respondJson({{"error", "origin_not_allowed"},
                      {"message", "/mcp is not for web pages. Send no Origin header, or use /api/v1."}},
                     403);
    return;
  }
  if (request.method == "OPTIONS") {
    http.respond({204,
                  {{"access-control-allow-methods", "GET, POST, OPTIONS"},
                   {"access-control-allow-headers",
                    "authorization, content-type, dpop, b3, traceparent, x-t3-orchestration-protocol"},
                   {"access-control-max-age", "600"}}});
    return;
  }
  const std::string_view method = request.method == "HEAD" ? "GET" : std::string_view(request.method);
  const Route* other = nullptr;
  for (const Route& candidate : routes) {
    if (matches(candidate, request.path) && candidate.method == method) {
      spawn(serve(http, candidate), [](bool) {});
      return;
    }
    other = other == nullptr && matches(candidate, request.path) ? &candidate : other;
  }
  if (other != nullptr) {
    http.respondJson(
        {{"code", "method_not_allowed"}, {"message", fmt::format("Use {} here.", other->method)}}, 405,
        {{"allow", std::string(other->method)}});
  } else if (method != "GET" || !serveApp(http)) {
    http.respondJson({{"code", "not_found"},
                      {"message", "There is nothing here. GET /api/v1/openapi.json lists the operations."}},
                     404);
  }
}

void refusePlain(ops::Services& services, const std::shared_ptr<net::Exchange>& exchange) {
  const HttpExchange http{services, exchange};
  // A browser takes a typed address for http.
  if (http.request().method == "GET" && http.header("accept").value_or("").contains("text/html") &&
      http.hasAllowedHost()) {
    http.respond({307, {{"location", fmt::format("https://{}/", http.header("host").value_or(""))}}});
  } else {
    http.respondJson({{"code", "tls_required"},
                      {"message", "This daemon takes only https from other machines. Pair or link again "
                                  "with `t3 pair`, or serve it with --no-tls."}},
                     400);
  }
}

void routeAgent(ops::Services& services, const std::shared_ptr<net::Exchange>& exchange) {
  const HttpExchange http{services, exchange};
  const std::string& path = http.request().path;
  if (http.hasThreadToken() && (path == "/mcp" || path.starts_with("/api/v1/"))) {
    route(services, exchange);
  } else {
    http.respondError({ErrorCode::CapabilityDenied,
                       "This port is for the daemon's own agents. `t3 status` shows the address to use."});
  }
}

} // namespace t3::api
