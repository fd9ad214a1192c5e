#include "t3/workflows/launch.hpp"

#include "companions.hpp"
#include "powers.hpp"

#include "t3/base/random.hpp"
#include "t3/base/text.hpp"
#include "t3/drivers/cost.hpp"
#include "t3/engine/setup.hpp"
#include "t3/git/landing.hpp"
#include "t3/store/batches.hpp"
#include "t3/workflows/landing.hpp"
#include "t3/workflows/projects.hpp"
#include "t3/workflows/rights.hpp"

#include <algorithm>

namespace t3::workflows {
namespace {

using engine::Engine;

using Creator = std::optional<store::ThreadRecord>;

struct ChosenSetup {
  core::ModelSelection model;
  ChosenPowers chosen;
};

Async<Result<ChosenSetup>> chooseSetup(Engine& engine, core::Project project, const Launch& launch,
                                       const Creator& creator) {
  const auto providers = engine.providers();
  const config::ThreadDefaults defaults = engine.settings()->defaultsFor(project.id);
  T3_CO_LET(model, providers->choose(launch.model, creator ? creator->thread.modelSelection
                                                   : project.defaultModelSelection
                                                       ? project.defaultModelSelection.optional()
                                                       : defaults.defaultModelSelection));
  T3_CO_LET(provider, providers->find(model.instanceId));
  T3_CO_LET(chosen, co_await choosePowers(engine, project, launch, provider));
  core::Powers& powers = chosen.powers;
  const process::Environment variables = launch.variables ? *launch.variables
                                         : creator ? engine::variablesOf(engine.layout(), creator->thread)
                                                   : engine::daemonVariables();
  const auto command = [&] {
    return providers->command(
        {.setup = {model, powers.runtimeMode, powers.interactionMode, project.workspaceRoot, powers.sandbox}},
        variables);
  };
  auto made = command();
  while (!made && chosen.isOpen && powers.runtimeMode != core::RuntimeMode::ApprovalRequired) {
    powers.runtimeMode = static_cast<core::RuntimeMode>(std::to_underlying(powers.runtimeMode) - 1);
    made = command();
  }
  T3_CO_TRY(made);
  co_return ChosenSetup{std::move(model), std::move(chosen)};
}

bool hasFullAccess(const auth::Caller& caller) {
  return caller.ceiling.value_or(core::Powers{}).runtimeMode == core::RuntimeMode::FullAccess &&
         caller.ceiling.value_or(core::Powers{}).interactionMode == core::InteractionMode::Default;
}

Async<Result<Workspace>> chooseWorkspace(Engine& engine, core::Project project, const Launch& launch,
                                         const Creator& creator, std::string title,
                                         std::optional<std::string> startedIn) {
  if (launch.sharesCheckout) {
    co_return Workspace{.branch = creator->thread.branch.optional(),
                        .worktreePath = creator->thread.worktreePath.optional(),
                        .subdirectory = creator->control.subdirectory};
  }
  // A sandbox may write its worktree's branch, so opening one would be a way to move any.
  const bool mayOpenBranch = isUnlimited(launch.caller);
  if (launch.pullRequest) {
    const WorkspaceStrategy wanted = launch.strategy.value_or(WorkspaceStrategy{});
    if (!mayOpenBranch) {
      co_return fail(
          ErrorCode::CapabilityDenied,
          "Opening a pull request needs full access, outside plan mode and any sandbox. Ask the user.");
    }
    if (wanted.type != StrategyType::Worktree || wanted.baseRef) {
      co_return invalid(
          "A pull request is opened in a new worktree, from its own head. Name no other place or base.");
    }
    co_return co_await planPullRequestWorkspace(engine, std::move(project), *launch.pullRequest,
                                                wanted.branch);
  }
  const auto strategy = creator ? launch.strategy.value_or(strategyToWorkIn(startedIn)) : launch.strategy;
  T3_CO_LET(workspace, co_await planWorkspace(engine, std::move(project), strategy, std::move(title),
                                              launch.baseCheck, std::move(startedIn),
                                              mayOpenBranch ? TakenBranch::Opened : TakenBranch::Refused));
  if (workspace.plan) {
    workspace.plan->trusted = isUnlimited(launch.caller);
  }
  co_return std::move(workspace);
}

/// A thread that a capped one launches gets at most what that has left. Its tasks are charged to it instead.
std::optional<core::Budget> budgetWithin(const core::Control& creator, std::optional<core::Budget> wanted) {
  const auto lower = [&](const auto& caps) {
    if (!caps.deadline && !caps.maxTokens) {
      return;
    }
    core::Budget& budget = wanted ? *wanted : wanted.emplace();
    const auto lowerTo = []<class T>(std::optional<T>& cap, T left) {
      cap = std::min(left, cap.value_or(left));
    };
    if (caps.deadline) {
      lowerTo(budget.deadline, *caps.deadline);
    }
    if (caps.maxTokens) {
      lowerTo(budget.maxTokens,
              std::max<std::int64_t>(*caps.maxTokens - caps.usage.inputTokens - caps.usage.outputTokens, 1));
    }
  };
  if (creator.budget) {
    lower(*creator.budget);
  }
  if (creator.task) {
    lower(*creator.task);
  }
  return wanted;
}

/// A cap in dollars that nothing counts towards would only seem to protect.
Result<> checkCostIsKnown(Engine& engine, const Launch& launch, const Creator& creator,
                          const core::Thread& made, const engine::Provider& provider) {
  const auto cap = launch.task ? launch.task->maxCostUsd : launch.budget.value_or(core::Budget{}).maxCostUsd;
  if (cap && *cap <= 0) {
    return invalid("A budget must be more than zero. Give one in dollars, like 0.5 or 40.");
  }
  if (drivers::reportsCost(provider.instance.driver) ||
      config::priceOf(engine.settings()->defaultsFor(made.projectId), made.modelSelection) ||
      !(cap || launch.needsCost || (launch.task && hasMoneyCap(engine, creator)))) {
    return {};
  }
  return invalid(
      R"({0} reports no cost, so a budget in dollars cannot count it. Cap each thread with --max-tokens instead, or )"
      R"(give the setting prices its dollars for a million tokens, like {{"{0}": {{"input": 1.25, "output": 10}}}}.)",
      made.modelSelection.instanceId);
}

/// A tag or a commit stays as it is, and so does a remote's branch that is ahead.
Result<> startFromNewest(core::WorktreePlan& plan, bool landsLocally) {
  const auto target = git::targetBranch(plan.repository, plan.baseRef);
  T3_LET(local, target && plan.baseRef != *target &&
                        git::namedBranch(plan.repository, plan.baseRef.value_or("")) == *target
                    ? git::localTip(plan.repository, *target)
                    : std::nullopt);
  if (!local || local == plan.baseCommit) {
    return {};
  }
  T3_LET(isAhead, git::isAncestor(plan.repository, plan.baseCommit.value(), *local));
  T3_LET(isBehind, git::isAncestor(plan.repository, *local, *plan.baseCommit));
  // If the two have diverged, the one to start from is the one that it lands on.
  if (isAhead || (landsLocally && !isBehind)) {
    plan.baseRef = *target;
    plan.baseCommit = local;
  }
  return {};
}

/// What a thread may not bring about through another that it makes.
Result<> checkCreator(const store::ThreadRecord& creator, const core::Thread& made, bool inNewFolder) {
  const bool staysInside = inNewFolder || (made.projectId == creator.thread.projectId &&
                                           made.worktreePath == creator.thread.worktreePath);
  if (creator.thread.sandbox != core::Sandbox::None && made.sandbox == core::Sandbox::Workspace &&
      !staysInside) {
    return fail(ErrorCode::CapabilityDenied,
                R"(That thread could write where your sandbox cannot. Give it a new worktree, with )"
                R"(workspaceStrategy {{"type": "worktree"}}, or make it read-only.)");
  }
  return {};
}

/// A task answers to its parent, whose own check covers its work.
Async<Result<std::optional<core::Check>>> defaultCheckFor(Engine& engine, core::Project project,
                                                          const Launch& launch, Workspace& workspace,
                                                          core::Sandbox sandbox) {
  if (launch.check || launch.skipsDefaultCheck || launch.task || sandbox == core::Sandbox::ReadOnly) {
    co_return std::nullopt;
  }
  const config::ThreadDefaults defaults = engine.settings()->defaultsFor(project.id);
  const Path root = project.workspaceRoot;
  co_return co_await engine.loop().runGit(engine::GitPool::Lookups, root, [&] {
    auto check =
        engine::projectCheck(defaults, root, workspace.plan ? workspace.plan->baseRef : std::nullopt);
    if (const auto own =
            check && !*check ? config::readProjectFile(root).value_or(std::nullopt) : std::nullopt;
        own && own->defaultVerify) {
      workspace.warnings.emplace_back(
          "The defaultVerify of t3.json counts once it is committed on the target branch.");
    }
    return check;
  });
}

/// Lets what the thread is to do with its change go no further than its maker could.
Async<Result<>> checkLanding(Engine& engine, Launch& launch, const Creator& creator,
                             const Workspace& workspace) {
  const auto own = creator ? creator->thread.grant : std::nullopt;
  if (launch.caller.ceiling && launch.purpose.grant > own) {
    co_return fail(ErrorCode::CapabilityDenied, "You cannot grant a right that you lack. Leave out grant.");
  }
  if (!launch.landing) {
    co_return Result<>();
  }
  if (!workspace.plan) {
    co_return invalid("Only a thread with a new worktree can land. Give it one, or do not ask for that.");
  }
  launch.landing->standing = true;
  limitToCaller(*launch.landing, launch.caller, creator);
  const Path repository = workspace.plan->repository;
  co_return co_await engine.loop().runGit(engine::GitPool::Lookups, repository, [&]() -> Result<> {
    T3_LET(target, git::targetBranch(repository, workspace.plan->baseRef));
    return launch.landing->push ? git::checkHasRemote(repository, target) : Result<>();
  });
}

Async<Result<PathOwner>> findLaunchProject(Engine& engine, const Launch& launch) {
  if (launch.projectId) {
    T3_CO_LET(named, projectByPrefix(engine, *launch.projectId));
    T3_CO_LET(root, co_await followLinkedRoot(engine, std::move(named)));
    co_return PathOwner{root};
  }
  if (launch.isScratch) {
    co_return PathOwner{launch.projectPath.value()};
  }
  T3_CO_LET(owner, co_await ownerOfPath(engine, launch.projectPath.value()));
  if (projectAt(engine, owner.root) == nullptr && !isUnlimited(launch.caller)) {
    co_return fail(ErrorCode::CapabilityDenied,
                   "{} is in no project, and registering one needs full access. Ask the user.", owner.root);
  }
  if (projectAt(engine, owner.root) == nullptr) {
    T3_CO_LET(moved, co_await followProjectTo(engine, *launch.projectPath));
    if (moved) {
      co_return PathOwner{moved->workspaceRoot};
    }
  }
  co_return std::move(owner);
}

Result<> checkLabels(const Map<std::string>& labels) {
  const auto fits = [](const std::string& text, std::size_t most) {
    return !text.empty() && countCharacters(text) <= most && oneLine(trim(text)) == text;
  };
  const bool areFine = std::ranges::all_of(labels, [&](const auto& label) {
    return fits(label.first, 64) && !label.first.contains('=') && fits(label.second, 256);
  });
  return areFine && labels.size() <= 16 ? Result<>()
                                        : invalid("A thread takes up to 16 labels, each with a key of 1 to "
                                                  "64 characters without =, and a value of "
                                                  "1 to 256, on one line. Change the labels.");
}

Async<Result<Launched>> launchOnce(Engine& engine, Launch launch) {
  T3_CO_LET(earlier, co_await engine.recall(launch.key));
  if (earlier) {
    co_return Launched{*earlier};
  }
  const auto titleSource =
      launch.generateTitle && launch.message ? std::optional(launch.message->text) : std::nullopt;
  T3_CO_LET(planned, co_await planLaunch(engine, std::move(launch)));
  const auto registered = planned.command.project;
  for (core::Project& project : planned.newProjects) {
    // Not awaited, so that nothing comes between the plan and its command. Commits are stored in order.
    store::Transaction transaction;
    transaction.events.push_back(
        {.occurredAt = project.updatedAt, .change = core::ProjectEvent{std::move(project)}});
    spawn(engine.commit(std::move(transaction)), [](const Result<>& /*stored*/) {});
  }
  T3_CO_LET(accepted, co_await engine.dispatch(std::move(planned.command)));
  if (accepted.repeated) {
    co_return Launched{std::move(accepted)};
  }
  if (titleSource) {
    engine.generateTitle(planned.thread, *titleSource);
  }
  co_return Launched{std::move(accepted), registered, std::move(planned.warnings)};
}

} // namespace

bool hasMoneyCap(Engine& engine, std::optional<store::ThreadRecord> record) {
  while (record) {
    const auto& [thread, control] = *record;
    const auto batch = thread.batch
                           ? store::batch(engine.lookup(), thread.batch->batchId).value_or(std::nullopt)
                           : std::nullopt;
    if ((control.budget && control.budget->maxCostUsd) || (control.task && control.task->maxCostUsd) ||
        (batch && batch->budgetUsd)) {
      return true;
    }
    auto parent =
        control.task ? currentThread(engine, control.task->parentThreadId) : store::threadNotFound("");
    record = parent ? Creator(std::move(*parent)) : std::nullopt;
  }
  return false;
}

// The scripts of t3.json do not count, since an agent can write that file.
bool needsNoApproval(Engine& engine, const core::Project& project, const auth::Caller& caller,
                     std::string_view command) {
  const auto isIt = [&](const core::Script& script) { return trim(script.command) == command; };
  return (hasFullAccess(caller) && !caller.statusOnly) || std::ranges::any_of(project.scripts, isIt) ||
         std::ranges::any_of(engine.settings()->defaultsFor(project.id).defaultProjectScripts, isIt);
}

Result<std::optional<process::Environment>>
readVariables(const Context& context, const std::optional<process::Environment>& variables) {
  if (!variables) {
    return std::nullopt;
  }
  // PATH alone would run anything, whatever the mode.
  if (context.caller.ceiling || context.caller.id != auth::Caller::owner().id) {
    return fail(ErrorCode::CapabilityDenied,
                "Only the t3 command on this machine may give variables. Leave them out.");
  }
  for (const auto& [name, value] : *variables) {
    if (name.empty() || name.contains('=') || name.contains('\0') || value.contains('\0')) {
      return invalid("variables has a name with = in it, or a NUL character. Leave that variable out.");
    }
  }
  return engine::withDaemonVariables(context.engine.layout(), *variables);
}

std::vector<std::string> standingWarnings(engine::Engine& engine) {
  const auto settings = engine.settings();
  std::vector<std::string> warnings = config::warningsOf(settings->unreadKeys, "settings.json");
  if (const auto problem = engine.settingsProblem()) {
    warnings.insert(warnings.begin(), *problem + " The last good settings stay in force.");
  }
  for (const auto& [id, defaults] : settings->projectDefaults) {
    if (engine.findProject(id) == nullptr) {
      warnings.push_back(config::noProjectWarning(id));
    }
  }
  return warnings;
}

Async<Result<PlannedLaunch>> planLaunch(Engine& engine, Launch launch) {
  T3_CO_TRY(launch.purpose.labels ? checkLabels(*launch.purpose.labels) : Result<>());
  if (launch.preset) {
    T3_CO_LET(place, co_await findLaunchProject(engine, launch));
    const core::Project* known = projectAt(engine, place.root);
    core::Project project = known != nullptr ? *known : newProject(engine, place.root);
    T3_CO_TRY(co_await applyPreset(engine, std::move(project), launch));
  }
  if (launch.message) {
    T3_CO_TRY(core::checkPrompt(launch.message->text, !launch.message->attachments.empty()));
  }
  if (!launch.title && (!launch.message || trim(launch.message->text).empty())) {
    co_return invalid("title is missing. Give the thread a title or a message.");
  }
  const std::string title = launch.title ? *launch.title : ellipsize(firstLine(launch.message->text), 80);
  T3_CO_LET(creator, launch.caller.threadId ? Result<Creator>(currentThread(engine, *launch.caller.threadId))
                                            : Creator());
  T3_CO_LET(generation, nextGeneration(engine, launch.caller));
  T3_CO_LET(owner, co_await findLaunchProject(engine, launch));
  const auto currentProject = [&] {
    const core::Project* known = projectAt(engine, owner.root);
    return known != nullptr ? *known : newProject(engine, owner.root);
  };

  T3_CO_LET(setup, co_await chooseSetup(engine, currentProject(), launch, creator));
  const core::Powers& powers = setup.chosen.powers;
  T3_CO_TRY(co_await engine.catalogues().check(setup.model));
  T3_CO_LET(provider, engine.providers()->find(setup.model.instanceId));
  if (launch.adoption || launch.isScratch) {
    launch.strategy = strategyToWorkIn(owner.otherCheckout);
  }
  if ((launch.landing || !launch.withProjects.empty()) && !launch.strategy) {
    launch.strategy = WorkspaceStrategy{.type = StrategyType::Worktree};
  }
  T3_CO_LET(workspace,
            co_await chooseWorkspace(engine, currentProject(), launch, creator, title, owner.otherCheckout));

  T3_CO_LET(companions, co_await planCompanions(engine, launch, owner.root, workspace));
  T3_CO_TRY(co_await checkLanding(engine, launch, creator, workspace));
  if (auto& plan = workspace.plan;
      plan && plan->baseCommit && !plan->opensBranch && launch.startsFromNewest) {
    const bool landsLocally = launch.landing && !launch.landing->push;
    T3_CO_TRY(co_await engine.loop().runGit(engine::GitPool::Lookups, plan->repository,
                                            [&] { return startFromNewest(*plan, landsLocally); }));
  }

  T3_CO_LET(usualCheck,
            co_await defaultCheckFor(engine, currentProject(), launch, workspace, powers.sandbox));

  // Another launch may have registered the folder meanwhile, so nothing is awaited from here on.
  const core::Project project = currentProject();
  PlannedLaunch planned{.thread = {.id = launch.threadId.value_or(core::ThreadId{randomUuid()}),
                                   .projectId = project.id,
                                   .title = oneLine(title),
                                   .createdBy = launch.origin.createdBy,
                                   .creationSource = launch.origin.creationSource,
                                   .modelSelection = setup.model,
                                   .runtimeMode = powers.runtimeMode,
                                   .interactionMode = powers.interactionMode,
                                   .sandbox = powers.sandbox,
                                   .network = powers.network,
                                   .branch = workspace.branch,
                                   .worktreePath = workspace.worktreePath,
                                   .linkOrigin = launch.caller.linkOrigin,
                                   .delegatedFrom = launch.delegatedFrom},
                        .warnings = standingWarnings(engine)};
  std::ranges::move(workspace.warnings, std::back_inserter(planned.warnings));
  if (setup.chosen.warning) {
    planned.warnings.push_back(*setup.chosen.warning);
  }
  if (owner.otherCheckout && !workspace.plan && !workspace.worktreePath) {
    planned.warnings.push_back(fmt::format("The thread works in its project's folder, {}.", owner.root));
  }

  if (const config::Launcher& launcher = provider.instance.launcher;
      (launcher.shell || launcher.remote) && !engine.settings()->agentOrigin) {
    planned.warnings.emplace_back("agentOrigin is not set, so the agent looks for t3's tools on 127.0.0.1, "
                                  "wherever its launcher takes it. Set it in settings.json.");
  }
  if (launch.task && creator) {
    planned.thread.lineage = {creator->thread.id, core::Relationship::Subagent,
                              creator->thread.lineage.rootThreadId};
  }
  if (creator && !launch.task && !launch.purpose.reviewOf && hasMoneyCap(engine, creator)) {
    co_return fail(
        ErrorCode::CapabilityDenied,
        "You work under a budget in dollars, which would not count a thread of its own. Use delegate_task.");
  }
  if (creator && !launch.task) {
    launch.budget = budgetWithin(creator->control, launch.budget);
  }
  T3_CO_TRY(checkCostIsKnown(engine, launch, creator, planned.thread, provider));
  if (launch.check) {
    launch.check->approved = needsNoApproval(engine, project, launch.caller, launch.check->command);
  } else {
    launch.check = std::move(usualCheck);
  }
  if (creator && creator->thread.fromStranger) {
    launch.purpose.fromStranger = true;
  }
  static_cast<core::ThreadPurpose&>(planned.thread) = launch.purpose;
  T3_CO_TRY(creator ? checkCreator(*creator, planned.thread, workspace.plan || launch.isScratch)
                    : Result<>());
  planned.thread.launchedBy = launch.caller.reach;
  if (creator && !launch.task && !launch.caller.reach) {
    // With its own project, so that it loses no reach by that.
    planned.thread.launchedBy = core::Reach{creator->thread.id, project.id};
  }

  const bool registers = !launch.projectId && engine.findProject(project.id) == nullptr;
  planned.command = {.threadId = planned.thread.id,
                     .key = launch.key,
                     .madeUpId = !launch.threadId,
                     .project = registers ? std::optional(project) : std::nullopt,
                     .guard = guardFor(engine, launch.caller),
                     .variables = std::move(launch.variables)};
  if (!companions.empty()) {
    addCompanions(engine, planned, workspace.plan->path, std::move(companions));
  } else if (workspace.worktreePath) {
    T3_CO_LET(maker, store::ownerOfWorktree(engine.lookup(), *workspace.worktreePath));
    planned.thread.companions = maker && !maker->thread.companionOf ? maker->thread.companions : std::nullopt;
  }
  std::vector<core::Input>& inputs = planned.command.inputs;
  inputs.emplace_back(core::CreateThread{planned.thread, std::move(workspace.plan),
                                         std::move(workspace.subdirectory), launch.reuse, launch.check,
                                         launch.task && creator ? creator->control.depth + 1 : launch.depth,
                                         generation, std::nullopt, launch.budget});
  if (workspace.pullRequest) {
    inputs.emplace_back(core::LinkPullRequests{{*workspace.pullRequest}});
  }
  if (launch.landing) {
    inputs.emplace_back(core::RequestLanding{*launch.landing});
  }
  if (launch.message) {
    inputs.emplace_back(core::SendMessage{
        .message = *launch.message, .outputSchema = launch.outputSchema, .task = launch.task});
  }
  if (launch.adoption) {
    inputs.emplace_back(std::move(*launch.adoption));
  }
  co_return planned;
}

Async<Result<Launched>> launchThread(Engine& engine, Launch launch) {
  const auto key = launch.key;
  const auto threadId = launch.threadId;
  auto launched = co_await launchOnce(engine, std::move(launch));
  if (!launched) {
    // A twin of this call may have won meanwhile, and taken the branch.
    T3_CO_LET(twin, co_await engine.recall(key));
    launched = twin ? Launched{*twin} : std::move(launched);
  }
  if (launched && threadId && launched->accepted.receipt.subjectId != threadId->value) {
    co_return invalid("That key was already used for another thread. Use a new key.");
  }
  co_return launched;
}

} // namespace t3::workflows
