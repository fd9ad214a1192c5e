#include "handlers.hpp"

#include <algorithm>

namespace t3::t3compat {

Json objectWith(std::string_view key, Json value) {
  Json object;
  object[key] = std::move(value);
  return object;
}

OperationCaller::OperationCaller(const Call& call)
    : services_(dynamic_cast<ops::Services&>(call.services)), caller_(call.caller) {}

Async<Result<Json>> OperationCaller::run(std::string operation, Json arguments) const {
  Result<Json> result = co_await ops::call(services_, caller_, std::move(operation), std::move(arguments));
  // The method's own payload was good, so this is its failure and no defect.
  if (!result && result.error().code == ErrorCode::BadArguments) {
    result.error().code = ErrorCode::InvalidRequest;
  }
  co_return result;
}

const Table& table() {
  static const Table whole = [] {
    Handlers all = handlers();
    for (const auto group :
         {accessMethods, commandMethods, configMethods, controlMethods, diagnosticsMethods, editorMethods,
          fileMethods, gitMethods, lookupMethods, settingsMethods, stackedActionMethods, reviewMethods,
          scheduleMethods, shellMethods, terminalMethods, threadMethods, vcsMethods}) {
      std::ranges::copy(group(), std::back_inserter(all));
    }
    return Table(std::move(all));
  }();
  return whole;
}

} // namespace t3::t3compat
