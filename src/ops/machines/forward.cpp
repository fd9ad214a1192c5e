#include "machines.hpp"
#include "placement.hpp"

#include "t3/base/hash.hpp"

namespace t3::ops {
namespace {

using namespace std::chrono_literals;

Duration patienceFor(const Call& call) {
  return call.operation == "t3_project_clone"                                  ? 1h
         : call.operation == "t3_thread_wait" || call.operation == "run_watch" ? call.timeout() + 10s
                                                                               : Duration(2min);
}

/// As here, a thread's launch is in its own project unless it names another.
Task<Result<>> addOwnProject(Call& call, const remote::Link& link) {
  if (call.operation != "t3_thread_launch" || !call.caller.threadId || call.arguments.contains("projectId") ||
      call.arguments.contains("projectPath") || call.flag("scratch")) {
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
  return call.operation == "t3_thread_launch"
             ? textAt(member(call.arguments, "workspaceStrategy"), "type") == "worktree"
             : call.operation != "schedule_task" && call.arguments.contains("threadId");
}

} // namespace

Reply forward(Call& call) {
  T3_CO_TRY(checkMayReach(call));
  T3_CO_LET(link, call.services.links->find(call.text("environmentId")));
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
                                                       limit, patienceFor(call), reach));
  if (call.caller.ceiling && call.operation == "run_watch") {
    result["pendingRequests"] = Json::array();
  }
  co_return std::move(result);
}

} // namespace t3::ops
