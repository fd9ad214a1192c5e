#pragma once

// The ways to make a thread.

#include "t3/contract/landing.hpp"
#include "t3/contract/thread_views.hpp"
#include "t3/core/project.hpp"
#include "t3/drivers/provider_query.hpp"

namespace t3::contract {

struct ThreadLaunch {
  static constexpr Spec spec{"t3_thread_launch",
                             "Makes a thread and starts its first run.",
                             Right::Launch,
                             Agents::Any,
                             Listing::Always,
                             "Starts a separate conversation for the user, here, in a worktree or in another "
                             "project. Only for when the user "
                             "asks for a thread or chat. Its end does not wake you: for work whose result "
                             "you need, use delegate_task."};
  T3_RECORD(Args,
    (optional<string>, title, aTitle.about("The message's first line by default.").flag("--title TITLE"))
    (optional<string>, message, about("The first prompt. Without one the thread is idle.")
      .argument("message", "The task, or - for stdin").as(Typed::Message))
    (vector<AttachmentName>, attachments, someAttachments)
    (optional<string>, projectId, namesProject)
    (optional<string>, projectPath,
      trimmed().about("Instead of projectId: an absolute path, which is registered if it is in no project."))
    (bool, generateTitle, about("Replace the title later with one that the provider writes.")
      .flag("--generate-title"))
    (optional<ModelChoice>, modelSelection,
      about("Your own by default; from outside a thread, the project's."))
    (optional<core::RuntimeMode>, runtimeMode,
      runtimeModeFlag.about("What the agent may do without asking. Left out: all, inside a sandbox."))
    (optional<core::InteractionMode>, interactionMode,
      about("In plan mode the agent proposes and changes nothing."))
    (optional<WorkspaceChoice>, workspaceStrategy, about("Where the agent works."))
    (optional<Int>, pullRequest, atLeast(1).about("Open this pull request in a new worktree.").flag("--pr NUMBER"))
    (vector<string>, withProjects, trimmed().about("More projects, by id or path, each in a new worktree beside its own."))
    (bool, scratch, about("Work in a new, empty folder instead of a project."))
    (optional<Verify>, verify, aCheck)
    (bool, noVerify, about("Skip the project's default check.").flag("--no-verify"))
    (LandsWhenDone, landing, inlined)
    (optional<core::LandingGrant>, grant, about("What its agent may do unasked.")
      .flag("--grant RIGHT", "Let its agent land, or also push, without your approval"))
    (Caps, caps, inlined)
    (Confinement, confinement, inlined)
    (optional<Map<string>>, variables, ownVariables)
    (optional<Json>, outputSchema, anOutputSchema)
    (optional<string>, preset, anId.flag("--preset NAME", "A launch saved in the settings or t3.json; other flags come first"))
    (Map<string>, labels, flag("--label KEY=VALUE", "A label that lists can filter on, like ticket=ENG-12"))
    (optional<string>, clientRequestId, keyFlag));
  T3_RECORD(Result,
    (core::ThreadId, threadId) (string, link) (core::ProjectId, projectId)
    (core::ModelSelection, modelSelection)
    (Nullable<core::RunId>, runId) (Nullable<core::RunStatus>, status) (vector<string>, warnings)
    (optional<WorkspaceView>, workspace) (optional<core::Project>, registeredProject));
  /// A path may register a project.
  static bool writes(const Args& args) {
    return args.projectPath || args.scratch || !args.withProjects.empty();
  }
  static constexpr Needs needs = Needs::LastingDaemon;
};

enum class SourceType { LatestStable, Run, Checkpoint };
T3_ENUM_NAMES(SourceType, "latest_stable", "run", "checkpoint")
T3_RECORD(SourcePoint,
  (SourceType, type) (optional<core::RunId>, runId, anId) (optional<string>, checkpointId, trimmed(512)));

enum class TransferAction { Fork, MergeBack, Status };
T3_ENUM_NAMES(TransferAction, "fork", "merge_back", "status")
T3_RECORD(TransferView,
  (string, id) (core::ThreadId, sourceThreadId) (core::ThreadId, targetThreadId) (string, status));

struct ThreadTransfer {
  static constexpr Spec spec{"t3_thread_transfer",
                             "fork makes an idle copy of a conversation in the same checkout. merge_back "
                             "gives its own messages to a related "
                             "one, with that one's next prompt. status lists both kinds.",
                             Right::Read, Agents::Any};
  T3_RECORD(Args,
    (TransferAction, action)
    (optional<string>, threadId, namesThread)
    (optional<SourcePoint>, sourcePoint)
    (optional<core::ThreadId>, targetThreadId,
      anId.about("For fork, an id for the copy. For merge_back, its parent by default."))
    (optional<string>, title, aTitle.flag("--title TITLE", "Default: the thread's, with (fork)"))
    (optional<ModelChoice>, modelSelection, about("Another model or provider for the copy."))
    (optional<string>, clientRequestId, repeatKey));
  T3_RECORD(Result,
    (optional<core::Sequence>, sequence) (optional<string>, targetThreadId)
    (optional<vector<TransferView>>, transfers));
  static bool writes(const Args& args) { return args.action != TransferAction::Status; }
};

T3_RECORD(ConversationView,
  (drivers::NativeConversation, conversation, inlined) (string, providerInstanceId)
  (Nullable<core::ThreadId>, threadId));

/// It shows conversations that are not t3d's, so the right to read is not enough.
struct ConversationList {
  static constexpr Spec spec{"conversation_list",
                             "Lists the conversations in the providers' own storage, newest first.",
                             Right::Operate};
  T3_RECORD(Args,
    (optional<string>, instanceId, anId)
    (optional<string>, cwd, trimmed().about("For a provider that lists one project at a time."))
    (Int, limit, pageOf(500).about("For each provider."), 50));
  T3_RECORD(Result, (vector<ConversationView>, conversations) (vector<string>, warnings));
  static constexpr Needs needs = Needs::Store;
};

struct ConversationImport {
  static constexpr Spec spec{"conversation_import",
                             "Makes a thread of a conversation that was begun outside, to go on with it.",
                             Right::Operate};
  T3_RECORD(Args,
    (string, nativeId, anId.argument("[id]", "The provider's own, whole; without it, they are listed"))
    (optional<string>, instanceId,
      anId.about("Without it each provider is tried.").flag("--provider INSTANCE"))
    (optional<string>, cwd,
      trimmed().about("Where it was held, for a provider that cannot find it by its id."))
    (optional<core::RuntimeMode>, runtimeMode)
    (optional<Map<string>>, variables, ownVariables)
    (optional<string>, clientRequestId, repeatKey));
  T3_RECORD(Result, (ThreadSummary, thread, inlined) (bool, alreadyImported));
};

} // namespace t3::contract
