#include "t3/store/usage.hpp"

#include "handlers.hpp"

#include "t3/contract/providers.hpp"

namespace t3::ops {
namespace {

Reply<UsageReport> usage(Call& call, const UsageReport::Args& args) {
  const Time now = currentTime();
  const Time since = now - std::chrono::days(args.days - 1);
  const auto known = call.engine.providers();
  co_return co_await call.engine.read([&](store::Reader& reader) -> Result<UsageReport::Result> {
    T3_LET(windows, store::usageWindows(reader));
    T3_LET(days, store::usageDays(reader, since));
    UsageReport::Result report{.days = days};
    for (const engine::Provider& provider : known->all()) {
      ProviderUsage view{provider.instance.id, provider.instance.driver};
      for (const auto& [instanceId, reportedAt, window] : windows) {
        if (instanceId == provider.instance.id) {
          view.windows.push_back({window, reportedAt, window.resetsAt && *window.resetsAt <= now});
        }
      }
      for (const store::UsageDay& day : days) {
        if (day.providerInstanceId == provider.instance.id) {
          view.usage += day.usage;
          view.runs += day.runs;
        }
      }
      report.providers.push_back(std::move(view));
    }
    return report;
  });
}

} // namespace

Handlers usageHandlers() {
  return {serve<UsageReport, usage>()};
}

} // namespace t3::ops
