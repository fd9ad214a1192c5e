#include "step.hpp"

#include "t3/base/text.hpp"

#include <algorithm>

namespace t3::core {
namespace {

constexpr std::size_t maxReasonCharacters = 1000;

Result<> checkAnswers(const std::vector<Question>& questions, const Answers& answers) {
  for (const auto& [id, chosen] : answers) {
    if (std::ranges::find(questions, id, &Question::id) == questions.end()) {
      return invalid("The request has no question \"{}\". Key each answer by its question's id.",
                     ellipsize(id, 80));
    }
  }
  if (answers.empty()) {
    return invalid("The request is a question. Give answers, keyed by question id, or decline it.");
  }
  return {};
}

} // namespace

void Step::on(RequestOpened event) {
  if (!event.background) {
    noteWork();
  }
  const Agent& agent = *state_.control.agent;
  if (agent.phase >= AgentPhase::Interrupting) {
    return;
  }
  if (state_.pendingRequests.size() >= maxOpenItems) {
    decided_.effects.emplace_back(
        AnswerAgent{std::move(event.key), {.feedback = "Too many requests are waiting."}});
    return;
  }
  auto rule = findRule(context_.approvalRules, event, agent.setup.cwd);
  const Ruling ruling = rule ? context_.approvalRules[*rule].decision : Ruling::Ask;
  // In plan mode a rule must not allow what the mode forbids.
  if (ruling == Ruling::Ask ||
      (ruling == Ruling::Allow && agent.setup.interactionMode == InteractionMode::Plan)) {
    rule.reset();
    wake();
  }
  if (const std::string reason = oneLine(event.reason); !reason.empty()) {
    event.prompt += fmt::format("{}\nReason: {}", event.prompt.ends_with('\n') ? "" : "\n",
                                ellipsize(reason, maxReasonCharacters));
  }
  addRequest(std::move(event), agent.id, rule);
}

/// One with no agent's id is the daemon's own.
void Step::addRequest(RequestOpened event, AgentId agentId, std::optional<std::size_t> rule,
                      std::optional<RequestId> chosenId) {
  const RequestId id = chosenId ? std::move(*chosenId) : RequestId{context_.newId()};
  const bool isOutside = std::ranges::count(control_.outsideCommands, id, &OutsideCommand::id) > 0;
  ItemDetail detail = ApprovalRequest{id, event.kind};
  if (event.kind == RequestKind::UserInput) {
    for (const Question& question : event.questions) {
      if (!event.prompt.contains(question.question)) {
        event.prompt += (event.prompt.empty() ? "" : "\n") + question.question;
      }
    }
    detail = UserInputRequest{id, std::move(event.questions)};
  }
  TurnItem& item = addOpenItem(newItem(std::move(detail), ItemStatus::Waiting,
                                       keepHeadAndTail(event.prompt, maxMessageBytes)))
                       .item;
  if (event.background) {
    item.background = true;
  }
  if (const auto& task = control_.task; task && event.kind == RequestKind::UserInput) {
    tell(task->parentThreadId,
         TaskAsked{
             {task->id, true,
              fmt::format(
                  "Task {} (\"{}\") waits for the answer to a question. Answer it with t3_pending_request "
                  "(threadId {}, requestId {}), or ask the user.\n<question>\n{}\n</question>",
                  task->id.value, task->title, thread_.id.value, id.value, ellipsize(item.text, 2000))}});
  }
  if (!rule) {
    emit(item);
  }
  state_.pendingRequests.push_back({.id = id,
                                    .agentId = std::move(agentId),
                                    .runId = item.runId,
                                    .itemOrdinal = item.ordinal,
                                    .key = std::move(event.key),
                                    .kind = event.kind,
                                    .createdAt = context_.now,
                                    .isOutside = isOutside});
  if (rule) {
    answerByRule(*rule);
  } else {
    decided_.changes.emplace_back(RequestEvent{state_.pendingRequests.back()});
  }
}

/// Answers the newest request, which is so recorded without ever having been pending.
void Step::answerByRule(std::size_t rule) {
  const bool allows = context_.approvalRules[rule].decision == Ruling::Allow;
  Request& request = state_.pendingRequests.back();
  request.response = allows ? Response{Decision::Accept}
                            : Response{Decision::Decline, "The user's approval rules forbid this."};
  state_.openItems.back().item.title =
      fmt::format("{} by approval rule {}", allows ? "Allowed" : "Denied", rule + 1);
  if (!request.isOutside) {
    decided_.effects.emplace_back(AnswerAgent{request.key, *request.response});
  }
  closeRequest(state_.pendingRequests.size() - 1, RequestStatus::Resolved);
}

Result<> Step::apply(AskSecret command) {
  if (!control_.agent || !state_.isWorking() || state_.pendingRequests.size() >= maxOpenItems) {
    return fail(ErrorCode::ParentNotActive, "Your turn has ended, or too many requests are waiting.");
  }
  wake();
  // The agent does not wait for a link, so that request outlasts its turn and its process.
  const bool isLink = command.prompt.link.has_value();
  std::string text = fmt::format("A secret is needed: {}. {}", command.prompt.label, command.prompt.reason);
  std::vector<Question> questions;
  questions.reserve(command.prompt.fields.size());
  for (const std::string& field : command.prompt.fields) {
    questions.push_back({field, "Secret", field});
  }
  UserInputRequest detail{command.requestId, std::move(questions), std::move(command.prompt)};
  TurnItem& item = addOpenItem(newItem(std::move(detail), ItemStatus::Waiting, std::move(text))).item;
  item.background = isLink ? std::optional(true) : std::nullopt;
  emit(item);
  state_.pendingRequests.push_back({.id = std::move(command.requestId),
                                    .agentId = isLink ? AgentId{} : control_.agent->id,
                                    .runId = item.runId,
                                    .itemOrdinal = item.ordinal,
                                    .kind = RequestKind::UserInput,
                                    .createdAt = context_.now,
                                    .isSecret = true});
  decided_.changes.emplace_back(RequestEvent{state_.pendingRequests.back()});
  return {};
}

Result<> Step::apply(const ExpireSecret& command) {
  const auto& pending = state_.pendingRequests;
  if (const auto found = std::ranges::find(pending, command.requestId, &Request::id);
      found != pending.end()) {
    closeRequest(static_cast<std::size_t>(found - pending.begin()), RequestStatus::Expired);
  }
  return {};
}

/// Once the turn is over, no call is left to take the answer.
void Step::closeSecretRequests() {
  for (std::size_t index = state_.pendingRequests.size(); index-- > 0;) {
    if (const Request& request = state_.pendingRequests[index]; request.isSecret && !request.isOwn()) {
      closeRequest(index, RequestStatus::Cancelled);
    }
  }
}

void Step::closeLinkRequests() {
  for (std::size_t index = state_.pendingRequests.size(); index-- > 0;) {
    if (const Request& request = state_.pendingRequests[index]; request.isSecret && request.isOwn()) {
      closeRequest(index, RequestStatus::Cancelled);
    }
  }
}

Result<> Step::settleSecret(std::size_t index, Respond command) {
  Request& request = state_.pendingRequests[index];
  const bool accepts = command.response.decision < Decision::Decline;
  if (accepts && !command.secretSaved) {
    return invalid("The request is for a secret, which must stay out of the conversation. Give it with `t3 "
                   "answer {}`, or in t3d's app.",
                   request.id.value);
  }
  const bool isLink = request.isOwn();
  const std::string news = fmt::format("From t3: the link that you asked for was {}. {}",
                                       accepts ? "made" : "declined", command.response.feedback);
  request.response = Response{command.response.decision, std::move(command.response.feedback)};
  closeRequest(index, RequestStatus::Resolved);
  if (isLink) {
    // A thread that takes no message now finds the link in the list later.
    std::ignore =
        apply(SendMessage{.message = {{context_.newId()}, news, {CreatedBy::System, CreationSource::Server}},
                          .mode = SendMode::Auto,
                          .cause = SendCause::News});
  }
  return {};
}

Result<> Step::apply(AnswerPlan command) {
  if (!thread_.hasActionableProposedPlan || state_.activeRun ||
      thread_.latestRunId.optional() != command.runId) {
    return fail(ErrorCode::RequestNotFound,
                "That plan no longer awaits an answer. `t3 inbox` shows what does.");
  }
  if (command.message) {
    T3_TRY(checkPrompt(command.message->text));
  }
  if (thread_.archivedAt || state_.queue.size() >= maxQueuedRuns) {
    return fail(ErrorCode::ThreadNotSendable,
                "The thread is archived, or its queue is full. Fix that first.");
  }
  thread_.hasActionableProposedPlan = false;
  T3_TRY(apply(Organize{Arrangement::Visit}));
  T3_TRY(command.approved ? apply(Configure{.interactionMode = InteractionMode::Default}) : Result<>());
  return command.message ? apply(SendMessage{.message = std::move(*command.message)}) : Result<>();
}

void Step::on(const RequestWithdrawn& event) {
  const auto& pending = state_.pendingRequests;
  if (const auto found = std::ranges::find(pending, event.key, &Request::key); found != pending.end()) {
    closeRequest(static_cast<std::size_t>(found - pending.begin()), RequestStatus::Cancelled);
  }
}

Result<> Step::apply(Respond command) {
  auto& pending = state_.pendingRequests;
  const auto found = std::ranges::find(pending, command.requestId, &Request::id);
  if (found == pending.end()) {
    return fail(ErrorCode::RequestNotFound,
                "Request {} is not pending. It was answered, or its agent has ended.",
                command.requestId.value);
  }
  const bool accepts = command.response.decision < Decision::Decline;
  if (found->isSecret) {
    return settleSecret(static_cast<std::size_t>(found - pending.begin()), std::move(command));
  }
  const OpenItem* shown = state_.openItem(found->itemOrdinal);
  const auto* asked = shown != nullptr ? std::get_if<UserInputRequest>(&shown->item.detail) : nullptr;
  if (asked != nullptr && accepts) {
    T3_TRY(checkAnswers(asked->questions, command.response.answers));
  } else if (asked == nullptr && !command.response.answers.empty()) {
    return invalid("The request is an approval, not a question. Give a decision instead of answers.");
  }
  found->response = command.response;
  const bool isOwn = found->isOwn();
  const bool isOutside = found->isOutside;
  std::string key = found->key;
  closeRequest(static_cast<std::size_t>(found - pending.begin()), RequestStatus::Resolved);
  if (isOwn) {
    answerCheck(command.response);
  } else if (isOutside) {
    if (command.response.decision == Decision::Cancel) {
      interrupt({.cause = {FailureCode::Stopped, "The run was stopped."}});
    }
  } else if (control_.remote) {
    control_.remote->answers.push_back({command.requestId, std::move(command.response)});
  } else {
    decided_.effects.emplace_back(AnswerAgent{std::move(key), std::move(command.response)});
  }
  return {};
}

void Step::closeRequest(std::size_t index, RequestStatus status) {
  Request request = std::move(state_.pendingRequests[index]);
  state_.pendingRequests.erase(state_.pendingRequests.begin() + static_cast<std::ptrdiff_t>(index));
  const auto isQuestion = [](const Request& each) {
    return each.kind == RequestKind::UserInput && !each.isSecret;
  };
  if (control_.task && isQuestion(request) && std::ranges::none_of(state_.pendingRequests, isQuestion)) {
    tell(control_.task->parentThreadId, Acknowledge{control_.task->id});
  }
  request.status = status;
  request.resolvedAt = context_.now;
  if (request.isOutside) {
    settleOutside(request);
  }
  const std::int64_t ordinal = request.itemOrdinal;
  decided_.changes.emplace_back(RequestEvent{std::move(request)});
  closeItem(ordinal, status == RequestStatus::Resolved ? ItemStatus::Completed : ItemStatus::Cancelled);
}

void Step::closeRequests(RequestStatus status) {
  for (std::size_t index = 0; index < state_.pendingRequests.size();) {
    if (state_.pendingRequests[index].isOwn()) {
      ++index;
    } else {
      closeRequest(index, status);
    }
  }
}

} // namespace t3::core
