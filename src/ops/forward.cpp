#include "forward.hpp"

#include "t3/base/hash.hpp"
#include "t3/contract/launches.hpp"
#include "t3/contract/schedules.hpp"
#include "t3/contract/thread_reads.hpp"
#include "t3/workflows/placement.hpp"

namespace t3::ops {
namespace {

Duration timeoutFor(const Call& call, const Handler& operation) {
  const Int wait = std::min(integerAt(call.arguments, "timeoutMs").value_or(usualWaitMs), *aWait.ceiling);
  return operation.argumentSchema()["properties"].contains("timeoutMs") ? Duration(wait) + 10s
                                                                        : operation.timeoutThere;
}

/// As here, a thread's launch is in its own project unless it names another.
Async<Result<>> addOwnProject(Call& call, const remote::Link& link) {
  if (call.operation != ThreadLaunch::spec.name || !call.caller.threadId ||
      call.arguments.contains("projectId") || call.arguments.contains("projectPath") ||
      flagAt(call.arguments, "scratch")) {
    co_return Result<>();
  }
  T3_CO_LET(own, call.project());
  T3_CO_LET(there, co_await matchingProject(call, link, own.workspaceRoot));
  call.arguments["projectId"] = there;
  co_return Result<>();
}

/// No checkout there is the one that a sandbox lets it write, but it may have new ones. That machine lets it
/// change no writing thread but those that it has started.
bool keepsToOwnCheckouts(const Call& call) {
  return call.operation == ThreadLaunch::spec.name
             ? textAt(member(call.arguments, "workspaceStrategy"), "type") == "worktree"
             : call.operation != ScheduleTask::spec.name && call.arguments.contains("threadId");
}

} // namespace

Async<Result<Json>> forward(Call& call, const Handler& operation) {
  T3_CO_TRY(checkMayReach(call));
  T3_CO_LET(link, call.services.links->find(textAt(call.arguments, "environmentId")));
  call.arguments.erase("environmentId");
  T3_CO_TRY(co_await addOwnProject(call, link));
  // All callers share the link's one session there.
  if (const auto key = call.key()) {
    call.arguments["clientRequestId"] = toHex(sha256(key->value));
  }
  core::Powers limit = limitOf(call);
  if (limit.sandbox == core::Sandbox::Workspace && !keepsToOwnCheckouts(call)) {
    limit.sandbox = core::Sandbox::ReadOnly;
  }
  T3_CO_LET(reach, co_await reachThere(call, link));
  const auto waiting = call.beginWait();
  T3_CO_LET(result, co_await call.services.links->call(link, std::string(call.operation), call.arguments,
                                                       limit, timeoutFor(call, operation), reach));
  if (call.caller.ceiling && call.operation == RunWatch::spec.name) {
    result["pendingRequests"] = Json::array();
  }
  co_return std::move(result);
}

} // namespace t3::ops
