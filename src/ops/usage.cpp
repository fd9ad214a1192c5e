#include "t3/store/usage.hpp"

#include "table.hpp"

namespace t3::ops {
namespace {

Json windowView(const store::ReportedWindow& reported, Time now) {
  Json view = encode(reported.window);
  view["reportedAt"] = formatTime(reported.reportedAt);
  // Nothing has been heard of the window that came after.
  view["hasReset"] = reported.window.resetsAt && *reported.window.resetsAt <= now;
  return view;
}

Reply usage(Call& call) {
  const Time now = currentTime();
  const Time since = now - std::chrono::days(call.number("days", 30, 366) - 1);
  const auto known = call.engine.providers();
  co_return co_await call.engine.read([&](store::Reader& reader) -> Result<Json> {
    T3_LET(windows, store::usageWindows(reader));
    T3_LET(days, store::usageDays(reader, since));
    Json providers = Json::array();
    for (const engine::Provider& provider : known->all()) {
      Json view = {{"providerInstanceId", provider.instance.id},
                   {"driverKind", provider.instance.driver},
                   {"windows", Json::array()}};
      for (const store::ReportedWindow& reported : windows) {
        if (reported.instanceId == provider.instance.id) {
          view["windows"].push_back(windowView(reported, now));
        }
      }
      core::Usage total;
      std::int64_t runs = 0;
      for (const store::UsageDay& day : days) {
        if (day.providerInstanceId == provider.instance.id) {
          total += day.usage;
          runs += day.runs;
        }
      }
      view.update({{"runs", runs}, {"usage", encode(total)}});
      providers.push_back(std::move(view));
    }
    return Json{{"providers", std::move(providers)}, {"days", encode(days)}};
  });
}

} // namespace

Operations usageOperations() {
  using namespace schema;
  return {
      {"t3_usage",
       "Gives each provider's usage windows as last reported, and the tokens and cost of runs by day and "
       "project.",
       Right::Read,
       [] { return object({optional("days", integer(1), "How many, in UTC: 30 by default, 366 at most.")}); },
       usage}};
}

} // namespace t3::ops
