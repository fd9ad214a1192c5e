#include "t3/workers/delivery.hpp"

#include "t3/base/hash.hpp"
#include "t3/base/log.hpp"
#include "t3/base/random.hpp"
#include "t3/base/text.hpp"
#include "t3/net/http.hpp"
#include "t3/workers/poller.hpp"
#include "t3/workers/workers.hpp"
#include "t3/workflows/secret_files.hpp"

#include <algorithm>

namespace t3::workers {
namespace {

using namespace core;
using namespace std::chrono_literals;

constexpr std::int64_t maxWaiting = 20;
constexpr std::int64_t maxWithWindows = 200;
constexpr Duration relayIdLife = 48h;
constexpr Duration replayKeyLife = std::chrono::days(7);

std::string newDeliveryId() {
  return "delivery:" + randomUuid();
}

/// A sensitive value is kept only if a redelivery needs it.
std::vector<store::NamedValue> toStore(const Schedule& task, std::string_view group,
                                       const NamedValues& values) {
  std::string templates = task.prompt;
  for (const Filter& filter : task.webhook()->filters) {
    templates += "{{" + filter.path + "}}";
  }
  std::vector<store::NamedValue> kept;
  for (const auto& [name, value] : values) {
    const bool hides = isSensitiveName(name) && !namesField(templates, group, name);
    kept.push_back({cleanUtf8(name), hides ? std::string(redacted) : cleanUtf8(value)});
  }
  return kept;
}

Async<Result<HookAnswer>> receiveFor(Workers& workers, ScheduleId id, std::string token, HookRequest request,
                                     std::optional<std::string> relayId) {
  const auto find = [&]() -> Result<std::optional<Schedule>> {
    T3_LET(task, store::schedule(workers.services.engine.lookup(), id));
    const bool opens = task && task->webhook() != nullptr && secretsEqual(task->token, token);
    return opens ? std::move(task) : std::nullopt;
  };
  // A stranger is turned away without a place in the line for the lock.
  T3_CO_LET(seen, find());
  ScheduleLocks::Hold hold;
  if (seen) {
    hold = co_await workers.services.locks->take(id);
  }
  T3_CO_LET(task, find());
  if (!task) {
    co_return HookAnswer{.status = 404, .outcome = "not_found", .error = "hook_not_found"};
  }
  request.path = std::string(hooksPath) + id.value;
  request.receivedAt = std::min(request.receivedAt, currentTime());
  Delivery delivery(workers, *task, request, std::move(relayId));
  T3_CO_LET(answer, delivery.receive());
  if (delivery.changes().delivery) {
    T3_CO_TRY(co_await save(workers.services.engine, std::move(delivery.changes())));
  }
  co_return std::move(answer);
}

} // namespace

std::optional<Handshake> handshakeIn(const Pairs& headers, std::string_view body) {
  constexpr std::size_t longestBody = 4096;
  if (valueOf(headers, "x-github-event") == "ping") {
    return Handshake{"It is GitHub's ping, which starts nothing."};
  }
  if (body.size() > longestBody) {
    return std::nullopt;
  }
  const Json event = body.contains("url_verification") ? parseJson(body).value_or(Json()) : Json();
  if (textAt(event, "type") == "url_verification" && member(event, "challenge").is_string()) {
    return Handshake{"It is Slack's check of the URL, which starts nothing.", textAt(event, "challenge")};
  }
  if (body.starts_with("ssl_check=1&") || body.ends_with("&ssl_check=1")) {
    return Handshake{"It is Slack's check of the certificate, which starts nothing.", ""};
  }
  return std::nullopt;
}

Async<HookAnswer> receiveHook(Workers& workers, HookRequest request, std::optional<std::string> relayId) {
  if (!workers.services.engine.settings()->policy.webhookTasks) {
    co_return HookAnswer{.status = 403, .outcome = "blocked_by_policy", .error = "blocked_by_policy"};
  }
  const std::string rest = request.path.substr(std::min(hooksPath.size(), request.path.size()));
  const std::size_t slash = std::min(rest.find('/'), rest.size());
  Result<HookAnswer> answer;
  try {
    answer = co_await receiveFor(workers, {percentDecode(rest.substr(0, slash))},
                                 percentDecode(rest.substr(std::min(slash + 1, rest.size()))),
                                 std::move(request), std::move(relayId));
  } catch (const std::exception& error) {
    answer = fail(ErrorCode::Internal, "Internal fault: {}", error.what());
  }
  if (!answer) {
    log::error("A webhook request was not taken. {}", answer.error().message);
  }
  co_return std::move(answer).value_or(
      HookAnswer{.status = 500, .outcome = "error", .error = "internal_error"});
}

RenderedPrompt renderPrompt(const Schedule& task, const HookFields& fields) {
  return fields.render(task.prompt, toHex(randomBytes(6)));
}

Delivery::Delivery(Workers& workers, const Schedule& task, const HookRequest& request,
                   std::optional<std::string> relayId)
    : workers_(workers), services_(workers.services), task_(task), hook_(*task.webhook()), request_(request),
      relayId_(std::move(relayId)), budgets_(workers.budgets[task.id]), fields_(request) {
  const auto contentType = valueOf(request.headers, "content-type");
  entry_.summary = {.id = relayId_ ? "delivery:relay:" + *relayId_ : newDeliveryId(),
                    .taskId = task.id,
                    .receivedAt = request.receivedAt,
                    .method = request.method,
                    .contentType =
                        contentType ? std::optional(ellipsize(cleanUtf8(*contentType), 200)) : std::nullopt,
                    .bodyBytes = std::ssize(request.body)};
}

Result<HookAnswer> Delivery::receive() {
  T3_LET(isRepeat,
         relayId_ ? store::hasSeen(services_.engine.lookup(), task_.id, "relay " + *relayId_, now_) : false);
  if (isRepeat) {
    return HookAnswer{.outcome = nameOf(HookOutcome::Duplicate), .deliveryId = entry_.summary.id};
  }
  T3_LET(authentic, isAuthentic());
  entry_.summary.authentic = authentic;
  entry_.summary.signatureVerified = authentic && hook_.signature;
  Budget& budget = authentic ? budgets_.validation : budgets_.forged;
  if (budget.isSpent(now_)) {
    // A relay would hold a 429, and the real sender's requests behind it.
    return !authentic && relayId_
               ? HookAnswer{.status = 401,
                            .outcome = nameOf(HookOutcome::RejectedSignature),
                            .error = "invalid_signature"}
               : overLimit("rate_limited", authentic ? "Over 60 requests a minute were refused or coalesced."
                                                     : "Over 60 requests a minute had a bad signature.");
  }
  // A relay holds back all behind a 429, so a stale backlog must not use up what fresh requests need.
  const auto charge = [&] {
    if (!relayId_ || !authentic) {
      budget.use(now_);
    }
  };
  if (!task_.enabled || !authentic) {
    charge();
    return task_.enabled ? refuse(HookOutcome::RejectedSignature, 401, "invalid_signature",
                                  "The signature is missing, wrong or too old. Check the sender's secret.")
                         : refuse(HookOutcome::Disabled, 409, "hook_disabled", "The task is paused.");
  }
  workers_.pullRequests.onHook(request_);
  if (const auto& limit = hook_.maxDeliveryAgeMinutes;
      limit && now_ - request_.receivedAt > std::chrono::minutes(*limit)) {
    charge();
    return refuse(HookOutcome::Expired, 410, "delivery_too_old",
                  fmt::format("It is older than {} minutes.", *limit));
  }
  auto filtered = filter();
  return filtered ? std::move(*filtered) : deduplicate();
}

Result<HookAnswer> Delivery::repeat(const HookDelivery& original) {
  entry_.summary.authentic = true;
  entry_.summary.signatureVerified = original.signatureVerified;
  entry_.summary.redeliveryOf = original.id;
  auto filtered = filter();
  return filtered ? std::move(*filtered) : accept({.slot = now_});
}

Result<bool> Delivery::isAuthentic() const {
  if (!hook_.signature) {
    return true;
  }
  T3_LET(secret, services_.secrets->readSigning(task_.secretFile.value()));
  return isSigned(request_, *hook_.signature, secret);
}

std::optional<HookAnswer> Delivery::filter() {
  if (const auto handshake = handshakeIn(request_.headers, request_.body)) {
    HookAnswer answer = log(HookOutcome::Filtered, std::string(handshake->description));
    answer.status = handshake->challenge ? 200 : answer.status;
    answer.challenge = handshake->challenge.value_or("");
    return answer;
  }
  const auto failing =
      std::ranges::find_if(hook_.filters, [&](const Filter& each) { return !fields_.passes(each); });
  if (failing == hook_.filters.end()) {
    return std::nullopt;
  }
  return log(HookOutcome::Filtered,
             fmt::format("Filter {} ({} {}) did not match.", failing - hook_.filters.begin() + 1,
                         failing->path, nameOf(failing->op)));
}

Result<HookAnswer> Delivery::deduplicate() {
  store::Reader& reader = services_.engine.lookup();
  const Dedupe rules = hook_.dedupe.value_or(Dedupe{});
  const auto replayKey = rules.replayKey ? fields_.key(*rules.replayKey) : std::nullopt;
  T3_LET(isReplay, replayKey ? store::hasSeen(reader, task_.id, *replayKey, now_) : false);
  if (isReplay) {
    return log(HookOutcome::Duplicate);
  }
  const auto windowKey = rules.coalesceKey ? fields_.key(*rules.coalesceKey) : std::nullopt;
  T3_LET(window, windowKey ? store::openWindow(reader, task_.id, *windowKey, now_) : std::nullopt);
  Result<HookAnswer> answer;
  if (window) {
    budgets_.validation.use(now_);
    window->prompt = render();
    if (countCharacters(*window->prompt) > maxPromptCharacters) {
      return tooLong();
    }
    window->deliveryId = entry_.summary.id;
    changes_.firings.push_back(std::move(*window));
    answer = log(HookOutcome::Coalesced);
  } else {
    answer = accept({.slot = now_ + std::chrono::seconds(windowKey ? rules.coalesceWindowSeconds : 0),
                     .windowKey = windowKey});
  }
  if (replayKey && !changes_.firings.empty()) {
    changes_.keys.push_back({task_.id, *replayKey, changes_.firings.front().id, now_ + replayKeyLife});
  }
  return answer;
}

Result<HookAnswer> Delivery::accept(Firing firing) {
  if (budgets_.runs.isSpent(now_)) {
    return overLimit("rate_limited", "The task has had 60 runs in a minute, the limit.");
  }
  T3_LET(waiting, store::pendingFiringCount(services_.engine.lookup(), task_.id, now_));
  T3_LET(withWindows, store::pendingFiringCount(services_.engine.lookup(), task_.id));
  if (waiting >= maxWaiting || withWindows >= maxWithWindows) {
    return overLimit("queue_full", "20 deliveries are waiting already, or 200 with the open windows.");
  }
  budgets_.runs.use(now_);
  firing.prompt = render();
  if (countCharacters(*firing.prompt) > maxPromptCharacters) {
    return tooLong();
  }
  firing.id = entry_.summary.id;
  firing.deliveryId = entry_.summary.id;
  firing.scheduledTaskId = task_.id;
  firing.kind = FiringKind::Delivery;
  changes_.firings.push_back(std::move(firing));
  return log(HookOutcome::Accepted);
}

HookAnswer Delivery::tooLong() {
  HookAnswer answer = log(
      HookOutcome::DispatchFailed,
      "The prompt is longer than 120,000 characters. Have the template take only the fields that it needs.");
  answer.outcome = "prompt_too_long";
  return answer;
}

std::string Delivery::render() {
  RenderedPrompt prompt = renderPrompt(task_, fields_);
  entry_.summary.missingFields = std::move(prompt.missingFields);
  entry_.detail.renderedPrompt = firstBytes(prompt.text, store::loggedBytes);
  return std::move(prompt.text);
}

HookAnswer Delivery::log(HookOutcome outcome, std::optional<std::string> error) {
  entry_.summary.outcome = outcome;
  entry_.summary.error = std::move(error);
  entry_.detail.query = toStore(task_, "query", request_.query);
  entry_.detail.headers = toStore(task_, "headers", request_.headers);
  entry_.body = request_.body.substr(0, entry_.summary.authentic ? request_.body.size() : store::loggedBytes);
  if (relayId_) {
    changes_.keys.push_back({task_.id, "relay " + *relayId_, std::nullopt, now_ + relayIdLife});
  }
  HookAnswer answer{.outcome = nameOf(outcome), .deliveryId = entry_.summary.id};
  changes_.delivery = std::move(entry_);
  return answer;
}

HookAnswer Delivery::refuse(HookOutcome outcome, int status, std::string_view error, std::string why) {
  return {.status = status, .outcome = log(outcome, std::move(why)).outcome, .error = error};
}

HookAnswer Delivery::overLimit(std::string_view error, std::string why) {
  if (std::exchange(budgets_.lastRefusal, now_) <= now_ - 1min) {
    // The relay sends it again, so its id is not used up.
    relayId_.reset();
    entry_.summary.id = newDeliveryId();
    log(HookOutcome::RateLimited, std::move(why));
  }
  return {.status = 429, .outcome = error, .error = error};
}

} // namespace t3::workers
