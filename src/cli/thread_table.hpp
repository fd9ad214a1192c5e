#pragma once

#include "t3/contract/overview.hpp"

namespace t3::cli {

/// Like "$1.20", or "~$1.20" for an estimate.
std::string describeSpending(const contract::Spending& spending);

/// Like "+12 -3". Empty if there is no change.
std::string describeChangeSize(const std::optional<core::DiffStat>& changed);

/// What `t3 ls` prints.
std::string drawThreads(const std::vector<contract::ThreadSummary>& threads);

} // namespace t3::cli
