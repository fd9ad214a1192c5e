#include "../shape.hpp"
#include "schedules.hpp"

namespace t3::ops {

Json automationResultSchema(std::string_view operation) {
  using schema::array;
  const Json text = schema::anyText();
  const Json flag = schema::boolean();
  const Json whole = {{"type", "integer"}};
  const Json anyObject = Shape().done();
  Json task = Shape()
                  .has(text, {"scheduledTaskId", "title", "prompt", "projectId", "threadMode",
                              "lastRunStatus", "description", "runtimeMode", "interactionMode", "sandbox",
                              "network", "createdBy", "creationSource", "createdAt", "updatedAt"})
                  .has(flag, {"enabled", "freshSession", "precheckApproved"})
                  .hasOrNull(text, {"boundThreadId", "nextRunAt", "lastRunAt", "lastRunError", "precheck",
                                    "pausedReason"})
                  .has(anyObject, {"schedule", "modelSelection", "workspaceStrategy"})
                  .hasOrNull(anyObject, {"verify"})
                  .has(whole, {"runCount"})
                  .mayHave(text, {"webhookUrl", "webhookSignature"})
                  .mayHave(flag, {"blockedByPolicy"})
                  .done();
  if (operation == "schedule_task" || operation == "hook_rotate") {
    return task;
  }
  const std::map<std::string_view, Shape> others{
      {"list_scheduled_tasks", Shape().has(array(task), {"tasks"}).hasOrNull(whole, {"nextCursor"})},
      {"delete_scheduled_task", Shape().has(text, {"scheduledTaskId"}).has(flag, {"deleted"})},
      {"run_scheduled_task_now",
       Shape()
           .has(text, {"taskId", "status", "lastRunStatus"})
           .hasOrNull(text, {"threadId", "runId", "detail", "lastRunError", "nextRunAt"})
           .has(whole, {"runCount"})
           .mayHave(text, {"link"})},
      {"schedule_history", Shape().has(array(anyObject), {"runs"}).hasOrNull(whole, {"nextCursor"})},
      {"hook_deliveries", Shape()
                              .mayHave(array(anyObject), {"deliveries"})
                              .mayHave(anyObject, {"delivery"})
                              .mayHave(schema::nullable(whole), {"nextCursor"})},
      {"hook_redeliver", Shape().has(text, {"deliveryId", "outcome"})},
      {"hook_test", Shape()
                        .has(text, {"outcome", "renderedPrompt"})
                        .has(array(anyObject), {"filters"})
                        .has(array(text), {"missingFields"})
                        .has(flag, {"hasReplayKey", "hasCoalesceKey"})},
      {"thread_limit_recovery", Shape().has(text, {"threadId"}).hasOrNull(anyObject, {"limitRecovery"})},
      {"request_secret", Shape()
                             .has(schema::choice({"saved", "declined", "cancelled", "timed_out"}), {"status"})
                             .mayHave(text, {"secretRef", "file"})
                             .mayHave(anyObject, {"files"})},
  };
  const auto found = others.find(operation);
  return found == others.end() ? Json() : found->second.done();
}

} // namespace t3::ops
