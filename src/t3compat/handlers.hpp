#pragma once

#include "t3/ops/handler.hpp"
#include "t3/t3compat/methods.hpp"

namespace t3::t3compat {

using namespace ops;
using namespace core;
using store::Reader;

/// Runs t3d's own operations for the caller of a method, each with its own checks.
class OperationCaller {
public:
  explicit OperationCaller(const Call& call);

  [[nodiscard]] Async<Result<Json>> run(std::string operation, Json arguments) const;
  [[nodiscard]] bool may(Right right) const { return caller_.may(right); }

private:
  ops::Services& services_;
  auth::Caller caller_;
};

[[gnu::cold]] Handlers accessMethods();
[[gnu::cold]] Handlers commandMethods();
[[gnu::cold]] Handlers configMethods();
[[gnu::cold]] Handlers fileMethods();
[[gnu::cold]] Handlers reviewMethods();
[[gnu::cold]] Handlers scheduleMethods();
[[gnu::cold]] Handlers shellMethods();
[[gnu::cold]] Handlers terminalMethods();
[[gnu::cold]] Handlers threadMethods();
[[gnu::cold]] Handlers vcsMethods();

} // namespace t3::t3compat
