#include "conversation.hpp"

#include "../translate.hpp"
#include "client.hpp"
#include "commands.hpp"
#include "copilot.hpp"
#include "cursor.hpp"
#include "gemini.hpp"
#include "outcomes.hpp"
#include "own_tools.hpp"
#include "requests.hpp"
#include "settings.hpp"
#include "subagents.hpp"
#include "updates.hpp"
#include "usage.hpp"

#include "t3/base/codec_text.hpp"
#include "t3/core/slash.hpp"

namespace t3::drivers::acp {
namespace {

using core::FailureCode;

Json blocksOf(const core::Prompt& prompt, bool takesImages) {
  std::string text = prompt.text;
  Json blocks = Json::array();
  for (const core::PromptImage& image : prompt.images) {
    if (takesImages) {
      blocks.push_back({{"type", "image"}, {"mimeType", image.mimeType}, {"data", image.base64}});
    } else {
      text += "\n\nAttached image: " + image.path;
    }
  }
  blocks.insert(blocks.begin(), Json{{"type", "text"}, {"text", std::move(text)}});
  return blocks;
}

class AcpConversation final : public Conversation {
public:
  AcpConversation(const Preset& preset, State state) : preset_(preset), state_(std::move(state)) {}

  void open(Output& out) override { ask(Step::Initialize, initializeParams(), out); }

  void receive(std::string_view line, Output& out) override {
    auto message = rpc::parse(line);
    if (!message) {
      return;
    }
    if (message->kind == rpc::Kind::Notification) {
      takeNotification(*message, out);
    } else if (message->kind == rpc::Kind::Request) {
      endText(state_, out);
      takeRequest(state_, *message, out);
    } else if (state_.step != Step::None && message->id == state_.lastRequestId) {
      takeAnswer(*message, out);
    }
  }

  void startTurn(const core::Prompt& prompt, Output& out) override {
    endText(state_, out);
    if (!std::exchange(state_.hadTurn, true) && state_.cost) {
      state_.costCounted = state_.cost;
    }
    state_.turn = {};
    if (auto refusal = refusalOfCommand(state_, prompt.text)) {
      out.events.emplace_back(core::PromptSettled{std::nullopt, core::PromptFate::Blocked});
      endTurn({core::TurnOutcome::Failed, std::move(refusal)}, out);
    } else {
      sendPrompt(prompt, out);
    }
  }

  void steer(const core::Prompt&, Output& out) override {
    out.events.emplace_back(
        core::Notice{"This agent takes no message during a turn. Send it again afterwards."});
  }

  void interrupt(Output& out) override { cancelTurn(state_, out); }

  void respond(const std::string& key, const core::Response& response, Output& out) override {
    const bool wasOpen = state_.requests.contains(key);
    answerRequest(state_, key, response, out);
    if (wasOpen && response.decision == core::Decision::Cancel) {
      interrupt(out);
    }
  }

  [[nodiscard]] std::optional<core::Failure> explainExit(std::string_view) const override {
    return std::nullopt;
  }
  [[nodiscard]] std::string phase() const override { return std::string(nameOf(state_.step)); }
  [[nodiscard]] std::string save() const override { return encodeText(state_); }

private:
  void ask(Step step, Json params, Output& out) {
    state_.step = step;
    out.lines.push_back(wire.request(++state_.lastRequestId, nameOf(step), std::move(params)));
  }

  void sendPrompt(core::Prompt prompt, Output& out) {
    if (state_.dialect == Dialect::OpenCode && trim(prompt.text).starts_with('/')) {
      prompt.text = textForOpenCode(state_, std::move(prompt.text));
    }
    state_.turn.quietCommand = isCommandOf(state_, prompt.text) ? prompt.text : "";
    Json blocks = blocksOf(prompt, state_.takesImages);
    if (const auto instructions = takeInstructions(state_, prompt.text)) {
      blocks.insert(blocks.begin(), Json{{"type", "text"}, {"text", *instructions}});
    }
    ask(Step::Prompt, {{"sessionId", state_.sessionId}, {"prompt", std::move(blocks)}}, out);
  }

  static void giveUp(core::Failure failure, Output& out) {
    out.events.emplace_back(core::AgentFailed{std::move(failure)});
  }

