#pragma once

// Putting threads' changes on their target branches.

#include "t3/contract/common.hpp"
#include "t3/core/landing.hpp"

namespace t3::contract {

inline constexpr Int maxLandedAtOnce = 1000;

/// `landed` also says that an undo is on the branch. `held` covers one that was cancelled.
enum class LandingStatus { Landed, Held, Empty, Queued };
T3_ENUM_NAMES(LandingStatus, "landed", "held", "empty", "queued")

T3_RECORD(LandingView,
  (core::ThreadId, threadId) (LandingStatus, status) (Nullable<string>, commit) (Nullable<string>, reason)
  (Int, attempts) (string, title) (core::LandingStage, stage) (Nullable<string>, target) (bool, isUndo)
  (bool, pushed)
  (bool, pushes, about("It was asked for with push.")) (Nullable<string>, check) (Nullable<string>, pullRequestUrl)
  (bool, needsPerson, about("It has not ended, and cannot go on by itself.")));

T3_RECORD(Landings, (vector<LandingView>, landings));

/// What a launch says of landing.
T3_RECORD(LandsWhenDone,
  (bool, land, about("Land its change when it is done. It gets a worktree.").flag("--land"))
  (bool, push, about("Land it, and push the target.").flag("--push")));

struct ThreadLand {
  static constexpr Spec spec{
      .name = "thread_land",
      .summary =
          "Queues threads' changes to be checked on top of their target branch, and merged into it. An "
          "agent's request waits for the user's approval, unless its launch granted that.",
      .right = Right::Operate,
      .agents = Agents::Local};
  T3_RECORD(Args,
    (vector<string>, threadIds, anId.about("In the order in which they are to land. Your own lands once your work is done.")
      .entries(0, maxLandedAtOnce).argument("[threads]", "In the order in which they are to land"))
    (bool, all, about("Instead: the project's threads that are ready.").flag("--all"))
    (optional<string>, projectId, namesProject.flag("--project PROJECT", "With --all. Default: the one that you are in")
      .as(Typed::Project))
    (optional<string>, into, trimmed(1024).about("The branch. By default, the one that each started from.")
      .flag("--into BRANCH"))
    (bool, push, about("Fetch first, and push the branch.").flag("--push"))
    (bool, pullRequest, about("Open a pull request, and merge it once CI and reviews allow.").flag("--pr"))
    (core::LandStrategy, strategy, about("One commit for each thread, its own commits, or a merge commit.")
      .flag("--strategy HOW"), core::LandStrategy::Squash)
    (optional<string>, verify, trimmed(65536).about("The check, instead of the project's or the thread's.")
      .flag("--verify COMMAND"))
    (optional<string>, reviewer, anId.about("A provider instance that must find no fault with it first.")
      .flag("--review PROVIDER"))
    (bool, keep, about("Keep the worktree and its branch.").flag("--keep"))
    (bool, force, about("Also if the thread failed or changed its check, or has conflict markers.").flag("--force"))
    (optional<string>, message, trimmed(10'000).about("The commit's message. The thread's title by default.")
      .flag("-m,--message TEXT").as(Typed::Text))
    (optional<string>, expectedChange, trimmed(64, 7).about("A diff's `change`. Nothing lands if that has moved.")
      .flag("--expected-change ID", "Refuse unless this is the `change` of `thread diff --json`"))
    (optional<string>, clientRequestId, keyFlag));
  using Result = Landings;
  static constexpr Needs needs = Needs::LastingDaemon;
  static constexpr bool isSlow = true;
};

struct LandList {
  static constexpr Spec spec{"land_list", "Lists the landings that are under way or held, in their order.",
                             Right::Read, Agents::Any};
  T3_RECORD(Args, (optional<string>, projectId, projectArgument));
  using Result = Landings;
};

struct LandWait {
  static constexpr Spec spec{"land_wait", "Waits until these threads' landings have ended, or need a person.",
                             Right::Read, Agents::Any};
  T3_RECORD(Args,
    (vector<string>, threadIds, anId.entries(1, maxLandedAtOnce))
    (bool, untilChange, about("Return as soon as the first that is under way has moved on."))
    (Int, timeoutMs, aWait, usualWaitMs));
  T3_RECORD(Result, (vector<LandingView>, landings) (bool, finished));
};

struct LandCancel {
  static constexpr Spec spec{"land_cancel",
                             "Takes a thread out of the merge queue, or dismisses its held landing.",
                             Right::Operate, Agents::Any};
  T3_RECORD(Args, (optional<string>, threadId, namesThread));
  using Result = LandingView;
};

struct LandUndo {
  static constexpr Spec spec{
      .name = "land_undo",
      .summary = "Queues a commit that reverts a thread's landing. It is checked and pushed as that was.",
      .right = Right::Operate,
      .agents = Agents::Local};
  T3_RECORD(Args,
    (optional<string>, threadId, namesThread)
    (bool, push, about("Push it also if the landing was not.").flag("--push"))
    (optional<string>, verify, trimmed(65536).about("The check, instead of the project's or the landing's.").flag("--verify COMMAND"))
    (optional<string>, clientRequestId, keyFlag));
  using Result = LandingView;
  static constexpr Needs needs = Needs::LastingDaemon;
};

} // namespace t3::contract
