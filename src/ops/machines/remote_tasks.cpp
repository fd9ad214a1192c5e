// A task for another machine, as its parent opens it.

#include "../rights.hpp"
#include "machines.hpp"
#include "placement.hpp"

#include "t3/base/random.hpp"
#include "t3/base/text.hpp"

namespace t3::ops {
namespace {

using namespace core;

Json wishOf(const Call& call, const Thread& own) {
  return {{"parentSelection", encode(own.modelSelection)},
          {"target", member(call.arguments, "target")},
          {"runtimeMode", member(call.arguments, "runtimeMode")}};
}

/// Its parent's checkout is not there, so only a worktree of its own is as narrow.
Result<> checkSandbox(const Call& call, const Thread& own) {
  const bool writes = call.get<Sandbox>("sandbox").value_or(own.sandbox) == Sandbox::Workspace;
  return own.sandbox == Sandbox::Workspace && writes && call.text("isolation") != "worktree"
             ? fail(ErrorCode::CapabilityDenied, "That task could write where your sandbox cannot. Give it a "
                                                 "worktree, or make it read-only.")
             : Result<>();
}

Task<Result<std::string>> projectThere(Call& call, const remote::Link& link) {
  if (const auto named = optionalTextAt(member(call.arguments, "target"), "projectId")) {
    co_return *named;
  }
  T3_CO_LET(own, call.project());
  co_return co_await matchingProject(call, link, own.workspaceRoot);
}

} // namespace

Task<Result<TaskSite>> chooseSite(Call& call, Thread own) {
  const Json& target = member(call.arguments, "target");
  TaskSite site{optionalTextAt(target, "environmentId")};
  if (site.environmentId == "auto") {
    if (target.contains("projectId")) {
      co_return invalid(
          "A project's id belongs to one machine. Leave target.projectId out, or name the environment.");
    }
    T3_CO_LET(project, call.project());
    T3_CO_LET(placement, co_await placeWork(call, project.workspaceRoot, wishOf(call, own),
                                            checkSandbox(call, own).has_value()));
    site = {placement.environmentId, encode(placement)};
  }
  if (site.environmentId == call.engine.environmentId()) {
    site.environmentId.reset();
    call.arguments["target"].erase("environmentId");
  }
  co_return site;
}

Task<Result<engine::Command>> planRemoteTask(Call& call, store::ThreadRecord own, std::string environmentId,
                                             SendMessage brief, std::string title) {
  T3_CO_TRY(checkMayReach(call));
  T3_CO_TRY(checkSandbox(call, own.thread));
  T3_CO_LET(link, call.services.links->find(environmentId));
  T3_CO_LET(generation, nextGeneration(call.engine, call.caller));
  T3_CO_LET(projectId, co_await projectThere(call, link));
  Json launch = wishOf(call, own.thread);
  launch.update({{"projectId", projectId},
                 {"title", title},
                 {"depth", own.control.depth + 1},
                 {"delegatedFrom",
                  encode(DelegatedFrom{call.engine.environmentId(), own.thread.id, own.thread.title})}});
  for (const char* name : {"interactionMode", "sandbox", "network", "verify", "outputSchema", "isolation"}) {
    if (call.arguments.contains(name)) {
      launch[name] = call.arguments[name];
    }
  }
  T3_CO_LET(reach, co_await reachThere(call, link));
  launch["reach"] = encode(reach);
  Json arguments = {{"launch", launch}};
  T3_CO_LET(answer,
            co_await call.services.links->call(link, "link_plan", std::move(arguments), limitOf(call)));
  T3_CO_LET(setup, decode<AgentSetup>(answer));
  const Network network = enumFromName<Network>(textAt(answer, "network")).value_or(Network::Open);
  T3_CO_TRY(checkWithin({setup.runtimeMode, setup.interactionMode, setup.sandbox, network}, call.caller));

  const ThreadId id{randomUuid()};
  const Thread standIn{.id = id,
                       .projectId = own.thread.projectId,
                       .title = oneLine(title),
                       .createdBy = CreatedBy::Agent,
                       .creationSource = CreationSource::Mcp,
                       .modelSelection = setup.modelSelection,
                       .runtimeMode = setup.runtimeMode,
                       .interactionMode = setup.interactionMode,
                       .sandbox = setup.sandbox,
                       .network = network,
                       .lineage = {own.thread.id, Relationship::Subagent, own.thread.lineage.rootThreadId},
                       .remoteChild = RemoteChild{link.environmentId, id, link.label},
                       .launchedBy = call.caller.reach};
  engine::Command command = call.command(id);
  command.madeUpId = true;
  command.inputs.emplace_back(CreateThread{.thread = standIn,
                                           .depth = own.control.depth + 1,
                                           .generation = generation,
                                           .remote = RemoteWork{dumpJson(launch)}});
  command.inputs.emplace_back(std::move(brief));
  co_return command;
}

Task<bool> awaitRemoteStart(Call& call, ThreadId id) {
  engine::CommitWaiter commits(call.engine.feed(), call.engine.loop(), id,
                               engine::CommitWaiter::Text::Ignored, std::chrono::seconds(10));
  const auto isDue = [&] {
    const auto record = call.engine.lookup().thread(id);
    return record && record->thread.remoteChild && record->thread.status == ThreadStatus::Starting &&
           !record->thread.latestRunStartedAt;
  };
  while (isDue()) {
    if (!co_await commits.next()) {
      break;
    }
  }
  co_return true;
}

} // namespace t3::ops