  void takeNotification(rpc::Message& message, Output& out) {
    const std::string& session = textAt(message.body, "sessionId");
    const auto update = message.body.find("update");
    if (message.method == "session/update" && update != message.body.end()) {
      if (textAt(*update, "sessionUpdate") == "notice") {
        takeNotice(*update, out);
      } else if (session == state_.sessionId &&
                 textAt(*update, "sessionUpdate") == "available_commands_update") {
        noteCommands(state_, *update);
      } else if (!state_.hadTurn) {
        noteCost(state_, *update);
      } else if (session == state_.sessionId) {
        if (const std::string& type = textAt(*update, "sessionUpdate");
            type.starts_with("agent_") || type == "tool_call") {
          state_.turn.quietCommand.clear();
        }
        takeUpdate(state_, *update, out);
      } else {
        takeChildUpdate(state_, session, *update, out);
      }
    } else if (message.method == "$/cancel_request") {
      withdrawRequest(state_, member(message.body, "requestId"), out);
    } else if (message.method == "_t3/prompt_taken" && state_.step == Step::Prompt) {
      state_.turn.quietCommand.clear();
      out.events.emplace_back(core::PromptSettled{});
    } else if (message.method == "_t3/commands") {
      constexpr std::size_t maxNames = 500;
      state_.commands = wordsIn(arrayAt(message.body, "names"));
      state_.commands.resize(std::min(state_.commands.size(), maxNames));
    } else if (message.method == "_t3/turn" && session == state_.sessionId) {
      takeUnaskedTurn(flagAt(message.body, "running"), out);
    } else if (message.method == "_t3/usage" && state_.hadTurn) {
      countRequest(state_, message.body);
      reportUsage(state_, out);
    } else if (message.method == "_t3/asking") {
      state_.asking =
          Asking{asLabel(textAt(message.body, "reason")), asLabel(textAt(message.body, "warning"))};
    } else if (message.method == "_t3/retry") {
      takeRetry(state_, message.body, out);
    } else if (message.method == cursorTodos) {
      takeCursorTodos(state_, message.body, out);
    }
  }

  /// Version 1 of the protocol has no turn without a prompt. One that crosses a prompt joins its turn.
  void takeUnaskedTurn(bool running, Output& out) {
    if (running && state_.hadTurn && !state_.inTurn()) {
      endText(state_, out);
      state_.turn.unasked = true;
      out.events.emplace_back(core::TurnBegan{});
    } else if (!running && state_.turn.unasked) {
      endTurn({}, out);
    }
  }

  void takeAnswer(const rpc::Message& answer, Output& out) {
    const Step step = std::exchange(state_.step, Step::None);
    if (step == Step::Prompt) {
      takePromptAnswer(answer, out);
    } else if (answer.kind == rpc::Kind::Error) {
      takeRefusal(step, answer.body, out);
    } else if (step == Step::Initialize) {
      openSession(answer.body, out);
    } else if (!state_.settings.empty()) {
      if (step == Step::SetModel) {
        out.events.emplace_back(core::ModelReported{state_.setup.modelSelection.model});
      }
      state_.settings.erase(state_.settings.begin());
      applyNextSetting(answer.body, out);
    } else {
      bindSession(step, answer.body, out);
    }
  }

  void takeRefusal(Step step, const Json& error, Output& out) {
    if (step == Step::SetMode && takeGeminiDistrust(state_, error, out)) {
      applyNextSetting(nullptr, out);
      return;
    }
    FailureCode code = FailureCode::StartFailed;
    if (step == Step::Resume || step == Step::Load || step == Step::Fork) {
      code = FailureCode::ResumeFailed;
    } else if (!state_.settings.empty()) {
      code = state_.settings.front().refusal;
    }
    core::Failure failure = failureOf(error, nameOf(step), code);
    if (step == Step::Resume && state_.canLoad && failure.code == code) {
      askForSession(Step::Load, out);
    } else {
      giveUp(std::move(failure), out);
    }
  }

  void askForSession(Step step, Output& out) {
    Json params = {{"cwd", state_.setup.cwd}, {"mcpServers", mcpServersOf(state_)}};
    if (step != Step::New) {
      params["sessionId"] = state_.sessionId;
    }
    ask(step, std::move(params), out);
  }

  void openSession(const Json& agent, Output& out) {
    if (auto warning = versionWarning(preset_.traits, textAt(member(agent, "agentInfo"), "version"))) {
      out.events.emplace_back(core::Notice{std::move(*warning)});
    }
    state_.canLoad = offersSessionMethod(agent, "load");
    state_.takesImages = takesImages(agent);
    state_.takesHttpServers = flagAt(member(member(agent, "agentCapabilities"), "mcpCapabilities"), "http");
    if (integerAt(agent, "protocolVersion") != protocolVersion) {
      giveUp({FailureCode::StartFailed, std::string(wrongVersion)}, out);
    } else if (state_.sessionId.empty()) {
      state_.costCounted = 0;
      askForSession(Step::New, out);
    } else if (state_.fork && !state_.forkIsPartial && offersSessionMethod(agent, "fork")) {
      askForSession(Step::Fork, out);
    } else if (state_.fork) {
      giveUp({FailureCode::ResumeFailed, "The agent cannot fork this conversation."}, out);
    } else if (offersSessionMethod(agent, "resume")) {
      askForSession(Step::Resume, out);
    } else if (state_.canLoad) {
      askForSession(Step::Load, out);
    } else {
      giveUp({FailureCode::ResumeFailed, "The agent cannot resume a conversation."}, out);
    }
  }

