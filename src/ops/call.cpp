#include "projects.hpp"
#include "rights.hpp"
#include "table.hpp"

#include "t3/base/random.hpp"
#include "t3/base/text.hpp"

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
    if (caller.threadId) {
      return *caller.threadId;
    }
    return fail(ErrorCode::TargetRequired, "threadId is missing. Name the thread.");
  }
  // A link ends in the id.
  std::string_view given = text("threadId");
  if (given.contains("t3-thread://")) {
    given = given.substr(0, given.find_last_not_of(")>") + 1);
    given.remove_prefix(given.rfind('/') + 1);
  }
  const core::ThreadId id{std::string(given)};
  return engine.liveThread(id) != nullptr ? id : engine.lookup().resolveThread(id.value);
}

std::unexpected<Error> needsThread(std::string_view operation) {
  return fail(ErrorCode::ThreadCredentialRequired,
              "{} is for an agent that runs in a thread. From outside, start work with t3_thread_launch.",
              operation);
}

Result<store::ThreadRecord> Call::ownThread() const {
  return caller.threadId ? currentThread(engine, *caller.threadId) : needsThread(operation);
}

Result<core::Project> Call::project() const {
  if (!arguments.contains("projectId") && caller.threadId) {
    T3_LET(own, engine.lookup().thread(*caller.threadId));
    return projectByPrefix(engine, own.thread.projectId.value);
  }
  if (!arguments.contains("projectId")) {
    return fail(ErrorCode::TargetRequired,
                "projectId is missing. Name the project; t3_project_list shows them.");
  }
  return projectByPrefix(engine, text("projectId"));
}

Result<std::optional<core::ProjectId>> Call::projectToRead() const {
  auto id = caller.reach ? std::optional(caller.reach->projectId) : std::nullopt;
  if (arguments.contains("projectId")) {
    T3_LET(named, project());
    id = named.id;
  }
  T3_TRY(id ? checkReach(caller, *id) : Result<>());
  return id;
}

std::optional<engine::IdempotencyKey> Call::key() const {
  if (!arguments.contains("clientRequestId")) {
    return std::nullopt;
  }
  return engine::IdempotencyKey{fmt::format("{} {} {}", caller.id, operation, text("clientRequestId"))};
}

core::Origin Call::origin() const {
  return {caller.ceiling ? core::CreatedBy::Agent : core::CreatedBy::User, core::CreationSource::Mcp};
}

core::Message Call::message(std::string text) const {
  return {.id = {randomUuid()}, .text = std::move(text), .origin = origin(), .sender = caller.threadId};
}

engine::Command Call::command(core::ThreadId id) const {
  return {.threadId = std::move(id), .key = key(), .guard = guardFor(engine, caller)};
}

std::shared_ptr<void> Call::beginWait() const {
  return caller.threadId ? engine.blockOnWait(*caller.threadId) : nullptr;
}

Task<Result<store::Receipt>> Call::dispatch(core::Input input) const {
  T3_CO_LET(id, threadId());
  engine::Command guarded = command(std::move(id));
  guarded.inputs.push_back(std::move(input));
  T3_CO_LET(accepted, co_await engine.dispatch(std::move(guarded)));
  co_return std::move(accepted.receipt);
}

Task<Result<Json>> Call::acknowledge(core::Input input) const {
  T3_CO_LET(receipt, co_await dispatch(std::move(input)));
  co_return Json{{"sequence", receipt.sequence}};
}

} // namespace t3::ops
