#include "t3/workflows/diffs.hpp"

#include "t3/base/hash.hpp"
#include "t3/engine/changes.hpp"
#include "t3/engine/checkouts.hpp"
#include "t3/engine/companions.hpp"
#include "t3/git/file_diff.hpp"
#include "t3/store/workspaces.hpp"

namespace t3::workflows {
namespace {

using namespace core;
using store::Reader;

constexpr std::size_t maxPatchBytes = 8U << 20U;
constexpr std::size_t maxListedFiles = 10'000;
constexpr std::size_t maxSideBytes = 5U << 20U;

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

/// The part of the change that has this path, with its range narrowed to it.
Result<engine::CurrentChange> narrowedTo(const engine::CurrentChange& whole, const std::string& given) {
  std::string path = Path(given).lexically_normal().string();
  engine::CurrentChange part = engine::partWith(whole, path);
  if (path.starts_with('/') || path == ".." || path.starts_with("../")) {
    return invalid("The path leads out of the checkout. Give one from its top, as the diff lists them.");
  }
  path.resize(path == "." ? 0 : path.find_last_not_of('/') + 1);
  part.change.range.path = path;
  part.companions.resize(given.empty() ? part.companions.size() : 0);
  return part;
}

/// Empty if there is none. It is from the top of the part that is shown.
Result<std::string> oldPathIn(const engine::CurrentChange& shown, const engine::CurrentChange& whole,
                              const DiffOptions& options) {
  if (!options.oldPath) {
    return "";
  }
  T3_LET(before, narrowedTo(whole, *options.oldPath));
  if (shown.change.range.path.empty() || before.change.range.path.empty() || before.prefix != shown.prefix) {
    return invalid("oldPath is where the file at path was, in the same repository. Give both, as "
                   "withVersions lists them.");
  }
  return before.change.range.path;
}

Result<std::vector<git::ChangedFile>> changedIn(const engine::CurrentChange& shown,
                                                const std::string& oldPath) {
  std::vector<git::ChangedFile> files;
  for (std::size_t at = 0; at <= shown.companions.size(); ++at) {
    const engine::CurrentChange& part = at == 0 ? shown : shown.companions[at - 1];
    T3_LET(more, git::changedFiles(part.folder, part.change.range, oldPath));
    for (git::ChangedFile& file : more) {
      file.path.insert(0, part.prefix);
      file.oldPath.insert(0, file.oldPath.empty() ? "" : part.prefix);
      files.push_back(std::move(file));
    }
  }
  return files;
}

/// Only of a file that has changed, since reading any other takes another right.
Result<FileContents> contentsOf(const engine::CurrentChange& shown,
                                const std::vector<git::ChangedFile>& files) {
  const git::Range& range = shown.change.range;
  const git::ChangedFile* file = findBy(files, shown.prefix + range.path, &git::ChangedFile::path);
  if (file == nullptr) {
    return invalid("withContents needs the path of one changed file. Give one as the diff lists them.");
  }
  const std::string oldPath = file->oldPath.empty() ? range.path : file->oldPath.substr(shown.prefix.size());
  const auto read = [&](const std::string& commit, const std::string& path) -> Result<std::string> {
    const auto bytes = git::bytesAt(shown.folder, commit, path, maxSideBytes);
    if (!bytes) {
      return invalid("{} is over 5 MiB, in a submodule, or cannot be read. Open it in the checkout.",
                     file->path);
    }
    return toBase64(*bytes);
  };
  FileContents contents;
  if (file->kind != git::ChangeKind::Added) {
    T3_LET(before, read(range.from, oldPath));
    contents.beforeBase64 = std::move(before);
  }
  if (file->kind != git::ChangeKind::Deleted) {
    T3_LET(now, read(range.to, range.path));
    contents.afterBase64 = std::move(now);
  }
  return contents;
}

Result<DiffView> describeDiff(const DiffOptions& options, const engine::CurrentChange& current) {
  T3_LET(shown, narrowedTo(current, options.path));
  T3_LET(oldPath, oldPathIn(shown, current, options));
  git::Range& range = shown.change.range;
  range.ignoreWhitespace = options.ignoreWhitespace;
  for (engine::CurrentChange& part : shown.companions) {
    part.change.range.ignoreWhitespace = options.ignoreWhitespace;
  }
  T3_LET(changed, changedIn(shown, oldPath));
  T3_LET(patch, options.statOnly  ? git::Patch{}
                : oldPath.empty() ? engine::patchOf(shown, maxPatchBytes)
                                  : git::patch(shown.folder, range, oldPath, maxPatchBytes, shown.prefix));
  if (changed.empty() && !range.path.empty() && !pathExists(shown.folder / range.path)) {
    return invalid("The checkout has no {}{}. Give a path from its top, as the diff lists them.",
                   shown.prefix, range.path);
  }
  std::vector<FileStat> files = engine::statsOf(changed);
  const DiffStat total = engine::totalOf(files);
  const bool truncated = patch.truncated || files.size() > maxListedFiles;
  files.resize(std::min(files.size(), maxListedFiles));
  DiffView view{std::move(patch.text), truncated,       std::move(files),
                total.additions,       total.deletions, current.leftOut};
  if (options.withVersions) {
    auto& versions = view.versions.emplace();
    for (const git::ChangedFile& file : std::span(changed).first(view.files.size())) {
      versions.push_back({file.version, file.oldPath.empty() ? std::nullopt : std::optional(file.oldPath)});
    }
  }
  if (options.withContents) {
    T3_LET(contents, contentsOf(shown, changed));
    view.contents = std::move(contents);
  }
  return view;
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
