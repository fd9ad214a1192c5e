// Starting the agent that reviews a thread's change.

#include "brief.hpp"

#include "t3/base/random.hpp"
#include "t3/base/text.hpp"
#include "t3/engine/changes.hpp"
#include "t3/engine/checkouts.hpp"
#include "t3/engine/companions.hpp"
#include "t3/engine/providers.hpp"
#include "t3/engine/variables.hpp"
#include "t3/workflows/launch.hpp"
#include "t3/workflows/rights.hpp"

namespace t3::workflows {
namespace {

/// What both the caller and the reviewed thread may do.
auth::Caller reviewersMaker(auth::Caller caller, const core::Thread& reviewed) {
  const core::Powers own = caller.ceiling.value_or(core::Powers{});
  caller.ceiling = {std::min(own.runtimeMode, reviewed.runtimeMode),
                    std::min(own.interactionMode, reviewed.interactionMode),
                    std::min(own.sandbox, reviewed.sandbox), std::min(own.network, reviewed.network)};
  caller.linkOrigin = caller.linkOrigin ? caller.linkOrigin : reviewed.linkOrigin;
  // A thread that came from another project cannot read this one's conversations.
  if (reviewed.launchedBy && reviewed.launchedBy->projectId != reviewed.projectId) {
    caller.reach = reviewed.launchedBy;
  }
  return caller;
}

/// A review is charged to its thread, so it stops where that would.
std::optional<core::Budget> reviewersBudget(std::optional<core::Budget> budget) {
  if (budget) {
    budget->deadline.reset();
  }
  return budget;
}

/// Where no sandbox can be made, plan mode and approvals keep the reviewer from editing.
Async<Result<PlannedLaunch>> planReviewer(engine::Engine& engine, Launch launch) {
  launch.sandbox = core::Sandbox::ReadOnly;
  auto confined = co_await planLaunch(engine, launch);
  if (confined || launch.caller.ceiling->sandbox != core::Sandbox::None) {
    co_return std::move(confined);
  }
  launch.sandbox = core::Sandbox::None;
  launch.runtimeMode = core::RuntimeMode::ApprovalRequired;
  launch.interactionMode = core::InteractionMode::Plan;
  auto asking = co_await planLaunch(engine, std::move(launch));
  if (!asking) {
    co_return std::move(confined);
  }
  asking->warnings.push_back("The reviewer has no sandbox, so it is in plan mode and asks before it acts. " +
                             confined.error().message);
  co_return std::move(asking);
}

Result<> checkReviewable(const Context& context, const core::Thread& thread) {
  if (thread.reviewOf) {
    return invalid("That thread is a reviewer. Name the one that it has reviewed, {}.",
                   thread.reviewOf->value);
  }
  if (thread.archivedAt || thread.state == core::WorkState::Landing) {
    return invalid(
        "The thread is archived, or being landed. Unarchive it, or cancel that with `t3 land cancel`.");
  }
  if ((thread.activeRunId || thread.waitsFor) && thread.id != context.caller.threadId) {
    return invalid("The thread is still working. Wait for it with `t3 thread wait`, or stop it.");
  }
  return {};
}

} // namespace

Async<Result<std::vector<std::string>>> startReviewer(engine::Engine& engine, store::ThreadRecord record,
                                                      ReviewOrder order) {
  const core::Thread& thread = record.thread;
  T3_CO_LET(model, engine.providers()->choose(order.model, thread.modelSelection));
  T3_CO_LET(task,
            co_await engine.read([&](store::Reader& reader) { return taskToReview(reader, thread.id); }));
  const bool hasFiles = isFolder(engine.folderOf(record));
  T3_CO_LET(brief, co_await engine.loop().runGit(engine::GitPool::Files, order.change.folder,
                                                 [&] { return reviewerBrief(order, task, hasFiles); }));
  Launch launch{.projectId = thread.projectId.value,
                .title = ellipsize("Review: " + thread.title, core::maxTitleCharacters),
                .origin = order.origin,
                .model = {model.instanceId, model.model, model.options},
                .variables = engine::variablesOf(engine.layout(), thread),
                .skipsDefaultCheck = true,
                .purpose = {.reviewOf = thread.id, .fromStranger = thread.fromStranger},
                .budget = reviewersBudget(record.control.budget),
                .strategy = strategyToWorkIn(hasFiles ? thread.worktreePath.optional() : std::nullopt),
                .message = core::Message{{randomUuid()}, std::move(brief), order.origin},
                .caller = reviewersMaker(order.caller, thread),
                .outputSchema = reviewSchema()};
  T3_CO_LET(planned, co_await planReviewer(engine, std::move(launch)));

  // The reviewed thread hears first, since the reviewer's run may end in this very commit.
  order.review.reviewerId = planned.thread.id;
  engine::Command command{.threadId = thread.id, .key = order.key, .guard = guardFor(engine, order.caller)};
  command.inputs.emplace_back(core::BeginReview{order.review});
  command.others.emplace_back(planned.thread.id, std::move(planned.command.inputs));
  T3_CO_TRY(co_await engine.dispatch(std::move(command)));
  co_return std::move(planned.warnings);
}

Async<Result<>> requestReview(Context& context, const ThreadReview::Args& args) {
  engine::Engine& engine = context.engine;
  T3_CO_LET(id, context.threadId());
  T3_CO_LET(earlier, co_await engine.recall(context.key()));
  if (earlier && earlier->receipt.subjectId == id.value) {
    co_return Result<>();
  }
  T3_CO_TRY(co_await engine::awaitCheckpoints(engine, id));
  T3_CO_LET(record, engine.lookup().thread(id));
  T3_CO_TRY(checkReviewable(context, record.thread));
  T3_CO_LET(source, co_await engine.read(
                        [&](store::Reader& reader) { return engine::changeSourceOf(reader, record); }));
  ReviewOrder order{.review = {.sendsBack = args.sendBack},
                    .model = toCore(args.modelSelection).value_or(core::ModelRequest{}),
                    .focus = args.focus,
                    .caller = context.caller,
                    .origin = context.origin(),
                    .key = context.key()};
  T3_CO_TRY(co_await engine.loop().runGit(engine::GitPool::Files, engine.folderOf(record), [&]() -> Result<> {
    T3_LET(current, engine::readChange(source));
    T3_LET(change, engine::idOf(current));
    order.review.change = std::move(change);
    order.change = std::move(current);
    return {};
  }));
  T3_CO_LET(warnings, co_await startReviewer(engine, std::move(record), std::move(order)));
  std::ranges::move(warnings, std::back_inserter(context.warnings));
  co_return Result<>();
}

} // namespace t3::workflows
