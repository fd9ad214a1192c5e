#include "sessions.hpp"

#include "records.hpp"

#include "t3/base/text.hpp"

namespace t3::t3compat {
namespace {

struct CapabilityGroup {
  std::string_view name;
  std::string_view had;
  std::string_view lacked;
};

/// What a client can count on through t3d, whatever the agent.
constexpr auto capabilityGroups = std::to_array<CapabilityGroup>({
    {"sessions",
     "supportsModelSwitchInSession supportsProviderSwitchingViaHandoff supportsRuntimeModeSwitchInSession",
     "supportsMultipleProviderThreadsPerSession pendingRequestsSurviveRestart"},
    {"threads", "canCreateEmptyThread canRollbackThread canForkThread canForkFromTurn exposesNativeThreadId",
     "canReadThreadSnapshot canForkFromSubagentThread"},
    {"turns", "emitsTurnStarted emitsTurnCompleted supportsInterrupt supportsQueuedMessages",
     "exposesNativeTurnId"},
    {"streaming", "streamsAssistantText streamsReasoning emitsMessageCompleted", "streamsToolOutput"},
    {"tools", "exposesToolItemIds emitsToolStarted emitsToolCompleted emitsToolOutput supportsMcpTools",
     "supportsDynamicToolCallbacks"},
    {"approvals", "supportsCommandApproval supportsFileChangeApproval approvalCallbacksAreLiveOnly",
     "supportsFileReadApproval supportsApplyPatchApproval approvalsHaveNativeRequestIds "
     "approvalsCanOriginateFromSubagents"},
    {"planning", "emitsPlanUpdated emitsTodoList emitsProposedPlan supportsStructuredQuestions",
     "planDeltasHaveItemIds"},
    {"subagents", "supportsSubagents emitsSubagentLifecycle",
     "exposesSubagentThreadIds canWaitForSubagents canCloseSubagents canForkSubagentThread"},
    {"context", "acceptsSyntheticUserContext canConsumeHandoffSummaries supportsFullThreadHandoff",
     "acceptsSystemContext acceptsDeveloperContext canGenerateSummaries supportsDeltaHandoff"},
    {"checkpointing", "appCanCheckpointFilesystem",
     "supportsNestedCheckpointScopes providerCanRollbackConversation providerRollbackReturnsSnapshot "
     "providerCanReadConversationSnapshot"},
});

Json capabilityRecord(const drivers::Traits& traits) {
  Json all;
  for (const auto& [group, had, lacked] : capabilityGroups) {
    for (const std::string_view name : split(had, ' ')) {
      all[group][name] = true;
    }
    for (const std::string_view name : split(lacked, ' ')) {
      all[group][name] = false;
    }
  }
  // Any turn can be restarted. But either of these two has a client offer to promote a queued message,
  // which needs an agent that can be steered.
  all["turns"].update({{"supportsActiveSteering", traits.canSteer},
                       {"supportsSteeringByInterruptRestart", traits.canSteer},
                       {"terminalStatusQuality", "strong"}});
  all["streaming"]["streamsPlanText"] = traits.proposesPlans;
  all["context"]["maxRecommendedHandoffChars"] = nullptr;
  all["identity"] = {{"nativeThreadIds", "strong"},
                     {"nativeTurnIds", "none"},
                     {"nativeItemIds", "none"},
                     {"nativeRequestIds", "none"}};
  return all;
}

} // namespace

SessionFacts sessionFactsOf(engine::Engine& engine, const ThreadId& id) {
  const auto record = engine.lookup().thread(id);
  const Project* project = record ? engine.findProject(record->thread.projectId) : nullptr;
  return {engine.providers(), project != nullptr ? project->workspaceRoot : ""};
}

Result<Json> sessionRecord(Reader& reader, const store::ThreadRecord& record, const SessionFacts& facts) {
  const Thread& thread = record.thread;
  if (!thread.activeProviderThreadId) {
    return Json();
  }
  ModelSelection selection = thread.modelSelection;
  std::string_view status = "ready";
  if (thread.activeRunId) {
    T3_LET(run, reader.run(thread.id, *thread.activeRunId));
    selection = run.modelSelection;
    status = run.status < RunStatus::Running ? "starting" : "running";
  }
  const auto provider = facts.providers->find(selection.instanceId);
  const Time updatedAt =
      std::max(thread.latestRunStartedAt, thread.latestRunCompletedAt).value_or(thread.createdAt);
  Json session{{"id", sessionId(thread.id)},
               {"driver", provider ? provider->instance.driver : selection.instanceId},
               {"providerInstanceId", selection.instanceId},
               {"status", status},
               {"cwd", named(workingFolder(thread, record.control, facts.projectRoot), "/")},
               {"model", selection.model},
               {"capabilities", capabilityRecord(provider ? provider->driver->traits() : drivers::Traits{})},
               {"createdAt", formatTime(thread.createdAt)},
               {"updatedAt", formatTime(updatedAt)},
               {"lastError", nullptr}};
  // A turn keeps the modes that it began with, whatever the thread's are by now.
  if (const auto& agent = record.control.agent; agent && status == "running") {
    session["t3dModes"] = {{"runtimeMode", nameOf(agent->setup.runtimeMode)},
                           {"interactionMode", nameOf(agent->setup.interactionMode)}};
  }
  return session;
}

} // namespace t3::t3compat
