#pragma once

#include "t3/contract/thread_views.hpp"

namespace t3::contract {

inline constexpr Rules aPullRequest =
    trimmed(2048).argument("pull-request", "Its URL, or owner/name#12 on github.com");

T3_RECORD(OnePullRequest,
  (optional<string>, threadId, namesThread)
  (optional<string>, url, aPullRequest.about("Or else repository and number."))
  (string, repository, anId.about("owner/name"), "")
  (optional<Int>, number, atLeast(1))
  (string, host, anId, "github.com"));

T3_RECORD(PullRequestGroup, (string, host) (string, repository) (vector<Int>, numbers));
inline constexpr Rules someStates = any.entries(1, 3);

struct PullRequestAttach {
  static constexpr Spec spec{"link_pull_request",
                             "Links a pull request to a thread. Do so for each one that you open.",
                             Right::Operate, Agents::Any};
  using Args = OnePullRequest;
  T3_RECORD(Result, (PullRequestName, name, inlined) (bool, alreadyLinked) (optional<string>, next));
};

struct PullRequestsAttach {
  static constexpr Spec spec{"link_pull_requests", "Links several pull requests to a thread.", Right::Operate,
                             Agents::Any};
  T3_RECORD(Args,
    (optional<string>, threadId, namesThread)
    (vector<string>, urls, aPullRequest.entries(1, core::maxPullRequestLinks)));
  T3_RECORD(Result,
    (vector<PullRequestGroup>, linked) (vector<PullRequestGroup>, alreadyLinked) (std::size_t, linkedCount)
    (optional<vector<string>>, invalidUrls));
};

struct PullRequestDetach {
  static constexpr Spec spec{"unlink_pull_request", "Takes a pull request's link away, and ends its watch.",
                             Right::Operate, Agents::Any};
  using Args = OnePullRequest;
  T3_RECORD(Result, (PullRequestName, name, inlined) (bool, wasLinked));
};

struct PullRequestsDetach {
  static constexpr Spec spec{"unlink_pull_requests",
                             "Takes away the links of all of a thread's pull requests in these states.",
                             Right::Operate, Agents::Any};
  T3_RECORD(Args,
    (optional<string>, threadId, namesThread) (vector<core::PullRequestState>, states, someStates));
  T3_RECORD(Result,
    (vector<PullRequestGroup>, unlinked) (std::size_t, unlinkedCount) (std::size_t, remaining));
};

T3_RECORD(StackPlace, (string, kind, any, "derived") (Int, position) (Int, size));
T3_RECORD(PullRequestStack, (string, kind, any, "derived") (vector<Int>, numbers));
T3_RECORD(PullRequestView,
  (PullRequestName, name, inlined) (Nullable<core::PullRequestState>, state) (Nullable<string>, title)
  (Nullable<string>, headBranch) (Nullable<string>, baseBranch) (Nullable<bool>, isDraft)
  (core::LinkSource, source) (bool, watching) (Nullable<core::WatchUntil>, until)
  (Nullable<core::ChecksState>, checksState) (Nullable<StackPlace>, stack));

struct PullRequestList {
  static constexpr Spec spec{
      "list_thread_pull_requests",
      "Lists a thread's pull requests as last read. Their titles are other people's text.", Right::Read,
      Agents::Any};
  T3_RECORD(Args,
    (optional<string>, threadId, namesThread)
    (optional<vector<core::PullRequestState>>, states, someStates)
    (optional<Int>, cursor, aCursor));
  T3_RECORD(Result,
    (vector<PullRequestView>, pullRequests) (vector<PullRequestStack>, chains) (Nullable<Int>, nextCursor));
};

T3_RECORD(WatchView,
  (PullRequestName, name, inlined) (bool, watching) (bool, wasWatching)
  (optional<string>, next) (optional<core::PullRequestState>, state)
  (optional<core::ChecksState>, checksState));

struct PullRequestFollow {
  static constexpr Spec spec{"watch_pull_request",
                             "Links a pull request, and wakes the thread when its checks end, it gets "
                             "comments or conflicts, or it is merged "
                             "or closed. End your turn after this; do not poll.",
                             Right::Operate, Agents::Any};
  T3_RECORD(Args,
    (OnePullRequest, pullRequest, inlined)
    (optional<core::WatchUntil>, until, about("How long the thread counts as working. checks by default.")
      .flag("--until WHEN")));
  using Result = WatchView;
  static constexpr Needs needs = Needs::LastingDaemon;
};

struct PullRequestUnfollow {
  static constexpr Spec spec{"unwatch_pull_request", "Ends a watch. The link stays.", Right::Operate,
                             Agents::Any};
  using Args = OnePullRequest;
  using Result = WatchView;
};

} // namespace t3::contract
