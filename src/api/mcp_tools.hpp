#pragma once

#include "t3/ops/operations.hpp"

namespace t3::api {

/// The tools of one caller of /mcp.
struct ToolSet {
  ops::Services& services;
  auth::Caller caller;
  /// It is listed only the common tools, and one that finds and calls the rest.
  bool hasFinder = false;

  [[nodiscard]] Json list() const;
  /// The result of `tools/call`. It fails only for a bad name or bad arguments: any other failure is a
  /// result.
  [[nodiscard]] Async<Result<Json>> call(std::string name, Json arguments) const;
};

std::string_view serverInstructions(const auth::Caller& caller);

} // namespace t3::api
