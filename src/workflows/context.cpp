#include "t3/workflows/context.hpp"

#include "t3/base/random.hpp"
#include "t3/base/text.hpp"
#include "t3/process/host_name.hpp"
#include "t3/workflows/links.hpp"
#include "t3/workflows/locks.hpp"
#include "t3/workflows/overview.hpp"
#include "t3/workflows/projects.hpp"
#include "t3/workflows/rights.hpp"
#include "t3/workflows/secret_files.hpp"

namespace t3::workflows {

Services::Services(engine::Engine& theEngine, std::string ownerToken, Daemon& theDaemon)
    : engine(theEngine),
      authority(std::move(ownerToken),
                {.load = [this] { return engine.lookup().credentials(); },
                 .save =
                     [this](store::CredentialChanges changes) {
                       return engine.commit({.credentials = std::move(changes)});
                     },
                 .storedOwnerToken = [this] { return auth::readOwnerToken(engine.layout()); }}),
      daemon(theDaemon), links(std::make_unique<Links>(engine)),
      locks(std::make_unique<Locks>(engine.loop())), secrets(std::make_unique<SecretFiles>(engine)) {}

Services::~Services() = default;

Result<core::ThreadId> Context::threadId() const {
  if (!given.threadId) {
    if (caller.threadId) {
      return *caller.threadId;
    }
    return fail(ErrorCode::TargetRequired, "threadId is missing. Name the thread.");
  }
  return threadNamed(*given.threadId);
}

Result<core::ThreadId> Context::threadNamed(std::string_view name) const {
  T3_LET(named, findNamedThread(*this, name));
  return std::move(named.id);
}

Result<store::ThreadRecord> Context::thread() const {
  T3_LET(id, threadId());
  return engine.lookup().thread(id);
}

std::unexpected<Error> needsThread(std::string_view operation) {
  return fail(ErrorCode::ThreadCredentialRequired,
              "{} is for an agent that runs in a thread. From outside, start work with t3_thread_launch.",
              operation);
}

Result<store::ThreadRecord> Context::ownThread() const {
  return caller.threadId ? currentThread(engine, *caller.threadId) : needsThread(operation);
}

Result<core::Project> Context::project() const {
  if (!given.projectId && caller.threadId) {
    T3_LET(own, engine.lookup().thread(*caller.threadId));
    return projectByPrefix(engine, own.thread.projectId.value);
  }
  if (!given.projectId) {
    return fail(ErrorCode::TargetRequired,
                "projectId is missing. Name the project; t3_project_list shows them.");
  }
  return projectByPrefix(engine, *given.projectId);
}

Result<std::optional<core::ProjectId>> Context::projectToRead() const {
  auto id = caller.reach ? std::optional(caller.reach->projectId) : std::nullopt;
  if (given.projectId) {
    T3_LET(named, project());
    id = named.id;
  }
  T3_TRY(id ? checkReach(caller, *id) : Result<>());
  return id;
}

std::optional<engine::IdempotencyKey> Context::key() const {
  if (!given.clientRequestId) {
    return std::nullopt;
  }
  return engine::IdempotencyKey{fmt::format("{} {} {}", caller.id, operation, *given.clientRequestId)};
}

core::Origin Context::origin() const {
  return {caller.ceiling ? core::CreatedBy::Agent : core::CreatedBy::User, core::CreationSource::Mcp};
}

core::Message Context::message(std::string text) const {
  return {.id = {randomUuid()}, .text = std::move(text), .origin = origin(), .sender = caller.threadId};
}

engine::Command Context::command(core::ThreadId id) const {
  return {.threadId = std::move(id), .key = key(), .guard = guardFor(engine, caller)};
}

std::shared_ptr<void> Context::beginWait() const {
  return caller.threadId ? engine.blockOnWait(*caller.threadId) : nullptr;
}

Async<Result<store::Receipt>> Context::dispatch(core::Input input) const {
  T3_CO_LET(id, threadId());
  co_return co_await dispatch(std::move(id), std::move(input));
}

Async<Result<store::Receipt>> Context::dispatch(core::ThreadId id, core::Input input) const {
  engine::Command guarded = command(std::move(id));
  guarded.inputs.push_back(std::move(input));
  T3_CO_LET(accepted, co_await engine.dispatch(std::move(guarded)));
  co_return std::move(accepted.receipt);
}

core::LinkOrigin ownMachine(const engine::Engine& engine) {
  const std::string label = oneLine(cleanUtf8(process::hostName()));
  return {engine.environmentId(), label.empty() ? "t3d" : label};
}

} // namespace t3::workflows
