#include "updates.hpp"

#include "../saved_state.hpp"
#include "../translate.hpp"
#include "gemini.hpp"
#include "requests.hpp"
#include "settings.hpp"
#include "subagents.hpp"
#include "tools.hpp"

#include "t3/base/codec.hpp"

namespace t3::drivers::acp {
namespace {

void takeMode(const State& state, std::string_view mode, Output& out) {
  if (state.setup.interactionMode == core::InteractionMode::Plan && !mode.empty() && mode != "plan") {
    out.events.emplace_back(core::AgentFailed{
        {core::FailureCode::ModeRefused, "The agent left plan mode by itself, so it was stopped. To let it "
                                         "go on, use the default interaction mode."}});
  }
}

/// False if the text is the model's own.
bool takeGeminiRemark(State& state, std::string_view text, bool isThought, Output& out) {
  if (!isThought && text.starts_with(geminiModeMark)) {
    takeMode(state, text.substr(geminiModeMark.size()), out);
    return true;
  }
  const auto retry = isThought ? geminiRetryOf(text) : std::nullopt;
  if (retry && retry->isUsageLimit && state.inTurn() && !state.turn.interrupting) {
    state.turn.failure = limitFailure("Gemini CLI", limitKindOf(text), text);
    cancelTurn(state, out);
  } else if (retry) {
    out.events.emplace_back(core::Notice{asSentence(text)});
  }
  return retry.has_value();
}

void takeChunk(State& state, Json& update, bool isThought, Output& out) {
  const std::string& chunk = textAt(member(update, "content"), "text");
  if (chunk.empty() || (state.dialect == Dialect::Gemini && takeGeminiRemark(state, chunk, isThought, out))) {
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

void takePlan(State& state, const Json& plan, Output& out) {
  if (textAt(plan, "type") == "markdown") {
    endText(state, out);
    emitWholeText(fmt::format("text-{}", ++state.lastKey), core::TextKind::Plan, textAt(plan, "content"),
                  out);
  } else if (member(plan, "entries").is_array()) {
    out.events.emplace_back(todoUpdate(stepsOf(member(plan, "entries"))));
  }
}

void takeSettings(const State& state, const Json& update, Output& out) {
  if (std::string model = modelChoice(update).current; !model.empty()) {
    out.events.emplace_back(core::ModelReported{std::move(model)});
  }
  takeMode(state, reportedMode(update), out);
}

void takeUsage(State& state, const Json& update, Output& out) {
  noteCost(state, update);
  // OpenCode reports an empty context after a request that failed.
  if (tokensAt(update, "used") > 0 && tokensAt(update, "size") > 0) {
    out.events.emplace_back(core::ContextFill{tokensAt(update, "used"), tokensAt(update, "size")});
  }
  // The protocol has no place for these; they are the scripted agent's.
  auto windows = decode<std::vector<core::UsageWindow>>(arrayAt(member(update, "_meta"), "usageWindows"));
  if (windows && !windows->empty() && windows->size() <= maxTracked) {
    out.events.emplace_back(core::WindowsReported{std::move(*windows)});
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
    takePlan(state, update, out);
  } else if (type == "plan_update") {
    takePlan(state, member(update, "plan"), out);
  } else if (type == "usage_update") {
    takeUsage(state, update, out);
  } else if (type == "subagent_update") {
    endText(state, out);
    updateSubagent(state, update, out);
  } else if (type == "current_mode_update" || type == "config_option_update") {
    takeSettings(state, update, out);
  }
}

void noteCost(State& state, const Json& update) {
  const Json& cost = member(update, "cost");
  if (const Json& amount = member(cost, "amount"); amount.is_number() && textAt(cost, "currency") == "USD") {
    state.cost = amount.get<double>();
  }
}

void endText(State& state, Output& out) {
  if (state.text) {
    out.events.emplace_back(core::TextEnded{std::move(state.text->key)});
    state.text.reset();
  }
}

} // namespace t3::drivers::acp
