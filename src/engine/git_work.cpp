#include "git_work.hpp"

#include "checkpoints.hpp"
#include "threads.hpp"

#include "t3/base/log.hpp"
#include "t3/engine/attachments.hpp"
#include "t3/engine/checkouts.hpp"
#include "t3/engine/companions.hpp"
#include "t3/engine/inspection.hpp"
#include "t3/engine/intents.hpp"
#include "t3/engine/moves.hpp"
#include "t3/engine/sandbox.hpp"
#include "t3/engine/setup.hpp"
#include "t3/git/confinement.hpp"
#include "t3/git/snapshots.hpp"
#include "t3/store/workspaces.hpp"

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

Result<Input> populate(const Site& site, const WorktreePlan& plan) {
  T3_LET(source, git::locate(site.project.workspaceRoot));
  T3_LET(setup, setupOf(site.project, site.defaults, Path(plan.path) / site.subdirectory));
  T3_LET(warnings, git::populateWorktree(source ? source->top : Path(site.project.workspaceRoot), plan.path,
                                         setup.submodules));
  WorktreePopulated populated{std::move(setup.scripts), std::move(warnings), std::move(setup.teardown)};
  if (!plan.trusted && git::HookGuard::sandbox() == nullptr &&
      populated.setupScripts.size() + populated.teardown.size() > 0) {
    populated.setupScripts.clear();
    populated.teardown.clear();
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
  if (plan.stage == WorktreeStage::Planned && plan.opensBranch) {
    // Only a pull request's head is fetched.
    const auto use = plan.fetched ? git::BranchUse::Advanced : git::BranchUse::Existing;
    T3_TRY(git::createWorktree(root, {plan.path, plan.branch, plan.baseCommit.value(), use}));
    T3_LET(head, git::resolveBase(plan.path, {"HEAD"}));
    return WorktreeMade{.commit = head.commit};
  }
  if (plan.stage == WorktreeStage::Planned) {
    T3_TRY(git::createWorktree(root, {plan.path, plan.branch, plan.baseCommit.value()}));
    return WorktreeMade{};
  }
  if (plan.stage == WorktreeStage::Removed) {
    return restoreOwn(id, site, plan);
  }
  return populate(site, plan);
}

/// A task in its parent's worktrees has only its own turns to show, and so `isWhole` is false.
Result<std::vector<CompanionSite>> companionSites(store::Reader& reader, const Thread& thread, bool isWhole) {
  T3_LET(holders, companionRecords(reader, thread));
  std::vector<CompanionSite> sites;
  for (const auto& [holder, control] : holders) {
    T3_LET(worktree, isWhole ? worktreeSourceOf(reader, holder, control) : std::nullopt);
    sites.push_back({control.worktree->path, prefixOf(thread, sites.size()), std::move(worktree)});
  }
  return sites;
}

/// A companion's files are in the checkpoints of the thread that it is for.
Result<std::optional<store::ThreadRecord>> lastWorkIn(store::Reader& reader, const Thread& thread,
                                                      const std::string& path) {
  if (!thread.companionOf) {
    return store::lastToWorkIn(reader, path);
  }
  T3_LET(last, store::lastToWorkIn(reader, companionFolders(thread).at(0)));
  const Checkpoint* part =
      last ? findBy(last->control.lastCheckpoint->companions, path, &Checkpoint::checkout) : nullptr;
  store::ThreadRecord own{thread};
  own.control.lastCheckpoint = part != nullptr ? std::optional(*part) : std::nullopt;
  return onlyIf(part != nullptr, std::move(own));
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

Async<Result<git::Base>> GitWork::fetchBase(const Path& checkout, const WorktreePlan& plan) {
  const std::string key =
      fmt::format("{}\n{}\n{}", plan.repository, plan.trusted, plan.baseRef.value_or("\n"));
  for (;;) {
    auto fetch = fetches_[key].lock();
    if (!fetch || *fetch->hasBegun) {
      fetches_[key] = fetch = std::make_shared<Fetch>(Fetch{checkout});
      spawn(shared_.loop.runGit(GitPool::Network, checkout, plan.repository,
                                [checkout, plan, hasBegun = fetch->hasBegun] {
                                  *hasBegun = true;
                                  const git::HookGuard hooks(!plan.trusted);
                                  return git::resolveBase(checkout, {plan.baseRef, true});
                                }),
            [this, key, fetch](Result<git::Base> base) {
              // Through the loop, since a refusal comes before anyone waits.
              shared_.loop.post([this, key, fetch, base = std::move(base)] {
                if (const auto latest = fetches_.find(key);
                    latest != fetches_.end() && latest->second.lock() == fetch) {
                  fetches_.erase(latest);
                }
                for (auto& done : fetch->waiting) {
                  done(base);
                }
              });
            });
    }
    const bool isFromHere = fetch->checkout == checkout;
    const auto base = co_await Completion<Result<git::Base>>([&](Callback<Result<git::Base>> done) {
      std::exchange(fetch, nullptr)->waiting.push_back(std::move(done));
    });
    // A base that did not come from the remote, such as HEAD, may differ between checkouts.
    if (isFromHere || (base && base->fetched)) {
      co_return base;
    }
  }
}

Async<Result<git::Base>> GitWork::resolve(Path checkout, WorktreePlan plan) {
  Loop& loop = shared_.loop;
  const auto checkBranch = [&] { return git::checkNewBranch(checkout, plan.branch); };
  std::optional<git::Base> fetched;
  if (plan.startFromOrigin) {
    // A name that someone chose may well be taken, and that is said without a wait for the remote.
    if (plan.branchWasNamed) {
      T3_CO_TRY(co_await loop.runGit(GitPool::Lookups, checkout, checkBranch));
    }
    T3_CO_LET(base, co_await fetchBase(checkout, plan));
    fetched = std::move(base);
  }
  const GitPool pool = fetched && plan.branchWasNamed ? GitPool::Network : GitPool::Lookups;
  co_return co_await loop.runGit(pool, checkout, [&]() -> Result<git::Base> {
    const git::HookGuard hooks(!plan.trusted);
    T3_TRY(checkBranch());
    T3_LET(base, fetched ? *fetched : git::resolveBase(checkout, {plan.baseRef}));
    // A name that t3d makes up has a random part.
    T3_TRY(plan.branchWasNamed ? git::checkRemotesLack(checkout, plan.branch, base) : Result<>());
    return std::move(base);
  });
}

Async<Result<Input>> GitWork::resolveAsInput(Path checkout, WorktreePlan plan) {
  T3_CO_LET(base, co_await resolve(std::move(checkout), std::move(plan)));
  co_return BaseResolved{base.ref, base.commit, base.fetched};
}

void GitWork::run(const ThreadId& id, Kind kind, Async<Result<Input>> work,
                  std::function<Input(const Error&)> failed, Notices notices) {
  // What a shutdown keeps from starting, or cuts short, is done by the next daemon.
  if (shared_.stopping || !running_.emplace(id, kind).second) {
    return;
  }
  spawn(std::move(work), [this, id, kind, failed = std::move(failed),
                          notices = std::move(notices)](Result<Input> result) {
    for (const std::string& notice : notices && !shared_.stopping ? *notices : std::vector<std::string>()) {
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
                        ? lastWorkIn(*shared_.reader, thread, effect.plan.path)
                        : std::nullopt;
  if (!last) {
    threads_.report(thread.id, WorktreeFailed{last.error().message});
    return;
  }
  const auto failed = [](const Error& error) { return WorktreeFailed{error.message}; };
  if (!effect.plan.baseCommit && isFolder(project->workspaceRoot)) {
    // A fetch may be shared, so the hooks of a thread with a sandbox are left out, and not run in that.
    effect.plan.trusted = effect.plan.trusted && thread.sandbox == Sandbox::None;
    run(thread.id, Kind::Prepare, resolveAsInput(project->workspaceRoot, std::move(effect.plan)), failed);
    return;
  }
  const std::string repository = effect.plan.repository;
  auto work = [id = thread.id,
               site = Site{*project, shared_.settings()->defaultsFor(project->id), subdirectory,
                           hookSandboxOf({shared_.layout, *shared_.settings(), shared_.projects, thread}),
                           thread.sandbox != Sandbox::None, *last},
               effect = std::move(effect)] { return prepare(id, site, effect); };
  run(thread.id, Kind::Prepare, shared_.loop.runGit(GitPool::Files, repository, repository, std::move(work)),
      failed);
}

void GitWork::start(const ThreadState& state, TakeCheckpoint effect) {
  const ThreadId& id = state.thread.id;
  const auto failed = [id, order = effect.order](const Error& error) {
    return failedCheckpoint(id, order, error);
  };
  const auto notices = std::make_shared<std::vector<std::string>>();
  const Path folder = effect.order.folder;
  const auto worktree = worktreeSourceOf(*shared_.reader, state.thread, state.control);
  auto work =
      [id, notices, isConfined = state.thread.sandbox != Sandbox::None, effect = std::move(effect), worktree,
       companions = companionSites(*shared_.reader, state.thread, worktree && *worktree)]() -> Result<Input> {
    T3_TRY(worktree);
    T3_TRY(companions);
    CheckpointTaken taken = takeCheckpoint(id, effect, *worktree, *companions);
    if (taken.checkpoint && effect.order.runId && isConfined) {
      *notices = git::takeSyncNotices(taken.checkpoint->checkout);
      for (const CompanionSite& site : *companions) {
        addPrefixed(*notices, fmt::format("In {}: ", site.prefix), git::takeSyncNotices(site.folder));
      }
    }
    return taken;
  };
  run(id, Kind::Checkpoint, shared_.loop.runGit(GitPool::Snapshots, folder, std::move(work)), failed,
      notices);
}

void GitWork::start(const ThreadState& state, const InspectChange& effect) {
  if (!shared_.online) {
    return;
  }
  const Project* project = shared_.findProject(state.thread.projectId);
  const std::string folder =
      workingFolder(state.thread, state.control, project != nullptr ? project->workspaceRoot : "");
  InspectionRequest request{{state.thread, state.control},
                            folder,
                            shared_.settings()->defaultsFor(state.thread.projectId).verifyProtect};
  auto work = [id = effect.id, layout = shared_.layout, request = std::move(request)]() -> Result<Input> {
    T3_LET(found, inspectChange(layout, request));
    found.id = id;
    return std::move(found);
  };
  run(state.thread.id, Kind::Inspect, shared_.loop.runGit(GitPool::Snapshots, folder, std::move(work)),
      [id = effect.id](const Error& error) { return ChangeInspected{.id = id, .problem = error.message}; });
}

void GitWork::start(const ThreadState& state, FinishIntent effect) {
  const Intent intent = effect.intent;
  const auto failed = [id = effect.intent.id](const Error& error) {
    return IntentFinished{id, {.problem = error.message}};
  };
  auto work = [id = state.thread.id, layout = shared_.layout, effect = std::move(effect)]() -> Result<Input> {
    return finishIntent(layout, id, effect);
  };
  run(state.thread.id, Kind::Intent,
      shared_.loop.runGit(GitPool::Files, intent.repository, laneOf(intent), std::move(work)), failed);
}

void GitWork::start(const ThreadState& state, DropRefs effect) {
  const std::string repository =
      effect.removedWorktree ? effect.removedWorktree->repository : effect.repositories.at(0);
  auto work = [id = state.thread.id, effect = std::move(effect)] { return dropRefs(id, effect); };
  run(state.thread.id, Kind::Drop,
      shared_.loop.runGit(GitPool::Files, repository, repository, std::move(work)),
      [id = state.thread.id](const Error& error) {
        log::warning("The refs of deleted thread {} stay. {}", id.value, error.message);
        return RefsDropped{};
      });
}

void GitWork::start(const ThreadState& state, ReleaseAttachments effect) {
  auto work = [id = state.thread.id, layout = shared_.layout,
               ids = std::move(effect.ids)]() -> Result<Input> {
    T3_TRY(releaseAttachments(layout, id, ids));
    return AttachmentsReleased{};
  };
  run(state.thread.id, Kind::Release,
      shared_.loop.offload(Pool::Chores, "release attachments", std::move(work)),
      [id = state.thread.id](const Error& error) {
        log::warning("The attachments of deleted thread {} stay until `t3 doctor --fix`. {}", id.value,
                     error.message);
        return AttachmentsReleased{};
      });
}

} // namespace t3::engine
