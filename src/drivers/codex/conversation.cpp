#include "conversation.hpp"

#include "../makers.hpp"
#include "../translate.hpp"
#include "commands.hpp"
#include "failures.hpp"
#include "params.hpp"
#include "profiles.hpp"

#include "t3/base/text.hpp"
#include "t3/core/run.hpp"
#include "t3/core/slash.hpp"

namespace t3::drivers::codex {
namespace {

using namespace core;

constexpr std::string_view compactMethod = "thread/compact/start";
constexpr std::string_view reviewMethod = "review/start";
constexpr std::string_view skillsMethod = "skills/list";

class CodexConversation final : public Conversation {
public:
  explicit CodexConversation(State state) : state_(std::move(state)) {}

  void open(Output& out) override { handshake("initialize", initializeParams(), out); }

  void receive(std::string_view line, Output& out) override {
    const auto message = rpc::parse(line);
    if (!message) {
      return;
    }
    if (message->kind == rpc::Kind::Notification) {
      onNotification(message->method, message->body, out);
    } else if (message->kind == rpc::Kind::Request) {
      state_.requests.onRequest(*message, state_.setup.runtimeMode, !isOwn(message->body), out);
    } else if (message->id.is_string()) {
      onReply(*message, out);
    }
  }

  void startTurn(const Prompt& prompt, Output& out) override {
    // A message that crosses with a turn of Codex's own shares its end.
    if (!state_.turn) {
      state_.turn = Turn{};
    }
    if (const auto command = slashCallIn(prompt.text)) {
      startCommand(*command, prompt, out);
    } else {
      send(prompt, turnParams(state_, prompt), out);
    }
  }

  // Unlike `turn/steer`, this cannot come too late: it joins the running turn or starts the next.
  void steer(const Prompt& prompt, Output& out) override { send(prompt, messageParams(state_, prompt), out); }

  // Codex refuses to interrupt a turn that it has not announced, so `turn/started` calls this again.
  void interrupt(Output& out) override {
    if (state_.turn) {
      state_.turn->stopping = true;
    }
    if (!state_.activeTurnId.empty()) {
      call("turn/interrupt", {{"threadId", state_.threadId}, {"turnId", state_.activeTurnId}}, out);
    }
    for (const Child& child : state_.background.children) {
      if (!child.turnId.empty()) {
        call("turn/interrupt", {{"threadId", child.key}, {"turnId", child.turnId}}, out);
      }
    }
  }

  void respond(const std::string& key, const Response& response, Output& out) override {
    const bool wasAsync = findEntry(state_.requests.asked, key) != nullptr;
    if (const auto answer = state_.requests.takeAsyncAnswer(key, response)) {
      deliver(*answer, out);
      return;
    }
    if (!wasAsync && !state_.requests.respond(key, response, out)) {
      return;
    }
    if (response.decision == Decision::Cancel) {
      interrupt(out);
    } else if (response.decision == Decision::Decline && !response.feedback.empty() && state_.turn) {
      // A refusal has no room for a reason.
      steer({.text = response.feedback}, out);
    }
  }

  [[nodiscard]] std::optional<Failure> explainExit(std::string_view errorTail) const override {
    return state_.phase.empty() ? std::nullopt : startFailureIn(errorTail);
  }

  [[nodiscard]] std::string phase() const override { return state_.phase; }

  [[nodiscard]] std::string save() const override { return encodeText(state_); }

private:
  /// The id holds the method, so that no table of open calls has to be saved.
  void call(std::string_view method, Json params, Output& out) {
    const std::string id = fmt::format("{}#{}", method, ++state_.requestsSent);
    out.lines.push_back(writer.request(id, method, std::move(params)));
  }

  void send(const Prompt& prompt, Json params, Output& out, std::string_view method = "turn/start") {
    call(method, std::move(params), out);
    if (state_.turn) {
      ++state_.turn->unanswered;
      remember(state_.turn->sent, {fmt::format("{}#{}", method, state_.requestsSent), prompt.id});
    }
  }

