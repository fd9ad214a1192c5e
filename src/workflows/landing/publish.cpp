// The first and the last step of a landing through a pull request. tend.cpp has the time between them.

#include "../forge/site.hpp"
#include "steps.hpp"

#include "t3/base/hash.hpp"
#include "t3/base/text.hpp"
#include "t3/engine/checkouts.hpp"
#include "t3/git/pull_requests.hpp"
#include "t3/workflows/commit.hpp"

namespace t3::workflows {
namespace {

/// How long a host that does not answer is tried again, before anything is published.
constexpr Duration publishingTime = 1min;

class Publisher {
public:
  Publisher(Services& services, const store::ThreadRecord& record)
      : services_(services), engine_(services.engine), record_(record),
        landing_(record.control.landing.value()), change_(landing_.change.value()),
        repository_(record.control.worktree.value().repository) {}

  Async<Result<>> publish() {
    if (landing_.pullRequest) {
      // It may have ended while the agent was at work.
      T3_CO_LET(last, co_await readPullRequest(engine_, *landing_.pullRequest, ReadDepth::Facts));
      if (last.facts.state == core::PullRequestState::Closed) {
        co_return wasClosed();
      }
      T3_CO_LET(tree, co_await inGit(engine::GitPool::Lookups,
                                     [&] { return git::treeAt(repository_, landing_.commit.value()); }));
      if (last.facts.state == core::PullRequestState::Merged && tree == change_.id) {
        core::PullRequestsRead news{{{*landing_.pullRequest, last}}};
        T3_CO_TRY(co_await engine_.give(record_.thread.id, std::move(news)));
        co_return co_await finish(last.facts);
      }
    }
    T3_CO_LET(branch, co_await inGit(engine::GitPool::Lookups, [&] { return ownBranch(); }));
    T3_CO_LET(draft, co_await planPullRequest(engine_, repository_, change_.target, branch));
    T3_CO_LET(found, co_await findPullRequest(engine_, draft));
    T3_CO_TRY(checkTarget(found, change_.target));

    T3_CO_LET(tip, co_await inGit(engine::GitPool::Network,
                                  [&] { return git::fetchTarget(repository_, change_.target); }));
    T3_CO_LET(fit, co_await inGit(engine::GitPool::Snapshots, [&]() -> Result<git::Fit> {
                T3_TRY(landing_.options.force
                           ? Result<>()
                           : checkBaseIsPushed(repository_, change_.base, tip, change_.target));
                return git::fitOn(repository_, tip, {change_.base, change_.files});
              }));
    if (fit.isContained || !fit.conflicts.empty()) {
      core::Input outcome =
          fit.isContained
              ? core::Input(core::ChangeLanded{landing_.ticket})
              : core::LandingFailed{landing_.ticket, conflictWith(change_.target, tip, fit.conflicts)};
      co_return co_await engine_.give(record_.thread.id, std::move(outcome));
    }

    auto pushing = change_.isUndo ? pushUndo(branch, tip) : pushChange();
    T3_CO_LET(commit, co_await std::move(pushing));
    if (!found) {
      draft.title = ellipsize(firstLine(change_.message), 240);
      draft.body = change_.isUndo ? fmt::format("This reverts commit {}.", change_.base)
                                  : describePullRequest(engine_, record_);
      T3_CO_LET(opened, co_await openPullRequest(engine_, draft));
      found = std::move(opened);
    }
    engine::Command command{.threadId = record_.thread.id};
    command.inputs.emplace_back(core::LinkPullRequests{{found->id}});
    if (!record_.control.paused) {
      command.inputs.emplace_back(watchFromNow(*found));
    }
    command.inputs.emplace_back(core::PullRequestPublished{landing_.ticket, found->id, commit});
    T3_CO_TRY(co_await engine_.dispatch(std::move(command)));
    co_return Result<>();
  }

  Async<Result<>> conclude() {
    const core::PullRequestLink* link =
        findBy(record_.control.pullRequests, landing_.pullRequest, &core::PullRequestLink::id);
    if (link == nullptr || link->isOpen()) {
      co_return invalid("{} is no longer watched, so t3d does not merge it. Land it again with --pr.", url());
    }
    if (link->facts->state == core::PullRequestState::Closed) {
      co_return wasClosed();
    }
    co_return co_await finish(*link->facts);
  }

private:
  /// Hooks and filters may run what the agent wrote, so they get its rights.
  template <class Work>
  auto inGit(engine::GitPool pool, Work work, const std::string& lane = {}) -> Async<decltype(work())> {
    return engine_.loop().runGit(pool, repository_, lane,
                                 [work = std::move(work), sandbox = hookSandboxFor(engine_, record_.thread),
                                  trusted = record_.control.worktree->trusted] {
                                   const git::HookGuard hooks(!trusted, sandbox);
                                   return work();
                                 });
  }

