#include "t3/base/text.hpp"
#include "t3/engine/changes.hpp"
#include "t3/engine/checkouts.hpp"
#include "t3/engine/intents.hpp"
#include "t3/git/hooks.hpp"

#include <algorithm>

namespace t3::engine {
namespace {

using namespace core;

constexpr std::size_t maxNamedPaths = 50;

/// A file that an earlier apply brought, and that was not taken back, goes on from there.
Result<std::string> baseOfApply(const Path& top, const std::string& now, const std::string& start,
                                const std::string& appliedRef) {
  const auto applied = git::resolveBase(top, {appliedRef});
  if (!applied) {
    return start;
  }
  T3_LET(differing, git::changedFiles(top, {start, now}));
  std::set<std::string> paths;
  for (const git::ChangedFile& file : differing) {
    paths.insert(file.path);
  }
  return git::withFilesOf(top, start, applied->commit, paths);
}

Result<std::string> mergeChild(const Path& top, const std::string& now, const CurrentChange& child,
                               const WorktreePlan& plan, const std::string& appliedRef) {
  const git::Range& range = child.change.range;
  T3_TRY(git::shareSubmoduleObjects(child.folder, top, range));
  T3_LET(base, baseOfApply(top, now, range.from, appliedRef));
  T3_LET(merged, git::mergeSnapshots(top, base, now, range.to, git::MergeOf::WorkingFiles));
  if (!merged.conflicts.empty()) {
    return invalid("Nothing was changed: {} file(s) conflict with yours: {}. Merge by hand from {}, or "
                   "delegate the work again.",
                   merged.conflicts.size(), listOfNames(merged.conflicts), plan.path);
  }
  if (!merged.submodulesLeft.empty()) {
    return invalid(
        "Nothing was changed: the task added, removed or changed a submodule that your checkout does not "
        "have in the same way: {}. Check that out, or merge by hand from {}.",
        listOfNames(merged.submodulesLeft), plan.path);
  }
  return std::move(merged.commit);
}

/// The daemon must not write for a sandboxed thread what its sandbox would not let it write.
Result<> checkMayWrite(const Path& top, const Path& writable, const git::Range& range) {
  T3_LET(files, git::changedFiles(top, range));
  std::set<std::string> paths;
  std::set<Path> folders;
  for (const git::ChangedFile& file : files) {
    paths.insert({file.path, file.oldPath.empty() ? file.path : file.oldPath});
  }
  for (const std::string& path : paths) {
    for (Path folder = Path(path).parent_path(); !folder.empty(); folder = folder.parent_path()) {
      folders.insert(top / folder);
    }
  }
  T3_LET(guarded, git::pathsThatGitObeys(top));
  for (const Path& folder : folders) {
    T3_LET(ofSubmodule, pathExists(folder / ".git") ? git::pathsThatGitObeys(folder) : std::vector<Path>());
    guarded.insert(guarded.end(), ofSubmodule.begin(), ofSubmodule.end());
  }
  std::erase_if(paths, [&](const std::string& path) {
    // A link in the place of a folder above one would stand in for it.
    const auto touches = [&](const Path& each) {
      return liesIn(top / path, each) || liesIn(each, top / path);
    };
    return liesIn(top / path, writable) && std::ranges::none_of(guarded, touches);
  });
  if (!paths.empty()) {
    return fail(
        ErrorCode::CapabilityDenied,
        "Nothing was changed: the task changed files that are outside your folder, or are git's hooks "
        "or settings: {}. Have it put them back, or tell the user of its branch.",
        listOfNames({paths.begin(), paths.end()}));
  }
  return {};
}

} // namespace

Async<Result<Applied>> applyChild(Engine& engine, store::ThreadRecord parent, ThreadId childId) {
  T3_CO_LET(child, co_await awaitCheckpoints(engine, childId));
  if (!child || child->thread.activeRunId) {
    co_return invalid("The task's thread is working again. Apply its changes once that has ended.");
  }
  if (child->thread.deletedAt) {
    co_return store::threadNotFound(childId.value);
  }
  if (!child->control.worktree) {
    co_return invalid(
        "The task worked in your checkout, so its changes are there already. There is nothing to apply.");
  }
  const WorktreePlan& plan = *child->control.worktree;
  T3_CO_LET(source, changeSourceOf(engine.lookup(), *child));
  if (!source.worktree) {
    co_return invalid("The task never began, so there is nothing to apply.");
  }
  const Path folder = engine.folderOf(parent);
  T3_CO_LET(checkout,
            co_await engine.loop().runGit(GitPool::Lookups, folder, [&] { return git::locate(folder); }));
  if (!checkout || checkout->commonDir != plan.repository) {
    co_return invalid("Your folder is not in the task's repository. Look at its branch, {}, instead.",
                      plan.branch);
  }

  Applied applied;
  const std::string appliedRef = refFolderOf(childId) + "applied";
  std::string brought;
  FileRequest request{parent.thread.id, IntentKind::Apply, *checkout};
  request.wanted = [&](const std::string& now) -> Result<std::string> {
    T3_LET(change, readChange(source));
    applied.leftOut = change.leftOut;
    brought = change.change.range.to;
    T3_LET(merged, mergeChild(checkout->top, now, change, plan, appliedRef));
    if (parent.thread.sandbox != Sandbox::None) {
      std::error_code ignored;
      const Path writable = parent.thread.worktreePath ? checkout->top : fs::canonical(folder, ignored);
      T3_TRY(writable.empty() ? invalid("Your folder, {}, is gone.", folder.string())
                              : checkMayWrite(checkout->top, writable, {now, merged}));
    }
    return std::move(merged);
  };
  T3_CO_LET(changed, co_await changeFiles(engine, std::move(request)));
  // Without it, the next apply only finds more conflicts.
  std::ignore = co_await engine.loop().runGit(
      GitPool::Files, checkout->top, [&] { return git::keepSnapshot(checkout->top, brought, appliedRef); });
  applied.files = std::move(changed.files);
  applied.warnings = std::move(changed.intent.warnings);
  applied.leftOut.resize(std::min(applied.leftOut.size(), maxNamedPaths));
  co_return applied;
}

} // namespace t3::engine
