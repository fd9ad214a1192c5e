#include "t3/workers/relay_link.hpp"

#include "t3/base/codec.hpp"
#include "t3/base/hash.hpp"
#include "t3/base/log.hpp"
#include "t3/workers/hooks.hpp"

#include <algorithm>

namespace t3::workers {
namespace {

/// Shorter than the time after which common proxies drop a silent request.
constexpr Duration relayWait = 25s;

/// How long the requests of a task that is at its limit are left at the relay.
Duration skipTime(unsigned fruitlessSkips) {
  return std::min<Duration>(100ms * (1U << std::min(fruitlessSkips, 10U)), 30s);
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
    : Worker(workers.services, {.name = "relay link", .longestPause = 30s}), workers_(workers) {}

void RelayLink::onSettings() {
  const auto wanted = engine_.settings()->relay;
  if (connection_ && connection_->relay == wanted) {
    return;
  }
  connection_.reset();
  forget("");
  if (wanted) {
    connection_ = std::make_shared<Connection>(Connection{*wanted});
    plan("");
  }
}

Async<Result<>> RelayLink::run(std::string id) {
  plan(id);
  const auto connection = connection_;
  remote::DrainRequest& next = connection->next;
  if (Clock::now() >= connection->skipUntil) {
    next.skippedTasks.clear();
  }
  // The first exchange does not wait, so that `status` knows at once.
  next.waitMs = (!connection->isUp           ? 0ms
                 : next.skippedTasks.empty() ? relayWait
                                             : std::min(relayWait, skipTime(connection->fruitlessSkips)))
                    .count();
  auto reply = co_await remote::drain(engine_.loop().http(), connection->relay, next);
  connection->isUp = reply.has_value();
  T3_CO_TRY(reply ? Result<>() : std::unexpected(reply.error()));
  connection->held = reply->held;
  next.taken.clear();
  for (remote::HeldRequest& held : reply->requests) {
    const std::string task = held.task();
    const std::string heldId = held.id;
    if (std::ranges::count(next.skippedTasks, task) > 0) {
      continue;
    }
    if (co_await take(std::move(held))) {
      next.taken.push_back(heldId);
      --connection->held;
      connection->fruitlessSkips = 0;
    } else {
      if (next.skippedTasks.empty()) {
        connection->skipUntil = Clock::now() + skipTime(connection->fruitlessSkips++);
      }
      next.skippedTasks.push_back(task);
    }
  }
  co_return Result<>();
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
  const auto relay = engine_.settings()->relay;
  if (!relay) {
    return std::nullopt;
  }
  return fmt::format("{}{}{}/{}", relay->url, remote::relayHooksPath, remote::endpointKey(relay->token),
                     hookPath.substr(hooksPath.size()));
}

Nullable<RelayStatus> RelayLink::status() const {
  if (!connection_) {
    return std::nullopt;
  }
  const auto failed = connection_->isUp ? std::nullopt : failure();
  return RelayStatus{connection_->relay.url, connection_->isUp, connection_->held,
                     failed.transform([](const FailingWorker& worker) { return worker.problem; })};
}

} // namespace t3::workers
