// One trial of a merge queue: put its changes on the tip, check that, and move the target to it.

#include "candidate.hpp"

#include "t3/base/hash.hpp"
#include "t3/base/text.hpp"
#include "t3/core/landing_queue.hpp"
#include "t3/git/landing.hpp"
#include "t3/store/landings.hpp"
#include "t3/workflows/projects.hpp"
#include "t3/workflows/rights.hpp"

namespace t3::workflows {
namespace {

using core::TrialEvent;
using engine::GitPool;

/// How much of a long queue is looked at for one trial.
constexpr std::int64_t queueHead = 256;
/// How often a fault that may pass, such as a remote that does not answer, is tried again.
constexpr int maxFaults = 3;

Async<Result<std::vector<store::ThreadRecord>>> readQueue(engine::Engine& engine, const std::string& queue) {
  return engine.read(
      [&queue](store::Reader& reader) { return store::threadsInQueue(reader, queue, queueHead); });
}

core::LandingQueue entriesOf(const std::vector<store::ThreadRecord>& records) {
  return mapped(
      records, [](const store::ThreadRecord& each) { return core::queueEntryOf(each.thread, each.control); });
}

git::History historyOf(core::LandStrategy strategy) {
  return strategy == core::LandStrategy::Rebase  ? git::History::Rebase
         : strategy == core::LandStrategy::Merge ? git::History::Merge
                                                 : git::History::Squash;
}

class Trial {
public:
  /// `first` is the record of the first entry, whose check and rights all of them share.
  Trial(engine::Engine& engine, std::string queue, QueueWork& work, std::vector<core::QueueEntry> entries,
        store::ThreadRecord first)
      : engine_(engine), queue_(std::move(queue)), work_(work), entries_(std::move(entries)),
        first_(std::move(first)), sandbox_(hookSandboxFor(engine, first_.thread)),
        move_{.repository = first_.control.worktree->repository,
              .branch = change().target,
              .record = engine.layout().intents() / ("landing-" + toHex(sha256(queue_)).substr(0, 16)),
              .rescueRef = fmt::format("{}rescued-{}", refFolderOf(first_.thread.id), landing().ticket)} {
    for (const core::QueueEntry& entry : entries_) {
      placed_.push_back({entry.threadId, entry.landing.ticket, entry.landing.place.commits});
    }
  }

  Async<Result<>> run() {
    auto step = landing().stage == core::LandingStage::Moving ? resume() : attempt();
    const Result<> done = co_await std::move(step);
    if (done || !engine_.isOnline()) {
      work_.faults = 0;
      co_return done;
    }
    if (done.error().code != ErrorCode::InvalidRequest && ++work_.faults <= maxFaults) {
      co_return done;
    }
    work_.faults = 0;
    T3_CO_TRY(co_await tell(TrialEvent::Blocked, {.reason = done.error().message}));
    co_return Result<>();
  }

private:
  [[nodiscard]] const core::Landing& landing() const { return entries_.front().landing; }
  [[nodiscard]] const core::PinnedChange& change() const { return landing().change.value(); }
  [[nodiscard]] git::Reach reach() const {
    return landing().options.push ? git::Reach::Remote : git::Reach::Local;
  }

  /// Hooks and filters may run what the agent wrote, so they get its rights.
  template <class Work>
  auto inGit(GitPool pool, Work work) {
    return engine_.loop().runGit(pool, move_.repository, [this, work = std::move(work)] {
      const git::HookGuard hooks(!first_.control.worktree->trusted, sandbox_);
      return work();
    });
  }

