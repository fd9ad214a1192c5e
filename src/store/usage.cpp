#include "t3/store/usage.hpp"

#include "rows.hpp"

namespace t3::store {

template <>
ReportedWindow rowAs(const Rows& row) {
  return {row.text(0), Time(Duration(row.integer(1))), row.record<core::UsageWindow>(2)};
}

template <>
UsageDay rowAs(const Rows& row) {
  const auto cost =
      row.view(7).empty() ? std::nullopt : std::optional(static_cast<double>(row.integer(7)) / 1e6);
  const core::Usage usage{row.integer(4), row.integer(5), row.integer(6), cost};
  return {row.text(0), row.text(1), {row.text(2)}, row.integer(3), usage};
}

Result<std::vector<ReportedWindow>> usageWindows(Reader& reader) {
  return all<ReportedWindow>(reader, "SELECT instance_id, reported_at, record FROM usage_windows");
}

Result<std::vector<UsageDay>> usageDays(Reader& reader, Time since) {
  return all<UsageDay>(reader,
                       "SELECT day, instance_id, project_id, runs, input_tokens, cached_input_tokens, "
                       "output_tokens, cost_micro_usd FROM usage_days WHERE day >= ?",
                       formatTime(since).substr(0, 10));
}

} // namespace t3::store
