#include "conversation.hpp"

#include "../translate.hpp"

namespace t3::drivers::claude {
namespace {

using namespace core;

constexpr std::string_view initializeId = "initialize-1";

bool isFromSubagent(const Json& frame) {
  return !member(frame, "parent_tool_use_id").is_null();
}

void addUsage(Usage& total, const Json& usage) {
  total.inputTokens += tokensAt(usage, "input_tokens") + tokensAt(usage, "cache_creation_input_tokens");
  total.cachedInputTokens += tokensAt(usage, "cache_read_input_tokens");
  total.outputTokens += tokensAt(usage, "output_tokens");
}

/// Whether the result answers any message of the turn.
bool removeAnswered(Turn& turn, const Json& result) {
  const Json& answered = arrayAt(result, "user_message_uuids");
  if (answered.empty() && !result.contains("origin")) {
    // It names neither a message nor another cause, so it is for the oldest.
    turn.awaited.erase(turn.awaited.begin());
    return true;
  }
  return std::erase_if(turn.awaited, [&](const std::string& id) {
           return std::find(answered.begin(), answered.end(), Json(id)) != answered.end();
         }) > 0;
}

class ClaudeConversation final : public Conversation {
public:
  explicit ClaudeConversation(State state) : state_(std::move(state)) {}

  void open(Output& out) override { sendRequest("initialize", {{"askWhenAutoModeCannotCheck", true}}, out); }

  void receive(std::string_view line, Output& out) override {
    const auto parsed = parseJson(line);
    if (!parsed) {
      return;
    }
    const Json& frame = *parsed;
    const std::string& type = textAt(frame, "type");
    if (type == "stream_event") {
      if (!isFromSubagent(frame)) {
        state_.texts.onStreamEvent(frame, out);
      }
    } else if (type == "assistant") {
      onAssistant(frame, out);
    } else if (type == "user") {
      state_.tools.onResults(frame, out);
    } else if (type == "system") {
      onSystem(frame, out);
    } else if (type == "result") {
      onResult(frame, out);
    } else if (type == "command_lifecycle") {
      onLifecycle(frame, out);
    } else if (type == "control_request") {
      state_.permissions.onRequest(frame, state_.permissionMode, out);
    } else if (type == "control_cancel_request") {
      state_.permissions.withdraw(textAt(frame, "request_id"), out);
    } else if (type == "control_response") {
      onResponse(member(frame, "response"), out);
    } else if (type == "rate_limit_event") {
      state_.failures.onRateLimit(member(frame, "rate_limit_info"));
    }
  }

  void startTurn(const Prompt& prompt, Output& out) override {
    state_.turn = Turn{};
    steer(prompt, out);
  }

  void steer(const Prompt& prompt, Output& out) override {
    if (state_.turn) {
      state_.turn->awaited.push_back(prompt.id);
    }
    out.lines.push_back(dumpJson({{"type", "user"},
                                  {"uuid", prompt.id},
                                  {"message", {{"role", "user"}, {"content", prompt.text}}},
                                  {"parent_tool_use_id", nullptr}}));
  }

  // A steered message that was left in the queue would start the agent again.
  void interrupt(Output& out) override { sendRequest("interrupt", {{"cancel_queued", true}}, out); }

  void respond(const std::string& key, const Response& response, Output& out) override {
    state_.permissions.respond(key, response, out);
    if (response.decision == Decision::Cancel && state_.turn && state_.turn->awaited.size() > 1) {
      interrupt(out);
    }
  }

  [[nodiscard]] std::optional<Failure> explainExit(std::string_view errorTail) const override {
    return startFailureIn(errorTail);
  }

  [[nodiscard]] std::string phase() const override { return state_.ready ? "" : "initialize"; }

  [[nodiscard]] std::string save() const override { return dumpJson(encode(state_)); }

private:
  void sendRequest(std::string_view subtype, Json request, Output& out) {
    request["subtype"] = subtype;
    out.lines.push_back(dumpJson({{"type", "control_request"},
                                  {"request_id", fmt::format("{}-{}", subtype, ++state_.requestsSent)},
                                  {"request", std::move(request)}}));
  }

