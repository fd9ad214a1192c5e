// Making a batch, and adding to one. All is checked before anything is stored.

#include "steps.hpp"

#include "t3/base/hash.hpp"
#include "t3/base/random.hpp"
#include "t3/base/text.hpp"
#include "t3/engine/variables.hpp"
#include "t3/workflows/links.hpp"
#include "t3/workflows/placement.hpp"
#include "t3/workflows/projects.hpp"
#include "t3/workflows/rights.hpp"

#include <set>
#include <span>

namespace t3::workflows {
namespace {

Result<core::Backlog> backlogOf(const std::vector<NewItem>& items) {
  core::Backlog backlog;
  for (const NewItem& item : items) {
    backlog.items.push_back(
        {item.key.value_or(""), item.title.value_or(""), item.message, item.after, item.verify});
  }
  T3_TRY(completeItems(backlog.items));
  return backlog;
}

/// The message, or without one the preset's prompt. Empty if there is neither.
Async<Result<std::string>> taskOf(Context& context, const BatchStart::Args& args, core::Project project) {
  if (args.message || !args.setup.preset) {
    co_return args.message.value_or("");
  }
  ItemLaunch bare{.setup = args.setup};
  T3_CO_LET(launch, co_await launchOf(context.engine, context.caller, std::move(bare)));
  T3_CO_TRY(co_await applyPreset(context.engine, std::move(project), launch));
  co_return launch.message.value().text;
}

Result<core::Backlog> alternativesOf(const BatchStart::Args& args, const std::string& task) {
  const ItemSetup& setup = args.setup;
  if (task.empty() || args.alternatives.size() < 2 || args.source.backlog || args.source.issues ||
      !args.source.items.empty()) {
    return invalid(
        "Alternatives need a message and at least two providers, like --on claude,codex, and no backlog.");
  }
  if (setup.modelSelection || args.place) {
    return invalid("Each alternative names its own provider and model, and runs on this machine. Leave out "
                   "--provider, --model and --place.");
  }
  if (setup.landing.land || setup.landing.push || setup.grant) {
    return invalid("Only one alternative is to land. Leave out --land, --push and --grant, and use `t3 batch "
                   "pick --land`.");
  }
  core::Backlog backlog{.title = args.title.value_or(ellipsize(firstLine(task), 80))};
  std::map<std::string, int> repeats;
  for (const ModelChoice& choice : args.alternatives) {
    const std::string name =
        choice.instanceId.value_or("default") + (choice.model ? "/" + *choice.model : "");
    const int count = ++repeats[name];
    backlog.items.push_back({.key = count > 1 ? fmt::format("{}-{}", name, count) : name,
                             .title = backlog.title,
                             .message = task,
                             .model = toCore(choice)});
  }
  T3_TRY(completeItems(backlog.items));
  // Each launch puts the preset's prompt first by itself.
  for (core::BacklogItem& item : backlog.items) {
    item.message = args.message.value_or("");
  }
  return backlog;
}

Async<Result<core::Backlog>> readSource(Context& context, const ItemSource& source, std::string projectRoot) {
  if ((source.backlog ? 1 : 0) + (source.issues ? 1 : 0) + (source.items.empty() ? 0 : 1) != 1) {
    co_return invalid("Give the items in one way: a backlog file, - for stdin, or --issues LABEL.");
  }
  if (source.issues) {
    co_return co_await readIssues(context, std::move(projectRoot), *source.issues);
  }
  co_return co_await context.engine.loop().offload(engine::Pool::Chores, {}, [&] {
    return source.backlog ? core::readBacklog(*source.backlog) : backlogOf(source.items);
  });
}

Result<> checkItemSetup(const BatchStart::Args& args) {
  const ItemSetup& setup = args.setup;
  if (setup.verify && setup.noVerify) {
    return invalid("verify and noVerify say the opposite. Keep one.");
  }
  const auto& strategy = setup.workspaceStrategy;
  if (strategy && (strategy->branch || strategy->type == StrategyType::ExistingWorktree)) {
    return invalid("Each item needs a branch and a worktree of its own. Name neither; --worktree REF says "
                   "where they start.");
  }
  if (args.place && args.place != "local" &&
      ((setup.landing.land && !setup.landing.push) || !setup.attachments.empty())) {
    return invalid("Other machines reach your branch only through its remote, and get no attachments. With "
                   "--place, add --push to --land, and leave out --attach.");
  }
  return {};
}

/// Nothing for this machine alone.
Async<Result<std::optional<std::string>>> readPlace(Context& context, const std::optional<std::string>& place,
                                                    std::string root) {
  if (!place || place == "local" || place == context.engine.environmentId()) {
    co_return std::nullopt;
  }
  T3_CO_TRY(checkMayReach(context));
  if (context.caller.reach) {
    co_return fail(ErrorCode::CapabilityDenied,
                   "From a sandbox, a batch runs on this machine. Leave out place.");
  }
  if (place == "auto") {
    co_return place;
  }
  T3_CO_LET(link, context.services.links->find(*place));
  T3_CO_TRY(co_await matchingProject(context, link, std::move(root)));
  co_return link.environmentId;
}

/// Plans launches that are never made, so that whatever would refuse each item refuses the call instead.
/// Gives the last.
Async<Result<PlannedLaunch>> tryLaunches(Context& context, const core::Batch& batch,
                                         const std::vector<core::BacklogItem>& items,
                                         const std::optional<process::Environment>& variables,
                                         std::optional<std::string> newRoot) {
  PlannedLaunch planned;
  for (const core::BacklogItem& item : std::span(items).first(
           batch.hasAlternatives ? items.size() : std::min<std::size_t>(items.size(), 1))) {
    T3_CO_LET(
        given,
        itemLaunchOf(
            context.engine, batch,
            {.key = item.key, .title = item.title, .model = item.model, .fromStranger = item.fromStranger}));
    given.message = item.message;
    T3_CO_LET(launch, co_await launchOf(context.engine, callerOf(batch), std::move(given)));
    if (launch.strategy->type != StrategyType::Worktree && (batch.hasAlternatives || item.fromStranger)) {
      co_return invalid("Alternatives and issues need a worktree each. Leave out --no-worktree.");
    }
    launch.projectId = newRoot ? std::nullopt : launch.projectId;
    launch.projectPath = newRoot;
    launch.variables = variables;
    launch.baseCheck = launch.strategy->baseRef ? BaseCheck::Now : BaseCheck::Later;
    T3_CO_LET(trial, co_await planLaunch(context.engine, std::move(launch)));
    planned = std::move(trial);
  }
  std::ranges::copy(planned.warnings, std::back_inserter(context.warnings));
  co_return planned;
}

/// A dry run refuses what a start would, but a backlog can be read where no agent is installed.
Result<> judgeDryRun(Context& context, const ItemSetup& setup, const Result<PlannedLaunch>& trial) {
  if (trial) {
    return {};
  }
  const ErrorCode code = trial.error().code;
  if (code == ErrorCode::Unavailable ||
      (code == ErrorCode::ProviderUnavailable && !setup.modelSelection && !setup.preset)) {
    context.warnings.push_back("It could not start now. " + trial.error().message);
    return {};
  }
  return std::unexpected(trial.error());
}

/// It may not be registered yet.
Async<Result<core::Project>> projectOfBatch(Context& context, const BatchStart::Args& args) {
  if (args.projectId || !args.projectPath) {
    co_return args.projectPath ? invalid("Give projectId or projectPath, and not both.") : context.project();
  }
  T3_CO_LET(owner, co_await ownerOfPath(context.engine, *args.projectPath));
  if (const core::Project* known = projectAt(context.engine, owner.root)) {
    co_return *known;
  }
  if (!isUnlimited(context.caller)) {
    co_return fail(ErrorCode::CapabilityDenied,
                   "{} is in no project, and registering one needs full access. Ask the user.", owner.root);
  }
  T3_CO_LET(moved, co_await followProjectTo(context.engine, *args.projectPath));
  co_return moved ? *moved : newProject(context.engine, owner.root);
}

core::Batch newBatch(const Context& context, const BatchStart::Args& args, const core::Project& project,
                     const core::Backlog& backlog) {
  const auto key = context.key();
  const std::size_t others = backlog.items.size() - 1;
  core::Batch batch{.id = {key ? derivedId(key->value + " " + project.id.value) : randomUuid()},
                    .projectId = project.id,
                    .title = oneLine(args.title.value_or(backlog.title)),
                    .hasAlternatives = !args.alternatives.empty(),
                    .launch = dumpJson(encodeArguments(args.setup)),
                    .jobs = args.alternatives.empty() ? core::Batch{}.jobs : std::ssize(args.alternatives),
                    .createdAt = currentTime()};
  if (batch.title.empty() && !backlog.items.empty()) {
    batch.title =
        ellipsize(backlog.items.front().title, 60) + (others > 0 ? fmt::format(", and {} more", others) : "");
  }
  if (const auth::Caller& caller = context.caller; caller.ceiling) {
    const auto [runtimeMode, interactionMode, sandbox, network] = *caller.ceiling;
    batch.maker = {{{}, runtimeMode, interactionMode, "", sandbox},
                   network,
                   caller.threadId,
                   caller.reach,
                   caller.linkOrigin};
  }
  return batch;
}

struct Addition {
  core::BatchChanges changes;
  AddedItems result;
};

Result<Addition> decideAddition(Context& context, const core::Batch& batch, const core::Backlog& backlog,
                                const BatchCaps& caps, bool isDryRun) {
  if (backlog.items.empty() && batch.tally.total == 0) {
    const std::string notes =
        joined(backlog.warnings, "", [](const std::string& each) { return " " + each; });
    return backlog.ticked.empty()
               ? invalid("There are no items. Write one on each line, or as a Markdown list.{}", notes)
               : invalid("Every item is ticked, so there is nothing to do. Untick one.{}", notes);
  }
  T3_LET(changes, decideBatch(context.engine, batch,
                              core::AddItems{
                                  backlog.items, {caps.jobs, caps.budgetUsd, caps.eachUsd}, backlog.ticked}));
  const Int added = changes.batch.tally.total - batch.tally.total;
  AddedItems result{.batchId = onlyIf(!isDryRun || batch.tally.total > 0, batch.id),
                    .title = batch.title,
                    .added = added,
                    .known = std::ssize(changes.known),
                    .updated = std::ssize(changes.messages) - added,
                    .closed = changes.closed,
                    .skipped = std::ssize(backlog.ticked),
                    .total = changes.batch.tally.total};
  if (isDryRun) {
    const std::set<std::string> known(changes.known.begin(), changes.known.end());
    result.items = mapped(backlog.items, [&](const core::BacklogItem& item) {
      return ReadItem{{item.key, item.title, item.message, item.after, item.verify},
                      item.line,
                      !known.contains(item.key)};
    });
  }
  std::ranges::copy(backlog.warnings, std::back_inserter(context.warnings));
  std::ranges::copy(changes.warnings, std::back_inserter(context.warnings));
  warnOfOldCaps(context, batch, caps);
  if (batch.mode != core::BatchMode::Running && !batch.picked) {
    context.warnings.push_back(fmt::format("The batch is {}. `t3 batch resume {:.8}` starts its items.",
                                           nameOf(batch.mode), batch.id.value));
  }
  return Addition{std::move(changes), std::move(result)};
}

Reply<BatchAdd> addBacklog(Context& context, core::Batch batch, const core::Backlog& backlog,
                           const BatchCaps& caps, bool isDryRun) {
  engine::Engine& engine = context.engine;
  T3_CO_TRY(checkMayChangeBatch(context, batch));
  batch.budgetUsd = caps.budgetUsd ? caps.budgetUsd : batch.budgetUsd;
  batch.eachUsd = caps.eachUsd ? caps.eachUsd : batch.eachUsd;
  T3_CO_LET(setup, decodeText<ItemSetup>(batch.launch));
  const auto variables = engine::loadVariables(engine.layout(), batch.id.value);
  const auto trial = co_await tryLaunches(context, batch, backlog.items, variables, std::nullopt);
  T3_CO_TRY(isDryRun || trial ? judgeDryRun(context, setup, trial) : std::unexpected(trial.error()));
  T3_CO_LET(locked, co_await lockBatch(context.services, batch.id));
  T3_CO_LET(addition, decideAddition(context, locked.batch, backlog, caps, isDryRun));
  if (!isDryRun) {
    auto abandoned = std::move(addition.changes.abandoned);
    T3_CO_TRY(co_await commitBatch(engine, std::move(addition.changes)));
    locked.hold.reset();
    T3_CO_TRY(co_await putAwayAttempts(context.services, batch, std::move(abandoned)));
  }
  co_return std::move(addition.result);
}

Reply<BatchStart> createBatch(Context& context, const BatchStart::Args& args, core::Project project,
                              core::Batch batch, const core::Backlog& backlog) {
  engine::Engine& engine = context.engine;
  T3_CO_LET(variables, readVariables(context, args.variables));
  T3_CO_LET(place, co_await readPlace(context, args.place, project.workspaceRoot));
  batch.place = place;
  T3_CO_LET(addition, decideAddition(context, batch, backlog, args.caps, args.source.dryRun));
  const bool registers = engine.findProject(project.id) == nullptr;
  const auto trial = co_await tryLaunches(context, addition.changes.batch, backlog.items, variables,
                                          onlyIf(registers, project.workspaceRoot));
  if (args.source.dryRun) {
    T3_CO_TRY(judgeDryRun(context, args.setup, trial));
    co_return std::move(addition.result);
  }
  T3_CO_TRY(trial);
  // The other machines may not have the project's default check.
  if (const auto& check = trial->command.inputs.front().as<core::CreateThread>()->check;
      place && check && !args.setup.verify) {
    ItemSetup setup = args.setup;
    setup.verify = Verify{check->command, check->retries, check->timeoutMs};
    addition.changes.batch.launch = dumpJson(encodeArguments(setup));
  }
  if (registers && projectAt(engine, project.workspaceRoot) != nullptr) {
    co_return fail(ErrorCode::Unavailable, "The folder has just been registered by another call. Try again.");
  }
  T3_CO_TRY(checkLive(engine, context.caller));
  T3_CO_TRY(variables ? engine::saveVariables(engine.layout(), batch.id.value, *variables) : Result<>());
  store::Transaction transaction;
  if (registers) {
    transaction.events.push_back({.occurredAt = project.updatedAt, .change = core::ProjectEvent{project}});
    addition.result.registeredProject = std::move(project);
  }
  T3_CO_TRY(co_await commitBatch(engine, std::move(addition.changes), std::move(transaction)));
  co_return std::move(addition.result);
}

} // namespace

Reply<BatchStart> startBatch(Context& context, const BatchStart::Args& args) {
  T3_CO_TRY(checkItemSetup(args));
  T3_CO_LET(project, co_await projectOfBatch(context, args));
  T3_CO_TRY(checkReach(context.caller, project.id));
  Result<core::Backlog> backlog;
  if (args.message || !args.alternatives.empty()) {
    T3_CO_LET(task, co_await taskOf(context, args, project));
    backlog = alternativesOf(args, task);
  } else {
    backlog = co_await readSource(context, args.source, project.workspaceRoot);
  }
  T3_CO_TRY(backlog);
  core::Batch batch = newBatch(context, args, project, *backlog);
  auto hold = co_await takeBatchLock(context.services, batch.id);
  T3_CO_LET(earlier, store::batch(context.engine.lookup(), batch.id));
  if (!earlier) {
    co_return co_await createBatch(context, args, std::move(project), std::move(batch), *backlog);
  }
  hold.reset();
  // A placed batch has been given the project's check.
  T3_CO_LET(kept, decodeText<ItemSetup>(earlier->launch));
  kept.verify = earlier->place && !args.setup.verify ? std::nullopt : kept.verify;
  if (dumpJson(encodeArguments(kept)) != batch.launch || (args.title && earlier->title != batch.title) ||
      earlier->place.has_value() != (args.place && args.place != "local")) {
    context.warnings.emplace_back("The batch with that key keeps the title and the options that it was "
                                  "started with. Only --jobs, --budget and --each change.");
  }
  co_return co_await addBacklog(context, std::move(*earlier), *backlog, args.caps, args.source.dryRun);
}

Reply<BatchAdd> addToBatch(Context& context, const BatchAdd::Args& args) {
  T3_CO_LET(batch, findBatch(context, args.batchId));
  T3_CO_TRY(checkMayChangeBatch(context, batch));
  T3_CO_LET(project, projectByPrefix(context.engine, batch.projectId.value));
  T3_CO_LET(backlog, co_await readSource(context, args.source, project.workspaceRoot));
  const BatchCaps unchanged;
  co_return co_await addBacklog(context, std::move(batch), backlog, unchanged, args.source.dryRun);
}

} // namespace t3::workflows
