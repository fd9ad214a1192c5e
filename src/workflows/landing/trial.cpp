// One trial of a merge queue: put its changes on the tip, check that, and move the target to it.

#include "branch.hpp"

#include "t3/base/text.hpp"
#include "t3/core/landing_queue.hpp"
#include "t3/engine/companions.hpp"
#include "t3/git/landing.hpp"
#include "t3/store/landings.hpp"
#include "t3/workflows/locks.hpp"
#include "t3/workflows/projects.hpp"
#include "t3/workflows/rights.hpp"

#include <deque>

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

/// The thread's own comes first.
Result<std::vector<TrialBranch::Site>> sitesOf(engine::Engine& engine, const std::string& queue,
                                               const store::ThreadRecord& first) {
  const core::PinnedChange& change = first.control.landing.value().change.value();
  const Path candidate = candidateFor(engine, queue, first.thread);
  T3_LET(project, projectByPrefix(engine, first.thread.projectId.value));
  T3_LET(holders, engine::companionRecords(engine.lookup(), first.thread));
  std::vector<TrialBranch::Site> sites{{first, project, change, candidate}};
  for (std::size_t at = 0; at < holders.size(); ++at) {
    const std::string& place = companionsOf(first.thread)[at].place;
    T3_LET(theirs, projectByPrefix(engine, holders[at].thread.projectId.value));
    sites.push_back({holders[at], theirs, change.companions.at(at), (candidate / place).lexically_normal(),
                     fmt::format("In {}: ", place)});
  }
  return sites;
}

class Trial {
public:
  /// `first` is the record of the first entry, whose check and rights all of them share.
  Trial(engine::Engine& engine, std::string queue, QueueWork& work, std::vector<core::QueueEntry> entries,
        store::ThreadRecord first)
      : engine_(engine), queue_(std::move(queue)), work_(work), entries_(std::move(entries)),
        first_(std::move(first)) {
    for (const core::QueueEntry& entry : entries_) {
      placed_.push_back({entry.threadId, entry.landing.ticket, entry.landing.place.commits});
    }
  }

