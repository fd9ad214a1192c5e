// A webhook task's log, and trying requests on it.

#include "t3/workers/hooks.hpp"

#include "schedules.hpp"

#include "t3/base/hash.hpp"
#include "t3/base/random.hpp"
#include "t3/base/text.hpp"
#include "t3/store/automation.hpp"
#include "t3/workflows/rights.hpp"

namespace t3::ops {
namespace {

using workers::hooksPath;

Result<> checkIsHook(const Schedule& task) {
  return task.webhook() != nullptr
             ? Result<>()
             : invalid("Task {} is not a webhook task. `t3 schedule history` shows its runs.", task.id.value);
}

Result<DeliveryView> summaryView(const Call& call, Reader& reader, const HookDelivery& delivery) {
  DeliveryView view{.id = delivery.id,
                    .taskId = delivery.taskId,
                    .receivedAt = delivery.receivedAt,
                    .method = delivery.method,
                    .contentType = onlyIf(!call.caller.ceiling, delivery.contentType),
                    .bodyBytes = delivery.bodyBytes,
                    .outcome = delivery.outcome,
                    .signatureVerified = delivery.signatureVerified,
                    .missingFields = delivery.missingFields,
                    .error = delivery.error,
                    .redeliveryOf = delivery.redeliveryOf};
  if (delivery.outcome != HookOutcome::Accepted && delivery.outcome != HookOutcome::Coalesced) {
    return view;
  }
  // A window is named after its first request, and runs its last.
  T3_LET(firing, store::firingOfDelivery(reader, delivery.id));
  T3_LET(opened, firing ? std::nullopt : store::firing(reader, delivery.id));
  if (opened) {
    view.outcome = HookOutcome::Coalesced;
  }
  if (firing) {
    view.outcome = HookOutcome::Accepted;
    view.threadId.emplace(firing->threadId);
    view.runId.emplace(firing->runId);
    view.status = firing->status;
    view.pendingWindow = onlyIf(firing->windowKey.has_value(), true);
    view.windowClosesAt = onlyIf(firing->windowKey.has_value(), firing->slot);
  }
  return view;
}

Map<std::string> redactedView(const std::vector<NamedValue>& values) {
  Map<std::string> view;
  for (const auto& [name, value] : values) {
    view[name] = isSensitiveName(name) ? std::string(redactedValue)
                 : view.contains(name) ? view.at(name) + ", " + value
                                       : value;
  }
  return view;
}

Result<DeliveryDetail> detailView(const Call& call, Reader& reader, const std::string& prefix) {
  T3_LET(delivery, store::deliveryByPrefix(reader, prefix));
  if (call.caller.reach) {
    T3_LET(task, store::scheduleByPrefix(reader, delivery.summary.taskId.value));
    T3_TRY(checkReach(call.caller, task));
  }
  T3_LET(summary, summaryView(call, reader, delivery.summary));
  DeliveryDetail view{std::move(summary), delivery.detail.renderedPrompt};
  if (!call.caller.ceiling) {
    view.query = redactedView(delivery.detail.query);
    view.headers = redactedView(delivery.detail.headers);
    view.body = firstBytes(cleanUtf8(delivery.body), loggedBytes);
    view.bodyTruncated = std::cmp_greater(delivery.summary.bodyBytes, loggedBytes);
  }
  return view;
}

Reply<HookDeliveries> deliveries(Call& call, const HookDeliveries::Args& args) {
  co_return co_await call.engine.read([&](Reader& reader) -> Result<HookDeliveries::Result> {
    if (args.deliveryId) {
      T3_LET(detail, detailView(call, reader, *args.deliveryId));
      return HookDeliveries::Result{.delivery = std::move(detail)};
    }
    T3_LET(prefix, need(args.scheduledTaskId, "scheduledTaskId"));
    T3_LET(task, store::scheduleByPrefix(reader, prefix));
    T3_TRY(checkIsHook(task));
    T3_LET(page, store::deliveries(reader, task.id, args.cursor, args.limit));
    std::vector<DeliveryView> views;
    for (const HookDelivery& delivery : page.rows) {
      T3_LET(summary, summaryView(call, reader, delivery));
      views.push_back(std::move(summary));
    }
    return HookDeliveries::Result{std::move(views), Nullable(page.nextCursor)};
  });
}

NamedValues pairsOf(const std::vector<NamedValue>& values) {
  return mapped(values, [](const NamedValue& each) { return std::pair(each.name, each.value); });
}

Reply<HookRedeliver> redeliver(Call& call, const HookRedeliver::Args& args) {
  T3_CO_LET(logged, co_await call.engine.read(
                        [&](Reader& reader) { return store::deliveryByPrefix(reader, args.deliveryId); }));
  T3_CO_LET(locked, co_await lockToChange(call, logged.summary.taskId.value));
  T3_CO_TRY(checkIsHook(locked.task));
  HookArrival arrival{.request = {.method = logged.summary.method,
                                  .query = pairsOf(logged.detail.query),
                                  .headers = pairsOf(logged.detail.headers),
                                  .body = std::move(logged.body),
                                  .receivedAt = currentTime()},
                      .original = logged.summary};
  T3_CO_LET(answer, co_await workers::deliverHook(call.workers, locked.task.id, std::move(arrival)));
  co_return HookRedeliver::Result{answer.deliveryId, std::string(answer.outcome)};
}

Reply<HookRotate> rotate(Call& call, const HookRotate::Args& args) {
  T3_CO_LET(locked, co_await lockToChange(call, args.scheduledTaskId));
  T3_CO_TRY(checkIsHook(locked.task));
  Schedule task = locked.task;
  task.token = std::string(hookTokenPrefix) + randomToken();
  T3_CO_TRY(co_await saveEdit(call, &locked.task, task));
  co_return scheduleView(call, task, Url::Shown);
}

NamedValues givenPairs(const Map<Json>& given, bool foldsNames) {
  NamedValues pairs;
  for (const auto& [name, value] : given) {
    pairs.emplace_back(foldsNames ? lowerAscii(name) : name,
                       value.is_string() ? value.get<std::string>() : dumpJson(value));
  }
  return pairs;
}

Reply<HookTest> test(Call& call, const HookTest::Args& args) {
  T3_CO_LET(task, store::scheduleByPrefix(call.engine.lookup(), args.scheduledTaskId));
  T3_CO_TRY(checkIsHook(task));
  if (args.body.size() > maxHookBodyBytes) {
    co_return fail(ErrorCode::TooLarge, "The body is over the limit of 1 MiB. A real request would get 413.");
  }
  const HookRequest request{args.method,
                            std::string(hooksPath) + task.id.value,
                            givenPairs(args.query, false),
                            givenPairs(args.headers, true),
                            args.body,
                            currentTime()};
  const HookFields fields(request);
  const auto filters = mapped(task.webhook()->filters, [&](const Filter& filter) {
    return FilterOutcome{filter, fields.passes(filter)};
  });
  const bool passes =
      !handshakeIn(request.headers, request.body) && std::ranges::all_of(filters, &FilterOutcome::passed);
  const RenderedPrompt prompt = fields.render(task.prompt, toHex(randomBytes(6)));
  const Dedupe rules = task.webhook()->dedupe.value_or(Dedupe{});
  co_return HookTest::Result{.outcome = !passes ? "filtered"
                                        : countCharacters(prompt.text) > maxPromptCharacters
                                            ? "prompt_too_long"
                                            : "accepted",
                             .filters = filters,
                             .renderedPrompt = prompt.text,
                             .missingFields = prompt.missingFields,
                             .hasReplayKey = rules.replayKey && fields.key(*rules.replayKey),
                             .hasCoalesceKey = rules.coalesceKey && fields.key(*rules.coalesceKey)};
}

} // namespace

Handlers hookHandlers() {
  return {serve<HookDeliveries, deliveries>(), serve<HookRedeliver, redeliver>(), serve<HookRotate, rotate>(),
          serve<HookTest, test>()};
}

} // namespace t3::ops