  // The reply's `account` cannot tell a signed-out CLI from one behind a gateway. The first turn
  // can, at once and with no model request.
  void onResponse(const Json& response, Output& out) {
    if (textAt(response, "request_id") != initializeId || state_.ready) {
      return;
    }
    if (auto failure = handshakeFailure(response, state_.permissionMode)) {
      out.events.emplace_back(AgentFailed{std::move(*failure)});
      return;
    }
    if (state_.fastMode) {
      sendRequest("apply_flag_settings", {{"settings", {{"fastMode", *state_.fastMode}}}}, out);
    }
    state_.ready = true;
    out.events.emplace_back(AgentReady{});
  }

  void onAssistant(const Json& frame, Output& out) {
    // An API error comes dressed as a reply. The result repeats its text.
    if (!isFromSubagent(frame) && !state_.failures.onAssistant(frame)) {
      state_.texts.onMessage(frame, out);
    }
    state_.tools.onCalls(frame, out);
  }

  void onSystem(const Json& frame, Output& out) {
    const std::string& subtype = textAt(frame, "subtype");
    if (isFromSubagent(frame)) {
      return;
    }
    if (subtype == "init") {
      // Only this frame is trusted for the id: those of hooks can carry another.
      report<SessionBound>(state_.sessionId, textAt(frame, "session_id"), out);
      report<ModelReported>(state_.model, textAt(frame, "model"), out);
    } else if (subtype == "api_retry") {
      out.events.push_back(state_.failures.onRetry(frame));
    } else if (subtype == "model_fallback") {
      out.events.emplace_back(Notice{asSentence(textAt(frame, "content"))});
      report<ModelReported>(state_.model, textAt(frame, "fallback_model"), out);
    } else if (subtype == "compact_boundary") {
      out.events.emplace_back(Notice{"Claude Code compacted the conversation."});
    }
  }

  template <class Event>
  static void report(std::string& known, const std::string& value, Output& out) {
    if (!value.empty() && value != known) {
      known = value;
      out.events.emplace_back(Event{value});
    }
  }

  void onLifecycle(const Json& frame, Output& out) {
    if (!state_.turn) {
      return;
    }
    auto& awaited = state_.turn->awaited;
    const std::string& stage = textAt(frame, "state");
    // A message that joined a turn is completed before the result, which is still to be waited for.
    const bool over = stage == "cancelled" || (stage == "completed" && awaited.size() > 1);
    if (over && std::erase(awaited, textAt(frame, "command_uuid")) > 0 && awaited.empty()) {
      endTurn({.outcome = TurnOutcome::Interrupted}, out);
    }
  }

  void onResult(const Json& result, Output& out) {
    if (!state_.ready) {
      out.events.emplace_back(AgentFailed{startFailureOf(result)});
      return;
    }
    TurnEnded ended = state_.failures.onResult(result);
    state_.texts.close(
        ended.outcome == TurnOutcome::Completed ? ItemStatus::Completed : ItemStatus::Interrupted, out);
    if (ended.failure && ended.failure->code == FailureCode::NotSignedIn) {
      // Only a new process is sure to see a new login.
      state_.turn.reset();
      out.events.emplace_back(AgentFailed{std::move(*ended.failure)});
      return;
    }
    if (state_.turn && removeAnswered(*state_.turn, result)) {
      addUsage(state_.turn->usage, member(result, "usage"));
      if (state_.turn->awaited.empty()) {
        endTurn(std::move(ended), out);
        return;
      }
    }
    if (ended.failure) {
      out.events.emplace_back(Notice{std::move(ended.failure->message)});
    }
  }

  void endTurn(TurnEnded ended, Output& out) {
    ended.usage = state_.turn->usage;
    state_.turn.reset();
    out.events.emplace_back(std::move(ended));
  }

  State state_;
};

} // namespace

std::unique_ptr<Conversation> converse(State state) {
  return std::make_unique<ClaudeConversation>(std::move(state));
}

} // namespace t3::drivers::claude