  /// Gives whether the trial goes on.
  Async<Result<bool>> tell(TrialEvent event, core::Setback setback = {}) {
    const core::TrialNews news{event, placed_, std::move(setback), mayBeOne_};
    // A thread may have left the queue in a commit that the store does not show yet.
    for (int tries = 1;; ++tries) {
      T3_CO_LET(records, co_await readQueue(engine_, queue_));
      core::QueueDecision decision = core::decide(entriesOf(records), news);
      if (decision.inputs.empty()) {
        co_return false;
      }
      engine::Command command{.threadId = decision.inputs.front().first, .reachesDeleted = true};
      for (auto& [id, input] : decision.inputs) {
        (id == command.threadId ? command.inputs
                                : command.others.emplace_back(id, std::vector<core::Input>()).second)
            .push_back(std::move(input));
      }
      const auto stored = co_await engine_.dispatch(std::move(command));
      if (stored) {
        co_return decision.goesOn;
      }
      if (tries > maxFaults || stored.error().code != ErrorCode::InvalidRequest) {
        co_return fail(ErrorCode::Unavailable, "{}", stored.error().message);
      }
    }
  }

  Async<Result<>> end(TrialEvent event, core::Setback setback = {}) {
    T3_CO_TRY(co_await tell(event, std::move(setback)));
    co_return Result<>();
  }

  /// The threads that its changes build on, and that have not landed.
  std::set<core::ThreadId> missingBelow() {
    std::set<core::ThreadId> missing;
    for (const core::QueueEntry& entry : entries_) {
      if (const auto& id = entry.landing.change->below) {
        const auto record = currentThread(engine_, *id);
        const auto landing = record ? record->control.landing : std::nullopt;
        if (landing ? !hasLanded(landing->stage) && landing->stage != core::LandingStage::Empty
                    : !record || !record->control.landed) {
          missing.insert(*id);
        }
      }
    }
    return missing;
  }

  /// Blocks. Gives the last commit, or the tip if no change adds one.
  Result<std::string> stack(std::string tip, const std::optional<Path>& hooksIn,
                            std::set<core::ThreadId> missing) {
    for (std::size_t at = 0; const core::QueueEntry& entry : entries_) {
      const core::PinnedChange& own = *entry.landing.change;
      core::Placed& placed = placed_[at++];
      if (own.below && missing.contains(*own.below)) {
        placed.setback = {.reason = fmt::format(
                              "It builds on thread {}, which has not landed. Land it again after that one.",
                              own.below->value)};
        continue;
      }
      T3_LET(stacked, git::stackChange({move_.repository,
                                        hooksIn,
                                        {own.base, own.files},
                                        own.head,
                                        own.message,
                                        historyOf(entry.landing.options.strategy)},
                                       tip));
      if (stacked.commit) {
        placed.commits = {tip, *stacked.commit};
        tip = *stacked.commit;
      } else if (stacked.refusal) {
        placed.setback = {core::SetbackKind::Check,
                          fmt::format("A git hook refused its commit on {}.", own.target), *stacked.refusal,
                          tip};
      } else if (!stacked.conflicts.empty()) {
        placed.setback = {
            core::SetbackKind::Conflict,
            fmt::format("It conflicts with {} in {}.", own.target, listOfNames(stacked.conflicts)), "", tip};
      }
      if (!placed.setback) {
        missing.erase(entry.threadId);
      }
    }
    return tip;
  }

  Async<Result<>> attempt() {
    T3_CO_LET(project, projectByPrefix(engine_, first_.thread.projectId.value));
    Candidate candidate(engine_, queue_, first_, project, work_);
    const Result<> done = co_await attemptIn(candidate, project);
    work_.members.clear();
    co_await candidate.tearDown();
    co_return done;
  }

