#include "t3/workers/relay_link.hpp"

#include "t3/base/codec.hpp"
#include "t3/base/hash.hpp"
#include "t3/base/log.hpp"
#include "t3/workers/hooks.hpp"
#include "t3/workers/workers.hpp"

#include <algorithm>

namespace t3::workers {
namespace {

using namespace std::chrono_literals;

/// Shorter than the time after which common proxies drop a silent request.
constexpr Duration relayWait = 25s;
Duration relayBackOff(unsigned failures) {
  return std::min<Duration>(100ms * (1U << std::min(failures, 10U)), 30s);
}

Pairs relayedPairs(const std::vector<std::vector<std::string>>& lists) {
  Pairs pairs;
  for (const auto& list : lists) {
    if (list.size() == 2) {
      pairs.emplace_back(list[0], list[1]);
    }
  }
  return pairs;
}

} // namespace

RelayLink::RelayLink(Workers& workers)
    : Observer(workers.services.engine.feed(), std::nullopt), workers_(workers), services_(workers.services),
      timer_(services_.engine.loop()) {}

void RelayLink::start() {
  if (exchanging_ || !services_.engine.isOnline()) {
    return;
  }
  if (const auto wanted = services_.engine.settings()->relay; wanted != relay_) {
    relay_ = wanted;
    next_ = {};
    connected_ = false;
    failures_ = 0;
    problem_.reset();
  }
  if (relay_) {
    exchanging_ = true;
    spawn(exchange(*relay_), [this](Duration pause) {
      exchanging_ = false;
      timer_.set(pause, [this] { start(); });
    });
  }
}

void RelayLink::onProviders() {
  timer_.set(0ms, [this] { start(); });
}

Async<Duration> RelayLink::exchange(config::RelaySettings relay) {
  if (std::chrono::steady_clock::now() >= skipUntil_) {
    next_.skippedTasks.clear();
  }
  // The first exchange does not wait, so that `status` knows at once.
  next_.waitMs = (!connected_                  ? 0ms
                  : next_.skippedTasks.empty() ? relayWait
                                               : std::min(relayWait, relayBackOff(fruitlessSkips_)))
                     .count();
  auto reply = co_await remote::drain(services_.engine.loop().http(), relay, next_);
  connected_ = reply.has_value();
  if (!reply) {
    if (std::exchange(problem_, reply.error().message) != reply.error().message &&
        services_.engine.isOnline()) {
      log::warning("Webhooks cannot be fetched from the relay. {}", reply.error().message);
    }
    co_return relayBackOff(++failures_);
  }
  problem_.reset();
  failures_ = 0;
  held_ = reply->held;
  next_.taken.clear();
  for (remote::HeldRequest& held : reply->requests) {
    const std::string task = held.task();
    const std::string id = held.id;
    if (std::ranges::count(next_.skippedTasks, task) > 0) {
      continue;
    }
    if (co_await take(std::move(held))) {
      next_.taken.push_back(id);
      --held_;
      fruitlessSkips_ = 0;
    } else {
      skipUntil_ = next_.skippedTasks.empty()
                       ? std::chrono::steady_clock::now() + relayBackOff(fruitlessSkips_++)
                       : skipUntil_;
      next_.skippedTasks.push_back(task);
    }
  }
  co_return 0ms;
}

Async<bool> RelayLink::take(remote::HeldRequest held) {
  core::HookRequest request{
      std::move(held.method),     std::string(hooksPath) + held.target,     relayedPairs(held.query),
      relayedPairs(held.headers), fromBase64(held.bodyBase64).value_or(""), held.receivedAt};
  if (request.body.size() > core::maxHookBodyBytes) {
    co_return true;
  }
  const HookAnswer answer = co_await receiveHook(workers_, std::move(request), std::move(held.id));
  if (answer.status == 404) {
    log::warning("The relay held a request for a task that is gone, or has a new URL. Give its sender the "
                 "current one.");
  }
  co_return answer.status != 429 && answer.status != 500;
}

std::optional<std::string> RelayLink::urlOf(std::string_view hookPath) const {
  const auto relay = services_.engine.settings()->relay;
  if (!relay) {
    return std::nullopt;
  }
  return fmt::format("{}{}{}/{}", relay->url, remote::relayHooksPath, remote::endpointKey(relay->token),
                     hookPath.substr(hooksPath.size()));
}

Nullable<RelayStatus> RelayLink::status() const {
  return relay_.transform(
      [&](const auto& relay) { return RelayStatus{relay.url, connected_, held_, problem_}; });
}

} // namespace t3::workers
