// `t3 hook`: what only a webhook task has.

#include "../inbox.hpp"
#include "../input.hpp"
#include "../output.hpp"
#include "commands.hpp"
#include "hook_options.hpp"
#include "task_display.hpp"
#include "task_options.hpp"

#include "t3/base/text.hpp"
#include "t3/core/hook_request.hpp"

#include <nlohmann/json.hpp>

namespace t3::cli {
namespace {

struct TestOptions {
  std::string task;
  std::string file;
  std::vector<std::string> headers;
  std::vector<std::string> query;
  std::optional<std::string> method;
};

Result<> checkStdin(const TaskOptions& task, const HookOptions& hook) {
  if (task.readsStdin() && hook.secretFile == "-") {
    return invalid("The prompt and the secret cannot both come from stdin. Give one of them another way.");
  }
  return {};
}

/// Its kind, as in "delivery:relay:", and the start of the rest.
std::string shortDeliveryId(const std::string& id) {
  const std::size_t rest = id.rfind(':') + 1;
  return id.starts_with("delivery:relay:") ? id : id.substr(0, rest) + shortId(id.substr(rest));
}

std::string describeFate(const Json& delivery) {
  if (const auto closes = optionalTextAt(delivery, "windowClosesAt")) {
    return "runs at " + *closes;
  }
  if (const auto thread = optionalTextAt(delivery, "threadId")) {
    return fmt::format("{} in thread {}", textAt(delivery, "status"), shortId(*thread));
  }
  return optionalTextAt(delivery, "error").value_or(textAt(delivery, "status"));
}

std::string describeLogged(const Json& delivery) {
  return fmt::format("{}  {}  {:<18}  {}", shortDeliveryId(textAt(delivery, "id")),
                     textAt(delivery, "receivedAt"), textAt(delivery, "outcome"), describeFate(delivery));
}

std::string section(std::string_view label, std::string_view text) {
  return trim(text).empty() ? "" : fmt::format("{}:\n{}", label, quotedLines(text));
}

std::string namedValues(const Json& values) {
  std::string lines;
  for (const auto& entry : values.items()) {
    lines += oneLine(entry.key() + ": " + textAt(values, entry.key())) + '\n';
  }
  return lines;
}

std::string describePrompt(const Json& holder) {
  return fieldLine("Missing", joinedTexts(arrayAt(holder, "missingFields"))) +
         section("Prompt", textAt(holder, "renderedPrompt"));
}

std::string describeDelivery(const Json& delivery) {
  return fieldLine("Delivery", textAt(delivery, "id")) + fieldLine("Task", textAt(delivery, "taskId")) +
         fieldLine("Received", textAt(delivery, "receivedAt")) +
         fieldLine("Request", fmt::format("{}, {} bytes, {}", textAt(delivery, "method"),
                                          integerAt(delivery, "bodyBytes").value_or(0),
                                          flagAt(delivery, "signatureVerified") ? "signature verified"
                                                                                : "not verified")) +
         fieldLine("Outcome", textAt(delivery, "outcome")) + fieldLine("Result", describeFate(delivery)) +
         section("Query", namedValues(member(delivery, "query"))) +
         section("Headers", namedValues(member(delivery, "headers"))) +
         section(flagAt(delivery, "bodyTruncated") ? "Start of the body" : "Body", textAt(delivery, "body")) +
         describePrompt(delivery);
}

Result<ExitCode> showDeliveries(const Context& context, const std::string& id, const LogOptions& log) {
  auto listed =
      log.print(context, "hook_deliveries", {{"scheduledTaskId", id}}, "deliveries", describeLogged);
  if (listed || listed.error().code != ErrorCode::TaskNotFound) {
    return listed;
  }
  auto one = context.callRetrying("hook_deliveries", {{"deliveryId", id}}, WithoutDaemon::UseStore);
  if (!one && one.error().code == ErrorCode::TaskNotFound) {
    return fail(ErrorCode::TaskNotFound, "No task or delivery has the id \"{}\". See `{}`.",
                ellipsize(id, 80), context.suggest({"schedule", "list"}));
  }
  T3_TRY(one);
  const Json& delivery = member(*one, "delivery");
  context.json ? printJson(delivery) : printText(describeDelivery(delivery));
  return ExitCode::Success;
}

Result<Json> parsePairs(const std::vector<std::string>& pairs, std::string_view flag, char separator) {
  Json values = Json::object();
  for (const std::string& typed : pairs) {
    const std::string pair = cleanUtf8(typed);
    const std::size_t at = pair.find(separator);
    if (at == 0 || at == std::string::npos) {
      return invalid("{} cannot be \"{}\". Write name{}value.", flag, ellipsize(pair, 40), separator);
    }
    values[std::string(trim(pair.substr(0, at)))] = trim(pair.substr(at + 1));
  }
  return values;
}

Result<ExitCode> testHook(const Context& context, const TestOptions& options) {
  T3_LET(headers, parsePairs(options.headers, "--header", ':'));
  T3_LET(query, parsePairs(options.query, "--query", '='));
  T3_LET(body, options.file == "-" ? readArgument("-", core::maxHookBodyBytes)
                                   : readFile(config::expandPath(options.file), core::maxHookBodyBytes));
  Json arguments{
      {"scheduledTaskId", options.task}, {"body", cleanUtf8(body)}, {"headers", headers}, {"query", query}};
  setIfGiven(arguments, "method", options.method);
  T3_LET(result, context.callRetrying("hook_test", arguments, WithoutDaemon::UseStore));
  std::string lines = fieldLine("Outcome", textAt(result, "outcome"));
  for (const Json& filter : arrayAt(result, "filters")) {
    lines += fieldLine(flagAt(filter, "passed") ? "Passes" : "Fails", describeFilter(filter));
  }
  lines += fieldLine("Replay key", flagAt(result, "hasReplayKey") ? "found" : "") +
           fieldLine("Coalesce key", flagAt(result, "hasCoalesceKey") ? "found" : "");
  context.json ? printJson(result) : printText(lines + describePrompt(result));
  return textAt(result, "outcome") == "accepted" ? ExitCode::Success : ExitCode::Failure;
}

} // namespace

Result<ExitCode> hookAddCommand(Parser& parser) {
  HookOptions hook;
  TaskOptions task;
  hook.declare(parser);
  task.declareAdd(parser);
  return parser.run([&](const Context& context) -> Result<ExitCode> {
    T3_TRY(checkStdin(task, hook));
    return task.add(context, [&](const Json& before) { return hook.read(before); });
  });
}

Result<ExitCode> hookEditCommand(Parser& parser) {
  HookOptions hook;
  TaskOptions task;
  hook.declare(parser);
  hook.declareRemovals(parser);
  task.declareEdit(parser);
  return parser.run([&](const Context& context) -> Result<ExitCode> {
    T3_TRY(checkStdin(task, hook));
    return task.edit(context, [&](const Json& before) { return hook.read(before); });
  });
}

Result<ExitCode> hookDeliveriesCommand(Parser& parser) {
  std::string id;
  LogOptions log;
  parser.argument("id", id, "A task's, to list its deliveries, or a delivery's, to print it");
  log.declare(parser);
  return parser.run([&](const Context& context) { return showDeliveries(context, cleanUtf8(id), log); });
}

Result<ExitCode> hookRedeliverCommand(Parser& parser) {
  std::string id;
  parser.argument("delivery", id, "From `t3 hook deliveries`; the start of its id will do");
  return parser.run([&](const Context& context) -> Result<ExitCode> {
    const Json arguments{{"deliveryId", cleanUtf8(id)}};
    // A wrong id starts no daemon.
    T3_TRY(context.callRetrying("hook_deliveries", arguments, WithoutDaemon::UseStore));
    T3_LET(result, context.call("hook_redeliver", arguments, context.needingDaemon()));
    context.report(result, fmt::format("{}  {}", textAt(result, "deliveryId"), textAt(result, "outcome")));
    return textAt(result, "outcome") == "accepted" ? ExitCode::Success : ExitCode::Failure;
  });
}

Result<ExitCode> hookRotateCommand(Parser& parser) {
  std::string id;
  parser.argument("task", id, taskHelp);
  return parser.run([&](const Context& context) -> Result<ExitCode> {
    T3_LET(task, context.call("hook_rotate", {{"scheduledTaskId", cleanUtf8(id)}}, WithoutDaemon::UseStore));
    context.report(task, textAt(task, "webhookUrl"));
    if (!context.json) {
      printNote("The old URL no longer works. Give the sender this one.");
    }
    return ExitCode::Success;
  });
}

Result<ExitCode> hookTestCommand(Parser& parser) {
  TestOptions options;
  parser.argument("task", options.task, taskHelp);
  parser.argument("file", options.file, "The request's body, or - for stdin");
  parser.option("--header NAME:VALUE", options.headers, "A header of the request; repeatable");
  parser.option("--query NAME=VALUE", options.query, "A query parameter; repeatable");
  parser.option("--method METHOD", options.method, "GET, POST, PUT or PATCH; POST by default");
  return parser.run([&](const Context& context) { return testHook(context, options); });
}

} // namespace t3::cli
