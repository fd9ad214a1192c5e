#include "t3/workflows/placement.hpp"

#include "../target.hpp"

#include "t3/git/branches.hpp"
#include "t3/store/usage.hpp"
#include "t3/workflows/projects.hpp"
#include "t3/workflows/workspace.hpp"

#include <algorithm>

namespace t3::workflows {
namespace {

using namespace core;

constexpr Duration sampleTime = 250ms;
constexpr Duration probeTime = 15s;
constexpr std::int64_t usualWeight = 50;

/// Where both have remotes, these alone decide: a template's copies share their first commit.
bool isSameProject(const Project& project, const git::Identity& wanted) {
  const auto own = git::identify(project.workspaceRoot, false);
  if (!own || own->subdirectory != wanted.subdirectory) {
    return false;
  }
  if (!own->remotes.empty() && !wanted.remotes.empty()) {
    return std::ranges::find_first_of(own->remotes, wanted.remotes) != own->remotes.end();
  }
  return wanted.firstCommit && git::hasCommit(project.workspaceRoot, *wanted.firstCommit).value_or(false);
}

Async<Result<Project>> findByRepository(engine::Engine& engine, git::Identity wanted) {
  const std::vector<Project> projects = engine.projects();
  for (const Project& project : projects) {
    if (project.deletedAt) {
      continue;
    }
    T3_CO_LET(isSame, co_await engine.loop().runGit(
                          engine::GitPool::Lookups, project.workspaceRoot,
                          [&]() -> Result<bool> { return isSameProject(project, wanted); }));
    if (isSame) {
      co_return project;
    }
  }
  co_return fail(ErrorCode::ProjectNotFound,
                 "It has no project with this repository. Run `t3 project add` there.");
}

Result<double> allowanceOf(engine::Engine& engine, const std::string& instanceId) {
  T3_LET(windows, store::usageWindows(engine.lookup()));
  double left = 1;
  for (const auto& [instance, reportedAt, window] : windows) {
    if (instance == instanceId && window.resetsAt.value_or(reportedAt + 5h) > currentTime()) {
      left = std::min(left, 1 - (window.usedPercent / 100));
    }
  }
  return engine.isAtLimit(instanceId) ? 0 : std::max(left, 0.0);
}

/// Fails if this machine could not start the work.
Async<Result<Headroom>> measure(Services& services, Project project, WorkNeeds needs) {
  engine::Engine& engine = services.engine;
  const auto providers = engine.providers();
  T3_CO_LET(model, modelNeeded(engine, needs));
  T3_CO_LET(selection,
            providers->choose(model, project.defaultModelSelection
                                         ? project.defaultModelSelection.optional()
                                         : engine.settings()->defaultsFor(project.id).defaultModelSelection));
  T3_CO_TRY(providers->command({.setup = {.modelSelection = selection}}));
  T3_CO_LET(provider, providers->find(selection.instanceId));
  if (const auto known = engine.catalogues().known(provider);
      known && known->catalogue.signIn == drivers::SignIn::No) {
    co_return fail(ErrorCode::ProviderUnavailable, "{} is not signed in.", selection.instanceId);
  }
  T3_CO_LET(allowance, allowanceOf(engine, selection.instanceId));
  co_return co_await engine.loop().offload(engine::Pool::Chores, {}, [&]() -> Result<Headroom> {
    const process::MachineLoad load = process::sampleMachine(sampleTime);
    std::error_code problem;
    const auto disk = fs::space(project.workspaceRoot, problem);
    return Headroom{load.cores, load.idleCpu, load.availableMemory,
                    problem ? 0 : static_cast<std::int64_t>(disk.available), allowance};
  });
}

Async<Result<>> checkFits(Context& context, std::string folder, const WorkNeeds& needs) {
  const Powers wanted = limitOf(context);
  const auto mode = enumFromName<RuntimeMode>(needs.runtimeMode.value_or(""));
  if (mode > wanted.runtimeMode) {
    co_return invalid("The link allows no runtime mode above {}.", nameOf(wanted.runtimeMode));
  }
  if (const auto& strategy = needs.workspaceStrategy;
      strategy && strategy->baseRef && strategy->startFromOrigin != true) {
    T3_CO_TRY(co_await context.engine.loop().runGit(
        engine::GitPool::Lookups, folder, [&] { return git::resolveBase(folder, {strategy->baseRef}); }));
  }
  co_return Result<>();
}

/// The first commit costs a walk of the history, so it is sent only if the remotes find nothing.
Reply<LinkProbe> askMachine(Context& context, remote::Link link, std::string folder,
                            std::optional<WorkNeeds> needs) {
  for (bool withCommit = false;; withCommit = true) {
    T3_CO_LET(identity, co_await context.engine.loop().runGit(engine::GitPool::Lookups, folder, [&] {
      return git::identify(folder, withCommit);
    }));
    const LinkProbe::Args probe{{identity.remotes, identity.firstCommit, identity.subdirectory}, needs};
    auto answer = co_await context.services.links->call<LinkProbe>(link, probe, limitOf(context), probeTime);
    if (answer || answer.error().code != ErrorCode::ProjectNotFound || withCommit) {
      co_return answer;
    }
  }
}

core::Candidate candidateFor(const config::Settings& settings, LinkOrigin machine, bool isLocal) {
  core::Candidate candidate{std::move(machine.environmentId), std::move(machine.label), usualWeight};
  // The last that is set counts.
  for (const std::string& name :
       {candidate.label, std::string(isLocal ? "local" : ""), candidate.environmentId}) {
    if (const auto set = settings.loadBalancingWeights.find(name);
        set != settings.loadBalancingWeights.end()) {
      candidate.weight = set->second;
    }
  }
  return candidate;
}

core::Candidate withRoom(core::Candidate candidate, const Result<Headroom>& room) {
  if (room) {
    candidate.headroom = *room;
  } else {
    candidate.skipped = room.error().message;
  }
  return candidate;
}

Async<core::Candidate> judgeHere(Context& context, std::string folder, WorkNeeds needs) {
  const Project* known = projectAt(context.engine, folder);
  Project project = known != nullptr ? *known : newProject(context.engine, folder);
  const auto room = co_await measure(context.services, std::move(project), std::move(needs));
  co_return withRoom(candidateFor(*context.engine.settings(), ownMachine(context.engine), true), room);
}

Async<core::Candidate> judgeThere(Context& context, remote::Link link, std::string folder, WorkNeeds needs) {
  core::Candidate candidate =
      candidateFor(*context.engine.settings(), {link.environmentId, link.label}, false);
  if (candidate.weight == 0 || link.access == auth::readOnlyAccess) {
    co_return withRoom(std::move(candidate), invalid("The link is read-only."));
  }
  const auto answer = co_await askMachine(context, std::move(link), std::move(folder), std::move(needs));
  co_return withRoom(std::move(candidate), answer ? Result<Headroom>(answer->headroom.value_or(Headroom{}))
                                                  : std::unexpected(answer.error()));
}

Async<Result<std::string>> folderToPlace(Context& context, const EnvironmentPlace::Args& args) {
  if (!args.projectPath) {
    T3_CO_LET(project, context.project());
    co_return project.workspaceRoot;
  }
  T3_CO_LET(owner, co_await ownerOfPath(context.engine, *args.projectPath));
  co_return owner.root;
}

/// A repeat of the key must go to the same machine, or its launch would run twice.
Async<Result<Placement>> placeOnce(Context& context, const EnvironmentPlace::Args& args, std::string folder) {
  T3_CO_LET(earlier, co_await context.engine.recall(context.key()));
  if (earlier) {
    co_return decodeText<Placement>(earlier->receipt.subjectId);
  }
  WorkNeeds needs{.modelSelection = args.modelSelection,
                  .runtimeMode =
                      args.runtimeMode.transform([](RuntimeMode mode) { return std::string(nameOf(mode)); }),
                  .workspaceStrategy = toCore(args.workspaceStrategy)};
  T3_CO_LET(placement, co_await placeWork(context, std::move(folder), std::move(needs)));
  T3_CO_LET(twin, co_await context.engine.recall(context.key()));
  if (twin) {
    co_return decodeText<Placement>(twin->receipt.subjectId);
  }
  if (context.key()) {
    T3_CO_TRY(co_await context.engine.commit({}, context.key(), dumpJson(encode(placement))));
  }
  co_return placement;
}

} // namespace

Reply<EnvironmentPlace> placeThread(Context& context, const EnvironmentPlace::Args& args) {
  T3_CO_LET(folder, co_await folderToPlace(context, args));
  const std::string& wanted = args.place;
  const LinkOrigin own = ownMachine(context.engine);
  Placement placement{own.environmentId, own.label, "It was asked for."};
  if (wanted == "auto") {
    T3_CO_LET(chosen, co_await placeOnce(context, args, folder));
    placement = std::move(chosen);
  } else if (wanted != "local" && wanted != own.environmentId) {
    placement.environmentId = wanted;
  }
  Nullable<std::string> there;
  if (placement.environmentId != own.environmentId) {
    T3_CO_TRY(checkMayReach(context));
    T3_CO_LET(link, context.services.links->find(placement.environmentId));
    T3_CO_LET(projectId, co_await matchingProject(context, link, folder));
    placement.environmentId = link.environmentId;
    placement.label = link.label;
    there = projectId;
  }
  co_return EnvironmentPlace::Result{placement, there};
}

Reply<LinkProbe> answerProbe(Context& context, const LinkProbe::Args& args) {
  const git::Identity wanted{args.repository.remotes, args.repository.firstCommit,
                             args.repository.subdirectory};
  T3_CO_LET(project, co_await findByRepository(context.engine, wanted));
  if (!args.needs) {
    co_return LinkProbe::Result{project.id};
  }
  T3_CO_TRY(co_await checkFits(context, project.workspaceRoot, *args.needs));
  T3_CO_LET(room, co_await measure(context.services, project, *args.needs));
  co_return LinkProbe::Result{project.id, room};
}

Result<ModelRequest> modelNeeded(engine::Engine& engine, const WorkNeeds& needs) {
  return needs.parentSelection
             ? modelFor(*engine.providers(), *needs.parentSelection, needs.target.value_or(Target{}))
             : toCore(needs.modelSelection).value_or(ModelRequest{});
}

Async<Result<std::string>> matchingProject(Context& context, remote::Link link, std::string folder) {
  T3_CO_LET(answer, co_await askMachine(context, std::move(link), std::move(folder), std::nullopt));
  co_return answer.projectId.value;
}

Async<Result<std::optional<Reach>>> reachThere(Context& context, remote::Link link) {
  std::optional<Reach> reach = context.caller.reach;
  const Project* own = reach ? context.engine.findProject(reach->projectId) : nullptr;
  if (own != nullptr) {
    const auto there = co_await matchingProject(context, std::move(link), own->workspaceRoot);
    if (!there && there.error().code == ErrorCode::Unavailable) {
      co_return std::unexpected(there.error());
    }
    reach->projectId = {there.value_or("")};
  }
  co_return reach;
}

Async<Result<Placement>> placeWork(Context& context, std::string folder, WorkNeeds needs, bool mayLeave) {
  T3_CO_LET(links,
            mayLeave && checkMayReach(context) ? context.services.links->all() : std::vector<remote::Link>{});
  std::vector<Async<core::Candidate>> judging;
  judging.push_back(judgeHere(context, folder, needs));
  for (remote::Link& link : links) {
    judging.push_back(judgeThere(context, std::move(link), folder, needs));
  }
  co_return place(co_await gather(std::move(judging)));
}

} // namespace t3::workflows
