#include "../command.hpp"

namespace t3::cli {
namespace {

T3_RECORD(CallFlags,
  (string, operation, argument("operation", "Its name, like t3_project_list"))
  (string, text,
    argument("[arguments]", "A JSON object, or - for stdin (default: {})").as(Typed::Text), "{}"));

Exit callOperation(const Context& context, const CallFlags& flags) {
  // The name becomes part of a URL.
  if (flags.operation.empty() ||
      flags.operation.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != std::string::npos) {
    return fail(ErrorCode::UnknownOperation, "\"{}\" is not an operation. Give a name like t3_project_list.",
                ellipsize(flags.operation, 40));
  }
  T3_LET(arguments, parseJson(flags.text));
  if (!arguments.is_object()) {
    return invalid(R"(The arguments are not a JSON object. Write them like '{{"threadId":"..."}}'.)");
  }
  T3_LET(result, context.callByName(flags.operation, arguments));
  printJson(result);
  return {};
}

} // namespace

Commands callCommands() {
  Command call = command<callOperation>("call", "Call any operation, with JSON in and out");
  call.failsInJson = true;
  return {call};
}

} // namespace t3::cli
