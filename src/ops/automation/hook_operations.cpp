// A webhook task's log, and trying requests on it.

#include "../rights.hpp"
#include "automation.hpp"
#include "delivery.hpp"
#include "schedules.hpp"
#include "secrets.hpp"

#include "t3/base/random.hpp"
#include "t3/base/text.hpp"

namespace t3::ops {
namespace {

using namespace core;
using store::Reader;

Result<> checkIsHook(const Schedule& task) {
  return task.webhook() != nullptr
             ? Result<>()
             : invalid("Task {} is not a webhook task. `t3 schedule history` shows its runs.", task.id.value);
}

Result<Json> summaryView(Reader& reader, const HookDelivery& delivery) {
  Json view = encode(delivery);
  view.erase("authentic");
  if (delivery.outcome != HookOutcome::Accepted && delivery.outcome != HookOutcome::Coalesced) {
    return view;
  }
  // A window is named after its first request, and runs its last.
  T3_LET(firing, store::firingOfDelivery(reader, delivery.id));
  T3_LET(opened, firing ? std::nullopt : store::firing(reader, delivery.id));
  if (opened) {
    view["outcome"] = nameOf(HookOutcome::Coalesced);
  }
  if (firing) {
    view["outcome"] = nameOf(HookOutcome::Accepted);
    view.update({{"threadId", encode(firing->threadId)},
                 {"runId", encode(firing->runId)},
                 {"status", nameOf(firing->status)}});
  }
  if (firing && firing->windowKey) {
    view.update({{"pendingWindow", true}, {"windowClosesAt", formatTime(firing->slot)}});
  }
  return view;
}

Json redactedView(const std::vector<store::NamedValue>& values) {
  Json view = Json::object();
  for (const auto& [name, value] : values) {
    view[name] = isSensitiveName(name) ? std::string(redacted)
                 : view.contains(name) ? textAt(view, name) + ", " + value
                                       : value;
  }
  return view;
}

Result<Json> detailView(const Call& call, Reader& reader) {
  T3_LET(delivery, store::deliveryByPrefix(reader, call.text("deliveryId")));
  if (call.caller.reach) {
    T3_LET(task, store::scheduleByPrefix(reader, delivery.summary.taskId.value));
    T3_TRY(checkReach(call.caller, task));
  }
  T3_LET(view, summaryView(reader, delivery.summary));
  view["renderedPrompt"] = encode(delivery.detail.renderedPrompt);
  // An agent sees a request's data only inside the marks of its prompt.
  if (!call.caller.ceiling) {
    view.update({{"query", redactedView(delivery.detail.query)},
                 {"headers", redactedView(delivery.detail.headers)},
                 {"body", firstBytes(cleanUtf8(delivery.body), store::loggedBytes)},
                 {"bodyTruncated", std::cmp_greater(delivery.summary.bodyBytes, store::loggedBytes)}});
  }
  return view;
}

Reply deliveries(Call& call) {
  const auto view = [&](Json delivery) {
    if (call.caller.ceiling) {
      delivery.erase("contentType");
    }
    return delivery;
  };
  co_return co_await call.engine.read([&](Reader& reader) -> Result<Json> {
    if (call.arguments.contains("deliveryId")) {
      T3_LET(detail, detailView(call, reader));
      return Json{{"delivery", view(std::move(detail))}};
    }
    T3_LET(prefix, call.need<std::string>("scheduledTaskId"));
    T3_LET(task, store::scheduleByPrefix(reader, prefix));
    T3_TRY(checkIsHook(task));
    T3_LET(page, store::deliveries(reader, task.id, call.get<std::int64_t>("cursor"),
                                   call.number("limit", 50, 1000)));
    Json result = {{"deliveries", Json::array()}, {"nextCursor", encode(page.nextCursor)}};
    for (const HookDelivery& delivery : page.rows) {
      T3_LET(summary, summaryView(reader, delivery));
      result["deliveries"].push_back(view(std::move(summary)));
    }
    return result;
  });
}

NamedValues pairsOf(const std::vector<store::NamedValue>& values) {
  NamedValues pairs;
  for (const auto& [name, value] : values) {
    pairs.emplace_back(name, value);
  }
  return pairs;
}

Reply redeliver(Call& call) {
  T3_CO_LET(logged, co_await call.engine.read([&](Reader& reader) {
    return store::deliveryByPrefix(reader, call.text("deliveryId"));
  }));
  T3_CO_LET(locked, co_await lockToChange(call, logged.summary.taskId.value));
  T3_CO_TRY(checkIsHook(locked.task));
  if (!logged.summary.authentic) {
    co_return invalid("That request failed the signature check, so nobody knows who sent it. Have the sender "
                      "send it again.");
  }
  if (std::ssize(logged.body) != logged.summary.bodyBytes) {
    co_return invalid("The log has only the start of that request's body. Have the sender send it again.");
  }
  if (!locked.task.enabled) {
    co_return invalid("The task is paused. Run `t3 schedule resume` first.");
  }
  const HookRequest request{logged.summary.method,        std::string(hooksPath) + locked.task.id.value,
                            pairsOf(logged.detail.query), pairsOf(logged.detail.headers),
                            std::move(logged.body),       currentTime()};
  Delivery delivery(call.services, locked.task, request, std::nullopt);
  T3_CO_LET(answer, delivery.repeat(logged.summary));
  if (answer.deliveryId.empty()) {
    co_return fail(ErrorCode::RateLimited, "The task is at its limit ({}). Try again in a minute.",
                   answer.error);
  }
  T3_CO_TRY(co_await save(call.engine, std::move(delivery.changes())));
  co_return Json{{"deliveryId", answer.deliveryId}, {"outcome", answer.outcome}};
}

Reply rotate(Call& call) {
  T3_CO_LET(locked, co_await lockToChange(call, call.text("scheduledTaskId")));
  T3_CO_TRY(checkIsHook(locked.task));
  Schedule task = locked.task;
  task.token = std::string(hookTokenPrefix) + randomToken();
  T3_CO_TRY(co_await saveEdit(call, &locked.task, task));
  co_return scheduleView(call.services, task, Url::Shown);
}

NamedValues givenPairs(const Call& call, std::string_view group) {
  NamedValues pairs;
  for (const auto& [name, value] : member(call.arguments, group).items()) {
    pairs.emplace_back(group == "headers" ? lowerAscii(name) : name,
                       value.is_string() ? value.get<std::string>() : dumpJson(value));
  }
  return pairs;
}

Reply test(Call& call) {
  T3_CO_LET(task, store::scheduleByPrefix(call.engine.lookup(), call.text("scheduledTaskId")));
  T3_CO_TRY(checkIsHook(task));
  if (call.text("body").size() > maxHookBodyBytes) {
    co_return fail(ErrorCode::TooLarge, "The body is over the limit of 1 MiB. A real request would get 413.");
  }
  const HookRequest request{call.get<std::string>("method").value_or("POST"),
                            std::string(hooksPath) + task.id.value,
                            givenPairs(call, "query"),
                            givenPairs(call, "headers"),
                            call.text("body"),
                            currentTime()};
  const HookFields fields(request);
  Json filters = Json::array();
  bool passes = !handshakeIn(request.headers, request.body);
  for (const Filter& filter : task.webhook()->filters) {
    filters.push_back(encode(filter));
    filters.back()["passed"] = fields.passes(filter);
    passes = passes && flagAt(filters.back(), "passed");
  }
  const RenderedPrompt prompt = renderPrompt(task, fields);
  const Dedupe rules = task.webhook()->dedupe.value_or(Dedupe{});
  co_return Json{{"outcome", !passes                                              ? "filtered"
                             : countCharacters(prompt.text) > maxPromptCharacters ? "prompt_too_long"
                                                                                  : "accepted"},
                 {"filters", std::move(filters)},
                 {"renderedPrompt", prompt.text},
                 {"missingFields", prompt.missingFields},
                 {"hasReplayKey", rules.replayKey && fields.key(*rules.replayKey)},
                 {"hasCoalesceKey", rules.coalesceKey && fields.key(*rules.coalesceKey)}};
}

} // namespace

Operations hookOperations() {
  using namespace schema;
  return {
      {"hook_deliveries",
       "Lists the requests that a webhook task has had, newest first, or gives one with its prompt.",
       Right::Read,
       [] {
         return object({scheduledTaskId(false),
                        optional("deliveryId", text(256), "Give only this one, in detail."),
                        optional("cursor", integer(0)), optional("limit", integer(1), "50 by default.")});
       },
       deliveries},
      {"hook_redeliver", "Runs a logged request again, with its task's filters and prompt as they are now.",
       Right::Operate, [] { return object({required("deliveryId", text(256))}); }, redeliver},
      {"hook_rotate", "Gives a webhook task a new URL. The old one stops working.", Right::Operate,
       [] { return object({scheduledTaskId(true)}); }, rotate},
      {"hook_test", "Shows which filters a request would pass, and its prompt. Nothing runs or is stored.",
       Right::Read,
       [] {
         return object({scheduledTaskId(true), optional("body", anyText()), optional("headers", object({})),
                        optional("query", object({})),
                        optional("method", choice({"GET", "POST", "PUT", "PATCH"}))});
       },
       test},
  };
}

} // namespace t3::ops
