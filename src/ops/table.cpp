#include "table.hpp"

#include "projects.hpp"

#include "t3/base/log.hpp"
#include "t3/base/text.hpp"

#include <map>

namespace t3::ops {
namespace {

struct Entry {
  Operation operation;
  Json schema;
};

std::map<std::string_view, Entry>& table() {
  static auto entries = [] {
    std::map<std::string_view, Entry> all;
    for (const auto group : {launchOperations, threadCommandOperations, threadReadOperations, waitOperations,
                             projectOperations, serverOperations}) {
      for (const Operation& operation : group()) {
        all.emplace(operation.name, Entry{operation, nullptr});
      }
    }
    return all;
  }();
  return entries;
}

std::string looseName(std::string_view name) {
  std::string loose = lowerAscii(name);
  std::erase_if(loose, [](char letter) { return letter == '_' || letter == '-'; });
  return loose;
}

// Unknown arguments are ignored, as T3 does, except where that would quietly do something else
// than was asked.
Result<> checkUnknown(const Json& schema, const Json& arguments) {
  constexpr std::array<std::string_view, 7> unsupported{
      "verify", "sandbox", "outputSchema", "scratch", "attachments", "untilOutput", "environmentId"};
  const Json& known = member(schema, "properties");
  for (const auto& [name, value] : arguments.items()) {
    if (known.contains(name) || value.empty() || value == false) {
      continue;
    }
    if (std::ranges::find(unsupported, name) != unsupported.end()) {
      return invalid("This version of t3d does not support {}. Leave it out.", name);
    }
    for (auto property = known.begin(); property != known.end(); ++property) {
      if (looseName(property.key()) == looseName(name)) {
        return invalid("There is no argument {}. Write {}.", ellipsize(name, 80), property.key());
      }
    }
  }
  return {};
}

} // namespace

Task<Result<Json>> call(Services& services, auth::Caller caller, std::string operation, Json arguments) {
  const auto found = table().find(operation);
  if (found == table().end()) {
    co_return fail(ErrorCode::UnknownOperation,
                   "There is no operation \"{}\". The manual's operations page lists them.",
                   ellipsize(operation, 80));
  }
  Entry& entry = found->second;
  if (entry.schema.is_null()) {
    entry.schema = entry.operation.arguments();
  }
  try {
    T3_CO_TRY(schema::validate(entry.schema, arguments));
    T3_CO_TRY(checkUnknown(entry.schema, arguments));
    Call call{services, services.engine, std::move(caller), entry.operation.name, std::move(arguments)};
    co_return co_await entry.operation.run(call);
  } catch (const std::exception& error) {
    log::error("{} failed: {}", operation, error.what());
    co_return fail(ErrorCode::Internal, "Internal fault in {}. The daemon's log has the cause.", operation);
  }
}

std::int64_t Call::number(std::string_view name, std::int64_t fallback, std::int64_t most) const {
  return std::min(integerAt(arguments, name).value_or(fallback), most);
}

Result<core::ThreadId> Call::threadId() const {
  if (!arguments.contains("threadId")) {
    return fail(ErrorCode::TargetRequired, "threadId is missing. Name the thread.");
  }
  const core::ThreadId id{text("threadId")};
  return engine.liveThread(id) != nullptr ? id : engine.lookup().resolveThread(id.value);
}

Result<core::Project> Call::project() const {
  if (!arguments.contains("projectId")) {
    return fail(ErrorCode::TargetRequired,
                "projectId is missing. Name the project; t3_project_list shows them.");
  }
  return projectByPrefix(engine, text("projectId"));
}

std::optional<engine::IdempotencyKey> Call::key() const {
  if (!arguments.contains("clientRequestId")) {
    return std::nullopt;
  }
  return engine::IdempotencyKey{fmt::format("{} {} {}", caller.id, operation, text("clientRequestId"))};
}

Task<Result<store::Receipt>> Call::dispatch(core::Input input) const {
  T3_CO_LET(id, threadId());
  engine::Command command{.threadId = std::move(id), .key = key()};
  command.inputs.push_back(std::move(input));
  T3_CO_LET(accepted, co_await engine.dispatch(std::move(command)));
  co_return std::move(accepted.receipt);
}

Task<Result<Json>> Call::acknowledge(core::Input input) const {
  T3_CO_LET(receipt, co_await dispatch(std::move(input)));
  co_return Json{{"sequence", receipt.sequence}};
}

} // namespace t3::ops
