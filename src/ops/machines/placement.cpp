#include "placement.hpp"

#include "../projects.hpp"
#include "../target.hpp"
#include "../workspace.hpp"

#include "t3/git/branches.hpp"
#include "t3/store/usage.hpp"

#include <algorithm>

namespace t3::ops {
namespace {

using namespace core;
using namespace std::chrono_literals;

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

Task<Result<Project>> findByRepository(engine::Engine& engine, const Json& repository) {
  T3_CO_LET(remotes, decode<std::vector<std::string>>(arrayAt(repository, "remotes")));
  const git::Identity wanted{remotes, optionalTextAt(repository, "firstCommit"),
                             textAt(repository, "subdirectory")};
  const std::vector<Project> projects = engine.projects();
  co_return co_await engine.loop().offload(engine::Pool::Git, {}, [&]() -> Result<Project> {
    for (const Project& project : projects) {
      if (!project.deletedAt && isSameProject(project, wanted)) {
        return project;
      }
    }
    return fail(ErrorCode::ProjectNotFound,
                "It has no project with this repository. Run `t3 project add` there.");
  });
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
Task<Result<Headroom>> measure(Services& services, Project project, Json wish) {
  engine::Engine& engine = services.engine;
  const auto providers = engine.providers();
  T3_CO_LET(model, readWish(engine, wish));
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
    const auto disk = std::filesystem::space(project.workspaceRoot, problem);
    return Headroom{load.cores, load.idleCpu, load.availableMemory,
                    problem ? 0 : static_cast<std::int64_t>(disk.available), allowance};
  });
}

Task<Result<>> checkFits(Call& call, std::string folder) {
  const Json& wish = call.arguments["wish"];
  const Powers wanted = limitOf(call);
  const auto mode = enumFromName<RuntimeMode>(textAt(wish, "runtimeMode"));
  if (mode > wanted.runtimeMode) {
    co_return invalid("The link allows no runtime mode above {}.", nameOf(wanted.runtimeMode));
  }
  const Json& strategy = member(wish, "workspaceStrategy");
  if (const auto ref = optionalTextAt(strategy, "baseRef"); ref && !flagAt(strategy, "startFromOrigin")) {
    T3_CO_TRY(co_await call.engine.loop().offload(engine::Pool::Git, {},
                                                  [&] { return git::resolveBase(folder, {ref}); }));
  }
  co_return Result<>();
}

Reply answerProbe(Call& call) {
  T3_CO_TRY(checkIsLink(call));
  T3_CO_LET(project, co_await findByRepository(call.engine, call.arguments["repository"]));
  Json result = {{"projectId", project.id.value}};
  if (call.arguments.contains("wish")) {
    T3_CO_TRY(co_await checkFits(call, project.workspaceRoot));
    T3_CO_LET(room, co_await measure(call.services, project, call.arguments["wish"]));
    result["headroom"] = encode(room);
  }
  co_return result;
}

/// The first commit costs a walk of the history, so it is sent only if the remotes find nothing.
Reply placementProbe(Call& call, remote::Link link, std::string folder, Json arguments) {
  for (bool withCommit = false;; withCommit = true) {
    T3_CO_LET(identity, co_await call.engine.loop().offload(
                            engine::Pool::Git, {}, [&] { return git::identify(folder, withCommit); }));
    arguments["repository"] = {{"remotes", identity.remotes},
                               {"firstCommit", encode(identity.firstCommit)},
                               {"subdirectory", identity.subdirectory}};
    auto answer = co_await call.services.links->call(link, "link_probe", arguments, limitOf(call), probeTime);
    if (answer || answer.error().code != ErrorCode::ProjectNotFound || withCommit) {
      co_return answer;
    }
  }
}

Candidate candidateFor(const config::Settings& settings, LinkOrigin machine, bool isLocal) {
  Candidate candidate{std::move(machine.environmentId), std::move(machine.label), usualWeight};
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

Candidate withRoom(Candidate candidate, const Result<Headroom>& room) {
  if (room) {
    candidate.headroom = *room;
  } else {
    candidate.skipped = room.error().message;
  }
  return candidate;
}

Task<Candidate> judgeHere(Call& call, std::string folder, Json wish) {
  const Project* known = projectAt(call.engine, folder);
  Project project = known != nullptr ? *known : newProject(call.engine, folder);
  const auto room = co_await measure(call.services, std::move(project), std::move(wish));
  co_return withRoom(candidateFor(*call.engine.settings(), ownMachine(call.services), true), room);
}

Task<Candidate> judgeThere(Call& call, remote::Link link, std::string folder, Json wish) {
  Candidate candidate = candidateFor(*call.engine.settings(), {link.environmentId, link.label}, false);
  if (candidate.weight == 0 || link.access == auth::readOnlyAccess) {
    co_return withRoom(std::move(candidate), invalid("The link is read-only."));
  }
  Json arguments = {{"wish", std::move(wish)}};
  const auto answer = co_await placementProbe(call, std::move(link), std::move(folder), std::move(arguments));
  co_return withRoom(std::move(candidate), answer ? decode<Headroom>(member(*answer, "headroom"))
                                                  : std::unexpected(answer.error()));
}

Task<Result<std::string>> folderToPlace(Call& call) {
  if (!call.arguments.contains("projectPath")) {
    T3_CO_LET(project, call.project());
    co_return project.workspaceRoot;
  }
  T3_CO_LET(owner, co_await ownerOfPath(call.engine, call.text("projectPath")));
  co_return owner.root;
}

/// A repeat of the key must go to the same machine, or its launch would run twice.
Task<Result<Placement>> placeOnce(Call& call, std::string folder) {
  T3_CO_LET(earlier, co_await call.engine.recall(call.key()));
  if (earlier) {
    co_return decodeText<Placement>(earlier->receipt.subjectId);
  }
  Json wish = Json::object();
  for (const char* name : {"modelSelection", "runtimeMode", "workspaceStrategy"}) {
    wish[name] = member(call.arguments, name);
  }
  T3_CO_LET(placement, co_await placeWork(call, std::move(folder), std::move(wish)));
  T3_CO_LET(twin, co_await call.engine.recall(call.key()));
  if (twin) {
    co_return decodeText<Placement>(twin->receipt.subjectId);
  }
  if (call.key()) {
    T3_CO_TRY(co_await call.engine.saveAutomation(nullptr, call.key(), dumpJson(encode(placement))));
  }
  co_return placement;
}

Reply placeThread(Call& call) {
  T3_CO_LET(folder, co_await folderToPlace(call));
  const std::string wanted = call.get<std::string>("place").value_or("auto");
  const LinkOrigin own = ownMachine(call.services);
  Placement placement{own.environmentId, own.label, "It was asked for."};
  if (wanted == "auto") {
    T3_CO_LET(chosen, co_await placeOnce(call, folder));
    placement = std::move(chosen);
  } else if (wanted != "local" && wanted != own.environmentId) {
    placement.environmentId = wanted;
  }
  Json there;
  if (placement.environmentId != own.environmentId) {
    T3_CO_TRY(checkMayReach(call));
    T3_CO_LET(link, call.services.links->find(placement.environmentId));
    T3_CO_LET(projectId, co_await matchingProject(call, link, folder));
    placement.environmentId = link.environmentId;
    placement.label = link.label;
    there = projectId;
  }
  Json result = encode(placement);
  result["remoteProjectId"] = std::move(there);
  co_return result;
}

} // namespace

Result<> checkIsLink(const Call& call) {
  return call.caller.isLink ? Result<>()
                            : fail(ErrorCode::CapabilityDenied,
                                   "{} is what linked daemons call on each other. Use `t3 environment link`.",
                                   call.operation);
}

Result<engine::ModelWish> readWish(engine::Engine& engine, const Json& wish) {
  if (!wish.contains("parentSelection")) {
    T3_LET(given, decode<std::optional<engine::ModelWish>>(member(wish, "modelSelection")));
    return given.value_or(engine::ModelWish{});
  }
  T3_LET(parent, decode<ModelSelection>(wish["parentSelection"]));
  return modelFor(*engine.providers(), parent, member(wish, "target"));
}

Task<Result<std::string>> matchingProject(Call& call, remote::Link link, std::string folder) {
  T3_CO_LET(answer, co_await placementProbe(call, std::move(link), std::move(folder), Json::object()));
  co_return textAt(answer, "projectId");
}

Task<Result<std::optional<Reach>>> reachThere(Call& call, remote::Link link) {
  std::optional<Reach> reach = call.caller.reach;
  const Project* own = reach ? call.engine.findProject(reach->projectId) : nullptr;
  if (own != nullptr) {
    const auto there = co_await matchingProject(call, std::move(link), own->workspaceRoot);
    if (!there && there.error().code == ErrorCode::Unavailable) {
      co_return std::unexpected(there.error());
    }
    reach->projectId = {there.value_or("")};
  }
  co_return reach;
}

Task<Result<Placement>> placeWork(Call& call, std::string folder, Json wish, bool mayLeave) {
  T3_CO_LET(links,
            mayLeave && checkMayReach(call) ? call.services.links->all() : std::vector<remote::Link>{});
  std::vector<Task<Candidate>> judging;
  judging.push_back(judgeHere(call, folder, wish));
  for (remote::Link& link : links) {
    judging.push_back(judgeThere(call, std::move(link), folder, wish));
  }
  co_return place(co_await gather(std::move(judging)));
}

Operations placementOperations() {
  using namespace schema;
  return {
      {"environment_place", "Says which machine should have a new thread, and why. It starts nothing.",
       Right::Operate,
       [] {
         return object({projectId(),
                        optional("projectPath", text(), "Instead of projectId: an absolute path."),
                        optional("modelSelection", modelSelection(false)),
                        optional("runtimeMode", choice<RuntimeMode>()),
                        optional("workspaceStrategy", workspaceStrategySchema()),
                        optional("place", text(256), "auto, the default; local; or a linked environment."),
                        clientRequestId()});
       },
       placeThread},
      {"link_probe", "For a linked daemon: finds the project with a repository, and the room for work in it.",
       Right::Read, [] { return object({required("repository", object({})), optional("wish", object({}))}); },
       answerProbe}};
}

} // namespace t3::ops