  Async<Result<>> run(Locks& locks) {
    const Result<> done = co_await lockAndRun(locks);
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
  /// Another queue's trial may move one of its branches too, as a companion's.
  Async<Result<>> lockAndRun(Locks& locks) {
    T3_CO_LET(sites, sitesOf(engine_, queue_, first_));
    std::set<Path> names;
    for (TrialBranch::Site& site : sites) {
      if (const TrialBranch& branch = branches_.emplace_back(engine_, std::move(site), landing(), work_);
          !branch.isBystander()) {
        names.insert(branch.move.record);
      }
    }
    // In one order, so that two trials never wait for each other.
    std::vector<Locks::Hold> holds;
    for (const Path& name : names) {
      auto hold = co_await locks.take(name.string());
      holds.push_back(std::move(hold));
    }
    auto step = landing().stage == core::LandingStage::Moving ? resume() : attempt();
    const Result<> done = co_await std::move(step);
    work_.members.clear();
    co_await tearDown();
    co_return done;
  }

  Async<bool> tearDown() {
    for (TrialBranch& branch : branches_) {
      co_await branch.candidate.tearDown();
    }
    co_return true;
  }

  /// Gives whether the trial goes on.
  Async<Result<bool>> tell(TrialEvent event, core::Setback setback = {}) {
    const core::TrialNews news{event, placed_, std::move(setback),
                               branches_.size() == 1 && branches_.front().isObstructed};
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

  /// From `from` to where each branch is to go.
  [[nodiscard]] core::CommitSpan spanFrom(const std::string& from) const {
    core::CommitSpan span{from, branches_.front().move.to};
    for (const TrialBranch& branch : branches_ | std::views::drop(1)) {
      span.companions.push_back({branch.start, branch.move.to});
    }
    return span;
  }

  /// `tip` is that of the thread's own repository.
  [[nodiscard]] core::Setback triedOn(const std::string& tip, core::Setback setback) const {
    setback.tip = tip;
    for (const TrialBranch& branch : branches_ | std::views::drop(1)) {
      setback.companionTips.push_back(branch.start);
    }
    return setback;
  }

  /// A change with companions is alone in its trial.
  Async<Result<>> put(const core::QueueEntry& entry, core::Placed& placed) {
    const std::string tip = branches_.front().move.to;
    bool addsAny = false;
    for (TrialBranch& branch : branches_) {
      const std::string before = branch.move.to;
      const core::PinnedChange& change =
          &branch == &branches_.front() ? entry.landing.change.value() : branch.site.change;
      T3_CO_LET(setback, co_await branch.inGit(GitPool::Files, [&] {
        return branch.put(change, entry.landing.options.strategy);
      }));
      if (setback) {
        placed.setback = triedOn(tip, std::move(*setback));
        co_return Result<>();
      }
      addsAny = addsAny || branch.move.to != before;
    }
    placed.commits = onlyIf(addsAny, spanFrom(tip));
    co_return Result<>();
  }

  Async<Result<>> stack() {
    auto missing = missingBelow();
    for (std::size_t at = 0; at < entries_.size(); ++at) {
      const auto& below = entries_[at].landing.change->below;
      if (below && missing.contains(*below)) {
        placed_[at].setback = {
            .reason = fmt::format(
                "It builds on thread {}, which has not landed. Land it again after that one.", below->value)};
        continue;
      }
      T3_CO_TRY(co_await put(entries_[at], placed_[at]));
      if (!placed_[at].setback) {
        missing.erase(entries_[at].threadId);
      }
    }
    co_return Result<>();
  }

  /// Gives each candidate the files that its branch is to have, and sets it up, the thread's own last. Gives
  /// how a script failed.
  Async<Result<std::optional<core::Setback>>> prepare() {
    co_await tearDown();
    // A setup may use the files that are beside it.
    for (std::size_t at = 0; branches_.size() > 1 && at < branches_.size(); ++at) {
      TrialBranch& branch = branches_[at];
      T3_CO_TRY(co_await branch.inGit(GitPool::Files, [&] {
        return git::checkOutCandidate(branch.move.repository, branch.candidate.path(), branch.move.to);
      }));
    }
    for (std::size_t step = 1; step <= branches_.size(); ++step) {
      TrialBranch& branch = branches_[step % branches_.size()];
      T3_CO_LET(failure, co_await branch.candidate.prepare(branch.move.to));
      if (failure) {
        failure->reason.insert(0, branch.site.where);
        co_return failure;
      }
    }
    co_return std::nullopt;
  }

  Async<Result<>> attempt() {
    const auto bases =
        mapped(entries_, [](const core::QueueEntry& each) { return each.landing.change->base; });
    for (TrialBranch& branch : branches_) {
      T3_CO_TRY(co_await branch.inGit(GitPool::Network, [&] {
        return branch.read(&branch == &branches_.front() ? bases : std::vector{branch.site.change.base});
      }));
    }
    if (std::ranges::any_of(branches_, &TrialBranch::hasCommitHook)) {
      T3_CO_LET(failure, co_await prepare());
      T3_CO_TRY(failure ? Result<>(setupFailure(*failure)) : Result<>());
    }
    T3_CO_TRY(co_await stack());
    if (std::ranges::any_of(branches_, [](const TrialBranch& each) {
          return each.site.change.check || each.hasPushHook();
        })) {
      T3_CO_LET(passed, co_await check());
      if (!passed) {
        co_return Result<>();
      }
    }
    T3_CO_LET(goesOn, co_await advance(TrialEvent::Passed));
    if (!goesOn) {
      co_return Result<>();
    }
    // None moves while it is known that another cannot.
    if (branches_.size() > 1) {
      T3_CO_TRY(co_await checkCheckouts());
      for (TrialBranch& branch : branches_ | std::views::filter(&TrialBranch::gainsCommits)) {
        T3_CO_LET(isUnmoved, co_await branch.inGit(GitPool::Network, [&] { return branch.isUnmoved(); }));
        if (!isUnmoved) {
          co_return co_await end(TrialEvent::Raced);
        }
      }
    }
    co_return co_await moveAll(&TrialBranch::advance);
  }

  /// From here on, the trial is the changes that have commits.
  Async<Result<bool>> advance(TrialEvent event) {
    T3_CO_LET(goesOn, co_await tell(event));
    std::erase_if(placed_, [](const core::Placed& each) { return !each.commits; });
    co_return goesOn;
  }

  [[nodiscard]] std::unexpected<Error> setupFailure(const core::Setback& failure) const {
    const std::string tail = oneLine(lastBytes(failure.output, 600));
    return invalid("{} on {}.{} Fix that, then land again.", failure.reason, branches_.front().move.branch,
                   tail.empty() ? "" : fmt::format(" Its output ends: \"{}\".", tail));
  }

  Async<Result<>> checkCheckouts() {
    for (TrialBranch& branch : branches_) {
      if (branch.gainsCommits()) {
        const Result<> isFree =
            co_await branch.inGit(GitPool::Files, [&] { return git::checkCanFastForward(branch.move); });
        branch.isObstructed = !isFree;
        T3_CO_TRY(isFree);
      }
    }
    co_return Result<>();
  }

  /// A setup that fails on the tip too is no fault of the changes.
  Async<Result<bool>> mayHaveBrokenSetup() {
    for (TrialBranch& branch : branches_) {
      T3_CO_LET(touches, co_await branch.inGit(GitPool::Lookups, [&] {
        return touchesBuildFiles(branch.move.repository, {branch.start, branch.move.to});
      }));
      if (touches) {
        co_return true;
      }
    }
    co_return false;
  }

  /// The thread's own check runs in any case, and a companion's if its branch is to move.
  Async<Result<std::optional<core::Setback>>> runChecks() {
    for (bool isFirst = true; TrialBranch & branch : branches_) {
      const auto& check = branch.site.change.check;
      const bool isOwn = &branch == &branches_.front();
      if (!check || work_.members.empty() || (!isOwn && !branch.gainsCommits())) {
        continue;
      }
      // What one check writes must not make another pass.
      if (!std::exchange(isFirst, false)) {
        T3_CO_LET(failure, co_await prepare());
        if (failure) {
          co_return failure;
        }
      }
      const std::string what = branches_.size() == 1 ? "Its check"
                                                     : fmt::format("{}Its check, `{}`,", branch.site.where,
                                                                   ellipsize(oneLine(check->command), 200));
      const auto failure = co_await branch.candidate.check(what, *check);
      if (failure) {
        co_return failure;
      }
      for (TrialBranch& each : branches_) {
        T3_CO_LET(edited, co_await each.inGit(GitPool::Lookups,
                                              [&] { return git::editedByCheck(each.candidate.path()); }));
        notes_ += edited.empty() ? ""
                                 : fmt::format("{}Its check edited {}, and those edits did not land. ",
                                               each.site.where, listOfNames(edited));
      }
    }
    co_return std::nullopt;
  }

  Async<Result<bool>> check() {
    T3_CO_LET(goesOn, co_await advance(TrialEvent::Built));
    if (!goesOn) {
      co_return false;
    }
    T3_CO_TRY(co_await checkCheckouts());
    work_.members.clear();
    for (const core::Placed& placed : placed_) {
      work_.members.insert(placed.threadId);
    }
    T3_CO_LET(failure, co_await prepare());
    if (failure && !work_.members.empty()) {
      T3_CO_LET(mayBeCause, co_await mayHaveBrokenSetup());
      T3_CO_TRY(mayBeCause ? Result<>() : setupFailure(*failure));
    } else if (!failure) {
      T3_CO_LET(failed, co_await runChecks());
      failure = std::move(failed);
    }
    // One of them has left the queue, so the result says nothing of the others.
    if (std::exchange(work_.members, {}).empty()) {
      co_return false;
    }
    if (failure) {
      failure->reason += fmt::format(" on top of {}.", branches_.front().move.branch);
      T3_CO_TRY(co_await end(TrialEvent::Failed, triedOn(branches_.front().start, *failure)));
    }
    co_return !failure;
  }

  /// Goes on from where a daemon was killed, or a fault left it.
  Async<Result<>> resume() {
    const core::CommitSpan& last = placed_.back().commits.value();
    for (std::size_t at = 0; TrialBranch & branch : branches_) {
      const core::CommitSpan& span = at == 0 ? last : last.companions.at(at - 1);
      branch.start = span.before;
      branch.move.to = span.commit;
      ++at;
    }
    return moveAll(&TrialBranch::resume);
  }

  /// If one branch does not follow the others, the next trial checks what is left on top of them.
  Async<Result<>> moveAll(Result<std::optional<std::string>> (TrialBranch::*step)()) {
    // A daemon that is stopped waits for this.
    const auto hold = engine_.holdCheckout({queue_}, "");
    Result<std::optional<std::string>> note = "";
    bool hasMoved = false;
    for (TrialBranch& branch : branches_) {
      if (note && *note && branch.gainsCommits()) {
        note = co_await branch.inGit(GitPool::Network, [&] { return (branch.*step)(); });
        hasMoved = hasMoved || (note && *note);
        const std::string said = note.value_or(std::nullopt).value_or("");
        notes_ += said.empty() ? "" : branch.site.where + said + " ";
      }
      if (!note || !*note) {
        branch.move.to = branch.start;
      }
    }
    if (hasMoved && (!note || !*note)) {
      T3_CO_TRY(co_await notePartlyLanded(engine_, first_, spanFrom(branches_.front().start)));
    }
    // After any other fault it is not known how far it got, which the next run finds out.
    T3_CO_TRY(note);
    T3_CO_TRY(
        co_await end(*note ? TrialEvent::Moved : TrialEvent::Raced, {.reason = std::string(trim(notes_))}));
    for (TrialBranch& branch : branches_) {
      if (branch.checkout) {
        engine_.feed().publishCheckout(*branch.checkout);
        T3_CO_TRY(co_await branch.inGit(GitPool::Files, [&]() -> Result<> {
          git::runPostMergeHook(*branch.checkout);
          return {};
        }));
      }
    }
    co_return Result<>();
  }

  engine::Engine& engine_;
  std::string queue_;
  QueueWork& work_;
  std::vector<core::QueueEntry> entries_;
  store::ThreadRecord first_;
  /// The queue's own comes first.
  std::deque<TrialBranch> branches_;
  std::vector<core::Placed> placed_;
  /// What people should know once it has landed.
  std::string notes_;
};

} // namespace

Async<Result<>> runTrial(Services& services, std::string queue, QueueWork& work) {
  engine::Engine& engine = services.engine;
  T3_CO_LET(records, co_await readQueue(engine, queue));
  std::vector<core::QueueEntry> entries = core::nextTrial(entriesOf(records));
  if (entries.empty()) {
    co_return Result<>();
  }
  store::ThreadRecord first = *findBy(records, entries.front().threadId,
                                      [](const store::ThreadRecord& each) { return each.thread.id; });
  Trial trial(engine, std::move(queue), work, std::move(entries), std::move(first));
  co_return co_await trial.run(*services.locks);
}

} // namespace t3::workflows
