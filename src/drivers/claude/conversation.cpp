#include "conversation.hpp"

#include "../makers.hpp"
#include "../translate.hpp"

#include "t3/core/run.hpp"

#include <cmath>

namespace t3::drivers::claude {
namespace {

using namespace core;

constexpr std::string_view initializeId = "initialize-1";
/// Any request would do that changes nothing.
constexpr std::string_view ping = "get_session_cost";
constexpr std::string_view reconnect = "mcp_reconnect";

bool isFromSubagent(const Json& frame) {
  return !member(frame, "parent_tool_use_id").is_null();
}

Json contentOf(const Prompt& prompt) {
  if (prompt.images.empty()) {
    return prompt.text;
  }
  Json blocks = mapped(prompt.images, [](const PromptImage& image) {
    return Json{{"type", "image"},
                {"source", {{"type", "base64"}, {"media_type", image.mimeType}, {"data", image.base64}}}};
  });
  // The API refuses an empty text.
  if (!prompt.text.empty()) {
    blocks.push_back({{"type", "text"}, {"text", prompt.text}});
  }
  return blocks;
}

/// The handshake sees to our own server.
void reportFailedServers(const Json& init, Output& out) {
  for (const Json& server : arrayAt(init, "mcp_servers")) {
    if (textAt(server, "status") == "failed" && textAt(server, "name") != toolServerName) {
      out.events.emplace_back(
          Notice{fmt::format("Claude Code goes on without the MCP server {}. `claude mcp list` checks it.",
                             asLabel(textAt(server, "name")))});
    }
  }
}

void removeAnswered(Turn& turn, const Json& result) {
  const Json& answered = arrayAt(result, "user_message_uuids");
  const bool wasUnasked = std::exchange(turn.unasked, false);
  if (answered.empty() && !result.contains("origin") && !wasUnasked && !turn.awaited.empty()) {
    // It names neither a message nor another cause, so it is for the oldest.
    turn.awaited.erase(turn.awaited.begin());
  }
  std::erase_if(turn.awaited, [&](const std::string& id) {
    return std::find(answered.begin(), answered.end(), Json(id)) != answered.end();
  });
}

class ClaudeConversation final : public Conversation {
public:
  explicit ClaudeConversation(State state) : state_(std::move(state)) {}

  void open(Output& out) override {
    Json request = {{"askWhenAutoModeCannotCheck", true}};
    if (const auto server = std::exchange(state_.toolServer, std::nullopt)) {
      request["appendSystemPrompt"] = server->instructions;
      request["mcpServers"][toolServerName] = {{"type", "http"},
                                               {"url", server->url},
                                               {"headers", {{"Authorization", authorizationOf(*server)}}},
                                               {"timeout", std::chrono::milliseconds(toolTimeout).count()}};
      state_.permissions.hasOwnTools = true;
      state_.connectionsLeft = maxToolConnections;
    }
    sendRequest("initialize", std::move(request), out);
  }

