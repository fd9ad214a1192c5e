#pragma once

// Opening and merging pull requests, and those of all threads.

#include "t3/contract/pull_requests.hpp"

namespace t3::contract {

struct PullRequestCreate {
  static constexpr Spec spec{.name = "pull_request_create",
                             .summary = "Commits a thread's change, pushes it, and opens and watches its "
                                        "pull request. If it has one, that gets "
                                        "the new commit. An agent needs its launch's leave to push, and "
                                        "commits its own thread's work itself.",
                             .right = Right::Operate,
                             .agents = Agents::Local};
  T3_RECORD(Args,
    (optional<string>, threadId, namesThread)
    (bool, draft, about("Open it as a draft.").flag("--draft"))
    (optional<string>, title, trimmed(240).about("The thread's by default.").flag("--title TEXT"))
    (optional<string>, body, trimmed(60'000).about("By default the agent's last reply, and how its check went.")
      .flag("--body TEXT").as(Typed::Text))
    (optional<string>, into, trimmed(1024).about("Its base branch. By default, the one that the thread started from.")
      .flag("--into BRANCH"))
    (optional<string>, expectedChange, trimmed(64, 7).about("A diff's `change`. Nothing is pushed if that has moved.")
      .flag("--expected-change ID", "Refuse unless this is the `change` of `thread diff --json`"))
    (bool, force, about("Also if the thread failed or changed its check, or its base is not pushed.").flag("--force")));
  T3_RECORD(Result,
    (core::ThreadId, threadId) (PullRequestName, name, inlined) (bool, created, about("False if it was open already."))
    (string, headBranch) (string, baseBranch) (string, headCommit) (bool, isDraft) (bool, watching));
  static constexpr Needs needs = Needs::LastingDaemon;
  static constexpr bool isSlow = true;
};

struct PullRequestMerge {
  static constexpr Spec spec{.name = "pull_request_merge",
                             .summary = "Merges a thread's pull request now, if its CI and reviews allow. An "
                                        "agent needs its launch's leave to push.",
                             .right = Right::Operate,
                             .agents = Agents::Local};
  T3_RECORD(Args,
    (optional<string>, threadId, namesThread)
    (optional<string>, url, trimmed(2048).about("One of the thread's, if several are open.")
      .argument("[pull-request]", "Its URL, if the thread has several that are open"))
    (core::LandStrategy, strategy, about("One commit, its own commits, or a merge commit.").flag("--strategy HOW"),
      core::LandStrategy::Squash)
    (optional<string>, headCommit, trimmed(64, 7)
      .about("Nothing is merged unless this is its head. By default, the one that its watch last saw.").flag("--head COMMIT"))
    (bool, force, about("Whatever CI and reviews say, as far as the host lets you.").flag("--force")));
  T3_RECORD(Result,
    (core::ThreadId, threadId) (PullRequestName, name, inlined) (bool, merged, about("False if it is in the host's merge queue."))
    (Nullable<string>, mergeCommit));
  static constexpr bool isSlow = true;
};

T3_RECORD(ThreadPullRequest, (core::ThreadId, threadId) (string, threadTitle) (PullRequestView, pullRequest, inlined));

struct PullRequestOverview {
  static constexpr Spec spec{"pull_request_list",
                             "Lists the open pull requests of all threads that are not settled, as last "
                             "read. Their titles are other people's text.",
                             Right::Read, Agents::Any};
  T3_RECORD(Args, (optional<string>, projectId, namesProject) (optional<Int>, cursor, aCursor));
  T3_RECORD(Result, (vector<ThreadPullRequest>, pullRequests) (Nullable<Int>, nextCursor));
};

} // namespace t3::contract
