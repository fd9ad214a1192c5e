#pragma once

#include "t3/ops/handler.hpp"
#include "t3/t3compat/methods.hpp"

namespace t3::t3compat {

using namespace ops;
using namespace core;
using store::Reader;

constexpr Spec method(std::string_view name, std::string_view summary, Right right,
                      Form form = Form::Method) {
  return {.name = name, .summary = summary, .right = right, .form = form};
}

/// A method with these arguments, whose result T3's schemas describe.
template <class Arguments>
struct JsonMethod {
  using Args = Arguments;
  using Result = Json;
};

/// Takes a fraction of the code of a braced list.
Json objectWith(std::string_view key, Json value);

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
[[gnu::cold]] Handlers controlMethods();
[[gnu::cold]] Handlers diagnosticsMethods();
[[gnu::cold]] Handlers editorMethods();
[[gnu::cold]] Handlers gitMethods();
[[gnu::cold]] Handlers lookupMethods();
[[gnu::cold]] Handlers settingsMethods();
[[gnu::cold]] Handlers stackedActionMethods();
[[gnu::cold]] Handlers fileMethods();
[[gnu::cold]] Handlers reviewMethods();
[[gnu::cold]] Handlers scheduleMethods();
[[gnu::cold]] Handlers shellMethods();
[[gnu::cold]] Handlers terminalMethods();
[[gnu::cold]] Handlers threadMethods();
[[gnu::cold]] Handlers vcsMethods();

} // namespace t3::t3compat
