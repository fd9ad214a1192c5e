#include "t3/workers/conflict_watch.hpp"

#include "t3/engine/changes.hpp"
#include "t3/git/conflicts.hpp"
#include "t3/git/landing.hpp"
#include "t3/store/landings.hpp"

#include <ranges>

namespace t3::workers {
namespace {

/// The newest of a project. Their pairs grow by the square.
constexpr std::size_t maxComparedChanges = 500;
constexpr std::size_t maxNamedRivals = 20;
constexpr Duration longestComparison{1000};
constexpr Duration longestListWait{250};

/// A repository's shared git folder, and a branch of it.
using TargetBranch = std::pair<std::string, std::string>;
using TargetStamps = std::map<TargetBranch, std::string>;

/// All that a thread's conflicts depend on but its target's tip. Empty if it has no open change.
std::string openChangeKey(const core::Thread& thread, const core::Control& control) {
  const auto& plan = control.worktree;
  const auto& last = control.lastCheckpoint;
  const bool isClosed = thread.archivedAt || thread.deletedAt || thread.settledAt ||
                        (thread.landing && hasLanded(thread.landing->stage));
  // A task's change is applied to its parent's files, and does not land.
  if (isClosed || isDelegated(thread) || !plan || plan->retired || !last || last->checkout != plan->path ||
      last->total.files == 0) {
    return {};
  }
  return fmt::format("{} {} {} {}", last->commit, last->baseCommit, plan->baseRef.value_or(""),
                     thread.batch && thread.batch->isAlternative);
}

bool haveMoved(const TargetStamps& stamps) {
  return std::ranges::any_of(stamps, [](const auto& each) {
    return git::stampOfBranch(each.first.first, each.first.second) != each.second;
  });
}

struct ComparedThread {
  core::ThreadId id;
  /// As stored.
  core::Conflicts conflicts;
  std::string key;
  std::string group;
  core::Checkpoint last;
  /// Empty if it has no open change, or is past the limit.
  std::optional<engine::WorktreeSource> source;
};

/// Oldest first.
Result<std::vector<ComparedThread>> threadsToCompare(store::Reader& reader,
                                                     const core::ProjectId& projectId) {
  T3_LET(records, store::openWorktreeThreads(reader, projectId));
  std::vector<ComparedThread> threads;
  std::size_t room = maxComparedChanges;
  for (const auto& [thread, control] : records | std::views::reverse) {
    ComparedThread compared{thread.id, thread.conflicts.value_or(core::Conflicts{}),
                            openChangeKey(thread, control)};
    if (!compared.key.empty() && room > 0) {
      --room;
      T3_LET(source, engine::worktreeSourceOf(reader, thread, control));
      compared.source = std::move(source);
      compared.last = *control.lastCheckpoint;
      compared.group = thread.batch && thread.batch->isAlternative ? thread.batch->batchId.value : "";
    }
    threads.push_back(std::move(compared));
  }
  std::ranges::reverse(threads);
  return threads;
}

/// What is kept of a project between its passes. It blocks.
class ProjectComparison {
public:
  struct Pass {
    std::map<std::string, git::ChangeConflicts> found;
    TargetStamps stamps;
    bool isComplete = true;
  };

  /// A repository or a commit that is gone gives no warning: the landing says what is wrong.
  Pass run(const std::vector<ComparedThread>& threads) {
    deadline_ = Clock::now() + longestComparison;
    Pass pass;
    std::map<TargetBranch, git::ConflictFinder> finders;
    for (const auto& [target, changes] : changesByTarget(threads, pass)) {
      pass.stamps[target] = git::stampOfBranch(target.first, target.second);
      if (const auto tip = git::tipOf(target.first, target.second)) {
        git::ConflictFinder& finder = finders[target] = std::move(finders_[target]);
        pass.isComplete &= finder.compare(target.first, *tip, changes, deadline_);
        pass.found.merge(finder.found());
      }
    }
    finders_ = std::move(finders);
    return pass;
  }

private:
  static Result<git::Range> rangeOf(const ComparedThread& thread) {
    const core::Checkpoint& last = thread.last;
    const Path folder = engine::folderOf(last);
    // Only the end of a turn has looked for its base.
    if (!last.runId) {
      return engine::worktreeRange(folder, *thread.source, last.commit);
    }
    T3_LET(files, git::withoutSetup(folder, last.commit, last.baseCommit, thread.source->setups));
    return git::Range{last.baseCommit, files};
  }

  std::map<TargetBranch, std::vector<git::OpenChange>>
  changesByTarget(const std::vector<ComparedThread>& threads, Pass& pass) {
    std::map<TargetBranch, std::vector<git::OpenChange>> changes;
    std::map<std::pair<Path, std::optional<std::string>>, Result<std::string>> branches;
    std::map<std::string, Result<git::Range>> ranges;
    for (const ComparedThread& thread : threads) {
      const std::string key = thread.id.value + thread.key;
      if (!thread.source) {
        continue;
      }
      if (!ranges_.contains(key) && Clock::now() >= deadline_) {
        pass.isComplete = false;
        continue;
      }
      const Result<git::Range>& range = ranges[key] = ranges_.contains(key) ? ranges_[key] : rangeOf(thread);
      const std::pair start(thread.source->repository, thread.source->target.ref);
      if (!branches.contains(start)) {
        branches[start] = git::targetBranch(start.first, start.second);
      }
      if (range && branches[start]) {
        changes[{start.first.string(), *branches[start]}].push_back(
            {thread.id.value, range->from, range->to, thread.group});
      }
    }
    ranges_ = std::move(ranges);
    return changes;
  }

