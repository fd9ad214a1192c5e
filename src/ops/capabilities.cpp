#include "catalogue.hpp"
#include "rights.hpp"
#include "table.hpp"

#include "t3/base/text.hpp"

#include <algorithm>
#include <array>
#include <ranges>

namespace t3::ops {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t shortList = 8;

bool fits(const Json& model, const std::string& search) {
  const std::string words = foldCase(textAt(model, "slug") + " " + textAt(model, "name"));
  return std::ranges::all_of(std::views::split(search, ' '), [&](auto word) {
    return words.contains(std::string_view(word.begin(), word.end()));
  });
}

Json modelView(const Json& model) {
  Json view = {{"id", model["slug"]}, {"label", model["name"]}};
  for (const Json& descriptor : arrayAt(model["capabilities"], "optionDescriptors")) {
    Json option = {{"id", descriptor["id"]},
                   {"values", descriptor.contains("options") ? Json::array() : Json::array({true, false})}};
    for (const Json& choice : arrayAt(descriptor, "options")) {
      option["values"].push_back(choice["id"]);
      if (flagAt(choice, "isDefault")) {
        option["default"] = choice["id"];
      }
    }
    view["options"].push_back(std::move(option));
  }
  return view;
}

Json constraintsOf(const Json& provider) {
  if (!flagAt(provider, "enabled")) {
    return Json::array({"It is disabled in the settings."});
  }
  if (textAt(provider, "status") == "error" || textAt(provider["auth"], "status") == "unauthenticated") {
    return Json::array({optionalTextAt(provider, "message").value_or("It is not signed in.")});
  }
  return Json::array();
}

/// `provider` is a record of the catalogue.
Json providerView(const Json& provider, const std::string& search,
                  const std::optional<core::ModelSelection>& own) {
  const drivers::Driver* driver = drivers::findDriver(textAt(provider, "driver"));
  // A gateway to other makers' models lists hundreds.
  const bool listsAll = search.empty() && !driver->traits().modelPrefixes.empty();
  Json models = Json::array();
  std::int64_t omitted = 0;
  for (const Json& model : provider["models"]) {
    const bool isOwn =
        own && own->instanceId == textAt(provider, "instanceId") && own->model == textAt(model, "slug");
    if (!fits(model, search)) {
      continue;
    }
    if (listsAll || models.size() < shortList || (search.empty() && (isOwn || flagAt(model, "isCustom")))) {
      models.push_back(modelView(model));
    } else {
      ++omitted;
    }
  }
  const Json constraints = constraintsOf(provider);
  Json view = {{"providerInstanceId", provider["instanceId"]},
               {"driverKind", provider["driver"]},
               {"displayName", provider["displayName"]},
               {"models", std::move(models)},
               {"runtimeModes", provider["supportedRuntimeModes"]},
               {"canRunChildTask", constraints.empty()},
               {"canRunCrossProviderChildTask", constraints.empty()},
               {"constraints", constraints}};
  if (omitted > 0) {
    view["omittedModels"] = omitted;
  }
  return view;
}

Reply capabilities(Call& call) {
  co_await call.engine.catalogues().refresh(catalogueLife, 20s);
  std::optional<core::ModelSelection> own;
  if (call.caller.threadId) {
    T3_CO_LET(record, call.ownThread());
    own = record.thread.modelSelection;
  }
  const std::string search = foldCase(oneLine(call.text("search")));
  Json providers = Json::array();
  for (const Json& provider : providerCatalogue(call.engine, call.caller)) {
    providers.push_back(providerView(provider, search, own));
  }
  Json features = {{"maxBatchThreads", 20}};
  for (const std::string_view name :
       {"appOwnedSubagents", "asyncPolling", "cancellation", "batchThreadCreation", "threadManagement",
        "incrementalThreadRead", "scheduledTasks"}) {
    features[name] = true;
  }
  const core::Powers ceiling = call.caller.ceiling.value_or(core::Powers{});
  co_return Json{{"parentThreadId", encode(call.caller.threadId)},
                 {"inheritedProviderInstanceId", own ? Json(own->instanceId) : Json()},
                 {"inheritedModel", own ? Json(own->model) : Json()},
                 {"inheritedOptions", own ? encode(own->options) : Json::array()},
                 {"runtimeMode", nameOf(ceiling.runtimeMode)},
                 {"interactionMode", nameOf(ceiling.interactionMode)},
                 {"sandbox", nameOf(ceiling.sandbox)},
                 {"network", nameOf(ceiling.network)},
                 {"providers", std::move(providers)},
                 {"features", std::move(features)}};
}

} // namespace

Operations capabilityOperations() {
  using namespace schema;
  return {{"orchestrator_capabilities",
           "Lists the providers and models that a task or thread can use, and your own limits. Call it once "
           "before you delegate.",
           Right::Read,
           [] {
             return object({optional("search", {{"type", "string"}, {"maxLength", 200}},
                                     "Words that a model's id or label must have.")});
           },
           capabilities}};
}

} // namespace t3::ops