  [[nodiscard]] std::string url() const { return landing_.pullRequest.value().url(); }

  [[nodiscard]] std::unexpected<Error> wasClosed() const {
    return invalid("{} was closed without being merged. Reopen it, or land again for a new one.", url());
  }

  /// Blocks.
  [[nodiscard]] Result<std::string> ownBranch() const {
    const core::WorktreePlan& plan = *record_.control.worktree;
    const std::string branch = change_.isUndo ? fmt::format("t3/revert-{:.10}-{}", change_.base,
                                                            landing_.ticket % 1'000'000'000 / 1000)
                                              : engine::branchAt(plan.path).value_or(plan.branch);
    return branch == change_.target
               ? invalid("The thread's worktree is on {} itself. Give it a branch of its own.", branch)
               : Result<std::string>(branch);
  }

  Async<Result<std::string>> pushChange() {
    // It has a ceiling since it is no person's command: git's hooks get no more rights than the thread has.
    Context context{services_,
                    engine_,
                    {.id = "landing", .ceiling = core::Powers{}},
                    ThreadLand::spec.name,
                    {record_.thread.id.value}};
    const ThreadCommit::Args order{.message = change_.message,
                                   .expectedChange = change_.id,
                                   .push = true,
                                   .force = landing_.options.force};
    T3_CO_LET(result, co_await commitThread(context, order));
    const std::string commit = result.pushed->commit;
    T3_CO_LET(tree,
              co_await inGit(engine::GitPool::Lookups, [&] { return git::treeAt(repository_, commit); }));
    // The commit that was just made differs from the change only by what the repository's hooks did.
    if (result.commit.optional() != commit && tree != change_.id) {
      co_return invalid(
          "Someone committed in its worktree while it was pushed. Look at its diff, and land it again.");
    }
    co_return commit;
  }

  Async<Result<std::string>> pushUndo(std::string branch, std::string tip) {
    const git::BranchMove place = moveOf(branch);
    co_return co_await inGit(engine::GitPool::Network, [&]() -> Result<std::string> {
      // Kept, so that a second try pushes the same commit.
      const std::string ref = fmt::format("{}undo-{}", refFolderOf(record_.thread.id), landing_.ticket);
      T3_LET(commit, git::keptCommit(repository_, ref));
      if (!commit) {
        T3_LET(stacked,
               git::stackChange(
                   {repository_, std::nullopt, {change_.base, change_.files}, change_.head, change_.message},
                   tip));
        if (!stacked.commit) {
          return invalid("It cannot be taken back from {} as that is now. Revert it by hand.",
                         change_.target);
        }
        commit = stacked.commit;
        T3_TRY(git::keepCommit(repository_, *commit, ref));
      }
      git::BranchMove move = place;
      move.to = *commit;
      T3_LET(pushed, git::pushTip(move, std::nullopt));
      return pushed ? Result<std::string>(*commit)
                    : invalid("Someone else has pushed to {}. Undo it again.", branch);
    });
  }

  [[nodiscard]] git::BranchMove moveOf(const std::string& branch) const {
    return {.repository = repository_,
            .branch = branch,
            .record = engine_.layout().intents() /
                      ("landing-" +
                       toHex(sha256(fmt::format("pull {} {}", repository_.string(), branch))).substr(0, 16)),
            .rescueRef = fmt::format("{}rescued-{}", refFolderOf(record_.thread.id), landing_.ticket)};
  }

  /// Blocks. The change has landed whatever becomes of this.
  static git::FastForwarded follow(git::BranchMove move) {
    const auto moved = [&]() -> Result<git::FastForwarded> {
      T3_TRY(pathExists(move.record) ? git::finishFastForward(move.record) : "");
      T3_LET(local, git::localTip(move.repository, move.branch));
      if (!local || git::isAncestor(move.repository, move.to, *local) == true) {
        return git::FastForwarded{true};
      }
      move.from = local;
      return git::isAncestor(move.repository, *local, move.to) == true
                 ? git::fastForward(move)
                 : invalid("It has commits of its own. Run git pull on it.");
    }();
    return moved && moved->moved
               ? *moved
               : git::FastForwarded{.note =
                                        fmt::format("The local {} lacks it. {}", move.branch,
                                                    moved ? "Run git pull on it." : moved.error().message)};
  }

  /// Its worktree goes next, so the target must be shown to have what was published.
  Async<Result<core::CommitSpan>> findMerge(core::PullRequestFacts facts, std::string tip) {
    const git::Range published{change_.base, landing_.commit.value()};
    const std::string merged = facts.mergeCommit.value_or("");
    T3_CO_LET(fit, co_await inGit(engine::GitPool::Snapshots, [&]() -> Result<git::Fit> {
                if (merged.empty() || git::isAncestor(repository_, merged, tip) != true) {
                  const bool mayLag = !merged.empty() && facts.baseBranch == change_.target;
                  return fail(mayLag ? ErrorCode::Unavailable : ErrorCode::InvalidRequest,
                              "{} is merged, but {} does not show that. Look at it there.", url(),
                              change_.target);
                }
                return git::fitOn(repository_, merged, published);
              }));
    if (!fit.isContained) {
      T3_CO_LET(reading, co_await readPullRequest(engine_, *landing_.pullRequest, ReadDepth::Facts));
      if (reading.headCommit != published.to) {
        co_return invalid(
            "{} was merged with other content than t3d gave it, so its worktree stays. Compare the two.",
            url());
      }
    }
    T3_CO_LET(before, co_await inGit(engine::GitPool::Snapshots,
                                     [&] { return git::tipBeforeMerge(repository_, merged, published); }));
    co_return core::CommitSpan{before, merged};
  }

  Async<Result<>> finish(core::PullRequestFacts facts) {
    T3_CO_LET(tip, co_await inGit(engine::GitPool::Network,
                                  [&] { return git::fetchTarget(repository_, change_.target); }));
    T3_CO_LET(commits, co_await findMerge(facts, tip));
    git::BranchMove move = moveOf(change_.target);
    move.to = tip;
    const std::string lane = move.record.string();
    // A daemon that is stopped waits for this.
    const auto hold = engine_.holdCheckout({lane}, "");
    T3_CO_LET(followed, co_await inGit(
                            engine::GitPool::Network,
                            [&]() -> Result<git::FastForwarded> {
                              // A later change of the thread gets the same name, and could not be pushed over
                              // a squashed one.
                              if (const auto own = ownBranch();
                                  own && (change_.isUndo || !record_.control.worktree->branchWasNamed)) {
                                std::ignore = git::deletePushed(repository_, *own, *landing_.commit);
                              }
                              return follow(move);
                            },
                            lane));
    core::ChangeLanded landed{landing_.ticket, commits,
                              std::string(trim(fmt::format("{} is merged. {}", url(), followed.note)))};
    T3_CO_TRY(co_await engine_.give(record_.thread.id, std::move(landed)));
    if (!followed.checkout) {
      co_return Result<>();
    }
    engine_.feed().publishCheckout(*followed.checkout);
    co_return co_await inGit(engine::GitPool::Files, [&]() -> Result<> {
      git::runPostMergeHook(*followed.checkout);
      return {};
    });
  }

  Services& services_;
  engine::Engine& engine_;
  const store::ThreadRecord& record_;
  const core::Landing& landing_;
  const core::PinnedChange& change_;
  Path repository_;
};

} // namespace

core::Setback conflictWith(const std::string& target, const std::string& tip,
                           const std::vector<std::string>& files) {
  return {core::SetbackKind::Conflict,
          files.empty() ? fmt::format("Its pull request must be brought up to date with {}.", target)
                        : fmt::format("It conflicts with {} in {}.", target, listOfNames(files)),
          "", tip};
}

Async<Result<>> publishChange(Services& services, store::ThreadRecord record) {
  Publisher publisher(services, record);
  Result<> done = co_await publisher.publish();
  if (!done && done.error().code == ErrorCode::Unavailable && services.engine.isOnline() &&
      currentTime() > record.thread.landing.value().since + publishingTime) {
    done.error().code = ErrorCode::OperationFailed;
  }
  co_return done;
}

Async<Result<>> concludePullRequest(Services& services, store::ThreadRecord record) {
  Publisher publisher(services, record);
  co_return co_await publisher.conclude();
}

} // namespace t3::workflows
