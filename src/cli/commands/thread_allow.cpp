#include "commands.hpp"

#include <nlohmann/json.hpp>

namespace t3::cli {

Result<ExitCode> threadAllowCommand(Parser& parser) {
  std::string thread;
  std::string host;
  parser.argument("thread", thread, threadHelp);
  parser.argument("host", host, "Such as example.com, *.example.com or example.com:8443");
  return parser.run([&](const Context& context) -> Result<ExitCode> {
    T3_LET(result, context.call("thread_allow_host", {{"threadId", thread}, {"host", host}},
                                WithoutDaemon::UseStore));
    context.report(result, fmt::format("The thread may reach {}. Send it a message to try again.",
                                       textAt(result, "host")));
    return ExitCode::Success;
  });
}

} // namespace t3::cli
