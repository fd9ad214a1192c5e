#include "t3/engine/changes.hpp"

#include "t3/base/text.hpp"
#include "t3/engine/checkouts.hpp"
#include "t3/engine/companions.hpp"
#include "t3/store/workspaces.hpp"

#include <algorithm>

namespace t3::engine {
namespace {

using namespace core;

bool isCheckout(const Path& top) {
  return pathExists(top / ".git");
}

Result<WorktreeSource> sourceFor(store::Reader& reader, const Thread& owner, const WorktreePlan& plan) {
  WorktreeSource source{
      .path = plan.path,
      .repository = plan.repository,
      .target = {plan.baseRef, plan.baseCommit.value(), isDelegated(owner) && !owner.companionOf}};
  for (const SetupSpan& setup : plan.setups) {
    source.setups.push_back({setup.from, setup.to});
  }
  // Where no setup is on record, it is what came before the first turn.
  T3_LET(first,
         plan.setups.empty() && plan.hasScripts ? store::checkpointOf(reader, owner.id, 0) : std::nullopt);
  if (first && !first->error && first->checkout == plan.path) {
    source.setups.push_back({*plan.baseCommit, first->commit});
  }
  if (plan.stage == WorktreeStage::Removed) {
    source.savedRef = ownWorktree(owner.id, plan).savedRef;
  }
  return source;
}

Result<CurrentChange> readWorktreeChange(const WorktreeSource& worktree,
                                         const std::optional<Checkpoint>& last) {
  const auto known = last && last->checkout == worktree.path ? std::optional(last->commit) : std::nullopt;
  CurrentChange current{.folder = worktree.repository, .change = {.isWhole = true}};
  std::string files = known.value_or(worktree.target.firstCommit);
  if (isCheckout(worktree.path) && !worktree.savedRef) {
    T3_LET(now, git::capture(worktree.path, known));
    current.folder = worktree.path;
    current.leftOut = mapped(now.leftOut, cleanUtf8);
    files = now.commit;
  } else if (const auto saved = worktree.savedRef ? git::resolveBase(worktree.repository, {worktree.savedRef})
                                                  : invalid("It was deleted by hand.")) {
    files = saved->commit;
  }
  T3_LET(range, worktreeRange(current.folder, worktree, files));
  current.change.range = std::move(range);
  return current;
}

Result<CurrentChange> readSumOfTurns(const ChangeSource& source) {
  const Checkpoint& last = *source.last;
  CurrentChange current{
      .folder = folderOf(last), .change = {{last.baseCommit, last.commit}}, .leftOut = last.leftOut};
  git::Range& range = current.change.range;
  std::vector<std::string> mixed = last.mixed;
  if (isCheckout(last.checkout)) {
    T3_LET(now, git::capture(last.checkout, last.commit));
    T3_LET(others,
           source.isInTurn ? git::withIncoming(last.checkout, {last.commit, now.commit}) : now.commit);
    T3_LET(base, baseAfterOthers(last, others));
    range = {base.commit, now.commit};
    mixed.insert(mixed.end(), base.conflicts.begin(), base.conflicts.end());
    current.leftOut = mapped(now.leftOut, cleanUtf8);
  }
  T3_LET(from, git::withFilesOf(current.folder, range.from, range.to, source.neighbours.contested));
  range.from = std::move(from);
  if (last.unsureTurn) {
    current.doubt = fmt::format(
        "A checkpoint of turn {} is missing, so the change may hold edits that are not the thread's.",
        *last.unsureTurn);
  } else if (!mixed.empty()) {
    current.doubt =
        fmt::format("Someone else has edited the thread's own lines, so the change holds those edits "
                    "too, in {}.",
                    listOfNames(mixed));
  }
  return current;
}

Result<CurrentChange> readPart(const ChangeSource& source) {
  if (!source.worktree && !source.last) {
    return invalid("The thread has no checkpoint. They are taken around turns in a git repository.");
  }
  const Path repository = source.worktree ? source.worktree->repository : Path(source.last->repository);
  if (!isFolder(repository)) {
    return invalid("The thread's repository, {}, is gone. If it has moved, run `t3 project move`.",
                   repository.string());
  }
  T3_LET(current,
         source.worktree ? readWorktreeChange(*source.worktree, source.last) : readSumOfTurns(source));
  current.withIgnored = current.change.range;
  T3_LET(unveiled, isCheckout(current.folder) && current.folder != repository
                       ? git::dropIgnoreEffects(current.folder, current.change.range)
                       : std::vector<std::string>());
  std::ranges::move(unveiled, std::back_inserter(current.leftOut));
  return std::move(current);
}

} // namespace

Result<std::optional<WorktreeSource>> worktreeSourceOf(store::Reader& reader, const Thread& thread,
                                                       const Control& control) {
  if (!thread.worktreePath) {
    return std::nullopt;
  }
  if (control.worktree) {
    return sourceFor(reader, thread, *control.worktree);
  }
  // A task in its parent's worktree has only its own turns to show.
  T3_LET(owner, isDelegated(thread) ? std::nullopt : store::ownerOfWorktree(reader, *thread.worktreePath));
  if (!owner) {
    return std::nullopt;
  }
  return sourceFor(reader, owner->thread, owner->control.worktree.value());
}

Result<ChangeSource> changeSourceOf(store::Reader& reader, const store::ThreadRecord& record) {
  const auto& [thread, control] = record;
  T3_LET(worktree, worktreeSourceOf(reader, thread, control));
  const auto& last = control.lastCheckpoint;
  const bool isRunning = thread.activeRunId && last &&
                         (thread.status == ThreadStatus::Running || thread.status == ThreadStatus::Waiting);
  T3_LET(neighbours, !worktree && last ? neighboursOf(reader, thread, last->checkout, 0) : Neighbours());
  ChangeSource source{std::move(worktree), last,
                      isRunning || control.turnIsOpen || !control.checkpointOrders.empty(),
                      std::move(neighbours)};
  T3_LET(holders, companionRecords(reader, thread));
  for (std::size_t at = 0; at < holders.size(); ++at) {
    T3_LET(theirs, source.worktree ? worktreeSourceOf(reader, holders[at].thread, holders[at].control)
                                   : std::nullopt);
    if (source.worktree && !theirs) {
      return invalid("The worktree {} has not been made. `t3 worktree restore` does that.",
                     companionsOf(thread)[at].place);
    }
    source.companions.push_back(
        {.worktree = std::move(theirs),
         .last = last && at < last->companions.size() ? std::optional(last->companions[at]) : std::nullopt,
         .isInTurn = source.isInTurn,
         .prefix = prefixOf(thread, at)});
  }
  return source;
}

Result<git::Range> worktreeRange(const Path& folder, const WorktreeSource& worktree,
                                 const std::string& snapshot) {
  T3_LET(base, git::mergeBase(folder, snapshot, worktree.target));
  T3_LET(files, git::withoutSetup(folder, snapshot, base, worktree.setups));
  return git::Range{base, files};
}

Result<git::Merge> baseAfterOthers(const Checkpoint& last, const std::string& snapshot) {
  return last.baseCommit == last.commit ? git::Merge{.commit = snapshot}
                                        : git::mergeSnapshots(last.checkout, last.commit, last.baseCommit,
                                                              snapshot, git::MergeOf::Content);
}

Result<CurrentChange> readChange(const ChangeSource& source) {
  T3_LET(whole, readPart(source));
  for (const ChangeSource& each : source.companions) {
    T3_LET(part, readPart(each));
    part.prefix = each.prefix;
    addPrefixed(whole.leftOut, each.prefix, part.leftOut);
    whole.doubt = whole.doubt ? whole.doubt : part.doubt;
    whole.companions.push_back(std::move(part));
  }
  return std::move(whole);
}

Path folderOf(const Checkpoint& checkpoint) {
  return isCheckout(checkpoint.checkout) ? checkpoint.checkout : checkpoint.repository;
}

std::vector<FileStat> statsOf(const std::vector<git::ChangedFile>& files) {
  return mapped(files, [](const git::ChangedFile& file) {
    return FileStat{file.path, std::string(nameOf(file.kind)), file.additions, file.deletions};
  });
}

Result<std::vector<FileStat>> changesBetween(const Path& folder, const git::Range& range) {
  T3_LET(files, git::changedFiles(folder, range));
  return statsOf(files);
}

DiffStat totalOf(const std::vector<FileStat>& files) {
  DiffStat total{.files = std::ssize(files)};
  for (const FileStat& file : files) {
    total.additions += file.additions;
    total.deletions += file.deletions;
  }
  return total;
}

} // namespace t3::engine
