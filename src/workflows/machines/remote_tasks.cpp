#include "remote_tasks.hpp"

#include "t3/base/random.hpp"
#include "t3/base/text.hpp"
#include "t3/workflows/launch.hpp"
#include "t3/workflows/placement.hpp"
#include "t3/workflows/rights.hpp"

namespace t3::workflows {
namespace {

using namespace core;

/// Its parent's checkout is not there, so only a worktree of its own is as narrow.
Result<> checkSandbox(const TaskSetup& setup, const Thread& own) {
  const bool writes = setup.confinement.sandbox.value_or(own.sandbox) == Sandbox::Workspace;
  return own.sandbox == Sandbox::Workspace && writes && setup.isolation != Isolation::Worktree
             ? fail(ErrorCode::CapabilityDenied, "That task could write where your sandbox cannot. Give it a "
                                                 "worktree, or make it read-only.")
             : Result<>();
}

Async<Result<std::string>> projectThere(Context& context, const Target& target, const remote::Link& link) {
  if (target.projectId) {
    co_return *target.projectId;
  }
  T3_CO_LET(own, context.project());
  co_return co_await matchingProject(context, link, own.workspaceRoot);
}

} // namespace

Async<Result<TaskSite>> chooseSite(Context& context, const TaskSetup& setup, Thread own) {
  const Target target = setup.agent.target.value_or(Target{});
  TaskSite site{target.environmentId};
  if (site.environmentId == "auto") {
    if (target.projectId) {
      co_return invalid(
          "A project's id belongs to one machine. Leave target.projectId out, or name the environment.");
    }
    T3_CO_LET(project, context.project());
    WorkNeeds needs{
        .parentSelection = own.modelSelection, .target = target, .runtimeMode = setup.agent.runtimeMode};
    T3_CO_LET(placement, co_await placeWork(context, project.workspaceRoot, std::move(needs),
                                            checkSandbox(setup, own).has_value()));
    site = {placement.environmentId, placement};
  }
  if (site.environmentId == context.engine.environmentId()) {
    site.environmentId.reset();
  }
  co_return site;
}

Async<Result<engine::Command>> planRemoteTask(Context& context, const TaskSetup& setup,
                                              store::ThreadRecord own, std::string environmentId,
                                              SendMessage brief, std::string title) {
  T3_CO_TRY(checkMayReach(context));
  T3_CO_TRY(checkSandbox(setup, own.thread));
  T3_CO_LET(link, context.services.links->find(environmentId));
  T3_CO_LET(generation, nextGeneration(context.engine, context.caller));
  T3_CO_LET(projectId, co_await projectThere(context, setup.agent.target.value(), link));
  T3_CO_LET(reach, co_await reachThere(context, link));
  const LinkPlan::Args plan{
      {.parentSelection = own.thread.modelSelection,
       .setup = setup,
       .projectId = projectId,
       .title = title,
       .depth = own.control.depth + 1,
       .delegatedFrom = DelegatedFrom{context.engine.environmentId(), own.thread.id, own.thread.title},
       .reach = reach,
       .needsCost = onlyIf(brief.task->maxCostUsd || hasMoneyCap(context.engine, own), true)}};
  T3_CO_LET(planned, co_await context.services.links->call<LinkPlan>(link, plan, limitOf(context)));
  const auto& [there, network] = planned;
  T3_CO_TRY(checkWithin({there.runtimeMode, there.interactionMode, there.sandbox, network}, context.caller));

  const ThreadId id{randomUuid()};
  const Thread standIn{.id = id,
                       .projectId = own.thread.projectId,
                       .title = oneLine(title),
                       .createdBy = CreatedBy::Agent,
                       .creationSource = CreationSource::Mcp,
                       .modelSelection = there.modelSelection,
                       .runtimeMode = there.runtimeMode,
                       .interactionMode = there.interactionMode,
                       .sandbox = there.sandbox,
                       .network = network,
                       .lineage = {own.thread.id, Relationship::Subagent, own.thread.lineage.rootThreadId},
                       .remoteChild = RemoteChild{link.environmentId, id, link.label},
                       .launchedBy = context.caller.reach};
  engine::Command command = context.command(id);
  command.madeUpId = true;
  command.inputs.emplace_back(CreateThread{.thread = standIn,
                                           .depth = own.control.depth + 1,
                                           .generation = generation,
                                           .remote = RemoteWork{dumpJson(encode(plan.launch))}});
  command.inputs.emplace_back(std::move(brief));
  co_return command;
}

Async<bool> awaitRemoteStart(Context& context, ThreadId id) {
  engine::CommitWaiter commits(context.engine.feed(), context.engine.loop(), id,
                               engine::CommitWaiter::Text::Ignored, std::chrono::seconds(10));
  const auto isDue = [&] {
    const auto record = context.engine.lookup().thread(id);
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

} // namespace t3::workflows