  void startCommand(const SlashCall& command, const Prompt& prompt, Output& out) {
    const bool isReview = command.name == "review";
    // Codex's own reviewer takes no image, and asks before no command.
    if (isReview && (state_.setup.runtimeMode == RuntimeMode::ApprovalRequired || !prompt.images.empty())) {
      send(prompt, turnParams(state_, {prompt.id, reviewPrompt(command.arguments), prompt.images}), out);
    } else if (isReview) {
      const Json target = command.arguments.empty()
                              ? Json{{"type", "uncommittedChanges"}}
                              : Json{{"type", "custom"}, {"instructions", command.arguments}};
      state_.turn->command = reviewMethod;
      send(prompt, {{"threadId", state_.threadId}, {"target", target}, {"delivery", "inline"}}, out,
           reviewMethod);
    } else if (command.name == "compact") {
      if (!command.arguments.empty() || !prompt.images.empty()) {
        out.events.emplace_back(
            Notice{"Codex's /compact takes nothing more, so the rest of the message is not used."});
      }
      state_.turn->command = compactMethod;
      send(prompt, {{"threadId", state_.threadId}}, out, compactMethod);
    } else {
      state_.turn->held = turnParams(state_, prompt);
      ++state_.turn->unanswered;
      call(skillsMethod, {{"cwds", {state_.setup.cwd}}, {"forceReload", true}}, out);
    }
  }

  /// Codex calls a skill by `$name`. Any other word stays text.
  void onSkills(const Json& listed, Output& out) {
    Json params = state_.turn ? std::exchange(state_.turn->held, nullptr) : Json();
    if (params.is_null()) {
      return;
    }
    --state_.turn->unanswered;
    std::vector<SlashCommand> skills;
    addSkills(skills, listed);
    auto& text = params["input"].back()["text"].get_ref<std::string&>();
    const std::string_view name = slashCallIn(text).value().name;
    const Prompt prompt{textAt(params, "clientUserMessageId")};
    if (std::ranges::count(skills, name, &SlashCommand::name) > 0) {
      text[text.find('/')] = '$';
    } else if (const auto refusal = refusalOfCommand(name)) {
      out.events.emplace_back(PromptSettled{prompt.id, PromptFate::Blocked});
      state_.turn->blocked = refusal;
      endTurnIfOver(out);
      return;
    }
    send(prompt, std::move(params), out);
  }

  /// No item names the message of a command, and no reply the turn of a compaction.
  void onCommandReply(const rpc::Message& reply, Output& out) {
    if (state_.turn && reply.kind == rpc::Kind::Result && !state_.turn->sent.empty()) {
      Turn& turn = *state_.turn;
      onMessageTaken(std::string(turn.sent.front().promptId), out);
      --turn.unanswered;
      turn.awaitedId = turn.awaitedId.empty() ? turn.command : turn.awaitedId;
      endTurnIfOver(out);
    } else {
      onMessageReply(reply, out);
    }
  }

  [[nodiscard]] bool isOwn(const Json& params) const {
    return optionalTextAt(params, "threadId").value_or(state_.threadId) == state_.threadId;
  }

  /// A message that the core did not send.
  void deliver(const std::string& text, Output& out) {
    if (state_.turn) {
      steer({.text = text}, out);
    } else {
      out.events.emplace_back(TurnBegan{});
      startTurn({.text = text}, out);
    }
  }

  void onReply(const rpc::Message& reply, Output& out) {
    const std::string_view id = reply.id.get_ref<const std::string&>();
    const std::string_view method = id.substr(0, id.find('#'));
    if (method == "turn/start") {
      onMessageReply(reply, out);
    } else if (method == compactMethod || method == reviewMethod) {
      onCommandReply(reply, out);
    } else if (method == skillsMethod) {
      onSkills(reply.body, out);
    } else if (!method.empty() && method == state_.phase) {
      onHandshakeReply(reply, out);
    }
  }

  void handshake(std::string_view method, Json params, Output& out) {
    state_.phase = method;
    call(method, std::move(params), out);
  }

  void openThread(Output& out) { handshake(threadMethod(state_), threadParams(state_), out); }

  /// Ours would replace them.
  void keepUsersInstructions(const Json& config) {
    if (const std::string& own = textAt(config, "developer_instructions");
        !own.empty() && state_.toolServer) {
      state_.toolServer->instructions.insert(0, own + "\n\n");
    }
  }

  void keepUsersProfile(const Json& config, Output& out) {
    state_.profile = profileOf(config);
    if (state_.setup.interactionMode == InteractionMode::Plan) {
      state_.readOnlyProfile = readOnlyProfile(config, state_.profile);
    } else if (!state_.profile.empty() && state_.setup.runtimeMode == RuntimeMode::FullAccess) {
      out.events.emplace_back(Notice{fmt::format(
          "Your Codex permission profile {} holds in full access too. Codex's config.toml names it in "
          "default_permissions.",
          asLabel(state_.profile))});
    }
  }

