#pragma once

// A folder's branches and status, in the shapes of T3's protocol. The functions that take a folder block.

#include "t3/base/files.hpp"
#include "t3/base/json.hpp"

#include <nlohmann/json.hpp>

namespace t3::ops {

/// `query` has the arguments of `vcs.listRefs`.
Result<Json> refsView(const Path& folder, const Json& query);

struct StatusView {
  Json local;
  Json remote;
  /// The top of the checkout, or the folder itself if it is in none.
  Path top;

  [[nodiscard]] Json whole() const;
};

Result<StatusView> statusView(const Path& folder);

} // namespace t3::ops
