#include "../input.hpp"
#include "../output.hpp"
#include "commands.hpp"

#include "t3/base/codec.hpp"
#include "t3/core/agent_events.hpp"

namespace t3::cli {
namespace {

constexpr std::uint64_t maxDays = 366;

/// Like "45 min", "3 h 5 min" or "6 d 2 h".
std::string describeSpan(Duration span) {
  const auto minutes = std::max<std::int64_t>(std::chrono::ceil<std::chrono::minutes>(span).count(), 0);
  const auto hours = minutes / 60;
  if (hours >= 24) {
    return fmt::format("{} d {} h", hours / 24, hours % 24);
  }
  return hours > 0 ? fmt::format("{} h {} min", hours, minutes % 60) : fmt::format("{} min", minutes);
}

Result<std::string> describeWindow(const Json& view) {
  T3_LET(window, decode<core::UsageWindow>(view));
  if (flagAt(view, "hasReset")) {
    return fmt::format("{}: was reset at {}, and has not been reported since", window.id,
                       textAt(view, "resetsAt"));
  }
  std::string line = fmt::format("{}: {:.0f}% used", window.id, window.usedPercent);
  if (window.resetsAt) {
    line += fmt::format(", resets in {} ({})", describeSpan(*window.resetsAt - currentTime()),
                        formatTime(*window.resetsAt));
  }
  return line;
}

Result<> printProvider(const Json& provider, std::uint64_t days) {
  printLine(textAt(provider, "providerInstanceId"));
  for (const Json& window : arrayAt(provider, "windows")) {
    T3_LET(line, describeWindow(window));
    printLine("  " + line);
  }
  T3_LET(usage, decode<core::Usage>(member(provider, "usage")));
  printLine(fmt::format("  Runs {}: {}", days == 1 ? "today" : fmt::format("in {} days", days),
                        integerAt(provider, "runs").value_or(0)));
  printLine(fmt::format("  Tokens: {} input, {} cached input, {} output", usage.inputTokens,
                        usage.cachedInputTokens, usage.outputTokens));
  printLine(usage.costUsd ? fmt::format("  Cost: ${:.2f}", *usage.costUsd) : "  Cost: not reported");
  return {};
}

Result<ExitCode> showUsage(const Context& context, const std::optional<std::string>& given) {
  T3_LET(days, parseNumber("--days", given.value_or("30"), maxDays, 1));
  T3_LET(result, context.callRetrying("t3_usage", {{"days", days}}, WithoutDaemon::UseStore));
  if (context.json) {
    printJson(result);
    return ExitCode::Success;
  }
  bool used = false;
  for (const Json& provider : arrayAt(result, "providers")) {
    if (integerAt(provider, "runs") > 0 || !arrayAt(provider, "windows").empty()) {
      T3_TRY(printProvider(provider, days));
      used = true;
    }
  }
  if (!used) {
    printNote("No run has ended in that time, and no provider has reported its allowance.");
  }
  return ExitCode::Success;
}

} // namespace

Result<ExitCode> usageCommand(Parser& parser) {
  std::optional<std::string> days;
  parser.option("--days COUNT", days, "How many to add up, in UTC and with today (default: 30)");
  return parser.run([&](const Context& context) { return showUsage(context, days); });
}

} // namespace t3::cli
