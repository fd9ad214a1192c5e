#pragma once

// The pull requests that are linked to a thread.

#include "t3/base/enum.hpp"
#include "t3/base/fields.hpp"
#include "t3/base/time.hpp"

#include <vector>

namespace t3::core {

inline constexpr std::size_t maxPullRequestLinks = 200;

/// Its names are in lower case.
struct PullRequestId {
  std::string host;
  /// `owner/name`.
  std::string repository;
  std::int64_t number = 0;
  /// Its URL, where that is not as on GitHub. It is no part of its identity.
  std::optional<std::string> page;

  [[nodiscard]] std::string url() const;
  auto operator<=>(const PullRequestId& other) const {
    return std::tie(host, repository, number) <=> std::tie(other.host, other.repository, other.number);
  }
  bool operator==(const PullRequestId& other) const { return std::is_eq(*this <=> other); }
};
T3_FIELDS(PullRequestId, host, repository, number, page)

enum class PullRequestState { Open, Merged, Closed };
T3_ENUM_NAMES(PullRequestState, "open", "merged", "closed")

enum class ChecksState { None, Pending, Passing, Failing };
T3_ENUM_NAMES(ChecksState, "none", "pending", "passing", "failing")

struct PullRequestFacts {
  PullRequestState state = PullRequestState::Open;
  std::string title;
  std::string headBranch;
  std::string baseBranch;
  bool isDraft = false;
  /// The one that merging it put on its base.
  std::optional<std::string> mergeCommit;
  bool operator==(const PullRequestFacts&) const = default;
};
T3_FIELDS(PullRequestFacts, state, title, headBranch, baseBranch, isDraft, mergeCommit)

/// What a watch has told of one head commit.
struct HeadMemory {
  std::string commit;
  Time seenAt;
  ChecksState checks = ChecksState::None;
  /// CI has ended, or cannot go on by itself.
  bool atRest = false;
  std::vector<std::string> failedChecks;
  bool hadFailure = false;
  bool owesFinish = false;
  bool owesOptionalChecks = false;
  bool toldPassed = false;
  bool toldApproval = false;
  bool toldNoChecks = false;
  bool toldConflict = false;
  bool toldRebase = false;
  bool operator==(const HeadMemory&) const = default;
};
T3_FIELDS(HeadMemory, commit, seenAt, checks, atRest, failedChecks, hadFailure, owesFinish,
          owesOptionalChecks, toldPassed, toldApproval, toldNoChecks, toldConflict, toldRebase)

enum class WatchUntil { Checks, Merged };
T3_ENUM_NAMES(WatchUntil, "checks", "merged")

struct Watch {
  WatchUntil until = WatchUntil::Checks;
  HeadMemory head;
  /// Remarks up to this time are old, and so are those with these digests.
  Time remarksAfter;
  std::vector<std::string> seenRemarks;
  Time queueRemovalsAfter;
  std::int64_t failedReads = 0;
  std::int64_t remarkWakes = 0;
  bool operator==(const Watch&) const = default;
};
T3_FIELDS(Watch, until, head, remarksAfter, seenRemarks, queueRemovalsAfter, failedReads, remarkWakes)

enum class LinkSource { Manual, Agent, Branch };
T3_ENUM_NAMES(LinkSource, "manual", "agent", "branch")

struct PullRequestLink {
  PullRequestId id;
  LinkSource source = LinkSource::Manual;
  /// Empty until it has been read.
  std::optional<PullRequestFacts> facts;
  std::optional<Watch> watch;

  [[nodiscard]] bool isOpen() const { return !facts || facts->state == PullRequestState::Open; }
  bool operator==(const PullRequestLink&) const = default;
};
T3_FIELDS(PullRequestLink, id, source, facts, watch)

struct PullRequestBrief {
  PullRequestId id;
  bool watching = false;
};
T3_FIELDS(PullRequestBrief, id, watching)

/// What lists show of a thread's links.
struct PullRequestDigest {
  std::int64_t count = 0;
  std::int64_t openCount = 0;
  std::int64_t watchedCount = 0;
  /// The watches for which the thread still counts as working.
  std::int64_t awaitedCount = 0;
  PullRequestId latest;
  /// Up to five open ones, the watched first.
  std::vector<PullRequestBrief> open;
};
T3_FIELDS(PullRequestDigest, count, openCount, watchedCount, awaitedCount, latest, open)

// What a host says of a pull request.

enum class CheckResult { Pending, AwaitingApproval, Passed, Failed };

struct HostCheck {
  std::string name;
  /// Differs for each attempt.
  std::string attempt;
  CheckResult result = CheckResult::Pending;
  bool required = false;
  std::string url;
  /// The end of a failed job's log, if the host gives it.
  std::string logTail;
};

/// A comment or a review, by anyone but the signed-in account.
struct Remark {
  std::string id;
  std::string author;
  std::string text;
  std::string url;
  Time changedAt;
  /// Its author is known to belong to the repository.
  bool byMember = false;
};

struct PullRequestActivity {
  std::vector<HostCheck> checks;
  std::vector<Remark> remarks;
  std::optional<Time> lastQueueRemoval;
  /// A review asks for changes, or one that is required is missing.
  bool awaitsReview = false;
};

struct PullRequestReading {
  PullRequestFacts facts;
  std::string headCommit;
  bool conflicting = false;
  bool needsRebase = false;
  std::optional<Time> endedAt;
  /// Read only for an open one that is watched.
  std::optional<PullRequestActivity> activity;
};

// Inputs.

struct LinkPullRequests {
  std::vector<PullRequestId> ids;
  LinkSource source = LinkSource::Manual;
};

struct UnlinkPullRequests {
  std::vector<PullRequestId> ids;
};

/// For one that is linked. What `baseline` shows wakes nobody.
struct WatchPullRequest {
  PullRequestId id;
  std::optional<WatchUntil> until;
  std::optional<PullRequestReading> baseline;
};

struct UnwatchPullRequest {
  PullRequestId id;
};

struct PullRequestReport {
  PullRequestId id;
  Result<PullRequestReading> reading;
  /// A command of this thread merged or closed it.
  bool endedByThread = false;
};

/// One pass over the host. Its news becomes one message.
struct PullRequestsRead {
  std::vector<PullRequestReport> reports;
};

} // namespace t3::core
