#pragma once

// What agents ask of people, and the inbox that gathers it.

#include "t3/contract/common.hpp"
#include "t3/contract/thread_views.hpp"

namespace t3::contract {

inline constexpr Rules someAnswers = about("A text or a list of texts, by question id.");

T3_RECORD(ResponseChoice,
  (optional<core::Decision>, decision)
  (string, feedback, about("Why it is declined."), "")
  (Map<Json>, answers, someAnswers));

/// Answers without a decision accept.
t3::Result<core::Response> toCore(const ResponseChoice& choice);

struct RequestRespond {
  static constexpr Spec spec{"request_respond", "Answers an approval or a question.", Right::Operate};
  T3_RECORD(Args,
    (optional<string>, threadId, namesThread)
    (core::RequestId, requestId, anId)
    (ResponseChoice, response, inlined)
    (optional<string>, clientRequestId, repeatKey));
  using Result = Acknowledged;
  static constexpr Needs needs = Needs::LastingDaemon;
};

enum class QuestionAction { List, Read, Respond };
T3_ENUM_NAMES(QuestionAction, "list", "read", "respond")

struct PendingQuestions {
  static constexpr Spec spec{"t3_pending_request",
                             "Lists, reads or answers the questions that a thread's agent has asked.",
                             Right::Read,
                             Agents::Any,
                             Listing::Always,
                             "Lists, reads or answers the questions that a child or another conversation has "
                             "asked. Only a person can give an approval."};
  T3_RECORD(Args,
    (QuestionAction, action)
    (optional<string>, threadId, namesThread)
    (optional<core::RequestId>, requestId, anId)
    (optional<Map<Json>>, answers, someAnswers));
  T3_RECORD(Result,
    (optional<core::Sequence>, sequence) (optional<vector<core::RequestId>>, requestIds)
    (optional<core::UserInputRequest>, request, inlined));
  static bool writes(const Args& args) { return args.action == QuestionAction::Respond; }
  static Needs needs(const Args& args) { return writes(args) ? Needs::LastingDaemon : Needs::Store; }
};

enum class EntryKind { Approval, Question, Guest, Plan, Held, Failed, Limited, Review };
T3_ENUM_NAMES(EntryKind, "approval", "question", "guest", "plan", "held", "failed", "limited", "review")

T3_RECORD(InboxEntry,
  (string, id) (EntryKind, kind) (Nullable<core::ThreadId>, threadId) (core::ProjectId, projectId)
  (string, title) (string, text) (string, link) (Time, createdAt)
  (optional<vector<core::Question>>, questions) (optional<core::SecretPrompt>, secret)
  (optional<Time>, resetAt) (optional<Nullable<core::LimitRecovery>>, limitRecovery)
  (optional<core::RemoteChild>, remoteChild) (optional<core::ScheduleId>, scheduledTaskId) (optional<WorkOutcome>, outcome, inlined));

struct InboxList {
  static constexpr Spec spec{
      "inbox_list", "Lists what needs a person, across projects, the most pressing first.", Right::Read};
  T3_RECORD(Args, (Int, limit, pageOf(1000).about("Of threads."), 200));
  T3_RECORD(Result, (vector<InboxEntry>, items) (bool, hasMore));
};

enum class InboxAction { Approve, Deny, Answer, Seen };
T3_ENUM_NAMES(InboxAction, "approve", "deny", "answer", "seen")

struct InboxRespond {
  static constexpr Spec spec{"inbox_respond",
                             "Settles an entry of the inbox. A failure or a result is marked as seen.",
                             Right::Operate};
  T3_RECORD(Args,
    (string, id, anId.about("Or a unique start of it."))
    (InboxAction, action, about("An approved plan is carried out, and a guest's message sent. seen is only for what needs no decision."))
    (bool, forSession, about("Also allow the like of it, while this agent process lives."))
    (string, reason, about("Told to the agent. A plan that is denied with one is revised."), "")
    (vector<string>, answers, about("One for each question, in order.")));
  T3_RECORD(Result,
    (string, id) (EntryKind, kind) (Nullable<core::ThreadId>, threadId) (Nullable<core::RunId>, runId)
    (core::Sequence, sequence) (optional<core::ScheduleId>, scheduledTaskId));
};

enum class SecretDelivery { Reference, File };
T3_ENUM_NAMES(SecretDelivery, "secretRef", "file")
enum class SecretStatus { Saved, Declined, Cancelled, TimedOut };
T3_ENUM_NAMES(SecretStatus, "saved", "declined", "cancelled", "timed_out")
/// A name, or an object with a `name` or a `label`.
using SecretField = std::variant<string, Map<Json>>;

struct RequestSecret {
  static constexpr Spec spec{"request_secret",
                             "Asks the user for a secret in a private prompt, and waits. You get a reference "
                             "or a file, never the value.",
                             Right::Operate, Agents::Thread};
  T3_RECORD(Args,
    (string, label, trimmed(200).about("What the secret is."))
    (string, reason, trimmed(2000).about("Why you need it."))
    (optional<string>, url, trimmed(2000).about("Where the user can get it."))
    (optional<string>, placeholder, trimmed(200).about("What it looks like."))
    (SecretDelivery, delivery,
      about("secretRef is for a webhook's signature, and file for a program to read."),
        SecretDelivery::Reference)
    (optional<vector<SecretField>>, fields,
      about("Names, for several values at once, as files.").entries(1, 8))
    (optional<string>, value,
      trimmed().about("A secret that you made up, which the user sees and may accept."))
    (Int, timeoutMs, atLeast(1000).upTo(3'600'000), 600'000)
    (optional<string>, clientRequestId, repeatKey));
  T3_RECORD(Result,
    (SecretStatus, status) (optional<string>, secretRef) (optional<string>, file)
    (optional<Map<string>>, files));
};

struct RunOutsideSandbox {
  static constexpr Spec spec{.name = "t3_run_outside",
                             .summary = "Runs a command outside your sandbox, with the user's rights, once "
                                        "they allow it. Only for what the sandbox blocks.",
                             .right = Right::Operate,
                             .agents = Agents::Thread,
                             .listing = Listing::Always,
                             .isDestructive = true};
  static constexpr Int longestMs = 3'600'000;
  T3_RECORD(Args,
    (string, command, trimmed(8000).about("Run by sh in your folder, with no input."))
    (string, reason, trimmed(500).about("Shown to the user."))
    (Int, timeoutMs, atLeast(1).upTo(longestMs), 600'000)
    (optional<string>, clientRequestId, repeatKey));
  T3_RECORD(Result,
    (string, status, about("exited, declined, timed_out, failed, cancelled or pending."))
    (Nullable<Int>, exitCode) (string, output) (optional<string>, note));
};

} // namespace t3::contract
