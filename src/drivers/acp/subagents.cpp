#include "subagents.hpp"

#include "../saved_state.hpp"
#include "tools.hpp"

#include "t3/base/text.hpp"

namespace t3::drivers::acp {
namespace {

using core::ItemStatus;

constexpr std::size_t maxResultBytes = 16U << 10U;
constexpr std::size_t maxSubagentTitleCharacters = 200;

std::string itemKey(const Child& child) {
  return "subagent-" + child.key;
}

void reportBackground(const State& state, Output& out) {
  core::BackgroundChanged changed;
  for (const Child& child : state.children) {
    if (child.background) {
      changed.tasks.push_back({.taskId = child.key, .description = child.title, .isSubagent = true});
    }
  }
  out.events.emplace_back(std::move(changed));
}

void endSubagent(State& state, const std::string& id, std::string_view stopReason, Output& out) {
  if (auto child = takeEntry(state.children, id)) {
    const ItemStatus status = stopReason == "cancelled"                        ? ItemStatus::Cancelled
                              : stopReason.empty() || stopReason == "end_turn" ? ItemStatus::Completed
                                                                               : ItemStatus::Failed;
    out.events.emplace_back(
        core::ItemUpdated{.key = itemKey(*child), .status = status, .text = std::move(child->result)});
    if (child->background) {
      reportBackground(state, out);
    }
  }
}

} // namespace

void updateSubagent(State& state, const Json& update, Output& out) {
  const std::string& id = textAt(update, "sessionId");
  const Json& activity = member(update, "state");
  if (textAt(activity, "state") == "idle") {
    endSubagent(state, id, textAt(activity, "stopReason"), out);
    return;
  }
  Child* child = findEntry(state.children, id);
  const bool isNew = child == nullptr;
  if (isNew) {
    if (id.empty() || state.children.size() >= maxTracked) {
      return;
    }
    child = &state.children.emplace_back(Child{.key = id, .title = "Subagent"});
  }
  child->title =
      ellipsize(optionalTextAt(update, "title").value_or(child->title), maxSubagentTitleCharacters);
  child->working = child->working || activity.is_object();
  core::ItemUpdated item{.key = itemKey(*child), .title = child->title, .background = child->background};
  if (isNew || member(update, "description").is_string()) {
    item.detail = core::Subagent{optionalTextAt(update, "description").value_or(child->title)};
  }
  out.events.emplace_back(std::move(item));
  if (!state.inTurn()) {
    detachSubagents(state, out);
  }
}

void takeChildUpdate(State& state, const std::string& sessionId, const Json& update, Output& out) {
  Child* child = findEntry(state.children, sessionId);
  if (child == nullptr) {
    return;
  }
  const std::string& type = textAt(update, "sessionUpdate");
  if (type == "agent_message_chunk") {
    const std::size_t room = maxResultBytes - std::min(child->result.size(), maxResultBytes);
    child->result += firstBytes(textAt(member(update, "content"), "text"), room);
  } else if (type == "tool_call" || type == "tool_call_update") {
    child->result.clear();
    // Known, in case it asks for permission, but not shown.
    Output unshown;
    updateTool(state, update, unshown);
  } else if (type == "subagent_update") {
    updateSubagent(state, update, out);
  }
}

void detachSubagents(State& state, Output& out) {
  bool changed = false;
  for (Child& child : state.children) {
    if (child.working && !std::exchange(child.background, true)) {
      out.events.emplace_back(core::ItemUpdated{.key = itemKey(child), .background = true});
      changed = true;
    }
  }
  if (changed) {
    reportBackground(state, out);
  }
}

} // namespace t3::drivers::acp
