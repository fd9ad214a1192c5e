#include "../output.hpp"
#include "commands.hpp"

#include <nlohmann/json.hpp>

namespace t3::cli {

Result<ExitCode> threadShareCommand(Parser& parser) {
  std::string thread;
  parser.argument("thread", thread, threadHelp);
  return parser.run([&](const Context& context) -> Result<ExitCode> {
    T3_LET(share, context.callOnce("thread_share", {{"threadId", thread}}, std::nullopt));
    context.report(share, textAt(share, "url"));
    printNote(fmt::format("It shows the conversation and the commands' output to one browser, until {}.",
                          textAt(share, "expiresAt")));
    printWarnings(share);
    return ExitCode::Success;
  });
}

Result<ExitCode> threadUnshareCommand(Parser& parser) {
  std::string thread;
  parser.argument("thread", thread, threadHelp);
  return parser.run([&](const Context& context) -> Result<ExitCode> {
    T3_LET(ended, context.callChangingThreads("thread_unshare", {{"threadId", thread}}));
    context.report(ended, "The thread is not shared.");
    return ExitCode::Success;
  });
}

} // namespace t3::cli
