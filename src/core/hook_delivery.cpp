#include "t3/core/hook_delivery.hpp"

#include "t3/base/text.hpp"
#include "t3/core/decide.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace t3::core {
namespace {

constexpr std::int64_t maxWaiting = 20;
constexpr std::int64_t maxWithWindows = 200;
constexpr Duration relayIdLife = 48h;
constexpr Duration replayKeyLife = std::chrono::days(7);

/// A sensitive value is kept only if a redelivery needs it.
std::vector<NamedValue> toStore(const Schedule& task, std::string_view group, const NamedValues& values) {
  std::string templates = task.prompt;
  for (const Filter& filter : task.webhook()->filters) {
    templates += "{{" + filter.path + "}}";
  }
  std::vector<NamedValue> kept;
  for (const auto& [name, value] : values) {
    const bool hides = isSensitiveName(name) && !namesField(templates, group, name);
    kept.push_back({cleanUtf8(name), hides ? std::string(redactedValue) : cleanUtf8(value)});
  }
  return kept;
}

class Reception {
public:
  Reception(const ScheduleState& state, HookBudgets& budgets, const HookArrival& arrival, Time now);

  Result<HookDecision> decide() {
    T3_LET(answer, arrival_.original ? repeat(*arrival_.original) : receive());
    return HookDecision{std::move(answer), std::move(changes_), isNews_};
  }

private:
  /// Every check after the token's, in order.
  Result<HookAnswer> receive();
  Result<HookAnswer> repeat(const HookDelivery& original);
  std::optional<HookAnswer> filter();
  Result<HookAnswer> deduplicate();
  Result<HookAnswer> accept(Firing firing);
  std::string render();
  HookAnswer tooLong();
  HookAnswer log(HookOutcome outcome, std::optional<std::string> error = {});
  HookAnswer refuse(HookOutcome outcome, int status, std::string_view error, std::string why);
  HookAnswer overLimit(std::string_view error, std::string why);