  void bindSession(Step step, const Json& session, Output& out) {
    if (step == Step::New || step == Step::Fork) {
      state_.sessionId = textAt(session, "sessionId");
    }
    if (state_.sessionId.empty()) {
      giveUp({FailureCode::StartFailed, "The agent gave its session no id. Check that it speaks ACP."}, out);
    } else if (auto failure = chooseSettings(state_, session)) {
      giveUp(std::move(*failure), out);
    } else {
      out.events.emplace_back(core::SessionBound{state_.sessionId});
      applyNextSetting(session, out);
    }
  }

  void applyNextSetting(const Json& lastAnswer, Output& out) {
    if (std::string model = modelChoice(lastAnswer).current; !model.empty()) {
      out.events.emplace_back(core::ModelReported{std::move(model)});
    }
    if (state_.settings.empty()) {
      out.events.emplace_back(core::AgentReady{});
      return;
    }
    const Setting& setting = state_.settings.front();
    if (auto failure = checkOption(setting, lastAnswer)) {
      giveUp(std::move(*failure), out);
      return;
    }
    Json params = {{"sessionId", state_.sessionId}};
    if (setting.step == Step::SetOption) {
      params["configId"] = setting.configId;
      params["value"] = encode(setting.value);
    } else {
      params[setting.step == Step::SetMode ? "modeId" : "modelId"] = encode(setting.value);
    }
    if (std::holds_alternative<bool>(setting.value)) {
      params["type"] = "boolean";
    }
    ask(setting.step, std::move(params), out);
  }

  void takePromptAnswer(const rpc::Message& answer, Output& out) {
    core::TurnEnded end = turnEndOf(answer.body);
    countAnswer(state_, preset_, answer.body);
    if (answer.kind == rpc::Kind::Error) {
      end = {core::TurnOutcome::Failed,
             failureOf(answer.body, nameOf(Step::Prompt), FailureCode::ProviderError)};
    } else if (!state_.turn.error.empty()) {
      end = {core::TurnOutcome::Failed, copilotFailure(state_.turn.error)};
    }
    end.wasCommand = !state_.turn.quietCommand.empty();
    // OpenCode drops a prompt whose first word is none of its commands.
    if (end.wasCommand && state_.dialect == Dialect::OpenCode) {
      state_.turn.followUp = core::asPlainText(state_.turn.quietCommand);
    }
    // Some agents end their turn, as cancelled, on a rejection.
    if (!end.failure && !state_.turn.interrupting && !state_.turn.followUp.empty()) {
      endText(state_, out);
      sendPrompt({.text = std::exchange(state_.turn.followUp, {})}, out);
    } else {
      endTurn(std::move(end), out);
    }
  }

  void endTurn(core::TurnEnded end, Output& out) {
    endText(state_, out);
    detachSubagents(state_, out);
    std::erase_if(state_.children, [](const Child& child) { return !child.background; });
    withdrawTurnRequests(state_, out);
    if (state_.children.empty()) {
      state_.tools.clear();
    }
    const auto usage = takeUsageOfTurn(state_);
    const Turn turn = std::exchange(state_.turn, {});
    // Agents answer a cancel in many ways: with an error, or as if the turn had run to its end.
    if (turn.interrupting) {
      end = {turn.failure ? core::TurnOutcome::Failed : core::TurnOutcome::Interrupted, turn.failure};
    }
    end.usage = usage;
    if (end.failure && end.failure->code == FailureCode::NotSignedIn) {
      if (usage) {
        out.events.emplace_back(core::UsageSoFar{*usage});
      }
      giveUp(std::move(*end.failure), out);
    } else {
      out.events.emplace_back(std::move(end));
    }
  }

  const Preset& preset_;
  State state_;
};

} // namespace

std::unique_ptr<Conversation> makeConversation(const Preset& preset, State state) {
  return std::make_unique<AcpConversation>(preset, std::move(state));
}

} // namespace t3::drivers::acp
