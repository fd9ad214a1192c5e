#pragma once

#include "candidate.hpp"

#include "t3/git/landing.hpp"

namespace t3::workflows {

/// A branch that a trial moves. A thread with companions has one in each repository.
class TrialBranch {
public:
  struct Site {
    /// Of the thread whose worktree is in that repository, and whose rights its hooks get.
    store::ThreadRecord record;
    core::Project project;
    core::PinnedChange change;
    Path candidate;
    /// Empty for the thread's own repository, and else like "In ../api: ".
    std::string where;
  };

  TrialBranch(engine::Engine& engine, Site given, const core::Landing& landing, QueueWork& work);
  TrialBranch(const TrialBranch&) = delete;

  /// Hooks and filters may run what the agent wrote, so they get its rights.
  template <class Work>
  auto inGit(engine::GitPool pool, Work work) {
    return engine_.loop().runGit(pool, move.repository, [this, work = std::move(work)] {
      const git::HookGuard guard(!site.record.control.worktree->trusted, sandbox_);
      auto done = work();
      if (!done) {
        done.error().message.insert(0, site.where);
      }
      return done;
    });
  }

  /// A companion with no change, which is only there for the others' checks.
  [[nodiscard]] bool isBystander() const { return !site.where.empty() && site.change.size.files == 0; }
  [[nodiscard]] bool gainsCommits() const { return move.to != start; }
  [[nodiscard]] bool hasPushHook() const { return hooks_.beforePush && pushes_; }
  [[nodiscard]] bool hasCommitHook() const { return hooks_.beforeCommit; }

  // These block.

  /// Finds `start`. `bases` are those of the changes that will be put on it.
  Result<> read(const std::vector<std::string>& bases);
  /// Commits a change on what has been put on the branch so far. Gives why it cannot be.
  Result<std::optional<core::Setback>> put(const core::PinnedChange& change, core::LandStrategy strategy);
  /// Whether nobody has moved it since `read`.
  Result<bool> isUnmoved();
  /// Nothing if someone else has moved it, and else what a person should know.
  Result<std::optional<std::string>> advance();
  /// The same, for a move that a kill or a fault has cut short. Nothing if it did not happen.
  Result<std::optional<std::string>> resume();

  const Site site;
  Candidate candidate;
  git::BranchMove move;
  /// What the trial builds on.
  std::string start;
  /// Something in the branch's checkout was in the way, perhaps of only one change.
  bool isObstructed = false;
  /// The branch's, once it has moved.
  std::optional<Path> checkout;

private:
  std::string followPush();

  engine::Engine& engine_;
  std::optional<git::SandboxEntry> sandbox_;
  bool pushes_ = false;
  git::Hooks hooks_;
};

} // namespace t3::workflows
