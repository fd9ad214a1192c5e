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
    const std::string allowed = textAt(result, "host");
    const bool isLocal = allowed.starts_with("localhost:") || allowed.starts_with("127.0.0.1:");
    context.report(result,
                   fmt::format("The thread may reach {}. {} to try again.", allowed,
                               isLocal ? "Stop it, so that its agent starts anew, and send it a message"
                                       : "Send it a message"));
    return ExitCode::Success;
  });
}

} // namespace t3::cli
