// `t3 hook`: what only a webhook task has.

#include "../command.hpp"
#include "../inbox.hpp"
#include "hook_flags.hpp"
#include "task_flags.hpp"

namespace t3::cli {
namespace {

constexpr std::array hookRefusals{
    Refusal{"--secret", "would show the secret to other users. Use --secret-file or --secret-env."}};

T3_RECORD(AddHookFlags, (HookFlags, hook, inlined) (AddTaskFlags, add, inlined));
T3_RECORD(EditHookFlags,
  (HookFlags, hook, inlined) (HookRemovals, removals, inlined) (EditTaskFlags, edit, inlined));

Exit addHook(const Context& context, AddHookFlags& flags) {
  T3_LET(schedule, readHook(context, flags.hook, {}, nullptr));
  return addTask(context, flags.add, schedule);
}

Exit editHook(const Context& context, EditHookFlags& flags) {
  T3_LET(before, readTask(context, flags.edit.id));
  const auto* hook = std::get_if<core::Webhook>(&before.schedule);
  if (hook == nullptr) {
    return invalid("That is not a webhook task. Change it with `t3 schedule edit`.");
  }
  T3_LET(schedule, readHook(context, flags.hook, flags.removals, hook));
  return editTask(context, flags.edit, before, schedule);
}

/// Its kind, as in "delivery:relay:", and the start of the rest.
std::string shortDeliveryId(const std::string& id) {
  const std::size_t rest = id.rfind(':') + 1;
  return id.starts_with("delivery:relay:") ? id : id.substr(0, rest) + shortId(id.substr(rest));
}

string describeFate(const DeliveryView& delivery) {
  const string status(delivery.status ? nameOf(*delivery.status) : "");
  if (delivery.windowClosesAt) {
    return "runs at " + formatTime(*delivery.windowClosesAt);
  }
  if (delivery.threadId && *delivery.threadId) {
    return fmt::format("{} in thread {}", status, shortId((*delivery.threadId)->value));
  }
  return delivery.error.value_or(status);
}

void printLogged(const DeliveryView& delivery) {
  printLine(
      trim(fmt::format("{}  {}  {:<18}  {}", shortDeliveryId(delivery.id), formatTime(delivery.receivedAt),
                       nameOf(delivery.outcome), describeFate(delivery))));
}

std::string section(std::string_view label, std::string_view text) {
  return trim(text).empty() ? "" : fmt::format("{}:\n{}", label, quotedLines(text));
}

string namedValues(const optional<Map<string>>& values) {
  string lines;
  for (const auto& [name, value] : values.value_or(Map<string>())) {
    lines += oneLine(fmt::format("{}: {}", name, value)) + '\n';
  }
  return lines;
}

string describePrompt(const vector<string>& missingFields, std::string_view prompt) {
  return fieldLine("Missing", fmt::format("{}", fmt::join(missingFields, ", "))) + section("Prompt", prompt);
}

string describeDelivery(const DeliveryDetail& detail) {
  const DeliveryView& delivery = detail.summary;
  return fieldLine("Delivery", delivery.id) + fieldLine("Task", delivery.taskId.value) +
         fieldLine("Received", formatTime(delivery.receivedAt)) +
         fieldLine("Request",
                   fmt::format("{}, {} bytes, {}", delivery.method, delivery.bodyBytes,
                               delivery.signatureVerified ? "signature verified" : "not verified")) +
         fieldLine("Outcome", nameOf(delivery.outcome)) + fieldLine("Result", describeFate(delivery)) +
         section("Query", namedValues(detail.query)) + section("Headers", namedValues(detail.headers)) +
         section(detail.bodyTruncated == true ? "Start of the body" : "Body", detail.body.value_or("")) +
         describePrompt(delivery.missingFields, detail.renderedPrompt.value_or(""));
}

Exit showDeliveries(const Context& context, const HookDeliveries::Args& args) {
  auto found = context.call<HookDeliveries>(args);
  if (!found && found.error().code == ErrorCode::TaskNotFound) {
    found = context.call<HookDeliveries>({.deliveryId = args.scheduledTaskId});
  }
  if (!found && found.error().code == ErrorCode::TaskNotFound) {
    return fail(ErrorCode::TaskNotFound, "No task or delivery has the id \"{}\". See `{}`.",
                ellipsize(args.scheduledTaskId.value(), 80), context.suggest({"schedule", "list"}));
  }
  T3_TRY(found);
  if (found->delivery) {
    context.json ? printJson(found->raw["delivery"]) : printText(describeDelivery(*found->delivery));
  } else {
    context.list(found->raw["deliveries"], found->deliveries.value(), printLogged,
                 "There are no deliveries yet.");
    noteOlderEntries(context, found->nextCursor && *found->nextCursor, args.limit);
  }
  return {};
}

Exit redeliver(const Context& context, const HookRedeliver::Args& args) {
  // A wrong id starts no daemon.
  T3_TRY(context.call<HookDeliveries>({.deliveryId = args.deliveryId}));
  T3_LET(result, context.call<HookRedeliver>(args));
  context.report(result.raw, fmt::format("{}  {}", result.deliveryId, result.outcome));
  return result.outcome == nameOf(core::HookOutcome::Accepted) ? ExitCode::Success : ExitCode::Failure;
}

void printRotated(const Context& /*context*/, const ScheduleView& task) {
  printLine(task.webhookUrl.value_or(""));
  printNote("The old URL no longer works. Give the sender this one.");
}

T3_RECORD(TestHookFlags,
  (HookTest::Args, args, inlined)
  (vector<string>, headerLines, flag("--header NAME:VALUE", "A header of the request"))
  (vector<string>, queryPairs, flag("--query NAME=VALUE", "A query parameter")));

Result<> readPairs(const vector<string>& pairs, std::string_view name, char separator, Map<Json>& values) {
  for (const string& pair : pairs) {
    const std::size_t at = pair.find(separator);
    if (at == 0 || at == string::npos) {
      return invalid("{} cannot be \"{}\". Write name{}value.", name, ellipsize(pair, 40), separator);
    }
    values[string(trim(pair.substr(0, at)))] = trim(pair.substr(at + 1));
  }
  return {};
}

Exit testHook(const Context& context, TestHookFlags& flags) {
  T3_TRY(readPairs(flags.headerLines, "--header", ':', flags.args.headers));
  T3_TRY(readPairs(flags.queryPairs, "--query", '=', flags.args.query));
  T3_LET(result, context.call<HookTest>(flags.args));
  string lines = fieldLine("Outcome", result.outcome);
  for (const auto& [filter, passed] : result.filters) {
    lines += fieldLine(passed ? "Passes" : "Fails", describeFilter(filter));
  }
  lines += fieldLine("Replay key", result.hasReplayKey ? "found" : "") +
           fieldLine("Coalesce key", result.hasCoalesceKey ? "found" : "") +
           describePrompt(result.missingFields, result.renderedPrompt);
  context.json ? printJson(result.raw) : printText(lines);
  return result.outcome == nameOf(core::HookOutcome::Accepted) ? ExitCode::Success : ExitCode::Failure;
}

} // namespace

Commands hookCommands() {
  return {
      command<addHook>("hook add", "Run a prompt when a webhook arrives").refusing(hookRefusals),
      command<editHook>("hook edit", "Change a webhook task").refusing(hookRefusals),
      command<HookDeliveries, showDeliveries>("hook deliveries",
                                              "List a webhook task's deliveries, or print one"),
      command<HookRedeliver, redeliver>("hook redeliver", "Run a logged delivery again"),
      printing<HookRotate, printRotated>("hook rotate", "Give a webhook task a new URL"),
      command<HookTest, testHook>("hook test", "Show what a request would do, and run nothing"),
  };
}

} // namespace t3::cli
