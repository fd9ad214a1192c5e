#include "projects.hpp"
#include "table.hpp"

namespace t3::ops {

Result<Daemon*> Call::daemon() const {
  if (services.daemon == nullptr) {
    return invalid("No daemon is running. Start one with `t3 restart`.");
  }
  return services.daemon;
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
