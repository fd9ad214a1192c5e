#include "git_work.hpp"

#include "checkpoints.hpp"
#include "inspection.hpp"
#include "threads.hpp"

#include "t3/base/log.hpp"
#include "t3/base/text.hpp"
#include "t3/engine/attachments.hpp"
#include "t3/engine/checkouts.hpp"
#include "t3/engine/intents.hpp"
#include "t3/engine/moves.hpp"
#include "t3/engine/sandbox.hpp"
#include "t3/git/confinement.hpp"
#include "t3/git/snapshots.hpp"
#include "t3/store/workspaces.hpp"

#include <algorithm>

namespace t3::engine {
namespace {

using namespace core;

struct Site {
  Project project;
  config::ThreadDefaults defaults;
  std::string subdirectory;
  std::optional<git::SandboxEntry> hookSandbox;
  bool hasSandbox = false;
  /// For a worktree that was deleted by hand: the thread that has its latest files.
  std::optional<store::ThreadRecord> lastToWork;
};

std::vector<Script> setupScriptsOf(std::vector<Script> scripts) {
  std::erase_if(scripts, [](const Script& script) { return !script.runOnWorktreeCreate; });
  return scripts;
}

git::Submodules submodulesOf(config::SubmoduleMode mode) {
  return mode == config::SubmoduleMode::None       ? git::Submodules::None
         : mode == config::SubmoduleMode::TopLevel ? git::Submodules::TopLevel
                                                   : git::Submodules::Recursive;
}

Result<Input> populate(const Site& site, const WorktreePlan& plan) {
  T3_LET(source, git::locate(site.project.workspaceRoot));
  T3_LET(own, config::readProjectFile(site.project.workspaceRoot));
  T3_LET(found, own ? own : config::readProjectFile(Path(plan.path) / site.subdirectory));
  const config::ProjectFile file = found.value_or(config::ProjectFile{});
  const auto mode = site.defaults.worktreeSubmodules.value_or(
      file.worktreeSubmodules.value_or(config::SubmoduleMode::Recursive));
  T3_LET(warnings, git::populateWorktree(source ? source->top : Path(site.project.workspaceRoot), plan.path,
                                         submodulesOf(mode)));
  WorktreePopulated populated{.warnings = std::move(warnings)};
  for (const auto* scripts : {&site.project.scripts, &site.defaults.defaultProjectScripts, &file.scripts}) {
    if (populated.setupScripts.empty()) {
      populated.setupScripts = setupScriptsOf(*scripts);
    }
  }
  if (!plan.trusted && git::HookGuard::sandbox() == nullptr &&
      !std::exchange(populated.setupScripts, {}).empty()) {
    populated.warnings.emplace_back("The project's setup script was not run, since a limited agent asked for "
                                    "the worktree and it cannot be confined.");
  }
  return populated;
}

Result<Input> restoreOwn(const ThreadId& id, const Site& site, const WorktreePlan& plan) {
  git::OwnWorktree worktree = ownWorktree(id, plan);
  if (const auto moved = plan.removedAt ? std::nullopt : git::whereMoved(worktree)) {
    return WorktreeMade{
        branchAt(*moved), {"The worktree has been moved to " + moved->string()}, moved->string()};
  }
  std::optional<std::string> snapshot;
  if (const auto& last = site.lastToWork) {
    snapshot = last->control.lastCheckpoint.value().commit;
    worktree.branch = last->thread.id == id ? plan.branch : last->thread.branch.value_or(plan.branch);
  }
  T3_LET(warnings, git::restoreWorktree(worktree, snapshot));
  return WorktreeMade{branchAt(plan.path), std::move(warnings)};
}

Result<Input> prepare(const ThreadId& id, const Site& site, const PrepareWorktree& effect) {
  const WorktreePlan& plan = effect.plan;
  const Path root = site.project.workspaceRoot;
  // An agent may have written the hooks, since their folder can be part of a checkout.
  const bool confines = site.hookSandbox && (site.hasSandbox || probeSandbox());
  const git::HookGuard hooks(!plan.trusted, confines ? site.hookSandbox : std::nullopt);
  if (!isFolder(root)) {
    return projectIsGone(site.project);
  }
  if (plan.stage != WorktreeStage::Planned && !isFolder(plan.repository)) {
    return invalid(
        "The worktree's repository, {}, is gone. Put it back, or name its new place with `t3 project "
        "move {} <folder>`.",
        plan.repository, site.project.id.value);
  }
  if (!plan.baseCommit) {
    T3_LET(base, resolvePlan(root, plan));
    return BaseResolved{base.ref, base.commit, base.fetched};
  }
  if (plan.stage == WorktreeStage::Planned) {
    T3_TRY(git::createWorktree(root, {plan.path, plan.branch, *plan.baseCommit}));
    return WorktreeMade{};
  }
  if (plan.stage == WorktreeStage::Removed) {
    return restoreOwn(id, site, plan);
  }
  return populate(site, plan);
}

Result<Input> dropRefs(const ThreadId& id, const DropRefs& effect) {
  if (effect.removedWorktree) {
    T3_LET(branch, git::retireWorktree(ownWorktree(id, *effect.removedWorktree)));
    if (branch) {
      log::info("The saved work of deleted thread {} is now the branch {}.", id.value, *branch);
    }
  }
  RefsDropped dropped;
  for (const std::string& repository : effect.repositories) {
    if (isFolder(repository)) {
      T3_TRY(git::dropRefs(repository, refFolderOf(id)));
    } else {
      dropped.missing.push_back(repository);
    }
  }
  return dropped;
}

} // namespace

void GitWork::run(const ThreadId& id, Kind kind, std::string lane, std::function<Result<Input>()> work,
                  std::function<Input(const Error&)> failed, Notices notices) {
  // What a shutdown keeps from starting, or cuts short, is done by the next daemon.
  if (shared_.stopping || !running_.emplace(id, kind).second) {
    return;
  }
  const Pool pool = kind == Kind::Checkpoint || kind == Kind::Inspect ? Pool::Snapshots
                    : kind == Kind::Release                           ? Pool::Chores
                                                                      : Pool::Git;
  spawn(shared_.loop.offload(pool, std::move(lane), std::move(work)),
        [this, id, kind, failed = std::move(failed), notices = std::move(notices)](Result<Input> result) {
          for (const std::string& notice :
               notices && !shared_.stopping ? *notices : std::vector<std::string>()) {
            threads_.report(id, AgentSaid{Notice{notice}});
          }
          running_.erase({id, kind});
          if (!shared_.stopping) {
            threads_.report(id, result ? std::move(*result) : failed(result.error()));
          }
        });
}

void GitWork::start(const Thread& thread, const std::string& subdirectory, PrepareWorktree effect) {
  const Project* project = shared_.findProject(thread.projectId);
  if (!shared_.online) {
    return;
  }
  if (project == nullptr) {
    threads_.report(thread.id, WorktreeFailed{"The thread's project is gone. Start a thread in another."});
    return;
  }
  const auto last = effect.plan.stage == WorktreeStage::Removed
                        ? store::lastToWorkIn(*shared_.reader, effect.plan.path)
                        : std::nullopt;
  if (!last) {
    threads_.report(thread.id, WorktreeFailed{last.error().message});
    return;
  }
  std::string lane = effect.plan.repository;
  run(
      thread.id, Kind::Prepare, std::move(lane),
      [id = thread.id,
       site = Site{*project, shared_.settings()->defaultsFor(project->id), subdirectory,
                   hookSandboxOf({shared_.layout, *shared_.settings(), shared_.projects, thread}),
                   thread.sandbox != Sandbox::None, *last},
       effect = std::move(effect)] { return prepare(id, site, effect); },
      [](const Error& error) { return WorktreeFailed{error.message}; });
}

void GitWork::start(const ThreadState& state, TakeCheckpoint effect) {
  const ThreadId& id = state.thread.id;
  const auto failed = [id, order = effect.order](const Error& error) {
    return failedCheckpoint(id, order, error);
  };
  const auto notices = std::make_shared<std::vector<std::string>>();
  run(
      id, Kind::Checkpoint, {},
      [id, notices, isConfined = state.thread.sandbox != Sandbox::None, effect = std::move(effect),
       worktree = worktreeSourceOf(*shared_.reader, state.thread, state.control)]() -> Result<Input> {
        T3_TRY(worktree);
        CheckpointTaken taken = takeCheckpoint(id, effect, *worktree);
        if (taken.checkpoint && effect.order.runId && isConfined) {
          *notices = git::takeSyncNotices(taken.checkpoint->checkout);
        }
        return taken;
      },
      failed, notices);
}

void GitWork::start(const ThreadState& state, const InspectChange& effect) {
  if (!shared_.online) {
    return;
  }
  const Project* project = shared_.findProject(state.thread.projectId);
  InspectionRequest request{
      {state.thread, state.control},
      workingFolder(state.thread, state.control, project != nullptr ? project->workspaceRoot : ""),
      shared_.settings()->defaultsFor(state.thread.projectId).verifyProtect};
  run(
      state.thread.id, Kind::Inspect, {},
      [id = effect.id, layout = shared_.layout, request = std::move(request)]() -> Result<Input> {
        T3_LET(found, inspectChange(layout, request));
        found.id = id;
        return std::move(found);
      },
      [id = effect.id](const Error& error) { return ChangeInspected{.id = id, .problem = error.message}; });
}

void GitWork::start(const Thread& thread, FinishIntent effect) {
  std::string lane = laneOf(effect.intent);
  const auto failed = [id = effect.intent.id](const Error& error) {
    return IntentFinished{id, {.problem = error.message}};
  };
  run(
      thread.id, Kind::Intent, std::move(lane),
      [id = thread.id, layout = shared_.layout, effect = std::move(effect)]() -> Result<Input> {
        return finishIntent(layout, id, effect);
      },
      failed);
}

void GitWork::start(const Thread& thread, DropRefs effect) {
  std::string lane = effect.removedWorktree ? effect.removedWorktree->repository : effect.repositories.at(0);
  run(
      thread.id, Kind::Drop, std::move(lane),
      [id = thread.id, effect = std::move(effect)] { return dropRefs(id, effect); },
      [id = thread.id](const Error& error) {
        log::warning("The refs of deleted thread {} stay. {}", id.value, error.message);
        return RefsDropped{};
      });
}

void GitWork::start(const Thread& thread, ReleaseAttachments effect) {
  run(
      thread.id, Kind::Release, "release attachments",
      [id = thread.id, layout = shared_.layout, ids = std::move(effect.ids)]() -> Result<Input> {
        T3_TRY(releaseAttachments(layout, id, ids));
        return AttachmentsReleased{};
      },
      [id = thread.id](const Error& error) {
        log::warning("The attachments of deleted thread {} stay until `t3 doctor --fix`. {}", id.value,
                     error.message);
        return AttachmentsReleased{};
      });
}

} // namespace t3::engine
