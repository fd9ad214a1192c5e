#include "t3/workflows/diffs.hpp"

#include "t3/engine/changes.hpp"
#include "t3/engine/checkouts.hpp"
#include "t3/store/workspaces.hpp"

namespace t3::workflows {
namespace {

using namespace core;
using store::Reader;

constexpr std::size_t maxPatchBytes = 8U << 20U;
constexpr std::size_t maxListedFiles = 10'000;

/// Gives what is to be compared. It blocks.
using Comparison = std::function<Result<engine::CurrentChange>()>;

Comparison between(const Checkpoint& end, const std::string& from) {
  return [=] { return engine::CurrentChange{engine::folderOf(end), {{from, end.commit}}, end.leftOut}; };
}

/// The thread's change as it was at a checkpoint.
Result<Comparison> changeAt(Reader& reader, const store::ThreadRecord& record, const Checkpoint& end) {
  T3_LET(worktree, engine::worktreeSourceOf(reader, record.thread, record.control));
  return [end, worktree]() -> Result<engine::CurrentChange> {
    const Path folder = engine::folderOf(end);
    const bool isInWorktree = worktree && worktree->path == end.checkout;
    T3_LET(files, isInWorktree ? git::withoutSetup(folder, end.commit, end.baseCommit, worktree->setups)
                               : end.commit);
    return engine::CurrentChange{folder, {{end.baseCommit, files}}, end.leftOut};
  };
}

Result<Checkpoint> checkpointFor(Reader& reader, const Thread& thread, std::int64_t turn) {
  T3_LET(exact, store::checkpointOf(reader, thread.id, turn));
  if (exact && exact->error) {
    return invalid("Turn {} has no checkpoint. {}", turn, *exact->error);
  }
  if (exact) {
    return std::move(*exact);
  }
  T3_LET(run, reader.runNumbered(thread.id, turn));
  if (turn > 0 && (!run || !isTerminal(run->status))) {
    return run ? invalid("Turn {} has not ended. Wait for it, or name an earlier one.", turn)
               : invalid("The thread has {} turn(s), so there is no turn {}.", thread.runCount, turn);
  }
  // A run that never reached its agent changed nothing.
  T3_LET(earlier, store::checkpointUpTo(reader, thread.id, turn));
  if (!earlier) {
    return invalid(
        "The thread has no checkpoint up to turn {}. They are taken around turns in a git repository.", turn);
  }
  earlier->parentCommit = earlier->commit;
  return std::move(*earlier);
}

Result<Comparison> compare(Reader& reader, const store::ThreadRecord& record, std::int64_t from,
                           std::int64_t to, FromZero fromZero) {
  T3_LET(end, checkpointFor(reader, record.thread, to));
  if (from == to) {
    return between(end, end.commit);
  }
  if (!end.parentCommit) {
    return invalid(
        "There is no checkpoint from before turn {} to compare it with. Use git in the thread's folder.", to);
  }
  if (from == to - 1 && (from > 0 || fromZero == FromZero::FirstTurn)) {
    return between(end, *end.parentCommit);
  }
  T3_LET(start, from > 0 ? store::checkpointUpTo(reader, record.thread.id, from) : std::nullopt);
  return start && start->checkout == end.checkout ? between(end, start->commit)
                                                  : changeAt(reader, record, end);
}

/// The thread once the checkpoint of a turn that was just stopped is there.
Async<Result<store::ThreadRecord>> settled(engine::Engine& engine, ThreadId id) {
  T3_CO_TRY(co_await engine::awaitCheckpoints(engine, id));
  co_return engine.lookup().thread(id);
}

Result<DiffView> describeDiff(const DiffOptions& options, const engine::CurrentChange& current) {
  git::Range range = current.change.range;
  range.ignoreWhitespace = options.ignoreWhitespace;
  range.path = Path(options.path).lexically_normal().string();
  if (range.path.starts_with('/') || range.path == ".." || range.path.starts_with("../")) {
    return invalid("The path leads out of the checkout. Give one from its top, as the diff lists them.");
  }
  range.path.resize(range.path == "." ? 0 : range.path.find_last_not_of('/') + 1);
  T3_LET(files, engine::changesBetween(current.folder, range));
  T3_LET(patch, options.statOnly ? git::Patch{} : git::patch(current.folder, range, maxPatchBytes));
  if (files.empty() && !range.path.empty() && !pathExists(current.folder / range.path)) {
    return invalid("The checkout has no {}. Give a path from its top, as the diff lists them.", range.path);
  }
  const DiffStat total = engine::totalOf(files);
  const bool truncated = patch.truncated || files.size() > maxListedFiles;
  files.resize(std::min(files.size(), maxListedFiles));
  return DiffView{std::move(patch.text), truncated,       std::move(files),
                  total.additions,       total.deletions, current.leftOut};
}

} // namespace

Async<Result<DiffView>> diffOfTurns(engine::Engine& engine, ThreadId id, TurnRange turns,
                                    DiffOptions options) {
  T3_CO_LET(record, co_await settled(engine, std::move(id)));
  T3_CO_LET(comparison, compare(engine.lookup(), record, turns.from, turns.to, turns.fromZero));
  co_return co_await engine.loop().runGit(engine::GitPool::Files, engine.folderOf(record),
                                          [&]() -> Result<DiffView> {
                                            T3_LET(current, comparison());
                                            return describeDiff(options, current);
                                          });
}

namespace {

/// Once its worktree has gone with a landing, that is what it put on its branch. Blocks.
Result<engine::CurrentChange> changeToShow(const store::ThreadRecord& record,
                                           const engine::ChangeSource& source) {
  const auto& plan = record.control.worktree;
  if (const auto& landed = record.control.landed; landed && plan && plan->retired) {
    return engine::CurrentChange{plan->repository, {{landed->commits.before, landed->commits.commit}, true}};
  }
  return engine::readChange(source);
}

} // namespace

Reply<ThreadDiff> diffOfChange(engine::Engine& engine, ThreadId id, DiffOptions options) {
  T3_CO_LET(record, co_await settled(engine, id));
  T3_CO_LET(source,
            co_await engine.read([&](Reader& reader) { return engine::changeSourceOf(reader, record); }));
  co_return co_await engine.loop().runGit(
      engine::GitPool::Files, engine.folderOf(record), [&]() -> Result<ThreadDiff::Result> {
        T3_LET(current, changeToShow(record, source));
        T3_LET(change, git::changeId(current.folder, current.change));
        T3_LET(patch, describeDiff(options, current));
        std::vector<std::string> warnings = source.neighbours.warnings;
        if (current.doubt) {
          warnings.push_back(*current.doubt);
        }
        return ThreadDiff::Result{
            .threadId = id, .patch = std::move(patch), .change = change, .warnings = std::move(warnings)};
      });
}

} // namespace t3::workflows
