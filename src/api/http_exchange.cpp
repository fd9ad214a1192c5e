#include "http_exchange.hpp"

#include "t3/base/text.hpp"
#include "t3/net/addresses.hpp"
#include "t3/process/host_name.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace t3::api {
namespace {

int statusOf(ErrorCode code) {
  switch (code) {
  case ErrorCode::InvalidRequest:
  case ErrorCode::BadArguments:
  case ErrorCode::NeedsForce:
  case ErrorCode::TargetRequired:
  case ErrorCode::PullRequestTarget:
    return 400;
  case ErrorCode::Unauthenticated:
    return 401;
  case ErrorCode::CapabilityDenied:
  case ErrorCode::ScopeRequired:
  case ErrorCode::RuntimeModeEscalation:
  case ErrorCode::InteractionModeEscalation:
  case ErrorCode::ThreadCredentialRequired:
    return 403;
  case ErrorCode::UnknownOperation:
  case ErrorCode::ProjectNotFound:
  case ErrorCode::ThreadNotFound:
  case ErrorCode::RunNotFound:
  case ErrorCode::RequestNotFound:
  case ErrorCode::TaskNotFound:
  case ErrorCode::PullRequestNotFound:
    return 404;
  case ErrorCode::ProjectNotEmpty:
  case ErrorCode::ThreadNotSendable:
  case ErrorCode::AlreadyRunning:
  case ErrorCode::AlreadyInWorktree:
  case ErrorCode::HandoffInProgress:
  case ErrorCode::ParentNotActive:
  case ErrorCode::PullRequestWatch:
    return 409;
  case ErrorCode::TooLarge:
    return 413;
  case ErrorCode::ProviderUnavailable:
  case ErrorCode::ModelUnavailable:
  case ErrorCode::OperationFailed:
    return 422;
  case ErrorCode::RateLimited:
    return 429;
  case ErrorCode::Unavailable:
    return 503;
  case ErrorCode::Internal:
    break;
  }
  return 500;
}

// Any page may call with a token. `*` also makes browsers withhold the answer to a call with cookies.
net::Response withCommonHeaders(net::Response response) {
  response.headers.insert(response.headers.end(), {{"access-control-allow-origin", "*"},
                                                   {"cache-control", "no-store"},
                                                   {"x-content-type-options", "nosniff"}});
  if (response.status == 401 && !valueOf(response.headers, "www-authenticate")) {
    response.headers.emplace_back("www-authenticate", "Bearer");
  } else if (response.status == 429) {
    response.headers.emplace_back("retry-after", "60");
  }
  return response;
}

bool isOwnName(const std::string& host) {
  const std::string own = lowerAscii(process::hostName());
  const std::vector<std::string> addresses = net::ownAddresses();
  return host == own || host == own + ".local" || std::ranges::find(addresses, host) != addresses.end();
}

} // namespace

Async<Result<Json>> HttpExchange::jsonBody() const {
  const auto parse = [&body = request().body]() -> Result<Json> {
    return trim(body).empty() ? Json::object() : parseJson(body);
  };
  if (request().body.size() <= shortJsonBytes) {
    co_return parse();
  }
  co_return co_await services.engine.loop().offload(engine::Pool::Reads, {}, parse);
}

std::string HttpExchange::origin() const {
  const std::string_view host = header("host").value_or("");
  // A proxy in front may add TLS.
  const auto published = services.engine.settings()->publicUrl;
  const bool secure = request().encrypted || header("x-forwarded-proto") == "https" ||
                      (published && (*published + "/").starts_with(fmt::format("https://{}/", host)));
  return fmt::format("{}://{}", secure ? "https" : "http", host);
}

bool HttpExchange::isSameOrigin() const {
  if (const auto site = header("sec-fetch-site"); site && *site != "same-origin" && *site != "none") {
    return false;
  }
  const auto page = header("origin") ? header("origin") : header("referer");
  if (!page) {
    return true;
  }
  // A proxy in front may add TLS, so https passes for an http daemon, and never the reverse.
  const std::string from = lowerAscii(*page) + "/";
  const std::string authority = lowerAscii(header("host").value_or("")) + "/";
  return from.starts_with("https://" + authority) ||
         (from.starts_with("http://" + authority) && !request().encrypted);
}

bool HttpExchange::hasAllowedHost() const {
  const std::string host = config::hostOf(header("host").value_or(""));
  if (net::isLoopback(host) || host == config::hostOf(services.daemon.origin())) {
    return true;
  }
  const auto settings = services.engine.settings();
  return !host.empty() &&
         (std::ranges::find(settings->allowedHosts, host) != settings->allowedHosts.end() || isOwnName(host));
}

std::optional<std::string_view> HttpExchange::bearerToken() const {
  constexpr std::string_view scheme = "bearer ";
  const std::string_view given = header("authorization").value_or("");
  return lowerAscii(given.substr(0, scheme.size())) == scheme
             ? std::optional(trim(given.substr(scheme.size())))
             : std::nullopt;
}

bool HttpExchange::hasThreadToken() const {
  return bearerToken().value_or("").starts_with(engine::threadTokenPrefix);
}

auth::Caller HttpExchange::listening(auth::Caller caller) const {
  caller.isListening = [weak = std::weak_ptr(exchange)] {
    const auto held = weak.lock();
    return held && held->isAwaited();
  };
  return caller;
}

bool HttpExchange::isRemote() const {
  // A proxy or a tunnel on this machine is a loopback peer, and passes another Host on.
  return !net::isLoopback(request().peer) || !net::isLoopback(config::hostOf(header("host").value_or(""))) ||
         header("x-forwarded-for");
}

void HttpExchange::respond(net::Response response) const {
  exchange->respond(withCommonHeaders(std::move(response)));
}

void HttpExchange::respondJson(const Json& body, int status, Pairs headers) const {
  headers.emplace_back("content-type", "application/json");
  respond({status, std::move(headers), dumpJson(body)});
}

void HttpExchange::respondError(const Error& error) const {
  respondJson({{"code", nameOf(error.code)}, {"message", error.message}}, statusOf(error.code));
}

Async<Result<>> HttpExchange::respondDocument(std::shared_ptr<ops::Stream> document) const {
  T3_CO_LET(piece, co_await document->next());
  const auto writer =
      exchange->respondInPieces(withCommonHeaders({200, {{"content-type", "application/json"}}}));
  // A body that stops before its last piece ends with the connection, so the client sees the fault.
  while (piece) {
    const bool sent = co_await Completion<bool>(
        [&](Callback<bool> done) { writer->write(std::move(piece->text), piece->last, std::move(done)); });
    if (!sent || piece->last) {
      break;
    }
    piece = (co_await document->next()).value_or(std::nullopt);
  }
  co_return Result<>();
}

} // namespace t3::api
