#include "t3/api/relay.hpp"

#include "../hooks.hpp"
#include "spool.hpp"

#include "t3/base/codec.hpp"
#include "t3/base/hash.hpp"
#include "t3/base/log.hpp"
#include "t3/base/text.hpp"

namespace t3::api {
namespace {

using SharedExchange = std::shared_ptr<net::Exchange>;

constexpr std::int64_t maxWaitMs = 60'000;
constexpr std::size_t maxListed = 1000;

std::vector<std::vector<std::string>> listsOf(const Pairs& pairs) {
  return mapped(pairs, [](const auto& pair) { return std::vector{pair.first, pair.second}; });
}

net::Response jsonResponse(int status, const Json& body) {
  return {status, {{"content-type", "application/json"}, {"cache-control", "no-store"}}, dumpJson(body)};
}

class Relay {
public:
  Relay(engine::Loop& loop, const Path& folder, std::string token)
      : spool_(loop, folder), token_(std::move(token)),
        hooksPath_(fmt::format("{}{}/", remote::relayHooksPath, remote::endpointKey(token_))), timer_(loop) {}

  Result<> load() { return spool_.load(); }

  void route(const SharedExchange& exchange) {
    const net::Request& request = exchange->request();
    if (request.path == remote::relayDrainPath && request.method == "POST") {
      spawn(drain(exchange), [exchange](net::Response response) { exchange->respond(std::move(response)); });
    } else if (request.path == "/healthz") {
      exchange->respond(jsonResponse(200, {{"status", "ok"}}));
    } else {
      spawn(hold(exchange), [exchange](net::Response response) { exchange->respond(std::move(response)); });
    }
  }

private:
  Async<net::Response> hold(SharedExchange exchange) {
    const net::Request& request = exchange->request();
    if (!secretsEqual(request.path.substr(0, hooksPath_.size()), hooksPath_) ||
        split(request.path.substr(hooksPath_.size()), '/').size() != 2) {
      co_return hookNotFound();
    }
    if (auto refusal = refuseHookMethod(request)) {
      co_return std::move(*refusal);
    }
    const auto id = co_await spool_.add({.receivedAt = currentTime(),
                                         .method = request.method,
                                         .target = request.path.substr(hooksPath_.size()),
                                         .query = listsOf(request.query),
                                         .headers = listsOf(withoutCookies(request.headers)),
                                         .bodyBase64 = toBase64(request.body)});
    if (std::exchange(refusing_, !id) != !id && !id) {
      log::error("Webhooks are being refused. {}", id.error().message);
    }
    if (!id) {
      co_return hookRefusal(503, id.error().code == ErrorCode::TooLarge ? "relay_full" : "internal_error");
    }
    endWait();
    // The sender cannot wait for the daemon, and learns nothing from its own challenge.
    if (const auto handshake = workers::handshakeIn(request.headers, request.body);
        handshake && handshake->challenge) {
      co_return hookResponse({.status = 200, .outcome = "held", .challenge = *handshake->challenge});
    }
    co_return hookResponse({.outcome = "held", .deliveryId = "delivery:relay:" + *id});
  }

  Async<net::Response> drain(SharedExchange exchange) {
    if (!secretsEqual(valueOf(exchange->request().headers, "authorization").value_or(""),
                      "Bearer " + token_)) {
      co_return jsonResponse(401, {{"error", "invalid_token"}});
    }
    const auto asked = decode<remote::DrainRequest>(parseJson(exchange->request().body).value_or(Json()));
    if (!asked || asked->taken.size() > maxListed || asked->skippedTasks.size() > maxListed) {
      co_return jsonResponse(400, {{"error", "invalid_request"}});
    }
    spool_.remove(asked->taken);
    auto requests = co_await spool_.oldest(asked->skippedTasks);
    if (requests && requests->empty() && asked->waitMs > 0) {
      // There is one daemon, so an earlier wait is that of a connection which has broken.
      endWait();
      co_await Completion<bool>([&](Callback<bool> done) {
        waiting_ = std::move(done);
        timer_.set(Duration(std::min(asked->waitMs, maxWaitMs)), [this] { endWait(); });
      });
      requests = co_await spool_.oldest(asked->skippedTasks);
    }
    if (!requests) {
      log::error("What is held cannot be read. {}", requests.error().message);
      co_return jsonResponse(500, {{"error", "internal_error"}});
    }
    co_return jsonResponse(200, encode(remote::DrainReply{std::move(*requests), spool_.size()}));
  }

  void endWait() {
    if (auto waiting = std::exchange(waiting_, nullptr)) {
      waiting(true);
    }
  }

  Spool spool_;
  std::string token_;
  std::string hooksPath_;
  engine::Timer timer_;
  Callback<bool> waiting_;
  bool refusing_ = false;
};

} // namespace

Result<net::Handler> openRelay(engine::Loop& loop, const Path& folder, std::string token) {
  const auto relay = std::make_shared<Relay>(loop, folder, std::move(token));
  T3_TRY(relay->load());
  return [relay](const SharedExchange& exchange) { relay->route(exchange); };
}

} // namespace t3::api