  Async<Result<>> attemptIn(Candidate& candidate, const core::Project& project) {
    git::Hooks hooks;
    T3_CO_LET(tips, co_await inGit(GitPool::Network, [&]() -> Result<git::Tips> {
                T3_TRY(pathExists(move_.record) ? git::finishFastForward(move_.record) : "");
                T3_LET(found, git::hooksOf(project.workspaceRoot));
                hooks = found;
                return git::readTips(
                    move_.repository, move_.branch, reach(),
                    mapped(entries_, [](const core::QueueEntry& each) { return each.landing.change->base; }));
              }));
    if (hooks.beforeCommit) {
      T3_CO_LET(failure, co_await candidate.prepare(tips.start));
      T3_CO_TRY(failure ? Result<>(setupFailure(*failure)) : Result<>());
    }
    const auto missing = missingBelow();
    T3_CO_LET(tip, co_await inGit(GitPool::Files, [&] {
                return stack(tips.start, onlyIf(hooks.beforeCommit, candidate.path()), missing);
              }));
    move_.from = tips.local;
    move_.to = tip;
    const auto hooksIn = onlyIf(hooks.beforePush && landing().options.push, candidate.path());
    if (change().check || hooksIn) {
      T3_CO_LET(passed, co_await check(candidate, tips.start));
      if (!passed) {
        co_return Result<>();
      }
    }
    T3_CO_LET(goesOn, co_await advance(TrialEvent::Passed));
    if (!goesOn) {
      co_return Result<>();
    }
    co_return co_await moveTarget(hooksIn);
  }

  /// From here on, the trial is the changes that have commits.
  Async<Result<bool>> advance(TrialEvent event) {
    T3_CO_LET(goesOn, co_await tell(event));
    std::erase_if(placed_, [](const core::Placed& each) { return !each.commits; });
    co_return goesOn;
  }

  [[nodiscard]] std::unexpected<Error> setupFailure(const core::Setback& failure) const {
    const std::string tail = oneLine(lastBytes(failure.output, 600));
    return invalid("{} on {}.{} Fix that, then land again.", failure.reason, move_.branch,
                   tail.empty() ? "" : fmt::format(" Its output ends: \"{}\".", tail));
  }

  /// What is in the way in the target's checkout may be in that of only one change.
  Async<Result<>> checkCheckout() {
    const Result<> isFree = co_await inGit(GitPool::Files, [&] { return git::checkCanFastForward(move_); });
    mayBeOne_ = !isFree;
    co_return isFree;
  }

  Async<Result<bool>> check(Candidate& candidate, const std::string& start) {
    T3_CO_LET(goesOn, co_await advance(TrialEvent::Built));
    if (!goesOn) {
      co_return false;
    }
    T3_CO_TRY(co_await checkCheckout());
    work_.members.clear();
    for (const core::Placed& placed : placed_) {
      work_.members.insert(placed.threadId);
    }
    T3_CO_LET(failure, co_await candidate.prepare(move_.to));
    if (failure && !work_.members.empty()) {
      T3_CO_LET(mayBeCause, co_await inGit(GitPool::Lookups, [&] {
                  return touchesBuildFiles(move_.repository, {start, move_.to});
                }));
      T3_CO_TRY(mayBeCause ? Result<>() : setupFailure(*failure));
    } else if (const auto& own = change().check; own && !work_.members.empty()) {
      failure = co_await candidate.run("Its check", own->command, Duration(own->timeoutMs));
      if (!failure) {
        T3_CO_LET(edited,
                  co_await inGit(GitPool::Lookups, [&] { return git::editedByCheck(candidate.path()); }));
        checkNote_ = edited.empty() ? ""
                                    : fmt::format("Its check edited {}, and those edits did not land. ",
                                                  listOfNames(edited));
      }
    }
    // One of them has left the queue, so the result says nothing of the others.
    if (std::exchange(work_.members, {}).empty()) {
      co_return false;
    }
    if (failure) {
      failure->reason += fmt::format(" on top of {}.", move_.branch);
      failure->tip = start;
      T3_CO_TRY(co_await end(TrialEvent::Failed, *failure));
    }
    co_return !failure;
  }