  Clock::time_point deadline_;
  std::map<std::string, Result<git::Range>> ranges_;
  std::map<TargetBranch, git::ConflictFinder> finders_;
};

/// The oldest rivals are named, so that a new thread does not change all the others.
core::Conflicts conflictsAmong(const std::vector<ComparedThread>& threads,
                               const git::ChangeConflicts& found) {
  core::Conflicts conflicts{found.withTip};
  const std::size_t count = std::min(found.others.size(), maxNamedRivals);
  for (auto other = threads.begin(); other != threads.end() && conflicts.threadIds.size() < count; ++other) {
    if (found.others.contains(other->id.value)) {
      conflicts.threadIds.push_back(other->id);
    }
  }
  return conflicts;
}

} // namespace

struct ConflictWatch::Watched {
  /// Those of its open changes, as last committed.
  std::map<core::ThreadId, std::string> keys;
  TargetStamps stamps;
  /// Only the job touches it.
  ProjectComparison comparison;
};

ConflictWatch::ConflictWatch(Services& services)
    : Worker(services, {.name = "conflict watch", .atOnce = 8}), listTimer_(engine_.loop()) {}

ConflictWatch::~ConflictWatch() = default;

void ConflictWatch::onCommit(const engine::SharedTransaction& transaction) {
  for (const store::ThreadWrite& write : transaction->threads) {
    if (!write.internals || !write.internals->control.worktree || !write.internals->control.lastCheckpoint) {
      continue;
    }
    const auto isOwn = [&](const core::Event& event) {
      return event.threadId == write.id && std::holds_alternative<core::ThreadEvent>(event.change);
    };
    const auto latest = std::find_if(transaction->events.rbegin(), transaction->events.rend(), isOwn);
    if (latest == transaction->events.rend()) {
      continue;
    }
    const core::Thread& thread = std::get<core::ThreadEvent>(latest->change).thread;
    const std::string key = openChangeKey(thread, write.internals->control);
    auto& watched = projects_[thread.projectId];
    const bool isNew = !watched;
    watched = isNew ? std::make_unique<Watched>() : std::move(watched);
    const bool isUndone = thread.landing && thread.landing->stage == core::LandingStage::Undone;
    if (isNew || key != valueIn(watched->keys, thread.id).value_or("") ||
        (isUndone && haveMoved(watched->stamps))) {
      plan(thread.projectId.value);
    }
    if (key.empty()) {
      watched->keys.erase(thread.id);
    } else {
      watched->keys[thread.id] = key;
    }
  }
}

void ConflictWatch::onCheckout(const Path& /*top*/) {
  for (const auto& [id, watched] : projects_) {
    if (haveMoved(watched->stamps)) {
      plan(id.value);
    }
  }
}

Async<Result<>> ConflictWatch::catchUp(std::optional<core::ProjectId> projectId) {
  bool waits = false;
  for (const core::Project& project : engine_.projects()) {
    if (!engine_.isOnline() || project.deletedAt || (projectId && *projectId != project.id)) {
      continue;
    }
    if (auto& watched = projects_[project.id]; !watched) {
      watched = std::make_unique<Watched>();
      plan(project.id.value);
    } else if (haveMoved(watched->stamps)) {
      awaited_.insert(project.id);
      waits = true;
      plan(project.id.value);
    }
  }
  if (waits) {
    if (lists_.empty()) {
      listTimer_.set(longestListWait, [this] { releaseLists(); });
    }
    co_await Completion<bool>([this](Callback<bool> done) { lists_.push_back(std::move(done)); });
  }
  co_return Result<>();
}

void ConflictWatch::releaseLists() {
  listTimer_.cancel();
  awaited_.clear();
  for (Callback<bool>& done : std::exchange(lists_, {})) {
    done(true);
  }
}

Async<Result<>> ConflictWatch::run(std::string id) {
  const core::ProjectId projectId{id};
  Watched& watched = *projects_.at(projectId);
  const auto began = Clock::now();
  T3_CO_LET(threads, co_await engine_.read(
                         [&](store::Reader& reader) { return threadsToCompare(reader, projectId); }));
  const auto first =
      std::ranges::find_if(threads, [](const ComparedThread& each) { return each.source.has_value(); });
  ProjectComparison::Pass pass;
  if (first == threads.end()) {
    watched.comparison = {};
  } else {
    // A commit that has come since the read knows better, and has planned another pass.
    for (const ComparedThread& thread : threads) {
      if (!thread.key.empty()) {
        watched.keys.emplace(thread.id, thread.key);
      }
    }
    T3_CO_LET(done, co_await engine_.loop().runGit(engine::GitPool::Files, first->source->repository,
                                                   [&]() -> Result<ProjectComparison::Pass> {
                                                     return watched.comparison.run(threads);
                                                   }));
    pass = std::move(done);
  }
  const auto spent = std::chrono::ceil<Duration>(Clock::now() - began);

  std::vector<Async<Result<>>> telling;
  for (const ComparedThread& thread : threads) {
    if (core::Conflicts conflicts = conflictsAmong(threads, pass.found[thread.id.value]);
        conflicts != thread.conflicts) {
      telling.push_back(engine_.give(thread.id, core::ConflictsFound{std::move(conflicts)}));
    }
  }
  const auto told = co_await gather(std::move(telling));
  Result<> outcome;
  for (const Result<>& each : told) {
    keepFault(outcome, each);
  }
  watched.stamps = std::move(pass.stamps);
  if (!pass.isComplete) {
    plan(id);
  }
  // However often changes move, this takes at most a third of a core.
  putOff(id, currentTime() + std::min(2 * spent, 2 * longestComparison));
  if (awaited_.contains(projectId) && !haveMoved(watched.stamps) && awaited_.erase(projectId) > 0 &&
      awaited_.empty()) {
    releaseLists();
  }
  co_return outcome;
}

} // namespace t3::workers
