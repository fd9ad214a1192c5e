#include "t3/store/usage.hpp"

#include "database.hpp"

namespace t3::store {

Result<std::vector<ReportedWindow>> usageWindows(Reader& reader) {
  return guarded([&]() -> Result<std::vector<ReportedWindow>> {
    std::vector<ReportedWindow> windows;
    for (Rows rows = reader.database().query("SELECT instance_id, reported_at, record FROM usage_windows");
         rows.next();) {
      windows.push_back({rows.text(0), Time(Duration(rows.integer(1))), rows.record<core::UsageWindow>(2)});
    }
    return windows;
  });
}

Result<std::vector<UsageDay>> usageDays(Reader& reader, Time since) {
  return guarded([&]() -> Result<std::vector<UsageDay>> {
    Rows rows = reader.database().query(
        "SELECT day, instance_id, project_id, runs, input_tokens, cached_input_tokens, "
        "output_tokens, cost_micro_usd FROM usage_days WHERE day >= ?",
        formatTime(since).substr(0, 10));
    std::vector<UsageDay> days;
    while (rows.next()) {
      const auto cost =
          rows.view(7).empty() ? std::nullopt : std::optional(static_cast<double>(rows.integer(7)) / 1e6);
      days.push_back({rows.text(0),
                      rows.text(1),
                      {rows.text(2)},
                      rows.integer(3),
                      {rows.integer(4), rows.integer(5), rows.integer(6), cost}});
    }
    return days;
  });
}

} // namespace t3::store
