#include "../output.hpp"
#include "commands.hpp"

#include <nlohmann/json.hpp>

namespace t3::cli {
namespace {

Result<ExitCode> listProviders(const Context& context) {
  T3_LET(result, context.callRetrying("provider_list", Json::object(), WithoutDaemon::UseStore));
  const Json& providers = arrayAt(result, "providers");
  if (context.json) {
    printJson(providers);
    return ExitCode::Success;
  }
  for (const Json& provider : providers) {
    printLine(fmt::format("{:<11}  {:<8}  {}", textAt(provider, "instanceId"), textAt(provider, "status"),
                          optionalTextAt(provider, "message").value_or(textAt(provider, "displayName"))));
  }
  return ExitCode::Success;
}

} // namespace

Result<ExitCode> providerListCommand(Parser& parser) {
  return parser.run(listProviders);
}

} // namespace t3::cli
