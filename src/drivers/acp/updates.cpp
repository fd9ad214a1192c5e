#include "updates.hpp"

#include "../saved_state.hpp"
#include "../translate.hpp"
#include "copilot.hpp"
#include "gemini.hpp"
#include "requests.hpp"
#include "settings.hpp"
#include "subagents.hpp"
#include "tools.hpp"
#include "usage.hpp"

#include "t3/base/codec.hpp"
#include "t3/base/text.hpp"

namespace t3::drivers::acp {
namespace {

/// OpenCode's own waits are shorter, so a longer one is the provider's wish.
constexpr std::chrono::seconds longestRetryWait{60};
constexpr std::size_t maxSummaryBytes = 16U << 10U;

void takeMode(const State& state, std::string_view mode, Output& out) {
  if (state.setup.interactionMode == core::InteractionMode::Plan && !mode.empty() &&
      modeName(mode) != "plan") {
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

/// What stands in a reply for content that is not text.
std::string describeContent(const Json& content) {
  const std::string& type = textAt(content, "type");
  const Json& resource = type == "resource" ? member(content, "resource") : content;
  const std::string& uri = textAt(resource, "uri");
  if (const std::string& text = textAt(resource, "text"); !text.empty()) {
    return text;
  }
  if (uri.empty() || uri.starts_with("data:")) {
    return fmt::format("[{}]", type);
  }
  return fmt::format("[{}]({})", optionalTextAt(resource, "name").value_or(type), uri);
}

void takeChunk(State& state, Json& update, bool isThought, Output& out) {
  if (const std::string& type = textAt(member(update, "content"), "type"); type != "text" && !type.empty()) {
    update["content"] = {{"text", describeContent(member(update, "content"))}};
  }
  // Gemini CLI's stream broke, and it starts the response over.
  if (isThought && state.dialect == Dialect::Gemini && flagAt(member(update, "_meta"), "retry")) {
    endText(state, out, core::ItemStatus::Cancelled);
    out.events.emplace_back(core::Notice{"The response broke off, and Gemini CLI asks for it again."});
    return;
  }
  const std::string& chunk = textAt(member(update, "content"), "text");
  if (chunk.empty() || (state.dialect == Dialect::Gemini && takeGeminiRemark(state, chunk, isThought, out))) {
    return;
  }
  if (state.dialect == Dialect::Copilot && !isThought && takeCopilotRemark(state, chunk, out)) {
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
  } else if (textAt(plan, "type") == "file") {
    out.events.emplace_back(core::Notice{"The agent's plan is in " + textAt(plan, "uri")});
  }
}

void takeCompaction(State& state, const Json& update, Output& out) {
  using core::ItemStatus;
  endText(state, out);
  core::ItemUpdated item{.key = "compaction-" + textAt(update, "compactionId"),
                         .status =
                             enumFromName<ItemStatus>(textAt(update, "status")).value_or(ItemStatus::Running),
                         .detail = core::DynamicTool{"compact", "{}"},
                         .title = "Compact the conversation"};
  if (update.contains("summary")) {
    state.turn.summary = firstBytes(joinedText(arrayAt(update, "summary")), maxSummaryBytes);
  }
  if (!isOpen(item.status)) {
    item.text = optionalTextAt(update, "error").value_or(std::exchange(state.turn.summary, {}));
  }
  out.events.emplace_back(std::move(item));
}

void takeSettings(const State& state, const Json& update, Output& out) {
  if (std::string model = modelChoice(update).current; !model.empty()) {
    out.events.emplace_back(core::ModelReported{std::move(model)});
  }
  takeMode(state, reportedMode(update), out);
}

void takeUsage(State& state, const Json& update, Output& out) {
  noteCost(state, update);
  // The others report the cost only as the turn ends.
  if (state.dialect == Dialect::Standard && update.contains("cost")) {
    reportUsage(state, out);
  }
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
      releaseCopilotError(state, out);
      endText(state, out);
    }
    updateTool(state, update, out);
  } else if (type == "plan") {
    takePlan(state, update, out);
  } else if (type == "plan_update") {
    takePlan(state, member(update, "plan"), out);
  } else if (type == "usage_update") {
    takeUsage(state, update, out);
  } else if (type == "compaction_update") {
    takeCompaction(state, update, out);
  } else if (type == "compaction_summary_chunk") {
    std::string& summary = state.turn.summary;
    summary += firstBytes(textAt(member(update, "content"), "text"),
                          maxSummaryBytes - std::min(summary.size(), maxSummaryBytes));
  } else if (type == "subagent_update") {
    endText(state, out);
    updateSubagent(state, update, out);
  } else if (type == "current_mode_update" || type == "config_option_update") {
    takeSettings(state, update, out);
  }
}

void takeNotice(const Json& update, Output& out) {
  const std::string& title = textAt(update, "title");
  const std::string& description = textAt(update, "description");
  if (!title.empty()) {
    out.events.emplace_back(core::Notice{description.empty() ? title : title + ": " + description});
  }
}

void takeRetry(State& state, const Json& retry, Output& out) {
  if (!state.inTurn() || state.turn.interrupting) {
    return;
  }
  const std::string cause = asSentence(textAt(retry, "message"));
  const bool isLong = Duration(integerAt(retry, "waitMs").value_or(0)) > longestRetryWait;
  // It names an action, such as to subscribe, for the limits of its own service.
  if (!isLong && !member(retry, "action").is_object()) {
    out.events.emplace_back(core::Notice{fmt::format("OpenCode repeats a model request: {}", cause)});
    return;
  }
  const Json reset = {{"at", integerAt(retry, "next").value_or(0) / 1000 + 1}};
  state.turn.failure =
      limitFailure("OpenCode", LimitKind::Window, cause, isLong ? unixTimeAt(reset, "at") : std::nullopt);
  cancelTurn(state, out);
}

void reportUsage(const State& state, Output& out) {
  if (const auto usage = usageOfTurn(state); usage && state.inTurn()) {
    out.events.emplace_back(core::UsageSoFar{*usage});
  }
}

void endText(State& state, Output& out, core::ItemStatus status) {
  if (state.text) {
    out.events.emplace_back(core::TextEnded{std::move(state.text->key), status});
    state.text.reset();
  }
}

} // namespace t3::drivers::acp
