#include "updates.hpp"

#include "../translate.hpp"
#include "settings.hpp"
#include "tools.hpp"

#include <nlohmann/json.hpp>

namespace t3::drivers::acp {
namespace {

void takeChunk(State& state, Json& update, bool isThought, Output& out) {
  if (textAt(member(update, "content"), "text").empty()) {
    return;
  }
  const std::string& messageId = textAt(update, "messageId");
  if (!state.text || state.text->isThought != isThought || state.text->messageId != messageId) {
    endText(state, out);
    state.text = {fmt::format("text-{}", ++state.lastKey), isThought, messageId};
  }
  auto& text = update.find("content")->find("text")->get_ref<std::string&>();
  out.events.emplace_back(core::TextDelta{
      state.text->key, isThought ? core::TextKind::Reasoning : core::TextKind::Message, std::move(text)});
}

core::ItemUpdated todoListOf(const Json& plan) {
  std::vector<core::TodoStep> steps;
  for (const Json& entry : arrayAt(plan, "entries")) {
    steps.push_back(
        {std::to_string(steps.size() + 1), textAt(entry, "content"), stepStatusOf(textAt(entry, "status"))});
  }
  return todoUpdate(std::move(steps));
}

void takeSettings(const State& state, const Json& update, Output& out) {
  if (std::string model = currentModel(update); !model.empty()) {
    out.events.emplace_back(core::ModelReported{std::move(model)});
  }
  const std::string mode = reportedMode(update);
  if (state.setup.interactionMode == core::InteractionMode::Plan && !mode.empty() && mode != "plan") {
    out.events.emplace_back(core::AgentFailed{
        {core::FailureCode::ModeRefused, "The agent left plan mode by itself, so it was stopped. To let it "
                                         "go on, use the default interaction mode."}});
  }
}

} // namespace

void takeUpdate(State& state, Json& update, Output& out) {
  const std::string_view type = textAt(update, "sessionUpdate");
  if (type == "agent_message_chunk" || type == "agent_thought_chunk") {
    takeChunk(state, update, type == "agent_thought_chunk", out);
  } else if (type == "tool_call" || type == "tool_call_update") {
    if (type == "tool_call") {
      endText(state, out);
    }
    updateTool(state, update, out);
  } else if (type == "plan") {
    out.events.emplace_back(todoListOf(update));
  } else if (type == "current_mode_update" || type == "config_option_update") {
    takeSettings(state, update, out);
  }
}

void endText(State& state, Output& out) {
  if (state.text) {
    out.events.emplace_back(core::TextEnded{std::move(state.text->key)});
    state.text.reset();
  }
}

} // namespace t3::drivers::acp
