#pragma once

// Sending to a thread, stopping it, and its queue.

#include "t3/contract/common.hpp"

namespace t3::contract {

struct ThreadSend {
  static constexpr Spec spec{
      "t3_thread_send",
      "Sends a message to a thread.",
      Right::Operate,
      Agents::Any,
      Listing::OnSearch,
      "Sends a message to a t3 conversation. One to your own finished child opens a new task."};
  T3_RECORD(Args,
    (optional<string>, threadId, namesThread)
    (string, message, argument("message", "The text, or - for stdin").as(Typed::Message))
    (core::SendMode, mode,
      about("For a busy thread. auto steers where it can, and otherwise queues."), core::SendMode::Auto)
    (vector<AttachmentName>, attachments, someAttachments)
    (optional<ModelChoice>, modelSelection, about("The model or provider from this message on."))
    (optional<core::RuntimeMode>, runtimeMode, runtimeModeFlag.about("For the thread's next runs."))
    (optional<core::InteractionMode>, interactionMode, about("For the thread's next runs."))
    (bool, freshContext, about("Start a new conversation with the provider."))
    (optional<Json>, outputSchema, anOutputSchema)
    (optional<Verify>, verify, about("The thread's check from now on. Only a person may replace one."))
    (optional<string>, clientRequestId, keyFlag));
  T3_RECORD(Result,
    (core::ThreadId, threadId) (string, link) (core::MessageId, messageId) (core::RunId, runId)
    (core::Delivery, delivery) (core::RunStatus, status) (optional<core::TaskId>, taskId)
    (vector<string>, warnings));
  static constexpr Needs needs = Needs::LastingDaemon;
};

struct AttachmentUpload {
  static constexpr Spec spec{"attachment_upload",
                             "Stores an image or a file of up to 10 MiB, for messages to attach.",
                             Right::Launch, Agents::Links};
  T3_RECORD(Args, (string, name, trimmed(1024)) (string, dataBase64));
  using Result = core::Attachment;
};

struct ThreadInterrupt {
  static constexpr Spec spec{.name = "t3_thread_interrupt",
                             .summary = "Ends a run, and all the processes of its agent.",
                             .right = Right::Operate,
                             .agents = Agents::Any,
                             .forModels =
                                 "Ends a conversation's running turn. For a task of yours, use task_cancel.",
                             .isDestructive = true};
  T3_RECORD(Args,
    (optional<string>, threadId, namesThread)
    (optional<core::RunId>, runId, anId.about("The active run by default."))
    (optional<string>, reason, trimmed(2000))
    (bool, stop, about("End whatever runs, hold the queue and cancel its tasks."))
    (optional<string>, clientRequestId, repeatKey));
  T3_RECORD(Result,
    (core::ThreadId, threadId) (Nullable<core::RunId>, runId) (string, status)
    (optional<bool>, endedIdleAgent));
};

enum class QueueAction { List, Read, Edit, Cancel, Reorder, PromoteToSteer, Resume };
T3_ENUM_NAMES(QueueAction, "list", "read", "edit", "cancel", "reorder", "promote_to_steer", "resume")
T3_RECORD(QueuedMessage, (core::RunId, queuedRunId) (string, text) (bool, truncated) (bool, held));

struct ThreadQueue {
  static constexpr Spec spec{"t3_queue", "Reads or changes a thread's queued messages.", Right::Read,
                             Agents::Any};
  T3_RECORD(Args,
    (QueueAction, action, about("resume releases a queue that a stop has held."))
    (optional<string>, threadId, namesThread)
    (optional<core::RunId>, queuedRunId, anId)
    (optional<string>, text)
    (optional<core::RunId>, beforeRunId, anId.about("For reorder. Without it the run goes last."))
    (optional<core::RunId>, targetRunId, anId)
    (optional<Int>, cursor, aCursor)
    (Int, limit, pageOf(100), 100)
    (optional<string>, clientRequestId, repeatKey));
  /// A change gives `sequence`, a list `items`, and a read the message.
  T3_RECORD(Result,
    (optional<core::Sequence>, sequence) (optional<vector<QueuedMessage>>, items)
    (optional<Nullable<Int>>, nextCursor)
    (optional<QueuedMessage>, message, inlined));
  static bool writes(const Args& args) { return args.action > QueueAction::Read; }
  static Needs needs(const Args& args) { return writes(args) ? Needs::LastingDaemon : Needs::Store; }
};

} // namespace t3::contract
