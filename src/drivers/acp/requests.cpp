#include "requests.hpp"

#include "../launch.hpp"
#include "../saved_state.hpp"
#include "../translate.hpp"
#include "cursor.hpp"
#include "own_tools.hpp"
#include "tools.hpp"

#include "t3/base/hash.hpp"
#include "t3/base/text.hpp"

namespace t3::drivers::acp {
namespace {

using core::Decision;
using core::RequestKind;
using core::RuntimeMode;

constexpr std::size_t maxFollowUpBytes = 64U << 10U;

/// The kinds of option that carry out a decision, the best first. None grants more than was decided.
std::vector<std::string> kindsFor(Decision decision) {
  switch (decision) {
  case Decision::Accept:
    return {"allow_once"};
  case Decision::AcceptForSession:
  case Decision::AcceptAlways:
    return {"allow_always", "allow_once"};
  case Decision::Decline:
    return {"reject_once", "reject_always"};
  case Decision::Cancel:
    break;
  }
  return {};
}

Json permissionAnswer(const OpenRequest& request, Decision decision) {
  for (const std::string& kind : kindsFor(decision)) {
    if (const auto option = request.options.find(kind); option != request.options.end()) {
      return {{"outcome", {{"outcome", "selected"}, {"optionId", option->second}}}};
    }
  }
  return {{"outcome", {{"outcome", "cancelled"}}}};
}

Json formAnswer(const OpenRequest& request, const core::Response& response) {
  if (request.isCursors) {
    return cursorAnswer(request, response);
  }
  if (response.decision == Decision::Decline || response.decision == Decision::Cancel) {
    return {{"action", nameOf(response.decision)}};
  }
  return {{"action", "accept"}, {"content", formContent(request.fields, response.answers)}};
}

void reply(const OpenRequest& request, const core::Response& response, Output& out) {
  Json answer = request.isForm ? formAnswer(request, response) : permissionAnswer(request, response.decision);
  // The protocol has no place of its own for a reason.
  if (!response.feedback.empty()) {
    answer["_meta"]["feedback"] = response.feedback;
  }
  out.lines.push_back(wire.result(parseJson(request.id).value_or(nullptr), std::move(answer)));
}

void open(State& state, OpenRequest request, core::RequestOpened event, Output& out) {
  if (state.turn.interrupting || state.requests.size() >= maxTracked) {
    reply(request, {Decision::Cancel}, out);
    return;
  }
  event.key = fmt::format("request-{}", ++state.lastKey);
  state.requests.emplace(event.key, std::move(request));
  out.events.emplace_back(std::move(event));
}

bool editsOnlyWithin(const Tool& tool, const Path& folder) {
  return tool.kind == "edit" && !tool.paths.empty() && std::ranges::all_of(tool.paths, [&](const auto& path) {
           const Path relative = (folder / path).lexically_normal().lexically_relative(folder);
           // What is under .git can run commands.
           return !relative.empty() && *relative.begin() != ".." &&
                  std::ranges::count(relative, Path(".git")) == 0;
         });
}

/// Nothing if a person must decide.
std::optional<Decision> decisionOfMode(const State& state, const Tool& tool) {
  if (state.setup.interactionMode == core::InteractionMode::Plan) {
    return changesFiles(tool) || tool.kind == "switch_mode" ? std::optional(Decision::Decline) : std::nullopt;
  }
  const RuntimeMode mode = state.setup.runtimeMode;
  if (state.agentHasMode || state.turn.interrupting || mode == RuntimeMode::ApprovalRequired) {
    return std::nullopt;
  }
  if (mode == RuntimeMode::FullAccess) {
    return Decision::AcceptForSession;
  }
  // There is no reviewer to stand in for a person, so `auto` grants no more than `auto-accept-edits`.
  return editsOnlyWithin(tool, state.setup.cwd) ? std::optional(Decision::Accept) : std::nullopt;
}

/// Copilot shows only in the arguments of a call that it would leave its sandbox.
std::optional<Asking> askingOf(State& state, const Json& call) {
  if (state.dialect == Dialect::Gemini) {
    return std::exchange(state.asking, std::nullopt);
  }
  const auto known = state.tools.find(textAt(call, "toolCallId"));
  const Json announced = parseJson(known == state.tools.end() ? "" : known->second.input).value_or(nullptr);
  for (const Json* input : {&announced, &member(call, "rawInput")}) {
    if (flagAt(*input, "requestSandboxBypass")) {
      return Asking{"It asks to leave its sandbox. " + textAt(*input, "requestSandboxBypassReason")};
    }
  }
  return Asking{};
}

/// Nothing if a person must decide. Without `asking`, it is not known whether the user's rules were checked.
std::optional<Decision> decisionOn(const State& state, const Json& call, const Tool& tool,
                                   const std::optional<Asking>& asking) {
  const bool isFree = !state.turn.interrupting && (!asking || asking->reason.empty());
  if (isFree && isOwnTool(state, call, tool)) {
    return Decision::Accept;
  }
  const auto decision = decisionOfMode(state, tool);
  if (decision == Decision::Decline) {
    return decision;
  }
  if (!isFree || !asking) {
    return std::nullopt;
  }
  if (asking->warning.empty()) {
    return decision;
  }
  // In our sandbox a risky command can harm no more than any other.
  const bool isHarmless = asksNothing(state.setup) && state.setup.sandbox != core::Sandbox::None;
  return isHarmless ? std::optional(Decision::Accept) : std::nullopt;
}

std::string reasonIn(const State& state, const Json& call) {
  if (const Json& input = member(call, "rawInput");
      state.dialect == Dialect::OpenCode && (input.contains("parentDir") || input.contains("directories"))) {
    return "It reaches outside the agent's folder.";
  }
  std::vector<std::string> texts;
  for (const Json& content : arrayAt(call, "content")) {
    std::string text = textAt(member(content, "content"), "text");
    // Gemini CLI gives the folder of every command, and then what the model says of it in brackets.
    if (const std::string usual = fmt::format("[current working directory {}]", state.setup.cwd);
        text.starts_with(usual)) {
      text = trim(std::string(text, usual.size()));
      text = text.starts_with('(') && text.ends_with(')') ? text.substr(1, text.size() - 2) : text;
    }
    texts.push_back(std::move(text));
  }
  return joinedText(texts, " ");
}

/// The same for the same command, or for any change of the same files.
std::string digestOf(const core::RequestOpened& request) {
  const Json subject = request.paths.empty() ? Json(request.prompt) : Json(request.paths);
  return toHex(sha256(dumpJson(Json::array({request.tool, subject, request.needsPerson}))));
}

OpenRequest requestOf(const State& state, const rpc::Message& message) {
  const std::string& session = textAt(message.body, "sessionId");
  const bool ofChild = std::ranges::count(state.children, session, &Child::key) > 0;
  return {.id = dumpJson(message.id), .child = ofChild ? session : ""};
}

/// What the protocol cannot say to the agent.
void noteAnswer(State& state, const OpenRequest& request, const core::Response& response) {
  const Decision decision = response.decision;
  if ((decision == Decision::AcceptForSession || decision == Decision::AcceptAlways) && !request.isForm &&
      !request.options.contains("allow_always")) {
    remember(state.allowed, request.digest);
  }
  if (decision == Decision::Decline && !response.feedback.empty() && state.dialect != Dialect::Scripted &&
      state.step == Step::Prompt) {
    state.turn.followUp = keepHeadAndTail(fmt::format("{}I declined your request, for this reason: {}\n",
                                                      state.turn.followUp, response.feedback),
                                          maxFollowUpBytes);
  }
}

void takePermissionRequest(State& state, const rpc::Message& message, Output& out) {
  OpenRequest request = requestOf(state, message);
  for (const Json& option : arrayAt(message.body, "options")) {
    request.options.emplace(textAt(option, "kind"), textAt(option, "optionId"));
  }
  // OpenCode's "always" is for all commands that begin alike, or all files, and outranks the user's `deny`.
  if (state.dialect == Dialect::OpenCode) {
    request.options.erase("allow_always");
  }
  Output unshown;
  const Json& call = member(message.body, "toolCall");
  const auto asking = askingOf(state, call);
  const Tool tool = updateTool(state, call, request.child.empty() ? out : unshown);
  auto decision = decisionOn(state, call, tool, asking);
  auto approval = approvalOf(tool);
  if (approval) {
    const std::string marks = asking ? joinedText(std::vector{asking->reason, asking->warning}, " ") : "";
    approval->needsPerson = !marks.empty();
    approval->reason = marks.empty() ? reasonIn(state, call) : marks;
    request.digest = digestOf(*approval);
  }
  if (!decision && !state.turn.interrupting && std::ranges::count(state.allowed, request.digest) > 0) {
    decision = Decision::Accept;
  }
  // An agent may store "always", which would outlast a later change of mode.
  if (decision == Decision::AcceptForSession && request.options.contains("allow_once")) {
    decision = Decision::Accept;
  }
  if (decision && (decision != Decision::Accept || request.options.contains("allow_once"))) {
    reply(request, {*decision}, out);
  } else if (approval) {
    open(state, std::move(request), std::move(*approval), out);
  } else {
    out.events.emplace_back(
        core::Notice{"A request was declined, because it was too long to be shown whole."});
    reply(request, {Decision::Decline}, out);
  }
}

void takeForm(State& state, const rpc::Message& message, Output& out) {
  OpenRequest request = requestOf(state, message);
  request.isForm = true;
  request.isCursors = message.method == cursorQuestion;
  core::RequestOpened event{.prompt = textAt(message.body, request.isCursors ? "title" : "message"),
                            .questions =
                                request.isCursors
                                    ? cursorQuestionsOf(message.body, request)
                                    : formQuestions(textAt(message.body, "message"),
                                                    member(message.body, "requestedSchema"), request.fields)};
  event.kind = event.questions.empty() ? RequestKind::McpElicitation : RequestKind::UserInput;
  open(state, std::move(request), std::move(event), out);
}

void withdraw(State& state, const std::string& key, Output& out) {
  out.events.emplace_back(core::RequestWithdrawn{key});
  answerRequest(state, key, {Decision::Cancel}, out);
}

} // namespace

void takeRequest(State& state, const rpc::Message& message, Output& out) {
  if (message.method == "session/request_permission") {
    takePermissionRequest(state, message, out);
  } else if (message.method == cursorPlan) {
    out.lines.push_back(wire.result(message.id, takeCursorPlan(state, message.body, out)));
  } else if (message.method == cursorTodos) {
    takeCursorTodos(state, message.body, out);
    out.lines.push_back(wire.result(
        message.id, {{"outcome", {{"outcome", "accepted"}, {"todos", arrayAt(message.body, "todos")}}}}));
  } else if (message.method != "elicitation/create" && message.method != cursorQuestion) {
    out.lines.push_back(
        wire.error(message.id, rpc_codes::methodNotFound, "This client does not offer that method."));
  } else if (optionalTextAt(message.body, "mode").value_or("form") == "form") {
    takeForm(state, message, out);
  } else {
    out.lines.push_back(wire.error(message.id, rpc_codes::invalidParams, "This client shows only forms."));
  }
}

void answerRequest(State& state, const std::string& key, const core::Response& response, Output& out) {
  if (const auto request = state.requests.extract(key)) {
    reply(request.mapped(), response, out);
    noteAnswer(state, request.mapped(), response);
  }
}

void withdrawRequest(State& state, const Json& id, Output& out) {
  const auto found =
      std::ranges::find(state.requests, dumpJson(id), [](const auto& entry) { return entry.second.id; });
  if (found != state.requests.end()) {
    withdraw(state, found->first, out);
  }
}

void withdrawAllRequests(State& state, Output& out) {
  while (!state.requests.empty()) {
    withdraw(state, state.requests.begin()->first, out);
  }
}

void withdrawTurnRequests(State& state, Output& out) {
  for (auto next = state.requests.begin(); next != state.requests.end();) {
    const auto& [key, request] = *next++;
    if (findEntry(state.children, request.child) == nullptr) {
      withdraw(state, key, out);
    }
  }
}

void cancelTurn(State& state, Output& out) {
  if (state.inTurn() && !std::exchange(state.turn.interrupting, true)) {
    out.lines.push_back(wire.notification("session/cancel", {{"sessionId", state.sessionId}}));
  }
  withdrawAllRequests(state, out);
}

} // namespace t3::drivers::acp
