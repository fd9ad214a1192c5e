#include "t3/workflows/rights.hpp"

namespace t3::workflows {
namespace {

using namespace core;

/// Whether `maker` launched or delegated it, or a thread that did.
bool wasStartedBy(engine::Engine& engine, const ThreadId& maker, Thread thread) {
  // Callers choose some ids, so the chain may be a circle.
  constexpr int maxSteps = 256;
  for (int step = 0; step < maxSteps; ++step) {
    const auto above = thread.launchedBy     ? std::optional(thread.launchedBy->threadId)
                       : isDelegated(thread) ? thread.lineage.parentThreadId.optional()
                                             : std::nullopt;
    if (!above || *above == maker) {
      return above.has_value();
    }
    auto record = currentThread(engine, *above);
    if (!record) {
      return false;
    }
    thread = std::move(record->thread);
  }
  return false;
}

/// A sandbox confines its thread to one checkout, so another thread's is no less of a way out than none.
Result<> checkSameCheckout(engine::Engine& engine, const auth::Caller& caller, const Thread& target) {
  if (caller.threadId) {
    T3_LET(own, currentThread(engine, *caller.threadId));
    if (own.thread.projectId == target.projectId && own.thread.worktreePath == target.worktreePath) {
      return {};
    }
  }
  return wasStartedBy(engine, caller.reach->threadId, target)
             ? Result<>()
             : fail(ErrorCode::CapabilityDenied, "That thread can write where your sandbox cannot. Use a "
                                                 "task or a thread of your own, or ask the user.");
}

std::optional<Reach> reachOf(const Thread& thread) {
  // Or a launch in another project would be a way to read that one.
  const bool isGuest = thread.launchedBy && thread.launchedBy->projectId != thread.projectId;
  return thread.sandbox == Sandbox::None
             ? std::nullopt
             : std::optional(Reach{thread.id, isGuest ? ProjectId{} : thread.projectId});
}

} // namespace

Result<store::ThreadRecord> currentThread(engine::Engine& engine, const ThreadId& id) {
  const ThreadState* live = engine.liveThread(id);
  if (live == nullptr || live->thread.id != id || live->thread.deletedAt) {
    return engine.lookup().thread(id);
  }
  return store::ThreadRecord{live->thread, live->control};
}

Result<auth::Caller> threadCaller(const engine::Engine& engine, std::string_view token) {
  const ThreadState* state = engine.threadOfCredential(token);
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
                      .linkOrigin = state->thread.linkOrigin,
                      .reach = reachOf(state->thread)};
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
  if (wanted.network > ceiling.network) {
    return fail(ErrorCode::CapabilityDenied,
                "That has the network {}, and yours is {}. A network can only narrow: stay within it, or ask "
                "the user.",
                nameOf(wanted.network), nameOf(ceiling.network));
  }
  return {};
}

Result<> checkReach(const auth::Caller& caller, const ProjectId& projectId) {
  if (caller.reach && (caller.reach->projectId != projectId || projectId.value.empty())) {
    return fail(
        ErrorCode::CapabilityDenied,
        "From a sandbox you reach only the threads and schedules of the project that the user started "
        "you in, and those that you made. Ask the user.");
  }
  return {};
}

Result<> checkReach(const auth::Caller& caller, const Schedule& task) {
  const bool isOwn = caller.reach && task.creatorThreadId == caller.reach->threadId;
  return isOwn ? Result<>() : checkReach(caller, task.projectId);
}

Result<> checkReach(engine::Engine& engine, const auth::Caller& caller, const Thread& target) {
  Result<> inProject = checkReach(caller, target.projectId);
  if (!inProject && target.id != caller.reach->threadId &&
      !wasStartedBy(engine, caller.reach->threadId, target)) {
    return inProject;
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
  T3_TRY(checkReach(engine, caller, target));
  T3_TRY(checkWithin(powersOf(target), caller));
  // Or an agent could tell the reviewer of its work what to find.
  if (target.reviewOf && caller.ceiling && caller.threadId != target.id) {
    return fail(ErrorCode::CapabilityDenied,
                "That thread is a reviewer, which only a person may direct. Ask the user.");
  }
  if (isLimitedLinkWork(caller) &&
      (!target.linkOrigin || target.linkOrigin->environmentId != caller.linkOrigin->environmentId)) {
    return fail(ErrorCode::CapabilityDenied, "Below full access, work that came over a link may change only "
                                             "the threads that came over it. Start one.");
  }
  return caller.reach && target.sandbox == Sandbox::Workspace ? checkSameCheckout(engine, caller, target)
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

} // namespace t3::workflows
