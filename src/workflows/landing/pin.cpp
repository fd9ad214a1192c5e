#include "steps.hpp"
#include "t3/engine/changes.hpp"
#include "t3/engine/checkouts.hpp"
#include "t3/engine/inspection.hpp"
#include "t3/engine/sandbox.hpp"
#include "t3/engine/setup.hpp"
#include "t3/git/landing.hpp"
#include "t3/workflows/projects.hpp"

namespace t3::workflows {
namespace {

struct Pinning {
  const config::Layout& layout;
  const store::ThreadRecord& record;
  const core::LandingOptions& options;
  engine::ChangeSource source;
  config::ThreadDefaults defaults;
  Path projectRoot;
};

Result<std::string> chooseTarget(const Pinning& pinning) {
  const core::WorktreePlan& plan = *pinning.record.control.worktree;
  const core::LandingOptions& options = pinning.options;
  T3_LET(target, options.into ? git::namedBranch(plan.repository, *options.into)
                              : git::targetBranch(plan.repository, plan.baseRef));
  if (target == plan.branch) {
    return invalid("The thread's worktree is on {} itself. Use `t3 thread commit`, or name a branch with --into.",
                   target);
  }
  T3_TRY(options.push || options.byPullRequest ? git::checkHasRemote(plan.repository, target) : Result<>());
  return std::move(target);
}

/// A check that the change has rewritten proves nothing, unless a person has accepted that.
Result<> checkProtectedFiles(const Pinning& pinning, const core::Check& check) {
  store::ThreadRecord record = pinning.record;
  record.control.check = check;
  const std::string folder = workingFolder(record.thread, record.control, pinning.projectRoot.string());
  if (!isFolder(folder)) {
    return fail(ErrorCode::NeedsForce, "The thread's worktree is removed, so t3d cannot tell whether it has changed "
                                       "its check. Run `t3 worktree restore`, or add --force.");
  }
  T3_LET(found, engine::inspectChange(pinning.layout, {record, folder, pinning.defaults.verifyProtect}));
  std::erase_if(found.changed, [&](const core::ProtectedFile& file) {
    return std::ranges::count(record.control.approvedFiles, file.digest) > 0;
  });
  return found.changed.empty()
             ? Result<>()
             : fail(ErrorCode::NeedsForce,
                    "The change edits files that its check relies on: {}. Look at its diff, then land it with --force.",
                    listOfNames(mapped(found.changed, &core::ProtectedFile::path)));
}

Result<> checkContent(const Pinning& pinning, const engine::CurrentChange& current, const core::PinnedChange& change) {
  if (pinning.options.force) {
    return {};
  }
  T3_LET(marked, git::filesWithMarkers(current.folder, current.change.range));
  if (!marked.empty()) {
    return std::unexpected(Error{ErrorCode::NeedsForce,
                                 fmt::format("Conflict markers are left in {}. Resolve them first.", listOfNames(marked)),
                                 leftMarkers});
  }
  return change.check ? checkProtectedFiles(pinning, *change.check) : Result<>();
}

Result<core::PinnedChange> pin(const Pinning& pinning, const std::optional<std::string>& expected) {
  const auto& [thread, control] = pinning.record;
  const core::LandingOptions& options = pinning.options;
  T3_LET(target, chooseTarget(pinning));
  T3_LET(current, engine::readChange(pinning.source));
  const git::Range& range = current.change.range;
  T3_LET(id, git::changeId(current.folder, current.change));
  if (expected && !id.starts_with(*expected)) {
    return invalid("The thread's change has moved since it was reviewed, so it was not queued. Look at its diff again.");
  }
  T3_TRY(git::checkRelated(current.folder, target, range.from));
  T3_LET(files, git::changedFiles(current.folder, range));
  T3_LET(head, git::headOfSnapshot(current.folder, range.to));
  T3_LET(usual, options.check ? options.check : engine::projectCheck(pinning.defaults, pinning.projectRoot, target));
  const core::PinnedChange change{id,
                                  target,
                                  range.from,
                                  range.to,
                                  head,
                                  engine::totalOf(engine::statsOf(files)),
                                  usual ? usual : control.check,
                                  options.message.value_or(thread.title)};
  if (files.empty()) {
    return change;
  }
  T3_TRY(git::checkSubmodulesArePublished(current.folder, range.to, files));
  T3_TRY(checkContent(pinning, current, change));
  const bool isKept = control.lastCheckpoint && control.lastCheckpoint->commit == range.to;
  T3_TRY(isKept ? Result<>() : git::keepCommit(current.folder, range.to, refFolderOf(thread.id) + "landing"));
  return change;
}

} // namespace

std::optional<git::SandboxEntry> hookSandboxFor(engine::Engine& engine, const core::Thread& thread) {
  return engine::hookSandboxOf({engine.layout(), *engine.settings(), engine.projects(), thread});
}

Async<Result<core::PinnedChange>> pinChange(engine::Engine& engine, store::ThreadRecord record,
                                            core::LandingOptions options,
                                            std::optional<std::string> expectedChange) {
  const auto& plan = record.control.worktree;
  if (!plan || !record.thread.worktreePath || plan->retired) {
    co_return invalid("The thread has no worktree with a change in it. It has landed, or has not begun.");
  }
  T3_CO_LET(project, projectByPrefix(engine, record.thread.projectId.value));
  T3_CO_LET(source, engine::changeSourceOf(engine.lookup(), record));
  const Pinning pinning{engine.layout(), record, options, std::move(source),
                        engine.settings()->defaultsFor(project.id), project.workspaceRoot};
  co_return co_await engine.loop().runGit(engine::GitPool::Snapshots, plan->repository,
                                          [&] { return pin(pinning, expectedChange); });
}

} // namespace t3::workflows