  [[nodiscard]] bool missedToolServer(const rpc::Message& reply) const {
    const std::string& message = textAt(reply.body, "message");
    return reply.kind == rpc::Kind::Error && state_.toolServer &&
           state_.failedConnections < maxToolConnections && message.contains("required MCP server") &&
           message.contains(toolServerName);
  }

  void onHandshakeReply(const rpc::Message& reply, Output& out) {
    if (state_.phase == "account/read") {
      // An error here proves nothing about the login.
      if (isSignedOut(reply.body)) {
        out.events.emplace_back(AgentFailed{signedOut()});
      } else {
        handshake("config/read", {{"cwd", state_.setup.cwd}}, out);
      }
    } else if (state_.phase == "config/read" && reply.kind == rpc::Kind::Result) {
      keepUsersInstructions(member(reply.body, "config"));
      keepUsersProfile(member(reply.body, "config"), out);
      keepUsersRoots(member(member(reply.body, "config"), "sandbox_workspace_write"));
      openThread(out);
    } else if (missedToolServer(reply)) {
      if (++state_.failedConnections == maxToolConnections) {
        out.events.emplace_back(Notice{std::string(toolsUnreachable)});
      }
      openThread(out);
    } else if (reply.kind == rpc::Kind::Error) {
      out.events.emplace_back(AgentFailed{handshakeFailure(state_.phase, textAt(reply.body, "message"))});
    } else if (state_.phase == "initialize") {
      // It begins like "t3d/1.2.3 (", with Codex's version.
      const std::string_view agent = textAt(reply.body, "userAgent");
      const std::string_view product = agent.substr(0, agent.find(' '));
      if (auto warning = versionWarning(codexDriver().traits(), product.substr(product.find('/') + 1))) {
        out.events.emplace_back(Notice{std::move(*warning)});
      }
      out.lines.push_back(writer.notification("initialized", nullptr));
      handshake("account/read", Json::object(), out);
    } else {
      onThread(reply.body, out);
    }
  }

  void keepUsersRoots(const Json& sandbox) {
    for (const Json& root : arrayAt(sandbox, "writable_roots")) {
      if (root.is_string() && !state_.writableRoots.empty()) {
        state_.writableRoots.push_back(root.get<std::string>());
      }
    }
  }

  void onThread(const Json& result, Output& out) {
    const std::string& id = textAt(member(result, "thread"), "id");
    if (id.empty()) {
      out.events.emplace_back(AgentFailed{handshakeFailure(state_.phase, "Its reply names no thread")});
      return;
    }
    state_.phase.clear();
    state_.toolServer.reset();
    state_.threadId = id;
    state_.model = textAt(result, "model");
    state_.effort = optionalTextAt(result, "reasoningEffort");
    out.events.emplace_back(SessionBound{id});
    out.events.emplace_back(ModelReported{state_.model});
    out.events.emplace_back(AgentReady{});
  }

  void onNotification(std::string_view method, const Json& params, Output& out) {
    const bool own = isOwn(params);
    if (method == "item/completed" && own && state_.requests.onAsyncQuestions(member(params, "item"), out)) {
      return;
    }
    if (method == "item/started" && own && textAt(member(params, "item"), "type") == "userMessage") {
      onMessageTaken(textAt(member(params, "item"), "clientId"), out);
    }
    // Subagents share the connection. Their tool calls are shown, but not their texts.
    if (own && state_.texts.onNotification(method, params, out)) {
      return;
    }
    if (method == "item/started" || method == "item/completed") {
      onItem(params, method == "item/completed", out);
    } else if (method == "item/commandExecution/outputDelta") {
      out.events.emplace_back(OutputDelta{textAt(params, "itemId"), textAt(params, "delta")});
    } else if (method == "mcpServer/startupStatus/updated") {
      onServerStatus(params, out);
    } else if (method == "configWarning" && !state_.phase.empty()) {
      if (auto failure = configFailure(params)) {
        state_.phase.clear();
        out.events.emplace_back(AgentFailed{std::move(*failure)});
      } else if (const std::string& text = textAt(params, "summary");
                 text.starts_with("Project-local config")) {
        // It says that the folder is not trusted, and how to trust it.
        out.events.emplace_back(Notice{"Codex: " + oneLine(text)});
      }
    } else if (method == "serverRequest/resolved") {
      state_.requests.withdraw(member(params, "requestId"), out);
    } else if (method == "account/rateLimits/updated") {
      state_.windows.onUpdate(member(params, "rateLimits"), out);
    } else if (own) {
      onThreadNotification(method, params, out);
    } else {
      state_.background.onChildNotification(method, params, out);
      if (method == "turn/completed" && textAt(member(params, "turn"), "status") == "interrupted") {
        endCommands(textAt(params, "threadId"), out);
      }
    }
  }

