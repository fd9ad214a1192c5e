#include "t3/workflows/diffs.hpp"

#include "t3/engine/changes.hpp"
#include "t3/engine/checkouts.hpp"
#include "t3/engine/companions.hpp"
#include "t3/store/workspaces.hpp"

namespace t3::workflows {
namespace {

using namespace core;
using store::Reader;

constexpr std::size_t maxPatchBytes = 8U << 20U;
constexpr std::size_t maxListedFiles = 10'000;

/// Gives what is to be compared. It blocks.
using Comparison = std::function<Result<engine::CurrentChange>()>;

/// The thread's own part of a checkpoint is number 0, and its companions follow.
const Checkpoint& partOf(const Checkpoint& whole, std::size_t number) {
  return number == 0 ? whole : whole.companions.at(number - 1);
}

/// `rangeOf` gets each part's number.
Comparison comparing(const Thread& thread, const Checkpoint& end,
                     const std::function<Result<git::Range>(std::size_t)>& rangeOf) {
  return [=]() -> Result<engine::CurrentChange> {
    T3_LET(own, rangeOf(0));
    engine::CurrentChange whole{engine::folderOf(end), {own}, end.leftOut};
    for (std::size_t at = 0; at < end.companions.size(); ++at) {
      T3_LET(range, rangeOf(at + 1));
      whole.companions.push_back({.folder = engine::folderOf(end.companions[at]),
                                  .change = {range},
                                  .prefix = engine::prefixOf(thread, at)});
    }
    return whole;
  };
}

/// Without a start, it is what the checkpoint's own turn changed.
Comparison between(const Thread& thread, const std::optional<Checkpoint>& start, const Checkpoint& end) {
  return comparing(thread, end, [=](std::size_t number) {
    const Checkpoint& part = partOf(end, number);
    return git::Range{start ? partOf(*start, number).commit : part.parentCommit.value_or(part.commit),
                      part.commit};
  });
}

/// The thread's change as it was at a checkpoint.
Result<Comparison> changeAt(Reader& reader, const store::ThreadRecord& record, const Checkpoint& end) {
  T3_LET(source, engine::changeSourceOf(reader, record));
  return comparing(record.thread, end, [=](std::size_t number) -> Result<git::Range> {
    const Checkpoint& part = partOf(end, number);
    const auto& worktree = number == 0 ? source.worktree : source.companions.at(number - 1).worktree;
    T3_LET(files,
           worktree && worktree->path == part.checkout
               ? git::withoutSetup(engine::folderOf(part), part.commit, part.baseCommit, worktree->setups)
               : part.commit);
    return git::Range{part.baseCommit, files};
  });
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
  for (Checkpoint& part : earlier->companions) {
    part.parentCommit = part.commit;
  }
  return std::move(*earlier);
}

Result<Comparison> compare(Reader& reader, const store::ThreadRecord& record, std::int64_t from,
                           std::int64_t to, FromZero fromZero) {
  T3_LET(end, checkpointFor(reader, record.thread, to));
  if (from == to) {
    return between(record.thread, end, end);
  }
  if (!end.parentCommit) {
    return invalid(
        "There is no checkpoint from before turn {} to compare it with. Use git in the thread's folder.", to);
  }
  if (from == to - 1 && (from > 0 || fromZero == FromZero::FirstTurn)) {
    return between(record.thread, std::nullopt, end);
  }
  T3_LET(start, from > 0 ? store::checkpointUpTo(reader, record.thread.id, from) : std::nullopt);
  return start && start->checkout == end.checkout ? between(record.thread, start, end)
                                                  : changeAt(reader, record, end);
}

/// The thread once the checkpoint of a turn that was just stopped is there.
Async<Result<store::ThreadRecord>> settled(engine::Engine& engine, ThreadId id) {
  T3_CO_TRY(co_await engine::awaitCheckpoints(engine, id));
  co_return engine.lookup().thread(id);
}

Result<DiffView> describeDiff(const DiffOptions& options, const engine::CurrentChange& current) {
  std::string path = Path(options.path).lexically_normal().string();
  engine::CurrentChange shown = engine::partWith(current, path);
  if (path.starts_with('/') || path == ".." || path.starts_with("../")) {
    return invalid("The path leads out of the checkout. Give one from its top, as the diff lists them.");
  }
  path.resize(path == "." ? 0 : path.find_last_not_of('/') + 1);
  shown.change.range.path = path;
  shown.change.range.ignoreWhitespace = options.ignoreWhitespace;
  shown.companions.resize(options.path.empty() ? shown.companions.size() : 0);
  for (engine::CurrentChange& part : shown.companions) {
    part.change.range.ignoreWhitespace = options.ignoreWhitespace;
  }
  T3_LET(files, engine::filesOf(shown));
  T3_LET(patch, options.statOnly ? git::Patch{} : engine::patchOf(shown, maxPatchBytes));
  if (files.empty() && !path.empty() && !pathExists(shown.folder / path)) {
    return invalid("The checkout has no {}{}. Give a path from its top, as the diff lists them.",
                   shown.prefix, path);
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
    engine::CurrentChange whole{plan->repository, {{landed->commits.before, landed->commits.commit}, true}};
    for (std::size_t at = 0; const core::LandedChange& part : landed->companions) {
      const engine::ChangeSource& theirs = source.companions.at(at++);
      whole.companions.push_back({.folder = theirs.worktree.value().repository,
                                  .change = {{part.commits.before, part.commits.commit}, true},
                                  .prefix = theirs.prefix});
    }
    return whole;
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
        T3_LET(change, engine::idOf(current));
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