  const ScheduleState& state_;
  HookBudgets& budgets_;
  const HookArrival& arrival_;
  Time now_;
  const Schedule& task_ = state_.task.value();
  const Webhook& hook_ = *task_.webhook();
  const HookRequest& request_ = arrival_.request;
  std::optional<std::string> relayId_ = arrival_.relayId;
  HookFields fields_{request_};
  LoggedDelivery entry_;
  AutomationChanges changes_;
  bool isNews_ = false;
};

Reception::Reception(const ScheduleState& state, HookBudgets& budgets, const HookArrival& arrival, Time now)
    : state_(state), budgets_(budgets), arrival_(arrival), now_(now) {
  const auto contentType = valueOf(request_.headers, "content-type");
  entry_.summary = {.id = relayId_ ? "delivery:relay:" + *relayId_ : "delivery:" + arrival_.newId,
                    .taskId = task_.id,
                    .receivedAt = request_.receivedAt,
                    .method = request_.method,
                    .contentType =
                        contentType ? std::optional(ellipsize(cleanUtf8(*contentType), 200)) : std::nullopt,
                    .bodyBytes = std::ssize(request_.body)};
}

Result<HookAnswer> Reception::receive() {
  T3_LET(isRepeat, relayId_ ? state_.hasSeen("relay " + *relayId_, now_) : false);
  if (isRepeat) {
    return HookAnswer{.outcome = nameOf(HookOutcome::Duplicate), .deliveryId = entry_.summary.id};
  }
  const bool authentic = !hook_.signature || isSigned(request_, *hook_.signature, arrival_.signingSecret);
  entry_.summary.authentic = authentic;
  entry_.summary.signatureVerified = authentic && hook_.signature;
  RateBudget& budget = authentic ? budgets_.validation : budgets_.forged;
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
  isNews_ = true;
  if (const auto& limit = hook_.maxDeliveryAgeMinutes;
      limit && now_ - request_.receivedAt > std::chrono::minutes(*limit)) {
    charge();
    return refuse(HookOutcome::Expired, 410, "delivery_too_old",
                  fmt::format("It is older than {} minutes.", *limit));
  }
  auto filtered = filter();
  return filtered ? std::move(*filtered) : deduplicate();
}

Result<HookAnswer> Reception::repeat(const HookDelivery& original) {
  if (!original.authentic) {
    return invalid("That request failed the signature check, so nobody knows who sent it. Have the sender "
                   "send it again.");
  }
  if (std::ssize(request_.body) != original.bodyBytes) {
    return invalid("The log has only the start of that request's body. Have the sender send it again.");
  }
  if (!task_.enabled) {
    return invalid("The task is paused. Run `t3 schedule resume` first.");
  }
  entry_.summary.authentic = true;
  entry_.summary.signatureVerified = original.signatureVerified;
  entry_.summary.redeliveryOf = original.id;
  auto filtered = filter();
  T3_LET(answer, filtered ? std::move(*filtered) : accept({.slot = now_}));
  if (answer.deliveryId.empty()) {
    return fail(ErrorCode::RateLimited, "The task is at its limit ({}). Try again in a minute.",
                answer.error);
  }
  return std::move(answer);
}

std::optional<HookAnswer> Reception::filter() {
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

Result<HookAnswer> Reception::deduplicate() {
  const Dedupe rules = hook_.dedupe.value_or(Dedupe{});
  const auto replayKey = rules.replayKey ? fields_.key(*rules.replayKey) : std::nullopt;
  T3_LET(isReplay, replayKey ? state_.hasSeen(*replayKey, now_) : false);
  if (isReplay) {
    return log(HookOutcome::Duplicate);
  }
  const auto windowKey = rules.coalesceKey ? fields_.key(*rules.coalesceKey) : std::nullopt;
  T3_LET(window, windowKey ? state_.openWindow(*windowKey, now_) : std::nullopt);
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

Result<HookAnswer> Reception::accept(Firing firing) {
  if (budgets_.runs.isSpent(now_)) {
    return overLimit("rate_limited", "The task has had 60 runs in a minute, the limit.");
  }
  T3_LET(waiting, state_.pendingCount(now_));
  T3_LET(withWindows, state_.pendingCount(Time::max()));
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

HookAnswer Reception::tooLong() {
  HookAnswer answer = log(
      HookOutcome::DispatchFailed,
      "The prompt is longer than 120,000 characters. Have the template take only the fields that it needs.");
  answer.outcome = "prompt_too_long";
  return answer;
}

std::string Reception::render() {
  RenderedPrompt prompt = fields_.render(task_.prompt, arrival_.markId);
  entry_.summary.missingFields = std::move(prompt.missingFields);
  entry_.detail.renderedPrompt = firstBytes(prompt.text, loggedBytes);
  return std::move(prompt.text);
}

HookAnswer Reception::log(HookOutcome outcome, std::optional<std::string> error) {
  entry_.summary.outcome = outcome;
  entry_.summary.error = std::move(error);
  entry_.detail.query = toStore(task_, "query", request_.query);
  entry_.detail.headers = toStore(task_, "headers", request_.headers);
  entry_.body = request_.body.substr(0, entry_.summary.authentic ? request_.body.size() : loggedBytes);
  if (relayId_) {
    changes_.keys.push_back({task_.id, "relay " + *relayId_, std::nullopt, now_ + relayIdLife});
  }
  HookAnswer answer{.outcome = nameOf(outcome), .deliveryId = entry_.summary.id};
  changes_.delivery = std::move(entry_);
  return answer;
}

HookAnswer Reception::refuse(HookOutcome outcome, int status, std::string_view error, std::string why) {
  return {.status = status, .outcome = log(outcome, std::move(why)).outcome, .error = error};
}

HookAnswer Reception::overLimit(std::string_view error, std::string why) {
  if (std::exchange(budgets_.lastRefusal, now_) <= now_ - 1min) {
    // The relay sends it again, so its id is not used up.
    relayId_.reset();
    entry_.summary.id = "delivery:" + arrival_.newId;
    log(HookOutcome::RateLimited, std::move(why));
  }
  return {.status = 429, .outcome = error, .error = error};
}

} // namespace

Result<HookDecision> decide(const ScheduleState& state, HookBudgets& budgets, const HookArrival& arrival,
                            Time now) {
  return Reception(state, budgets, arrival, now).decide();
}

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

} // namespace t3::core
