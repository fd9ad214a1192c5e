#include "../inbox.hpp"
#include "../input.hpp"
#include "../output.hpp"
#include "commands.hpp"

#include "t3/base/text.hpp"

#include <nlohmann/json.hpp>

namespace t3::cli {
namespace {

constexpr std::size_t maxBodyBytes = 16U << 20U;

/// They may start, stop, answer or wait for an agent, which only a daemon can do.
constexpr auto agentOperations = std::to_array<std::string_view>(
    {"t3_thread_launch", "t3_thread_send", "t3_thread_interrupt", "t3_thread_wait", "t3_queue",
     "t3_pending_request", "request_respond", "run_watch"});

/// The store is enough for them, unless a thread has a live agent.
constexpr auto threadChanges = std::to_array<std::string_view>(
    {"t3_thread_organize", "t3_thread_update", "t3_thread_configure", "thread_set_modes", "thread_delete",
     "t3_project_delete", "t3_project_update"});

struct CallOptions {
  std::string operation;
  std::optional<std::string> json;
};

bool needsDaemon(std::string_view operation, const Json& arguments) {
  const std::string& action = textAt(arguments, "action");
  if (std::ranges::find(agentOperations, operation) != agentOperations.end()) {
    return action != "list" && action != "read";
  }
  return action == "regenerate_title" || (operation == "events_read" && flagAt(arguments, "wait"));
}

Result<Json> callWhereItBelongs(const Context& context, std::string_view operation, const Json& arguments) {
  if (operation.starts_with("server_")) {
    return context.call(operation, arguments, WithoutDaemon::Refuse);
  }
  if (operation == "inbox_respond") {
    return respondInInbox(context, arguments);
  }
  if (needsDaemon(operation, arguments)) {
    return context.call(operation, arguments, context.needingDaemon());
  }
  if (std::ranges::find(threadChanges, operation) != threadChanges.end()) {
    return context.callChangingThreads(operation, arguments);
  }
  return context.call(operation, arguments, WithoutDaemon::UseStore);
}

Result<ExitCode> callOperation(const Context& context, const CallOptions& options) {
  // The name becomes part of a URL.
  if (options.operation.empty() ||
      options.operation.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != std::string::npos) {
    return fail(ErrorCode::UnknownOperation, "\"{}\" is not an operation. Give a name like t3_project_list.",
                ellipsize(options.operation, 40));
  }
  T3_LET(text, readArgument(options.json.value_or("{}"), maxBodyBytes));
  T3_LET(arguments, parseJson(text));
  if (!arguments.is_object()) {
    return invalid(R"(The arguments are not a JSON object. Write them like '{{"threadId":"..."}}'.)");
  }
  T3_LET(result, callWhereItBelongs(context, options.operation, arguments));
  printJson(result);
  return ExitCode::Success;
}

} // namespace

Result<ExitCode> callCommand(Parser& parser) {
  CallOptions options;
  parser.argument("operation", options.operation, "Its name, like t3_project_list");
  parser.argument("arguments", options.json, "A JSON object, or - for stdin (default: {})");
  const auto code = parser.run([&](const Context& context) { return callOperation(context, options); });
  if (!code) {
    printJson({{"code", nameOf(code.error().code)}, {"message", code.error().message}});
  }
  return code.value_or(ExitCode::Failure);
}

} // namespace t3::cli
