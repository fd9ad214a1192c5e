#pragma once

// A thread's title, settings, place in the list, guests and end.

#include "t3/contract/common.hpp"

namespace t3::contract {

enum class TitleAction { Rename, Regenerate };
T3_ENUM_NAMES(TitleAction, "rename", "regenerate_title")

struct ThreadUpdate {
  static constexpr Spec spec{"t3_thread_update", "Renames a thread.", Right::Operate, Agents::Any};
  T3_RECORD(Args,
    (optional<string>, threadId, namesThread)
    (TitleAction, action)
    (optional<string>, title, aTitle.argument("title", "The new title"))
    (optional<string>, clientRequestId, repeatKey));
  T3_RECORD(Result, (core::ThreadId, threadId) (string, title));
  static Needs needs(const Args& args) {
    return args.action == TitleAction::Regenerate ? Needs::LastingDaemon : Needs::AnyDaemon;
  }
};

struct ThreadOrganize {
  static constexpr Spec spec{"t3_thread_organize",
                             "Pins, snoozes, settles or archives a thread, or undoes that.", Right::Operate,
                             Agents::Any};
  static constexpr auto actions =
      std::to_array<std::string_view>({"pin", "unpin", "snooze", "unsnooze", "archive", "unarchive",
                                       "mark_unread", "visit", "settle", "unsettle"});
  T3_RECORD(Args,
    (optional<string>, threadId, namesThread)
    (core::Arrangement, action, about("Archiving stops its agent.").oneOf(actions))
    (optional<Time>, snoozedUntil, aTime)
    (optional<string>, clientRequestId, repeatKey));
  using Result = Acknowledged;
};

struct ThreadConfigure {
  static constexpr Spec spec{"t3_thread_configure",
                             "Reads a thread's model and modes, or sets the model of its next runs.",
                             Right::Read, Agents::Any};
  T3_RECORD(Args,
    (optional<string>, threadId, namesThread)
    (optional<WholeModelChoice>, modelSelection)
    (optional<string>, clientRequestId, repeatKey));
  /// A change gives only `sequence`.
  T3_RECORD(Result,
    (optional<core::Sequence>, sequence) (optional<core::ThreadId>, threadId)
    (optional<core::ModelSelection>, modelSelection)
    (optional<core::RuntimeMode>, runtimeMode) (optional<core::InteractionMode>, interactionMode));
  static bool writes(const Args& args) { return args.modelSelection.has_value(); }
};

struct ThreadSetModes {
  static constexpr Spec spec{"thread_set_modes", "Sets the modes of a thread's next runs.", Right::Operate};
  T3_RECORD(Args,
    (optional<string>, threadId, namesThread)
    (optional<core::RuntimeMode>, runtimeMode)
    (optional<core::InteractionMode>, interactionMode)
    (optional<string>, clientRequestId, repeatKey));
  using Result = Acknowledged;
};

struct ThreadLimitRecovery {
  static constexpr Spec spec{"thread_limit_recovery",
                             "Says what a thread that has met a usage limit does until the limit lifts.",
                             Right::Operate, Agents::Any};
  T3_RECORD(Args,
    (optional<string>, threadId, namesThread)
    (optional<bool>, autoResume, about("Go on by itself, once, at the reset.").flag("--[no-]resume"))
    (optional<bool>, snooze, about("Stay out of sight until the reset.").flag("--[no-]snooze")));
  T3_RECORD(Result, (core::ThreadId, threadId) (Nullable<core::LimitRecovery>, limitRecovery));
  static Needs needs(const Args& args) {
    return args.autoResume == true ? Needs::LastingDaemon : Needs::AnyDaemon;
  }
};

struct ThreadAllowHost {
  static constexpr Spec spec{"thread_allow_host", "Lets a thread's sandbox reach a host from now on.",
                             Right::Operate};
  T3_RECORD(Args,
    (optional<string>, threadId, namesThread)
    (string, host, trimmed(300).about("It may begin with *. and end with a port.")
      .argument("host", "Such as example.com, *.example.com or example.com:8443")));
  T3_RECORD(Result, (core::ThreadId, threadId) (string, host));
};

struct ThreadShare {
  static constexpr Spec spec{
      "thread_share",
      "Makes a link by which one guest can watch a thread for 24 hours. It ends the one before.",
      Right::Operate};
  T3_RECORD(Args, (optional<string>, threadId, namesThread) (optional<string>, clientRequestId, repeatKey));
  T3_RECORD(Result, (core::ThreadId, threadId) (string, url) (Time, expiresAt) (vector<string>, warnings));
  static constexpr Needs needs = Needs::LastingDaemon;
};

struct ThreadUnshare {
  static constexpr Spec spec{"thread_unshare",
                             "Ends a thread's guest link, and drops the messages that wait.", Right::Operate};
  using Args = OneThread;
  using Result = Acknowledged;
};

T3_RECORD(ScheduleName, (core::ScheduleId, scheduledTaskId) (string, title));

struct DeletionPreview {
  static constexpr Spec spec{
      "deletion_preview", "Says what deleting a thread, or removing a project, would take, pause and keep.",
      Right::Read};
  T3_RECORD(Args, (optional<string>, threadId, namesThread) (optional<string>, projectId, namesProject));
  T3_RECORD(Result,
    (std::size_t, threadCount) (std::size_t, taskThreadCount) (std::size_t, attachmentCount)
    (vector<ScheduleName>, pausedAutomations) (vector<string>, keptWorktrees) (vector<string>, summary));
};

struct ThreadDelete {
  static constexpr Spec spec{"thread_delete",
                             "Stops a thread, and deletes it for good with its tasks' threads, attachments "
                             "and checkpoints. Its automations "
                             "are paused, and its worktree stays.",
                             Right::Operate};
  T3_RECORD(Args,
    (optional<string>, threadId, namesThread)
    (bool, onlyIfUnused, about("Keep it if it has had a run or a message."))
    (optional<string>, clientRequestId, repeatKey));
  T3_RECORD(Result, (core::Sequence, sequence) (bool, deleted));
};

} // namespace t3::contract
