#pragma once

#include "t3/config/layout.hpp"
#include "t3/core/inputs.hpp"
#include "t3/store/reader.hpp"

namespace t3::engine {

struct InspectionRequest {
  store::ThreadRecord record;
  /// Where its check runs.
  Path folder;
  /// Those of the settings.
  std::vector<std::string> globs;
};

/// Finds the protected files, tests and build files in a thread's change. The id is left empty. Blocks.
Result<core::ChangeInspected> inspectChange(const config::Layout& layout, const InspectionRequest& request);

} // namespace t3::engine