  void receive(std::string_view line, Output& out) override {
    const auto parsed = parseJson(line);
    if (!parsed) {
      return;
    }
    const Json& frame = *parsed;
    const std::string& type = textAt(frame, "type");
    if (type == "stream_event") {
      if (!isFromSubagent(frame)) {
        onStreamEvent(frame, out);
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
    } else if (type == "conversation_reset") {
      out.events.emplace_back(Notice{"Claude Code cleared the conversation."});
    } else if (type == "control_request") {
      state_.permissions.onRequest(frame, state_.permissionMode, out);
    } else if (type == "control_cancel_request") {
      state_.permissions.withdraw(textAt(frame, "request_id"), out);
    } else if (type == "control_response") {
      onResponse(member(frame, "response"), out);
    } else if (type == "rate_limit_event") {
      state_.failures.onRateLimit(member(frame, "rate_limit_info"));
      reportWindows(member(frame, "rate_limit_info"), out);
    }
  }

  void startTurn(const Prompt& prompt, Output& out) override {
    // A message that crosses with a turn of the CLI's own shares its end.
    if (!state_.turn) {
      state_.turn = Turn{};
    }
    steer(prompt, out);
  }

  void steer(const Prompt& prompt, Output& out) override {
    if (state_.turn) {
      remember(state_.turn->awaited, prompt.id);
    }
    out.lines.push_back(dumpJson({{"type", "user"},
                                  {"uuid", prompt.id},
                                  {"message", {{"role", "user"}, {"content", contentOf(prompt)}}},
                                  {"parent_tool_use_id", nullptr}}));
  }

  // A steered message that was left in the queue would start the agent again.
  void interrupt(Output& out) override { sendRequest("interrupt", {{"cancel_queued", true}}, out); }

  void respond(const std::string& key, const Response& response, Output& out) override {
    // The answer to an MCP server cannot end the turn, as a denial can.
    const OpenRequest* request = findEntry(state_.permissions.open, key);
    const bool isForServer = request != nullptr && request->form;
    state_.permissions.respond(key, response, out);
    if (response.decision == Decision::Cancel && state_.turn &&
        (isForServer || state_.turn->awaited.size() > (state_.turn->unasked ? 0 : 1))) {
      interrupt(out);
    }
  }

  [[nodiscard]] std::optional<Failure> explainExit(std::string_view errorTail) const override {
    return startFailureIn(errorTail);
  }

  [[nodiscard]] std::string phase() const override {
    if (state_.ready) {
      return "";
    }
    return state_.connecting.empty() ? "initialize" : std::string(reconnect);
  }

  [[nodiscard]] std::string save() const override { return encodeText(state_); }

private:
  void sendRequest(std::string_view subtype, Json request, Output& out) {
    out.lines.push_back(
        controlRequest(fmt::format("{}-{}", subtype, ++state_.requestsSent), subtype, std::move(request)));
  }

  /// Nothing says that an ended task will cause no turn. For one that is not known to cause one, a
  /// reply that finds the CLI at rest has to do.
  void settleEndedTasks(Output& out) {
    if (isAtRest() && state_.background.hasEnded()) {
      state_.lastPing = fmt::format("{}-{}", ping, state_.requestsSent + 1);
      sendRequest(ping, Json::object(), out);
    }
  }

  [[nodiscard]] bool isAtRest() const { return !state_.busy && !state_.turn; }

  // The reply's `account` cannot tell a signed-out CLI from one behind a gateway. The first turn
  // can, at once and with no model request.
  void onResponse(const Json& response, Output& out) {
    if (textAt(response, "request_id") == state_.lastPing && isAtRest()) {
      state_.background.dropEnded(out);
    }
    if (!state_.connecting.empty() && textAt(response, "request_id") == state_.connecting) {
      onConnection(response, out);
    }
    if (textAt(response, "request_id") != initializeId || state_.ready) {
      return;
    }
    if (auto warning = versionWarning(claudeDriver().traits(),
                                      textAt(member(response, "response"), "claude_code_version"))) {
      out.events.emplace_back(Notice{std::move(*warning)});
    }
    if (auto failure = handshakeFailure(response, state_.permissionMode)) {
      out.events.emplace_back(AgentFailed{std::move(*failure)});
      return;
    }
    if (state_.fastMode) {
      sendRequest("apply_flag_settings", {{"settings", {{"fastMode", *state_.fastMode}}}}, out);
    }
    connectOrBeReady(out);
  }

  /// The CLI does not say whether its own first connection worked, and the daemon may have been down for it.
  void connectOrBeReady(Output& out) {
    if (state_.connectionsLeft > 0) {
      --state_.connectionsLeft;
      state_.connecting = fmt::format("{}-{}", reconnect, state_.requestsSent + 1);
      sendRequest(reconnect, {{"serverName", toolServerName}}, out);
    } else {
      state_.ready = true;
      out.events.emplace_back(AgentReady{});
    }
  }

  void onConnection(const Json& response, Output& out) {
    state_.connecting.clear();
    if (textAt(response, "subtype") == "success") {
      state_.connectionsLeft = 0;
    } else if (state_.connectionsLeft == 0) {
      out.events.emplace_back(Notice{std::string(toolsUnreachable)});
    }
    connectOrBeReady(out);
  }

  void onStreamEvent(const Json& frame, Output& out) {
    state_.texts.onStreamEvent(frame, out);
    if (!state_.turn) {
      return;
    }
    Turn& turn = *state_.turn;
    const Json& event = member(frame, "event");
    if (textAt(event, "type") == "message_start") {
      settleStarted(out);
      if (const Json& usage = member(member(event, "message"), "usage"); usage.is_object()) {
        addInputTokens(turn.usageSoFar, usage);
        out.events.emplace_back(UsageSoFar{turn.usageSoFar});
      }
    } else if (textAt(event, "type") == "message_delta" && member(event, "usage").is_object()) {
      const std::int64_t written = tokensAt(member(event, "usage"), "output_tokens");
      turn.contextTokens += written;
      turn.usageSoFar.outputTokens += written;
      out.events.emplace_back(UsageSoFar{turn.usageSoFar});
    }
  }

  void onAssistant(const Json& frame, Output& out) {
    if (isFromSubagent(frame)) {
      state_.subagentUsage.onAssistant(frame, out);
    } else if (!state_.failures.onAssistant(frame)) {
      // It is no API error, which comes dressed as a reply, and whose text the result repeats.
      state_.texts.onMessage(frame, out);
      if (state_.turn) {
        state_.turn->lastReply = optionalTextAt(frame, "uuid");
        state_.turn->contextTokens = promptTokensOf(member(member(frame, "message"), "usage"));
      }
    } else if (state_.turn) {
      // The request that was refused had them, and so will the next.
      settleStarted(out);
    }
    state_.tools.onCalls(frame, out);
  }

  void onSystem(const Json& frame, Output& out) {
    const std::string& subtype = textAt(frame, "subtype");
    if (isFromSubagent(frame)) {
      return;
    }
    if (subtype == "init") {
      if (state_.ready && !state_.turn) {
        state_.turn = Turn{.unasked = true};
        out.events.emplace_back(TurnBegan{});
      }
      if (state_.sessionId.empty()) {
        reportFailedServers(frame, out);
      }
      // Only this frame is trusted for the id: those of hooks can carry another.
      report<SessionBound>(state_.sessionId, textAt(frame, "session_id"), out);
      report<ModelReported>(state_.model, textAt(frame, "model"), out);
    } else if (subtype == "session_state_changed") {
      state_.busy = textAt(frame, "state") != "idle";
      settleEndedTasks(out);
    } else if (subtype == "background_tasks_changed") {
      state_.background.onChanged(frame, out);
      settleEndedTasks(out);
    } else if (subtype == "task_started") {
      state_.tools.onTaskStarted(frame, out);
    } else if (subtype == "task_notification") {
      // The CLI may be slow to say that it is busy with the turn that this causes.
      state_.busy |= isAtRest() && state_.background.causesTurn(frame);
      state_.tools.onTaskEnded(frame, out);
    } else if (subtype == "api_retry") {
      out.events.push_back(state_.failures.onRetry(frame));
    } else if (subtype == "model_fallback" || subtype == "model_refusal_fallback") {
      out.events.emplace_back(Notice{asSentence(textAt(frame, "content"))});
      // "local" is a subagent's.
      if (textAt(frame, "scope") != "local") {
        report<ModelReported>(state_.model, textAt(frame, "fallback_model"), out);
      }
    } else if (subtype == "compact_boundary") {
      out.events.emplace_back(Notice{"Claude Code compacted the conversation."});
    } else if (subtype == "status" && textAt(frame, "compact_result") == "failed") {
      out.events.emplace_back(Notice{"Claude Code could not compact the conversation: " +
                                     asSentence(textAt(frame, "compact_error"))});
    } else if (subtype == "local_command_output") {
      emitWholeText(textAt(frame, "uuid"), TextKind::Message, textAt(frame, "content"), out);
    } else if (subtype == "informational") {
      onInformation(frame, out);
    }
  }

  void onInformation(const Json& frame, Output& out) {
    const std::string& content = textAt(frame, "content");
    if (flagAt(frame, "prevent_continuation") && state_.turn && !state_.turn->started.empty()) {
      // The content has the hook's command and the prompt around the reason.
      onBlocked(optionalTextAt(member(frame, "prompt_submit_outcome"), "reason")
                    .value_or(content.substr(0, content.find("\n\nOriginal prompt:"))),
                out);
    } else if (!content.empty() && textAt(frame, "level") != "info") {
      out.events.emplace_back(Notice{content});
    }
  }

  void onBlocked(const std::string& reason, Output& out) {
    Turn& turn = *state_.turn;
    // A steer that is blocked has been completed already, and others may have joined the turn with it.
    const auto steer = std::ranges::find_if(
        turn.started, [&](const std::string& id) { return std::ranges::count(turn.awaited, id) == 0; });
    if (steer == turn.started.end()) {
      turn.blockedFor = asSentence(reason);
      return;
    }
    out.events.emplace_back(PromptSettled{*steer, PromptFate::Blocked});
    out.events.emplace_back(Notice{blockedByHook("Claude Code", reason).message});
    turn.started.erase(steer);
  }

  /// A message that the CLI has only begun on is lost if it is killed, so that is no proof yet.
  void settleStarted(Output& out) {
    const PromptFate fate = state_.turn->blockedFor ? PromptFate::Blocked : PromptFate::Taken;
    for (std::string& id : std::exchange(state_.turn->started, {})) {
      out.events.emplace_back(PromptSettled{std::move(id), fate});
    }
    if (auto reason = std::exchange(state_.turn->blockedFor, std::nullopt);
        reason && state_.turn->lastReply) {
      out.events.emplace_back(Notice{blockedByHook("Claude Code", *reason).message});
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
    const std::string& id = textAt(frame, "command_uuid");
    if (std::ranges::count(awaited, id) > 0 && stage == "started") {
      remember(state_.turn->started, id);
    } else if (std::ranges::count(awaited, id) > 0 && stage == "cancelled") {
      std::erase(state_.turn->started, id);
      out.events.emplace_back(PromptSettled{id, PromptFate::Returned});
    }
    // A message that joined a turn is completed before the result, which is still to be waited for.
    const bool over = stage == "cancelled" || (stage == "completed" && awaited.size() > 1);
    if (over && std::erase(awaited, id) > 0 && awaited.empty() && !state_.turn->unasked) {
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
    const Usage used = state_.subagentUsage.restOf(result);
    if (state_.turn) {
      takeResult(result, used, ended, out);
    } else {
      out.events.emplace_back(UsageAdded{used});
    }
    if (ended.failure && ended.failure->code == FailureCode::NotSignedIn) {
      if (state_.turn) {
        out.events.emplace_back(UsageSoFar{state_.turn->usage});
      }
      // Only a new process is sure to see a new login.
      state_.turn.reset();
      out.events.emplace_back(AgentFailed{std::move(*ended.failure)});
      return;
    }
    state_.background.onResult(result, out);
    if (state_.turn) {
      reportFill(state_.turn->contextTokens, state_.model, result, out);
      if (state_.turn->awaited.empty()) {
        endTurn(std::move(ended), out);
        return;
      }
    }
    if (ended.failure) {
      out.events.emplace_back(Notice{std::move(ended.failure->message)});
    }
  }

  void takeResult(const Json& result, const Usage& used, TurnEnded& ended, Output& out) {
    Turn& turn = *state_.turn;
    if (turn.blockedFor && !turn.lastReply) {
      ended = {TurnOutcome::Failed, blockedByHook("Claude Code", *turn.blockedFor)};
    }
    settleStarted(out);
    ended.wasCommand = result.contains("local_command");
    removeAnswered(turn, result);
    turn.usage += used;
    if (turn.usage.costUsd) {
      turn.usage.costUsd = std::round(*turn.usage.costUsd * 1e9) / 1e9;
    }
    turn.usageSoFar = turn.usage;
  }

  void endTurn(TurnEnded ended, Output& out) {
    ended.usage = state_.turn->usage;
    ended.nativeTurn = state_.turn->lastReply;
    state_.turn.reset();
    out.events.emplace_back(std::move(ended));
    settleEndedTasks(out);
  }

  State state_;
};

} // namespace

std::string controlRequest(std::string_view id, std::string_view subtype, Json request) {
  request["subtype"] = subtype;
  return dumpJson({{"type", "control_request"}, {"request_id", id}, {"request", std::move(request)}});
}

std::unique_ptr<Conversation> converse(State state) {
  return std::make_unique<ClaudeConversation>(std::move(state));
}

} // namespace t3::drivers::claude
