// Items that run on a linked machine. Each is an ordinary thread there, which lands through that machine's
// queue on the remote that both share. The batch only follows it.

#include "steps.hpp"

#include "t3/base/hash.hpp"
#include "t3/workflows/links.hpp"
#include "t3/workflows/placement.hpp"
#include "t3/workflows/projects.hpp"
#include "t3/workflows/rights.hpp"

namespace t3::workflows {
namespace {

/// Shorter than the time after which common proxies drop a silent request.
constexpr Duration itemWait = 20s;

Context contextOf(Services& services, const core::Batch& batch) {
  return {services, services.engine, callerOf(batch), BatchStart::spec.name};
}

/// The best score counts for less with each item that the machine has already.
std::string leastLoaded(const core::Placement& placement, const std::map<std::string, std::int64_t>& load) {
  const auto share = [&](const core::Candidate& candidate) {
    return candidate.score.value_or(0) /
           static_cast<double>(1 + valueIn(load, candidate.environmentId).value_or(0));
  };
  const core::Candidate& best = *std::ranges::max_element(placement.candidates, {}, share);
  return best.score ? best.environmentId : placement.environmentId;
}

Reply<LinkItem> callSite(Services& services, const core::Batch& batch, const core::ItemSite& site,
                         LinkItem::Args args) {
  T3_CO_TRY(services.links->all());
  const auto link = services.links->find(site.environmentId);
  if (!link) {
    co_return invalid("The link to {} was ended here. The thread may go on there.", site.label);
  }
  const Duration timeout = Duration(args.timeoutMs) + (args.launch ? Duration(3min) : 10s);
  auto answer = co_await services.links->call<LinkItem>(*link, std::move(args),
                                                        limitOf(contextOf(services, batch)), timeout);
  if (!answer && link->expiresAt <= currentTime()) {
    co_return invalid("{} has not answered for 30 days, and its link has lapsed.", site.label);
  }
  co_return answer;
}

Async<Result<>> hearOfItem(Services& services, const core::Batch& batch, const core::BatchItem& item,
                           core::ItemProgress progress) {
  core::HearItems input{{{item.key, item.threadId.value(), std::move(progress)}}};
  T3_CO_TRY(co_await changeBatch(services, batch.id, std::move(input)));
  co_return Result<>();
}

core::ItemProgress failedWith(const std::string& reason, const core::Usage& usage = {}) {
  return {.state = core::WorkState::Failed, .usage = usage, .cause = reason, .reason = reason};
}

Async<Result<>> launchHosted(Context& context, const LinkItem::Args& args, engine::IdempotencyKey key) {
  engine::Engine& engine = context.engine;
  T3_CO_TRY(co_await engine.recall(key));
  if (!args.launch) {
    co_return invalid("It was stopped before it started.");
  }
  T3_CO_TRY(checkLinksEnabled(engine));
  T3_CO_LET(launch, co_await launchOf(engine, context.caller, *args.launch));
  launch.threadId = args.itemThreadId;
  launch.key = std::move(key);
  T3_CO_LET(planned, co_await planLaunch(engine, std::move(launch)));
  // Such a link can run git push here anyway.
  for (core::Input& input : planned.command.inputs) {
    if (const auto* asked = input.as<core::RequestLanding>();
        asked != nullptr && args.launch->landsUnasked && isUnlimited(context.caller)) {
      core::RequestLanding allowed = *asked;
      allowed.options.needsApproval = false;
      input = std::move(allowed);
    }
  }
  T3_CO_TRY(co_await engine.dispatch(std::move(planned.command)));
  co_return Result<>();
}

LinkItem::Result versioned(core::ItemProgress progress) {
  std::string version = toHex(sha256(dumpJson(encode(progress))));
  return {std::move(progress), std::move(version)};
}

} // namespace

Async<Result<std::vector<std::optional<core::ItemSite>>>>
chooseItemSites(Services& services, core::Batch batch, std::size_t count) {
  std::vector<std::optional<core::ItemSite>> sites(count);
  if (!batch.place) {
    co_return sites;
  }
  Context context = contextOf(services, batch);
  const std::string& own = services.engine.environmentId();
  T3_CO_LET(project, projectByPrefix(services.engine, batch.projectId.value));
  T3_CO_LET(setup, decodeText<ItemSetup>(batch.launch));
  core::Placement placement{*batch.place, "", "", {{*batch.place}}};
  if (batch.place == "auto") {
    WorkNeeds needs{.modelSelection = setup.modelSelection,
                    .workspaceStrategy = toCore(setup.workspaceStrategy)};
    if (setup.runtimeMode) {
      needs.runtimeMode = nameOf(*setup.runtimeMode);
    }
    T3_CO_LET(chosen, co_await placeWork(context, project.workspaceRoot, std::move(needs)));
    placement = std::move(chosen);
  }
  std::map<std::string, std::int64_t> load;
  for (const core::RunningItem& item : batch.tally.running) {
    ++load[item.environmentId.empty() ? own : item.environmentId];
  }
  std::map<std::string, std::optional<core::ItemSite>> known{{own, std::nullopt}};
  for (auto& site : sites) {
    const std::string machine = leastLoaded(placement, load);
    if (!known.contains(machine)) {
      T3_CO_TRY(checkMayReach(context));
      T3_CO_LET(link, services.links->find(machine));
      T3_CO_LET(projectId, co_await matchingProject(context, link, project.workspaceRoot));
      known[machine] = core::ItemSite{link.environmentId, link.label, projectId};
    }
    ++load[machine];
    site = known.at(machine);
  }
  co_return sites;
}

Async<Result<std::string>> followRemoteItem(Services& services, core::ThreadId id, std::string version) {
  T3_CO_LET(placed, store::itemOfThread(services.engine.lookup(), id.value));
  if (!placed || !placed->item.site || !placed->item.isOpen()) {
    co_return "";
  }
  const auto& [batch, item] = *placed;
  LinkItem::Args args{.itemThreadId = id, .version = version, .timeoutMs = itemWait.count()};
  // Only that machine's answer has a model.
  if (!item.progress.model && batch.mode != core::BatchMode::Stopped) {
    T3_CO_LET(launch, itemLaunchOf(services.engine, batch, item));
    args.launch = std::move(launch);
  }
  const auto answer = co_await callSite(services, batch, *item.site, std::move(args));
  if (!answer &&
      (answer.error().code == ErrorCode::Unavailable || answer.error().code == ErrorCode::Internal)) {
    co_return std::unexpected(answer.error());
  }
  if (!answer || answer->version != version) {
    T3_CO_TRY(co_await hearOfItem(services, batch, item,
                                  answer ? answer->progress
                                         : failedWith(answer.error().message, item.progress.usage)));
  }
  co_return answer && answer->progress.model ? answer->version : "";
}

Async<Result<>> stopRemoteItem(Services& services, core::Batch batch, core::BatchItem item) {
  const LinkItem::Args args{.itemThreadId = item.threadId.value(), .stop = true, .timeoutMs = 1};
  const auto answer = co_await callSite(services, batch, item.site.value(), args);
  // The follower hears how it ends.
  if (answer) {
    co_return Result<>();
  }
  const std::string reason = fmt::format("It was not stopped, and may go on. {}", answer.error().message);
  co_return co_await hearOfItem(services, batch, item, failedWith(reason, item.progress.usage));
}

Reply<LinkItem> hostItem(Context& context, const LinkItem::Args& args) {
  engine::Engine& engine = context.engine;
  const core::ThreadId& id = args.itemThreadId;
  const std::string& machine = context.caller.linkOrigin.value().environmentId;
  // A refusal is kept too, so that a start which was held up on its way cannot come after its stop.
  const engine::IdempotencyKey key{fmt::format("link item {} {}", machine, id.value), true};
  T3_CO_LET(before, engine.lookup().loadThread(id));
  if (!before) {
    if (const auto launched = co_await launchHosted(context, args, key); !launched) {
      const Error error = co_await engine.refuse(launched.error(), key);
      const auto kept = co_await engine.recall(key);
      if (!kept) {
        co_return versioned(failedWith(kept.error().message));
      }
      if (!*kept) {
        co_return fail(ErrorCode::Unavailable, "{}", error.message);
      }
    }
  }
  T3_CO_LET(stored, engine.lookup().loadThread(id));
  if (!stored || !stored->state.thread.batch ||
      stored->state.thread.linkOrigin.value_or(core::LinkOrigin{}).environmentId != machine) {
    co_return fail(ErrorCode::CapabilityDenied, "That thread is no item of this link's.");
  }
  if (args.stop) {
    T3_CO_TRY(
        co_await engine.give(id, core::Interrupt{.reason = "Its batch was stopped.", .holdQueue = true}));
  }
  engine::CommitWaiter commits(engine.feed(), engine.loop(), id, engine::CommitWaiter::Text::Ignored,
                               Duration(args.timeoutMs));
  for (bool inTime = true;; inTime = co_await commits.next()) {
    T3_CO_LET(progress, store::itemProgress(engine.lookup(), id));
    if (auto answer = versioned(std::move(progress)); answer.version != args.version || !inTime) {
      co_return answer;
    }
  }
}

} // namespace t3::workflows