  /// The handshake sees to our own server.
  void onServerStatus(const Json& params, Output& out) {
    const std::string name = asLabel(textAt(params, "name"));
    const std::string& status = textAt(params, "status");
    if (status == "ready") {
      std::erase(state_.failedServers, name);
    } else if (status == "failed" && name != toolServerName &&
               std::ranges::count(state_.failedServers, name) == 0) {
      remember(state_.failedServers, name);
      out.events.emplace_back(serverFailureNotice(name, params));
    }
  }

  void onItem(const Json& params, bool completed, Output& out) {
    const Json& item = member(params, "item");
    const std::string& threadId = textAt(params, "threadId");
    state_.requests.onItem(item, completed);
    if (completed) {
      state_.background.onItem(item, out);
    }
    for (ItemUpdated& update : toolItemsOf(item, completed)) {
      const bool wasOpen = findEntry(state_.background.calls, update.key) != nullptr;
      const bool isLate = optionalTextAt(params, "turnId") == state_.interruptedTurnId ||
                          (!isOwn(params) && state_.background.isResting(threadId));
      if (wasOpen || !isLate) {
        update.background = !completed && !isOwn(params);
        const std::string key = update.key;
        out.events.emplace_back(std::move(update));
        state_.background.onCall(threadId, key, item, !completed, out);
      }
    }
  }

  /// Commands outlive an interrupt.
  void endCommands(const std::string& threadId, Output& out) {
    call("thread/backgroundTerminals/clean", {{"threadId", threadId}}, out);
  }

  void onThreadNotification(std::string_view method, const Json& params, Output& out) {
    if (method == "turn/started") {
      const Json& begun = member(params, "turn");
      state_.activeTurnId = textAt(begun, "id");
      if (auto& turn = state_.turn; turn && !turn->command.empty() && turn->endedId.empty()) {
        // A review announces its reviewer's turn, and ends as the one that began that.
        turn->awaitedId = state_.activeTurnId =
            optionalTextAt(begun, "rootTurnId").value_or(state_.activeTurnId);
      }
      if (!state_.turn) {
        state_.turn = Turn{.awaitedId = state_.activeTurnId};
        out.events.emplace_back(TurnBegan{});
      } else if (state_.turn->stopping) {
        interrupt(out);
      }
    } else if (method == "turn/completed") {
      onTurnCompleted(member(params, "turn"), out);
    } else if (method == "thread/tokenUsage/updated") {
      onUsage(params, out);
    } else if (method == "turn/plan/updated") {
      out.events.emplace_back(todoUpdateOf(params));
    } else if (method == "error" && flagAt(params, "willRetry")) {
      state_.texts.close(ItemStatus::Cancelled, out);
      out.events.emplace_back(retryNotice(member(params, "error")));
    } else if (method == "hook/completed") {
      onHook(member(params, "run"), out);
    } else if (method == "model/rerouted") {
      out.events.emplace_back(ModelReported{textAt(params, "toModel")});
    }
  }

  // The same figures come again after a broken request and after a resume.
  void onUsage(const Json& params, Output& out) {
    const Json& figures = member(params, "tokenUsage");
    const std::int64_t total = integerAt(member(figures, "total"), "totalTokens").value_or(0);
    if (std::exchange(state_.totalTokens, total) == total || !state_.turn ||
        textAt(params, "turnId") != state_.activeTurnId) {
      return;
    }
    const Json& last = member(figures, "last");
    out.events.emplace_back(UsageSoFar{state_.turn->usage += usageOfRequest(last)});
    state_.background.onResponseOver(state_.threadId, out);
    if (const std::int64_t size = tokensAt(figures, "modelContextWindow"); size > 0) {
      out.events.emplace_back(ContextFill{tokensAt(last, "totalTokens"), size});
    }
  }

