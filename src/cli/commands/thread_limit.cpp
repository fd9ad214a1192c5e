#include "../inbox.hpp"
#include "commands.hpp"
#include "task_display.hpp"

#include <nlohmann/json.hpp>

namespace t3::cli {
namespace {

/// A flag and its opposite.
struct Switch {
  bool on = false;
  bool off = false;

  [[nodiscard]] Result<> addTo(Json& arguments, const char* key, std::string_view name) const {
    if (on && off) {
      return invalid("--{0} and --no-{0} say the opposite. Keep one.", name);
    }
    if (on || off) {
      arguments[key] = on;
    }
    return {};
  }
};

Result<ExitCode> chooseRecovery(const Context& context, const Json& arguments) {
  T3_LET(result, context.callChangingThreads("thread_limit_recovery", arguments));
  if (flagAt(arguments, "autoResume") && !context.noStart) {
    T3_TRY(context.call("server_status", Json::object(), WithoutDaemon::Start));
  }
  const Json& recovery = member(result, "limitRecovery");
  context.report(result, recovery.is_null() ? "The thread is not set to resume or snooze at a usage limit."
                                            : describeLimit(textAt(recovery, "resetAt"), recovery));
  if (flagAt(recovery, "autoResume")) {
    warnIfNoDaemon(context);
  }
  return ExitCode::Success;
}

} // namespace

Result<ExitCode> threadLimitCommand(Parser& parser) {
  std::string thread;
  Switch resume;
  Switch snooze;
  parser.argument("thread", thread, threadHelp);
  parser.flag("--resume", resume.on, "Go on by itself, once, when the limit resets");
  parser.flag("--no-resume", resume.off, "Cancel that");
  parser.flag("--snooze", snooze.on, "Stay out of the inbox until the limit resets");
  parser.flag("--no-snooze", snooze.off, "Cancel that");
  return parser.run([&](const Context& context) -> Result<ExitCode> {
    Json arguments{{"threadId", thread}};
    T3_TRY(resume.addTo(arguments, "autoResume", "resume"));
    T3_TRY(snooze.addTo(arguments, "snooze", "snooze"));
    return chooseRecovery(context, arguments);
  });
}

} // namespace t3::cli