  /// Blocks. The change is on the remote by now, so nothing that stops this holds it.
  std::string followPush() {
    constexpr int maxTries = 3;
    Result<git::FastForwarded> moved;
    for (int tries = 0; tries < maxTries && moved && !moved->moved; ++tries) {
      move_.from = git::localTip(move_.repository, move_.branch).value_or(move_.from);
      if (move_.from && git::isAncestor(move_.repository, move_.to, *move_.from) == true) {
        return "";
      }
      moved = move_.from && git::isAncestor(move_.repository, *move_.from, move_.to) != true
                  ? invalid("It has gained commits of its own. Run git pull on it.")
                  : git::fastForward(move_);
    }
    checkout_ = moved ? moved->checkout : std::nullopt;
    return moved && moved->moved ? moved->note
                                 : fmt::format("It is pushed, but the local {} lacks it. {}", move_.branch,
                                               moved ? "Run git pull on it." : moved.error().message);
  }

  /// Blocks. Nothing if the target has moved, and else what a person should know.
  Result<std::optional<std::string>> moveBranch(const std::optional<Path>& hooksIn) {
    if (!landing().options.push) {
      auto moved = git::fastForward(move_);
      mayBeOne_ = !moved;
      T3_TRY(moved);
      checkout_ = moved->checkout;
      return onlyIf(moved->moved, moved->note);
    }
    const Result<> isFree = git::checkCanFastForward(move_);
    mayBeOne_ = !isFree;
    T3_TRY(isFree);
    T3_LET(local, git::localTip(move_.repository, move_.branch));
    T3_LET(pushed, local == move_.from ? git::pushTip(move_, hooksIn) : false);
    return pushed ? std::optional(followPush()) : std::nullopt;
  }

  Async<Result<>> moveTarget(const std::optional<Path>& hooksIn) {
    // A daemon that is stopped waits for this.
    const auto hold = engine_.holdCheckout({queue_}, "");
    const auto note = co_await inGit(GitPool::Network, [&] { return moveBranch(hooksIn); });
    // After any other fault it is not known how far it got, which the next run finds out.
    T3_CO_TRY(note);
    co_return co_await finish(*note);
  }

  /// Goes on from where a daemon was killed, or a fault left it.
  Async<Result<>> resume() {
    move_.to = placed_.back().commits.value().commit;
    T3_CO_LET(note, co_await inGit(GitPool::Network, [&]() -> Result<std::optional<std::string>> {
                T3_LET(left, git::finishFastForward(move_.record));
                T3_LET(isHere, git::branchHas(move_, git::Reach::Local));
                T3_LET(isThere,
                       !isHere && landing().options.push ? git::branchHas(move_, git::Reach::Remote) : false);
                return isThere ? followPush() : onlyIf(isHere, left);
              }));
    co_return co_await finish(note);
  }

  Async<Result<>> finish(const std::optional<std::string>& note) {
    T3_CO_TRY(co_await end(note ? TrialEvent::Moved : TrialEvent::Raced,
                           {.reason = checkNote_ + note.value_or("")}));
    if (note && checkout_) {
      engine_.feed().publishCheckout(*checkout_);
      co_return co_await inGit(GitPool::Files, [&]() -> Result<> {
        git::runPostMergeHook(*checkout_);
        return {};
      });
    }
    co_return Result<>();
  }

  engine::Engine& engine_;
  std::string queue_;
  QueueWork& work_;
  std::vector<core::QueueEntry> entries_;
  store::ThreadRecord first_;
  std::optional<git::SandboxEntry> sandbox_;
  git::BranchMove move_;
  std::vector<core::Placed> placed_;
  bool mayBeOne_ = false;
  std::string checkNote_;
  /// The target's, once it has moved.
  std::optional<Path> checkout_;
};

} // namespace

Async<Result<>> runTrial(engine::Engine& engine, std::string queue, QueueWork& work) {
  T3_CO_LET(records, co_await readQueue(engine, queue));
  std::vector<core::QueueEntry> entries = core::nextTrial(entriesOf(records));
  if (entries.empty()) {
    co_return Result<>();
  }
  store::ThreadRecord first = *findBy(records, entries.front().threadId,
                                      [](const store::ThreadRecord& each) { return each.thread.id; });
  Trial trial(engine, std::move(queue), work, std::move(entries), std::move(first));
  co_return co_await trial.run();
}

} // namespace t3::workflows
