#include "steps.hpp"

#include "t3/base/text.hpp"
#include "t3/engine/changes.hpp"
#include "t3/engine/checkouts.hpp"
#include "t3/engine/companions.hpp"
#include "t3/engine/inspection.hpp"
#include "t3/engine/sandbox.hpp"
#include "t3/engine/setup.hpp"
#include "t3/git/confinement.hpp"
#include "t3/git/landing.hpp"
#include "t3/store/landings.hpp"
#include "t3/store/workspaces.hpp"
#include "t3/workflows/projects.hpp"

#include <fnmatch.h>

namespace t3::workflows {
namespace {

struct Footing {
  std::optional<std::string> baseRef;
  /// The thread that it follows there, if that has not landed yet.
  std::optional<core::ThreadId> below;
};

/// One repository's part of the change.
struct Pinning {
  const config::Layout& layout;
  store::ThreadRecord record;
  core::LandingOptions options;
  engine::ChangeSource source;
  config::ThreadDefaults defaults;
  Path projectRoot;
  Footing footing;
  /// What no snapshot held even before its first turn, and so is the setup's.
  std::vector<std::string> leftOutAtStart;
};

/// A thread that started from another's branch follows that one to its target, once that is on its way there.
Result<Footing> footingOf(store::Reader& reader, const store::ThreadRecord& record,
                          const std::vector<core::ThreadId>& together) {
  constexpr int maxStacked = 32;
  std::optional<std::string> base = record.control.worktree->baseRef;
  std::optional<core::ThreadId> followed;
  for (int step = 0; base && step < maxStacked; ++step) {
    T3_LET(below, store::ownerOfBranch(reader, record.thread.projectId, *base));
    if (!below || below->control.worktree->madeBranch || below->control.worktree->opensBranch) {
      break;
    }
    const auto& [thread, control] = *below;
    const bool isLeaving = control.landing && !hasEnded(control.landing->stage) && control.landing->change &&
                           !control.landing->options.keep;
    if (!isLeaving && !control.worktree->retired && std::ranges::count(together, thread.id) == 0) {
      break;
    }
    followed = followed || control.worktree->retired ? followed : thread.id;
    base = isLeaving ? control.landing->change->target : control.worktree->baseRef;
  }
  return Footing{base, followed};
}

/// A fork may be in the middle of a turn in the same worktree.
Result<> checkNoSharerWorks(store::Reader& reader, const store::ThreadRecord& record) {
  T3_LET(sharers, engine::sharersOfAll(reader, record));
  for (const core::ThreadId& id : sharers) {
    T3_LET(sharer, reader.thread(id));
    if (sharer.thread.activeRunId || sharer.thread.waitsFor) {
      return invalid("Thread {} is still working in that worktree. Wait for it, or stop it.", id.value);
    }
  }
  return {};
}

std::unexpected<Error> withDetail(Error error, unsigned detail) {
  error.detail |= detail;
  return std::unexpected(std::move(error));
}

Result<> checkResolved(const Path& folder, const core::OpenConflicts& open, const std::string& files) {
  T3_LET(touched, git::changedFiles(folder, {open.files, files}));
  std::vector<std::string> paths = open.paths;
  std::erase_if(paths, [&](const std::string& path) {
    return std::ranges::any_of(
        touched, [&](const git::ChangedFile& file) { return file.path == path || file.oldPath == path; });
  });
  return paths.empty()
             ? Result<>()
             : withDetail({ErrorCode::InvalidRequest,
                           fmt::format("Its conflicts in {} are not resolved.", listOfNames(paths))},
                          leftMarkers);
}

/// A companion with no change is only checked beside the others, on the branch that it came from.
Result<std::string> chooseTarget(const Pinning& pinning, bool isEmpty) {
  const core::WorktreePlan& plan = *pinning.record.control.worktree;
  const core::LandingOptions options =
      isEmpty && pinning.record.thread.companionOf ? core::LandingOptions{} : pinning.options;
  const auto found = options.into ? git::namedBranch(plan.repository, *options.into)
                                  : git::targetBranch(plan.repository, pinning.footing.baseRef);
  if (!found) {
    return withDetail(found.error(), options.into ? badOptions : 0);
  }
  const std::string& target = *found;
  if (target == plan.branch) {
    return invalid(
        "The thread's worktree is on {} itself. Use `t3 thread commit`, or name a branch with --into.",
        target);
  }
  const auto pushable =
      options.push || options.byPullRequest ? git::checkHasRemote(plan.repository, target) : Result<>();
  return pushable ? found : withDetail(pushable.error(), badOptions);
}

/// A check that the change has rewritten proves nothing, unless a person has accepted that.
Result<> checkProtectedFiles(const Pinning& pinning, const core::Check& check) {
  store::ThreadRecord record = pinning.record;
  record.control.check = check;
  const std::string folder = workingFolder(record.thread, record.control, pinning.projectRoot.string());
  if (!isFolder(folder)) {
    return fail(ErrorCode::NeedsForce,
                "The thread's worktree is removed, so t3d cannot tell whether it has changed "
                "its check. Run `t3 worktree restore`, or add --force.");
  }
  T3_LET(found, engine::inspectChange(pinning.layout, {record, folder, pinning.defaults.verifyProtect}));
  std::erase_if(found.changed, [&](const core::ProtectedFile& file) {
    return std::ranges::count(record.control.approvedFiles, file.digest) > 0;
  });
  return found.changed.empty() ? Result<>()
                               : fail(ErrorCode::NeedsForce,
                                      "The change edits files that its check relies on: {}. Look at its "
                                      "diff, then land it with --force.",
                                      listOfNames(mapped(found.changed, &core::ProtectedFile::path)));
}

bool isRepinned(const Pinning& pinning) {
  const auto& landing = pinning.record.control.landing;
  return landing && landing->stage == core::LandingStage::Pinning;
}

bool isEditorsFile(const std::string& path) {
  const std::string name = Path(path).filename();
  return std::ranges::any_of(std::array{".*.sw[a-p]", ".#*", "#*#"},
                             [&](const char* pattern) { return fnmatch(pattern, name.c_str(), 0) == 0; });
}

/// A service's log, database or key cannot be told from someone's work. It can be told from the agent's, if
/// it was written after the last turn.
Result<> checkForStrayFiles(const Pinning& pinning, const engine::CurrentChange& current,
                            const std::vector<git::ChangedFile>& files) {
  const auto& last = pinning.source.last;
  const bool hasServices =
      last && last->checkout == current.folder &&
      std::ranges::any_of(pinning.record.control.scriptRuns,
                          [](const core::ScriptRun& run) { return run.role != core::ScriptRole::Teardown; });
  T3_LET(later, hasServices ? git::changedFiles(current.folder, {last->commit, current.change.range.to})
                            : std::vector<git::ChangedFile>());
  std::set<std::string> written;
  std::ranges::transform(later, std::inserter(written, written.end()), &git::ChangedFile::path);
  std::vector<std::string> paths;
  for (const git::ChangedFile& file : files) {
    if (file.kind == git::ChangeKind::Added && (written.contains(file.path) || isEditorsFile(file.path)) &&
        !git::isAsStaged(current.folder / file.path)) {
      paths.push_back(file.path);
    }
  }
  return paths.empty()
             ? Result<>()
             : fail(ErrorCode::NeedsForce,
                    "These new files may be an editor's, or a script's, and not the agent's work: {}. Delete "
                    "them or put them in .gitignore, or run `git add` on them to land them.",
                    listOfNames(paths));
}

Result<> checkContent(const Pinning& pinning, const engine::CurrentChange& current,
                      const std::vector<git::ChangedFile>& files, const core::PinnedChange& change) {
  // It was for the files that a person had seen, and not for what an agent has made of them since.
  const auto& earlier = pinning.record.control.landing;
  const bool isForced = pinning.options.force && !(isRepinned(pinning) && earlier->attempts > 1);
  if (change.size.files > 0 && (!isForced || (earlier && earlier->conflicts))) {
    T3_LET(marked, git::filesWithMarkers(current.folder, current.change.range));
    if (!marked.empty()) {
      return withDetail(
          {earlier && earlier->conflicts ? ErrorCode::InvalidRequest : ErrorCode::NeedsForce,
           fmt::format("Conflict markers are left in {}. Resolve them first.", listOfNames(marked))},
          leftMarkers);
    }
  }
  if (isForced) {
    return {};
  }
  T3_TRY(checkForStrayFiles(pinning, current, files));
  std::vector<std::string> leftOut = current.leftOut;
  std::erase_if(
      leftOut, [&](const std::string& path) { return std::ranges::count(pinning.leftOutAtStart, path) > 0; });
  if (!leftOut.empty()) {
    return fail(ErrorCode::NeedsForce,
                "The change lacks these, as too large, ignored before, or a repository of their own: {}. "
                "Run `git add` on them in its worktree, or add --force to land without them.",
                listOfNames(leftOut));
  }
  return change.check && (change.size.files > 0 || pinning.record.thread.companions)
             ? checkProtectedFiles(pinning, *change.check)
             : Result<>();
}

Result<std::optional<core::Check>> chooseCheck(const Pinning& pinning, const std::string& target) {
  const auto& [thread, control] = pinning.record;
  const core::LandingOptions& options = pinning.options;
  T3_LET(usual,
         options.check ? options.check : engine::projectCheck(pinning.defaults, pinning.projectRoot, target));
  const bool isExcused = options.force && thread.checkVerdict == core::Verdict::Failed;
  return usual ? usual : options.agentsCheck ? options.agentsCheck : isExcused ? std::nullopt : control.check;
}

bool isProjectFile(const git::ChangedFile& file) {
  return Path(file.path).filename() == "t3.json" || Path(file.oldPath).filename() == "t3.json";
}

Result<core::PinnedChange> pinPart(const Pinning& pinning) {
  const auto& [thread, control] = pinning.record;
  const core::LandingOptions& options = pinning.options;

  T3_LET(current, engine::readChange(pinning.source));
  const git::Range& range = current.change.range;
  T3_LET(id, git::changeId(current.folder, current.change));
  T3_LET(files, git::changedFiles(current.folder, range));
  T3_LET(target, chooseTarget(pinning, files.empty()));
  T3_TRY(git::checkRelated(current.folder, target, range.from));

  T3_LET(head, git::headOfSnapshot(current.folder, range.to));
  T3_LET(check, chooseCheck(pinning, target));
  core::PinnedChange change{.id = id,
                            .target = target,
                            .base = range.from,
                            .files = range.to,
                            .head = head,
                            .size = engine::totalOf(engine::statsOf(files)),
                            .check = check,
                            .message = options.message.value_or(thread.title),
                            .below = options.into ? std::nullopt : pinning.footing.below,
                            .editsProjectFile = std::ranges::any_of(files, isProjectFile)};
  T3_TRY(checkContent(pinning, current, files, change));
  if (isRepinned(pinning) && control.landing->conflicts) {
    T3_TRY(checkResolved(current.folder, *control.landing->conflicts, current.withIgnored.to));
  }
  if (files.empty() && !thread.companions) {
    return change;
  }
  T3_TRY(git::checkSubmodulesArePublished(current.folder, range.to, files));
  const bool isKept = control.lastCheckpoint && control.lastCheckpoint->commit == range.to;
  T3_TRY(isKept ? Result<>() : git::keepCommit(current.folder, range.to, refFolderOf(thread.id) + "landing"));
  return change;
}

/// The thread's own part comes first.
Result<core::PinnedChange> pin(const std::vector<Pinning>& parts,
                               const std::optional<std::string>& expected) {
  T3_LET(whole, pinPart(parts.front()));
  std::vector ids{whole.id};
  for (const Pinning& each : std::span(parts).subspan(1)) {
    auto part = pinPart(each);
    if (!part) {
      part.error().message.insert(
          0,
          fmt::format("In {}: ", companionsOf(parts.front().record.thread)[whole.companions.size()].place));
      return part;
    }
    ids.push_back(part->id);
    whole.size = {whole.size.files + part->size.files, whole.size.additions + part->size.additions,
                  whole.size.deletions + part->size.deletions};
    whole.editsProjectFile = whole.editsProjectFile || part->editsProjectFile;
    whole.companions.push_back(std::move(*part));
  }
  whole.id = engine::jointId(ids);
  if (expected && !whole.id.starts_with(*expected)) {
    return invalid(
        "The thread's change has moved since it was reviewed, so it was not queued. Look at its diff again.");
  }
  return std::move(whole);
}

/// A companion lands as its thread does, but with its own project's check.
Result<> addCompanionParts(engine::Engine& engine, std::vector<Pinning>& parts,
                           const core::Checkpoint& start) {
  std::vector<engine::ChangeSource> sources = std::exchange(parts.front().source.companions, {});
  const Pinning own = parts.front();
  T3_LET(holders, engine::companionRecords(engine.lookup(), own.record.thread));
  if (!holders.empty() && own.options.byPullRequest) {
    return withDetail(
        invalid(
            "One pull request cannot hold several repositories. Land without --pr, or use `t3 pr create`.")
            .error(),
        badOptions);
  }
  for (std::size_t at = 0; at < holders.size(); ++at) {
    store::ThreadRecord& record = holders[at];
    T3_LET(project, projectByPrefix(engine, record.thread.projectId.value));
    record.thread.title = own.record.thread.title;
    record.control.approvedFiles = own.record.control.approvedFiles;
    record.control.landing = own.record.control.landing;
    if (auto& landing = record.control.landing; landing && landing->conflicts) {
      landing->conflicts = auto(landing->conflicts->companions.at(at));
    }
    core::LandingOptions options = own.options;
    options.check = options.agentsCheck = std::nullopt;
    parts.push_back(
        {own.layout,
         record,
         options,
         std::move(sources.at(at)),
         engine.settings()->defaultsFor(project.id),
         project.workspaceRoot,
         {record.control.worktree->baseRef},
         at < start.companions.size() ? start.companions[at].leftOut : std::vector<std::string>()});
  }
  return {};
}

std::unexpected<Error> explainNoChange(const core::Control& control) {
  if (const auto& landing = control.landing; landing && landing->stage == core::LandingStage::Undone) {
    return invalid("The thread's landing was undone. `git revert {:.10}` brings its change back.",
                   landing->commit.value_or(""));
  }
  if (const auto& landed = control.landed) {
    return invalid("The thread has landed already, on {}.{}", landed->target,
                   landed->pushed ? "" : " `git push` publishes that.");
  }
  return invalid("The thread has no worktree with a change in it. Send it a message first.");
}

} // namespace

std::optional<git::SandboxEntry> hookSandboxFor(engine::Engine& engine, const core::Thread& thread) {
  return engine::hookSandboxOf({engine.layout(), *engine.settings(), engine.projects(), thread});
}

Async<Result<core::PinnedChange>> pinChange(engine::Engine& engine, store::ThreadRecord record,
                                            core::LandingOptions options,
                                            std::optional<std::string> expectedChange,
                                            std::vector<core::ThreadId> together) {
  const auto& plan = record.control.worktree;
  if (!plan || !record.thread.worktreePath || plan->retired) {
    co_return explainNoChange(record.control);
  }
  T3_CO_LET(project, projectByPrefix(engine, record.thread.projectId.value));
  T3_CO_TRY(checkNoSharerWorks(engine.lookup(), record));
  T3_CO_LET(source, engine::changeSourceOf(engine.lookup(), record));
  T3_CO_LET(footing,
            footingOf(engine.lookup(), record, options.keep ? std::vector<core::ThreadId>() : together));
  T3_CO_LET(start, store::checkpointOf(engine.lookup(), record.thread.id, 0));
  std::vector<Pinning> parts;
  parts.push_back({engine.layout(), record, options, std::move(source),
                   engine.settings()->defaultsFor(project.id), project.workspaceRoot, footing,
                   start.value_or(core::Checkpoint{}).leftOut});
  T3_CO_TRY(addCompanionParts(engine, parts, start.value_or(core::Checkpoint{})));
  co_return co_await engine.loop().runGit(engine::GitPool::Snapshots, plan->repository,
                                          [&] { return pin(parts, expectedChange); });
}

} // namespace t3::workflows
