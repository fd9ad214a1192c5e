#include "agents.hpp"

#include "t3/workflows/rights.hpp"

#include <algorithm>
#include <array>

namespace t3::ops {
namespace {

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

bool isOffered(const Services& services, const Handler& operation) {
  return operation.isAgentTool() &&
         (!operation.managesLinks || services.engine.settings()->linkedEnvironmentsEnabled);
}

bool isAgentTool(const Services& services, const auth::Caller& caller, std::string name) {
  Json none;
  resolveAlias(name, none);
  const Handler* operation = services.table.find(name);
  return operation != nullptr &&
         (operation->isAgentTool() ? isOffered(services, *operation)
                                   : caller.isLink && operation->agents != Agents::None);
}

Result<> checkOffered(const auth::Caller& caller, const Spec& operation) {
  const std::string_view name = operation.name;
  if (!caller.ceiling && operation.agents == Agents::OnlyLinks && !caller.isLink) {
    return fail(ErrorCode::CapabilityDenied,
                "{} is what linked daemons call on each other. Use `t3 environment link`.", name);
  }
  if (!caller.ceiling) {
    return {};
  }
  const bool isForLinks = operation.agents == Agents::Links || operation.agents == Agents::OnlyLinks;
  if (operation.agents == Agents::None || (isForLinks && !caller.isLink)) {
    return fail(ErrorCode::CapabilityDenied,
                "Only a person may use {}, and this credential is an agent's. Ask the user.", name);
  }
  if (operation.agents == Agents::Thread && !caller.threadId) {
    return needsThread(name);
  }
  if (operation.agents == Agents::Local && isLimitedLinkWork(caller)) {
    return fail(ErrorCode::CapabilityDenied,
                "Work that came over a link needs full access for {}. Ask the user.", name);
  }
  if (operation.agents == Agents::FullAccess &&
      (caller.ceiling->runtimeMode != core::RuntimeMode::FullAccess ||
       caller.ceiling->interactionMode == core::InteractionMode::Plan)) {
    return fail(ErrorCode::CapabilityDenied, "{} needs full access, outside plan mode. Ask the user.", name);
  }
  if (operation.agents == Agents::Unlimited && !isUnlimited(caller)) {
    return fail(ErrorCode::CapabilityDenied,
                "{} needs full access, outside plan mode and any sandbox. Ask the user.", name);
  }
  return {};
}

} // namespace t3::ops
