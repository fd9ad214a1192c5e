#include "rights.hpp"

#include "t3/ops/operations.hpp"

namespace t3::ops {
namespace {

using namespace core;

/// A sandbox confines its thread to one checkout, so another thread's is no less of a way out than none.
Result<> checkSameCheckout(engine::Engine& engine, const ThreadId& callerId, const Thread& target) {
  T3_LET(own, currentThread(engine, callerId));
  if (own.thread.projectId == target.projectId && own.thread.worktreePath == target.worktreePath) {
    return {};
  }
  for (Thread below = target; below.lineage.parentThreadId && isDelegated(below);) {
    if (*below.lineage.parentThreadId == callerId) {
      return {};
    }
    T3_LET(parent, currentThread(engine, *below.lineage.parentThreadId));
    below = std::move(parent.thread);
  }
  return fail(ErrorCode::CapabilityDenied,
              "That thread can write where your sandbox cannot. Use a task of your own, or ask the user.");
}

} // namespace

Result<store::ThreadRecord> currentThread(engine::Engine& engine, const ThreadId& id) {
  const ThreadState* live = engine.liveThread(id);
  if (live == nullptr || live->thread.id != id || live->thread.deletedAt) {
    return engine.lookup().thread(id);
  }
  return store::ThreadRecord{live->thread, live->control};
}

Result<auth::Caller> threadCaller(const Services& services, std::string_view token) {
  const ThreadState* state = services.engine.threadOfCredential(token);
  if (state == nullptr) {
    return fail(
        ErrorCode::Unauthenticated,
        "That credential belongs to no running agent. A thread's credential ends with its agent's process.");
  }
  Powers ceiling = powersOf(state->thread);
  // A message that was sent in plan mode runs in it, whatever the thread has been set to since.
  if (const auto& run = state->activeRun; run && run->interactionMode == InteractionMode::Plan) {
    ceiling.interactionMode = InteractionMode::Plan;
  }
  return auth::Caller{.id = "thread:" + state->thread.id.value,
                      .scopes = {auth::Scope::Read, auth::Scope::Operate},
                      .ceiling = ceiling,
                      .threadId = state->thread.id,
                      .linkOrigin = state->thread.linkOrigin};
}

Result<> checkWithin(const Powers& wanted, const auth::Caller& caller) {
  const Powers ceiling = caller.ceiling.value_or(Powers{});
  if (wanted.runtimeMode > ceiling.runtimeMode) {
    return fail(ErrorCode::RuntimeModeEscalation,
                "That takes the runtime mode {}, and yours is {}. Stay within it, or ask the user.",
                nameOf(wanted.runtimeMode), nameOf(ceiling.runtimeMode));
  }
  if (wanted.interactionMode > ceiling.interactionMode) {
    return fail(
        ErrorCode::InteractionModeEscalation,
        "You are in plan mode, and that is not. Keep to plan mode, or ask the user to approve your plan.");
  }
  if (wanted.sandbox > ceiling.sandbox) {
    return fail(ErrorCode::CapabilityDenied,
                "That has the sandbox {}, and yours is {}. A sandbox can only narrow: stay within it, or ask "
                "the user.",
                nameOf(wanted.sandbox), nameOf(ceiling.sandbox));
  }
  return {};
}

bool isUnlimited(const auth::Caller& caller) {
  return caller.ceiling.value_or(Powers{}) == Powers{};
}

bool isLimitedLinkWork(const auth::Caller& caller) {
  return caller.linkOrigin && caller.ceiling.value_or(Powers{}).runtimeMode < RuntimeMode::FullAccess;
}

Result<> checkLive(const engine::Engine& engine, const auth::Caller& caller) {
  if (!caller.threadId) {
    return {};
  }
  const ThreadState* own = engine.liveThread(*caller.threadId);
  if (own == nullptr || !own->activeRun || own->control.interruption || own->thread.archivedAt) {
    return fail(ErrorCode::ParentNotActive,
                "Your thread has no running turn, so it may only read. Make the call during a turn.");
  }
  return {};
}

Result<> checkMayChange(engine::Engine& engine, const auth::Caller& caller, const Thread& target) {
  T3_TRY(checkLive(engine, caller));
  T3_TRY(checkWithin(powersOf(target), caller));
  if (isLimitedLinkWork(caller) &&
      (!target.linkOrigin || target.linkOrigin->environmentId != caller.linkOrigin->environmentId)) {
    return fail(ErrorCode::CapabilityDenied, "Below full access, work that came over a link may change only "
                                             "the threads that came over it. Start one.");
  }
  const bool confined = caller.threadId && caller.ceiling->sandbox != Sandbox::None;
  return confined && target.sandbox == Sandbox::Workspace
             ? checkSameCheckout(engine, *caller.threadId, target)
             : Result<>();
}

Result<> checkMayStopTasks(engine::Engine& engine, const auth::Caller& caller, const ThreadId& parent,
                           const std::optional<TaskId>& only) {
  for (std::vector<ThreadId> unseen{parent}; caller.ceiling && !unseen.empty();) {
    const ThreadId id = std::move(unseen.back());
    unseen.pop_back();
    const auto record = currentThread(engine, id);
    if (!record) {
      continue;
    }
    T3_TRY(checkWithin(powersOf(record->thread), caller));
    for (const Child& child : record->control.children) {
      if (id != parent || only.value_or(child.taskId) == child.taskId) {
        unseen.push_back(child.threadId);
      }
    }
  }
  return {};
}

Result<std::int64_t> nextGeneration(engine::Engine& engine, const auth::Caller& caller) {
  if (!caller.threadId) {
    return 0;
  }
  T3_LET(own, currentThread(engine, *caller.threadId));
  if (const std::int64_t limit = engine.settings()->limits.automaticTurns; own.control.generation >= limit) {
    return invalid("{} threads have made one another in a row, the limit. Do the work here, or ask the user.",
                   limit);
  }
  return own.control.generation + 1;
}

std::function<Result<>(const ThreadState&)> guardFor(engine::Engine& engine, const auth::Caller& caller) {
  if (!caller.ceiling) {
    return {};
  }
  return [&engine, caller](const ThreadState& target) {
    return target.thread.id.value.empty() ? checkLive(engine, caller)
                                          : checkMayChange(engine, caller, target.thread);
  };
}

} // namespace t3::ops
