#include "conversation.hpp"

#include "outcomes.hpp"
#include "requests.hpp"
#include "settings.hpp"
#include "updates.hpp"

#include "t3/base/codec.hpp"

namespace t3::drivers::acp {
namespace {

using core::FailureCode;

constexpr int protocolVersion = 1;

class AcpConversation final : public Conversation {
public:
  explicit AcpConversation(State state) : state_(std::move(state)) {}

  void open(Output& out) override {
    ask(Step::Initialize,
        {{"protocolVersion", protocolVersion},
         {"clientInfo", {{"name", "t3d"}, {"version", T3_VERSION}}},
         {"clientCapabilities", {{"elicitation", {{"form", Json::object()}}}}}},
        out);
  }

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
    state_.hadTurn = true;
    const Json block = {{"type", "text"}, {"text", prompt.text}};
    ask(Step::Prompt, {{"sessionId", state_.sessionId}, {"prompt", Json::array({block})}}, out);
  }

  void steer(const core::Prompt&, Output& out) override {
    out.events.emplace_back(
        core::Notice{"This agent takes no message during a turn. Send it again afterwards."});
  }

  void interrupt(Output& out) override {
    if (state_.step == Step::Prompt && !std::exchange(state_.interrupting, true)) {
      out.lines.push_back(wire.notification("session/cancel", {{"sessionId", state_.sessionId}}));
    }
    withdrawAllRequests(state_, out);
  }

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
  [[nodiscard]] std::string save() const override { return dumpJson(encode(state_)); }

private:
  void ask(Step step, Json params, Output& out) {
    state_.step = step;
    out.lines.push_back(wire.request(++state_.lastRequestId, nameOf(step), std::move(params)));
  }

  static void giveUp(core::Failure failure, Output& out) {
    out.events.emplace_back(core::AgentFailed{std::move(failure)});
  }

  void takeNotification(rpc::Message& message, Output& out) {
    if (message.method == "session/update") {
      const auto update = message.body.find("update");
      if (state_.hadTurn && update != message.body.end() &&
          textAt(message.body, "sessionId") == state_.sessionId) {
        takeUpdate(state_, *update, out);
      }
    } else if (message.method == "$/cancel_request") {
      withdrawRequest(state_, member(message.body, "requestId"), out);
    }
  }

  void takeAnswer(const rpc::Message& answer, Output& out) {
    const Step step = std::exchange(state_.step, Step::None);
    if (step == Step::Prompt) {
      endTurn(answer, out);
    } else if (answer.kind == rpc::Kind::Error) {
      takeRefusal(step, answer.body, out);
    } else if (step == Step::Initialize) {
      openSession(answer.body, out);
    } else if (step == Step::SetMode || step == Step::SetOption) {
      state_.settings.erase(state_.settings.begin());
      applyNextSetting(answer.body, out);
    } else {
      bindSession(step, answer.body, out);
    }
  }

  void takeRefusal(Step step, const Json& error, Output& out) {
    FailureCode code = FailureCode::StartFailed;
    if (step == Step::Resume || step == Step::Load) {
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
    Json params = {{"cwd", state_.setup.cwd}, {"mcpServers", Json::array()}};
    if (step != Step::New) {
      params["sessionId"] = state_.sessionId;
    }
    ask(step, std::move(params), out);
  }

  void openSession(const Json& agent, Output& out) {
    const Json& capabilities = member(agent, "agentCapabilities");
    state_.canLoad = flagAt(capabilities, "loadSession");
    if (integerAt(agent, "protocolVersion") != protocolVersion) {
      giveUp({FailureCode::StartFailed,
              "The agent does not speak version 1 of ACP. Use a release of it that does."},
             out);
    } else if (state_.sessionId.empty()) {
      askForSession(Step::New, out);
    } else if (member(member(capabilities, "sessionCapabilities"), "resume").is_object()) {
      askForSession(Step::Resume, out);
    } else if (state_.canLoad) {
      askForSession(Step::Load, out);
    } else {
      giveUp({FailureCode::ResumeFailed, "The agent cannot resume a conversation."}, out);
    }
  }

  void bindSession(Step step, const Json& session, Output& out) {
    if (step == Step::New) {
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
    if (std::string model = currentModel(lastAnswer); !model.empty()) {
      out.events.emplace_back(core::ModelReported{std::move(model)});
    }
    if (state_.settings.empty()) {
      out.events.emplace_back(core::AgentReady{});
      return;
    }
    const Setting& setting = state_.settings.front();
    Json params = {{"sessionId", state_.sessionId}};
    if (setting.configId.empty()) {
      params["modeId"] = encode(setting.value);
      ask(Step::SetMode, std::move(params), out);
      return;
    }
    params["configId"] = setting.configId;
    params["value"] = encode(setting.value);
    if (std::holds_alternative<bool>(setting.value)) {
      params["type"] = "boolean";
    }
    ask(Step::SetOption, std::move(params), out);
  }

  void endTurn(const rpc::Message& answer, Output& out) {
    endText(state_, out);
    withdrawAllRequests(state_, out);
    state_.tools.clear();
    core::TurnEnded end = turnEndOf(answer.body);
    // Agents answer a cancel in many ways: with an error, or as if the turn had run to its end.
    if (std::exchange(state_.interrupting, false)) {
      end = {.outcome = core::TurnOutcome::Interrupted, .usage = end.usage};
    } else if (answer.kind == rpc::Kind::Error) {
      end = {core::TurnOutcome::Failed,
             failureOf(answer.body, nameOf(Step::Prompt), FailureCode::ProviderError)};
    }
    if (end.failure && end.failure->code == FailureCode::NotSignedIn) {
      giveUp(std::move(*end.failure), out);
    } else {
      out.events.emplace_back(std::move(end));
    }
  }

  State state_;
};

} // namespace

std::unique_ptr<Conversation> makeConversation(State state) {
  return std::make_unique<AcpConversation>(std::move(state));
}

} // namespace t3::drivers::acp