  /// The reply to `turn/start` is no proof: a message waits for the next model request, and an interrupt
  /// drops it.
  void onMessageTaken(const std::string& promptId, Output& out) {
    if (!promptId.empty()) {
      out.events.emplace_back(PromptSettled{promptId});
    }
    if (auto& turn = state_.turn) {
      turn->tookAny = true;
      if (const auto sent = std::ranges::find(turn->sent, promptId, &SentPrompt::promptId);
          sent != turn->sent.end()) {
        turn->sent.erase(sent);
      }
    }
  }

  void onHook(const Json& hook, Output& out) {
    const std::string& status = textAt(hook, "status");
    if (textAt(hook, "eventName") != "userPromptSubmit" || (status != "blocked" && status != "stopped") ||
        !state_.turn || state_.turn->sent.empty()) {
      return;
    }
    Turn& turn = *state_.turn;
    turn.blocked = blockedByHook("Codex", joinedText(arrayAt(hook, "entries"), " "));
    out.events.emplace_back(PromptSettled{turn.sent.front().promptId, PromptFate::Blocked});
    out.events.emplace_back(Notice{turn.blocked->message});
    turn.sent.erase(turn.sent.begin());
  }

  void onMessageReply(const rpc::Message& reply, Output& out) {
    if (!state_.turn || state_.turn->unanswered == 0) {
      return;
    }
    Turn& turn = *state_.turn;
    --turn.unanswered;
    const auto sent = reply.kind == rpc::Kind::Error
                          ? takeEntry(turn.sent, reply.id.get_ref<const std::string&>())
                          : std::nullopt;
    const bool isReturned = sent && !sent->promptId.empty();
    if (isReturned) {
      out.events.emplace_back(PromptSettled{sent->promptId, PromptFate::Returned});
    }
    if (reply.kind == rpc::Kind::Result) {
      turn.awaitedId = textAt(member(reply.body, "turn"), "id");
    } else if (turn.awaitedId.empty()) {
      turn.failure = turnFailure(reply.body, state_.windows.resetAt());
    } else {
      out.events.emplace_back(
          Notice{fmt::format("Codex did not take a message: {} {}", asSentence(textAt(reply.body, "message")),
                             isReturned ? "It goes back to the queue." : "Send it again.")});
    }
    endTurnIfOver(out);
  }

  void onTurnCompleted(const Json& ended, Output& out) {
    const std::string& status = textAt(ended, "status");
    state_.activeTurnId.clear();
    state_.texts.close(status == "completed" ? ItemStatus::Completed : ItemStatus::Interrupted, out);
    state_.texts = {};
    if (status == "interrupted") {
      state_.interruptedTurnId = textAt(ended, "id");
      endCommands(state_.threadId, out);
    }
    state_.background.onTurnOver(state_.threadId, status == "completed", out);
    if (!state_.turn) {
      return;
    }
    Turn& turn = *state_.turn;
    turn.endedId = textAt(ended, "id");
    // A review may fail before it has announced a turn.
    if (!turn.command.empty() && (turn.awaitedId.empty() || turn.awaitedId == turn.command)) {
      turn.awaitedId = turn.endedId;
    }
    turn.interrupted = status == "interrupted";
    turn.failure = status == "failed"
                       ? std::optional(turnFailure(member(ended, "error"), state_.windows.resetAt()))
                       : std::nullopt;
    endTurnIfOver(out);
  }

  void endTurnIfOver(Output& out) {
    Turn& turn = *state_.turn;
    if (turn.unanswered > 0 || (!turn.awaitedId.empty() && turn.awaitedId != turn.endedId)) {
      return;
    }
    if (!turn.failure && !turn.tookAny) {
      turn.failure = turn.blocked;
    }
    if (turn.failure && turn.failure->code == FailureCode::NotSignedIn) {
      // Only a new process is sure to see a new login.
      out.events.emplace_back(AgentFailed{std::move(*turn.failure)});
    } else {
      const auto unfailed = turn.interrupted ? TurnOutcome::Interrupted : TurnOutcome::Completed;
      out.events.emplace_back(TurnEnded{
          turn.failure ? TurnOutcome::Failed : unfailed, turn.failure, turn.usage,
          turn.endedId.empty() ? std::nullopt : std::optional(turn.endedId), turn.command == compactMethod});
    }
    state_.turn.reset();
  }

  State state_;
};

} // namespace

std::unique_ptr<Conversation> converse(State state) {
  return std::make_unique<CodexConversation>(std::move(state));
}

} // namespace t3::drivers::codex
