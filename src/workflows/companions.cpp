#include "companions.hpp"

#include "t3/base/random.hpp"
#include "t3/base/ranges.hpp"
#include "t3/workflows/projects.hpp"
#include "t3/workflows/rights.hpp"

namespace t3::workflows {
namespace {

constexpr std::size_t maxCompanions = 8;

Path topOf(const std::string& projectRoot, const Workspace& workspace) {
  Path top = realPath(projectRoot);
  for ([[maybe_unused]] const Path& step : Path(workspace.subdirectory)) {
    top = top.parent_path();
  }
  return top;
}

Async<Result<std::string>> rootOfCompanion(engine::Engine& engine, std::string name) {
  if (!name.starts_with('/')) {
    T3_CO_LET(project, projectByPrefix(engine, name));
    co_return co_await followLinkedRoot(engine, std::move(project));
  }
  T3_CO_LET(owner, co_await ownerOfPath(engine, std::move(name)));
  co_return owner.root;
}

core::Project projectFor(engine::Engine& engine, const std::string& root) {
  const core::Project* known = projectAt(engine, root);
  return known != nullptr ? *known : newProject(engine, root);
}

/// The worktrees get the places that their checkouts have below the folder that holds them all.
Result<> placeSideBySide(const std::vector<Path>& tops, const std::vector<core::WorktreePlan*>& plans) {
  Path common = tops.front();
  for (std::size_t at = 1; at < tops.size(); ++at) {
    for (std::size_t other = 0; other < at; ++other) {
      if (plans[at]->repository == plans[other]->repository) {
        return invalid("{} is named twice, or is of the same repository as {}. One worktree has all of it, "
                       "so leave it out.",
                       tops[at].string(), tops[other].string());
      }
      if (liesIn(tops[at], tops[other]) || liesIn(tops[other], tops[at])) {
        return invalid(
            "One of {} and {} lies inside the other, so they cannot be side by side. Leave one out.",
            tops[at].string(), tops[other].string());
      }
    }
    while (!liesIn(tops[at], common)) {
      common = common.parent_path();
    }
  }
  const Path folder = plans.front()->path;
  for (std::size_t at = 0; at < tops.size(); ++at) {
    plans[at]->path = (folder / tops[at].lexically_relative(common)).string();
  }
  return {};
}

} // namespace

Async<Result<std::vector<PlannedCompanion>>> planCompanions(engine::Engine& engine, const Launch& launch,
                                                            std::string projectRoot, Workspace& own) {
  std::vector<PlannedCompanion> companions;
  if (launch.withProjects.empty()) {
    co_return companions;
  }
  if (launch.withProjects.size() > maxCompanions) {
    co_return invalid("A thread takes up to {} more projects. Name fewer.", maxCompanions);
  }
  // They get the rights that this project gives, whatever their own settings say.
  if (!isUnlimited(launch.caller)) {
    co_return fail(
        ErrorCode::CapabilityDenied,
        "A thread in several projects needs full access, outside plan mode and any sandbox. Ask the user.");
  }
  if (!own.plan) {
    co_return invalid("Other projects get new worktrees beside the thread's own, so that must be new too. "
                      "Name no other place.");
  }
  const WorkspaceStrategy strategy{.type = StrategyType::Worktree,
                                   .branch = own.plan->branch,
                                   .startFromOrigin = launch.strategy.value().startFromOrigin};
  for (const std::string& name : launch.withProjects) {
    T3_CO_LET(root, co_await rootOfCompanion(engine, name));
    auto workspace = co_await planWorkspace(engine, projectFor(engine, root), strategy, "", BaseCheck::Now,
                                            std::nullopt, TakenBranch::Opened);
    if (!workspace) {
      co_return fail(workspace.error().code, "In {}: {}", root, workspace.error().message);
    }
    workspace->plan->branchWasNamed = own.plan->branchWasNamed;
    for (const std::string& warning : workspace->warnings) {
      own.warnings.push_back(fmt::format("In {}: {}", root, warning));
    }
    companions.push_back({root, std::move(*workspace)});
  }
  std::vector tops{topOf(projectRoot, own)};
  std::vector plans{&*own.plan};
  for (PlannedCompanion& each : companions) {
    tops.push_back(topOf(each.projectRoot, each.workspace));
    plans.push_back(&*each.workspace.plan);
  }
  T3_CO_TRY(placeSideBySide(tops, plans));
  co_return companions;
}

void addCompanions(engine::Engine& engine, PlannedLaunch& planned, const Path& ownPath,
                   std::vector<PlannedCompanion> companions) {
  core::Thread& thread = planned.thread;
  // With whole paths for places.
  std::vector<core::Companion> all{{thread.id, thread.projectId, ownPath.string()}};
  for (const PlannedCompanion& each : companions) {
    const core::Project project = projectFor(engine, each.projectRoot);
    planned.newProjects.insert(planned.newProjects.end(), engine.findProject(project.id) == nullptr ? 1 : 0,
                               project);
    all.push_back({{randomUuid()}, project.id, each.workspace.plan->path});
  }
  const auto besides = [&](const core::Companion& one) {
    std::vector<core::Companion> others = all;
    std::erase_if(others, [&](const core::Companion& each) { return each.threadId == one.threadId; });
    for (core::Companion& each : others) {
      each.place = Path(each.place).lexically_relative(one.place).string();
    }
    return others;
  };
  for (std::size_t at = 1; PlannedCompanion & each : companions) {
    const core::Companion& own = all[at++];
    core::Thread holder = thread;
    static_cast<core::ThreadPurpose&>(holder) = {
        .fromStranger = thread.fromStranger, .companions = besides(own), .companionOf = thread.id};
    holder.id = own.threadId;
    holder.projectId = own.projectId;
    holder.lineage = {thread.id, core::Relationship::Subagent, thread.id};
    auto& inputs = planned.command.others.emplace_back(holder.id, std::vector<core::Input>()).second;
    inputs.emplace_back(
        core::CreateThread{holder, std::move(each.workspace.plan), each.workspace.subdirectory});
  }
  thread.companions = besides(all.front());
}

} // namespace t3::workflows
