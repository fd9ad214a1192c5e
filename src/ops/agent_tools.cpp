// All that agents may call. What is not listed here is for people alone.

#include "agent_tools.hpp"

#include "rights.hpp"

#include <algorithm>
#include <array>

namespace t3::ops {
namespace {

enum class Access {
  AnyAgent,
  Thread,
  Unlimited,
  /// The same, or in a sandbox. The operation keeps it inside that.
  FullAccess,
  /// Any agent, but for limited work that came over a link.
  Local
};

struct Offer {
  std::string_view name;
  /// Empty if the operation's summary will do.
  std::string_view description{};
  Access access = Access::AnyAgent;
  bool destructive = false;
};

constexpr std::array offers{
    Offer{"orchestrator_capabilities"},
    Offer{"delegate_task", {}, Access::Thread},
    Offer{"task_status", {}, Access::Thread},
    Offer{"task_cancel", {}, Access::Thread, true},
    Offer{"task_apply", {}, Access::Thread},
    Offer{"t3_background_wait", {}, Access::Thread},
    Offer{"t3_submit_output", {}, Access::Thread},
    Offer{"create_threads", {}, Access::Thread},
    Offer{"t3_thread_launch", "Starts a separate conversation for the user, here, in a worktree or in "
                              "another project. Only for when the user "
                              "asks for a thread or chat. Its end does not wake you: for work whose result "
                              "you need, use delegate_task."},
    Offer{"t3_thread_list",
          "Lists the user's t3 conversations, newest first. Nothing to do with threads in code."},
    Offer{"t3_thread_read",
          "Reads a t3 conversation: its state, recent runs and a page of messages, the newest by default."},
    Offer{"t3_thread_send",
          "Sends a message to a t3 conversation. One to your own finished child opens a new task."},
    Offer{"t3_thread_wait",
          "Waits up to 45 s for a conversation's run to end. Not for your own tasks, which wake you."},
    Offer{"t3_thread_interrupt", "Ends a conversation's running turn. For a task of yours, use task_cancel.",
          Access::AnyAgent, true},
    Offer{"t3_thread_update"},
    Offer{"t3_thread_organize"},
    Offer{"t3_thread_configure"},
    Offer{"t3_thread_search"},
    Offer{"t3_thread_transfer"},
    Offer{"t3_queue"},
    Offer{"t3_pending_request", "Lists, reads or answers the questions that a child or another conversation "
                                "has asked. Only a person can give an approval."},
    Offer{"t3_usage"},
    Offer{"t3_project_list"},
    Offer{"t3_project_read"},
    Offer{"t3_project_create", {}, Access::Unlimited},
    Offer{"t3_project_update", {}, Access::Unlimited},
    Offer{"t3_project_delete", {}, Access::Unlimited, true},
    Offer{"t3_project_clone", {}, Access::Unlimited},
    Offer{"t3_worktree_status", {}, Access::Thread},
    Offer{"t3_worktree_list"},
    Offer{"t3_worktree_handoff", {}, Access::Thread},
    Offer{"schedule_task", {}, Access::Local},
    Offer{"list_scheduled_tasks"},
    Offer{"delete_scheduled_task", {}, Access::Local, true},
    Offer{"run_scheduled_task_now", {}, Access::FullAccess},
    Offer{"schedule_history"},
    Offer{"hook_deliveries"},
    Offer{"hook_test"},
    Offer{"hook_redeliver", {}, Access::FullAccess},
    Offer{"hook_rotate", {}, Access::Local, true},
    Offer{"thread_limit_recovery"},
    Offer{"request_secret", {}, Access::Thread},
    Offer{"t3_run_outside", {}, Access::Thread, true},
    Offer{"link_pull_request"},
    Offer{"link_pull_requests"},
    Offer{"unlink_pull_request"},
    Offer{"unlink_pull_requests"},
    Offer{"list_thread_pull_requests"},
    Offer{"watch_pull_request"},
    Offer{"unwatch_pull_request"},
    Offer{"t3_environment_read"},
    Offer{"t3_environment_preferences_update", {}, Access::Unlimited},
    Offer{"t3_environment_links"},
    Offer{"t3_environment_link"},
    Offer{"t3_environment_unlink", {}, Access::Unlimited, true},
};

/// Reads that `t3` makes from an agent's shell. They show no approval.
constexpr std::array<std::string_view, 9> shellReads{"project_resolve", "provider_list", "run_watch",
                                                     "server_status",   "thread_diff",   "thread_status",
                                                     "thread_tree",     "vcs_status",    "worktree_list"};

/// Only a linked machine has these, and they are in no list of tools.
constexpr std::array<std::string_view, 5> linkCalls{"attachment_upload", "link_end", "link_plan",
                                                    "link_probe", "link_sync"};

bool managesLinks(std::string_view name) {
  return name.starts_with("t3_environment_link") || name == "t3_environment_unlink";
}

struct Alias {
  std::string_view name;
  std::string_view tool;
  std::string_view action{};
};

constexpr std::array aliases{
    Alias{"t3_queue_list", "t3_queue", "list"},
    Alias{"t3_queue_read", "t3_queue", "read"},
    Alias{"t3_queue_edit", "t3_queue", "edit"},
    Alias{"t3_queue_cancel", "t3_queue", "cancel"},
    Alias{"t3_queue_reorder", "t3_queue", "reorder"},
    Alias{"t3_queue_promote_to_steer", "t3_queue", "promote_to_steer"},
    Alias{"t3_pending_request_list", "t3_pending_request", "list"},
    Alias{"t3_pending_request_read", "t3_pending_request", "read"},
    Alias{"t3_pending_request_respond", "t3_pending_request", "respond"},
    Alias{"t3_thread_fork", "t3_thread_transfer", "fork"},
    Alias{"t3_thread_merge_back", "t3_thread_transfer", "merge_back"},
    Alias{"t3_thread_transfers", "t3_thread_transfer", "status"},
    Alias{"t3_thread_configuration", "t3_thread_configure"},
    Alias{"t3_thread_start", "t3_thread_launch"},
    Alias{"update_scheduled_task", "schedule_task"},
};

} // namespace

void resolveAlias(std::string& name, Json& arguments) {
  const auto* alias = std::ranges::find(aliases, name, &Alias::name);
  if (alias == aliases.end()) {
    return;
  }
  if (arguments.is_object() && !alias->action.empty()) {
    arguments["action"] = alias->action;
  }
  if (name == "t3_thread_start" && arguments.contains("prompt") && !arguments.contains("message")) {
    arguments["message"] = arguments["prompt"];
    arguments.erase("prompt");
  }
  name = alias->tool;
}

std::vector<AgentTool> agentTools() {
  std::vector<AgentTool> tools;
  for (const Offer& offer : offers) {

    const Description operation = findOperation(offer.name).value();
    tools.push_back({operation, offer.description.empty() ? operation.summary : offer.description,
                     offer.access == Access::Thread, onlyReads(operation), offer.destructive,
                     managesLinks(offer.name)});
  }
  return tools;
}

bool isAgentTool(const Services& services, const auth::Caller& caller, std::string_view name) {
  if (managesLinks(name) && !services.engine.settings()->linkedEnvironmentsEnabled) {
    return false;
  }
  return std::ranges::count(offers, name, &Offer::name) > 0 ||
         std::ranges::count(aliases, name, &Alias::name) > 0 ||
         (caller.isLink && std::ranges::count(linkCalls, name) + std::ranges::count(shellReads, name) > 0);
}

bool isForwardable(std::string_view name) {
  const auto* offer = std::ranges::find(offers, name, &Offer::name);
  return offer != offers.end() ? offer->access != Access::Thread && !managesLinks(name)
                               : name == "attachment_upload" || std::ranges::count(shellReads, name) > 0;
}

Result<> checkOffered(const auth::Caller& caller, std::string_view name) {
  if (!caller.ceiling || std::ranges::count(shellReads, name) > 0 ||
      (caller.isLink && std::ranges::count(linkCalls, name) > 0)) {
    return {};
  }
  const auto* offer = std::ranges::find(offers, name, &Offer::name);
  if (offer == offers.end()) {
    return fail(ErrorCode::CapabilityDenied,
                "Only a person may use {}, and this credential is an agent's. Ask the user.", name);
  }
  if (offer->access == Access::Thread && !caller.threadId) {
    return needsThread(name);
  }
  if (offer->access == Access::Local && isLimitedLinkWork(caller)) {
    return fail(ErrorCode::CapabilityDenied,
                "Work that came over a link needs full access for {}. Ask the user.", name);
  }
  if (offer->access == Access::FullAccess &&
      (caller.ceiling->runtimeMode != core::RuntimeMode::FullAccess ||
       caller.ceiling->interactionMode == core::InteractionMode::Plan)) {
    return fail(ErrorCode::CapabilityDenied, "{} needs full access, outside plan mode. Ask the user.", name);
  }
  if (offer->access == Access::Unlimited && !isUnlimited(caller)) {
    return fail(ErrorCode::CapabilityDenied,
                "{} needs full access, outside plan mode and any sandbox. Ask the user.", name);
  }
  return {};
}

} // namespace t3::ops
