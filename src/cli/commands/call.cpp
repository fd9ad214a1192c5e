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

struct CallOptions {
  std::string operation;
  std::optional<std::string> json;
};

WithoutDaemon policyFor(const Context& context, std::string_view operation, const Json& arguments) {
  if (operation.starts_with("server_")) {
    return WithoutDaemon::Refuse;
  }
  const std::string& action = textAt(arguments, "action");
  const bool onlyReads = action == "list" || action == "read";
  const bool needsDaemon =
      !onlyReads && std::ranges::find(agentOperations, operation) != agentOperations.end();
  return needsDaemon ? context.needingDaemon() : WithoutDaemon::UseStore;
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
  T3_LET(result,
         context.call(options.operation, arguments, policyFor(context, options.operation, arguments)));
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
