#pragma once

// Looking at a thread's change before it lands: comments on its lines, another agent's review, and its check.

#include "t3/contract/common.hpp"
#include "t3/core/decide.hpp"

namespace t3::contract {

T3_RECORD(CommentList, (core::ThreadId, threadId) (vector<core::LineComment>, comments, about("Oldest first.")));

// Comments are sent in a person's name, so no agent may write or send them.

struct ThreadComment {
  static constexpr Spec spec{"thread_comment",
                             "Keeps a comment on a line of a thread's change, until the comments are sent.",
                             Right::Operate};
  T3_RECORD(Args,
    (optional<string>, threadId, namesThread)
    (string, path, trimmed(4096).about("From the top of the checkout, as the diff lists it."))
    (Int, line, atLeast(1))
    (bool, isOld, about("The line is one of the file as it was before the change."))
    (string, text, trimmed(4000))
    (optional<string>, clientRequestId, repeatKey));
  T3_RECORD(Result, (CommentList, all, inlined) (string, commentId));
};

struct ThreadCommentList {
  static constexpr Spec spec{"thread_comment_list", "Lists a thread's comments that are not sent yet.",
                             Right::Read};
  using Args = OneThread;
  using Result = CommentList;
};

struct ThreadCommentRemove {
  static constexpr Spec spec{"thread_comment_remove",
                             "Drops comments that are not sent yet, and lists the rest.", Right::Operate};
  T3_RECORD(Args,
    (optional<string>, threadId, namesThread)
    (vector<string>, commentIds, anId.entries(1, core::maxComments))
    (optional<string>, clientRequestId, repeatKey));
  using Result = CommentList;
};

struct ThreadCommentSend {
  static constexpr Spec spec{"thread_comment_send",
                             "Sends a thread all of its comments as one message, with their code.",
                             Right::Operate};
  T3_RECORD(Args,
    (optional<string>, threadId, namesThread)
    (optional<string>, message, trimmed(10'000).about("It goes before the comments."))
    (optional<string>, clientRequestId, repeatKey));
  T3_RECORD(Result,
    (core::ThreadId, threadId) (core::MessageId, messageId) (core::RunId, runId) (core::Delivery, delivery)
    (core::RunStatus, status));
  static constexpr Needs needs = Needs::LastingDaemon;
};

/// `blocked` has a blocking finding, and `failed` has no report.
enum class ReviewStatus { Running, Passed, Blocked, Failed };
T3_ENUM_NAMES(ReviewStatus, "running", "passed", "blocked", "failed")

T3_RECORD(ReviewView,
  (core::ThreadId, threadId) (core::ThreadId, reviewerId) (ReviewStatus, status)
  (string, change, about("The `change` of the diff that was reviewed."))
  (Nullable<string>, summary) (vector<core::Finding>, findings) (Nullable<string>, problem) (bool, sendsBack)
  (bool, needsPerson, about("The reviewer waits for an approval or an answer.")));

struct ThreadReview {
  static constexpr Spec spec{"thread_review",
                             "Starts a read-only agent with a fresh context on a thread's task and change. "
                             "thread_review_read gives its findings.",
                             Right::Operate, Agents::Any};
  T3_RECORD(Args,
    (optional<string>, threadId, namesThread)
    (optional<ModelChoice>, modelSelection, about("The thread's own by default."))
    (optional<string>, focus, trimmed(4000).about("What to look at above all.").flag("--focus TEXT"))
    (bool, sendBack, about("Send the findings to the thread's agent.").flag("--send-back"))
    (optional<string>, clientRequestId, keyFlag));
  using Result = ReviewView;
  static constexpr Needs needs = Needs::LastingDaemon;
  static constexpr bool isSlow = true;
};

struct ThreadReviewRead {
  static constexpr Spec spec{"thread_review_read",
                             "Gives a thread's latest review, and can wait for its end.", Right::Read,
                             Agents::Any};
  T3_RECORD(Args,
    (optional<string>, threadId, namesThread)
    (optional<Int>, timeoutMs, aWait.about("Wait this long for it to end, or to need a person.")));
  using Result = ReviewView;
};

struct ThreadCheck {
  static constexpr Spec spec{"thread_check", "Runs an idle thread's check again, in a run that has no turn.",
                             Right::Operate, Agents::Any};
  T3_RECORD(Args,
    (optional<string>, threadId, namesThread)
    (optional<Verify>, verify, about("It becomes the thread's check. By default its own, or else the project's."))
    (optional<string>, clientRequestId, keyFlag));
  T3_RECORD(Result, (core::ThreadId, threadId) (core::RunId, runId) (core::RunStatus, status));
  static constexpr Needs needs = Needs::LastingDaemon;
};

} // namespace t3::contract
