#pragma once

#include "t3/store/reader.hpp"

namespace t3::store {

struct ReportedWindow {
  std::string instanceId;
  Time reportedAt;
  core::UsageWindow window;
};

Result<std::vector<ReportedWindow>> usageWindows(Reader& reader);

/// The runs of one provider instance in one project that ended on one day, in UTC.
struct UsageDay {
  std::string day;
  std::string providerInstanceId;
  core::ProjectId projectId;
  std::int64_t runs = 0;
  core::Usage usage;
};
T3_FIELDS(UsageDay, day, providerInstanceId, projectId, runs, usage)

/// From the day of `since`, oldest first. Deleting a thread takes nothing away.
Result<std::vector<UsageDay>> usageDays(Reader& reader, Time since);

} // namespace t3::store
