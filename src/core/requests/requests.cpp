#include "../step.hpp"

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

void Requests::apply(RequestOpened event) {
  if (!event.background) {
    step_.messages.noteWork();
  }
  const Agent& agent = *control_.agent;
  if (agent.phase >= AgentPhase::Interrupting) {
    return;
  }
  if (pending_.size() >= maxOpenItems) {
    addEffect(AnswerAgent{std::move(event.key), {.feedback = "Too many requests are waiting."}});
    return;
  }
  auto rule = findRule(context_.approvalRules, event, agent.setup.cwd);
  const Ruling ruling = rule ? context_.approvalRules[*rule].decision : Ruling::Ask;
  // In plan mode a rule must not allow what the mode forbids.
  if (ruling == Ruling::Ask ||
      (ruling == Ruling::Allow && agent.setup.interactionMode == InteractionMode::Plan)) {
    rule.reset();
  }
  if (const std::string reason = oneLine(event.reason); !reason.empty()) {
    event.prompt += fmt::format("{}\nReason: {}", event.prompt.ends_with('\n') ? "" : "\n",
                                ellipsize(reason, maxReasonCharacters));
  }
  open({.id = {context_.newId()}, .agentId = agent.id}, std::move(event), rule);
}

void Requests::askForCheck(std::string title, std::string text, RequestKind kind) {
  ask({.id = {context_.newId()}}, std::move(title), std::move(text), kind);
}

void Requests::askForLanding(std::string text) {
  ask({.id = {context_.newId()}, .isForLanding = true}, "Land this change", std::move(text),
      RequestKind::Permission);
}

void Requests::ask(Request request, std::string title, std::string text, RequestKind kind) {
  open(std::move(request), {.kind = kind, .prompt = std::move(text), .background = true});
  TurnItem& item = *step_.timeline.find(pending_.back().itemOrdinal);
  item.title = std::move(title);
  emit(item);
}

void Requests::mirror(std::vector<RemoteRequest> requests) {
  closeIf(RequestStatus::Cancelled, [&](const Request& each) {
    return std::ranges::count(requests, each.id, &RemoteRequest::id) == 0;
  });
  for (RemoteRequest& each : requests) {
    const bool known = std::ranges::count(pending_, each.id, &Request::id) > 0 ||
                       std::ranges::count(control_.remote->answers, each.id, &OwedAnswer::requestId) > 0;
    if (!known && pending_.size() < maxOpenItems) {
      open({.id = std::move(each.id), .agentId = {thread_.remoteChild->environmentId}},
           {.kind = each.kind, .prompt = std::move(each.text), .questions = std::move(each.questions)});
    }
  }
}

void Requests::open(Request request, RequestOpened event, std::optional<std::size_t> rule) {
  if (!rule) {
    step_.life.reactivate();
  }
  ItemDetail detail = ApprovalRequest{request.id, event.kind};
  if (event.kind == RequestKind::UserInput) {
    for (const Question& question : event.questions) {
      if (!event.prompt.contains(question.question)) {
        event.prompt += (event.prompt.empty() ? "" : "\n") + question.question;
      }
    }
    detail = UserInputRequest{request.id, std::move(event.questions)};
  }
  TurnItem& item = step_.timeline.open(std::move(detail), ItemStatus::Waiting,
                                       keepHeadAndTail(event.prompt, maxMessageBytes));
  item.background = event.background ? std::optional(true) : std::nullopt;
  if (const auto& task = control_.task; task && event.kind == RequestKind::UserInput) {
    std::string text = fmt::format(
        "Task {} (\"{}\") waits for the answer to a question. Answer it with t3_pending_request "
        "(threadId {}, requestId {}), or ask the user.\n<question>\n{}\n</question>",
        task->id.value, task->title, thread_.id.value, request.id.value, ellipsize(item.text, 2000));
    tell(task->parentThreadId, TaskAsked{{task->id, true, std::move(text)}});
  }
  request.key = std::move(event.key);
  request.kind = event.kind;
  add(std::move(request), item, rule);
}

/// A request that a rule answers is recorded without ever having been pending.
void Requests::add(Request request, TurnItem& item, std::optional<std::size_t> rule) {
  request.runId = item.runId;
  request.itemOrdinal = item.ordinal;
  request.createdAt = context_.now;
  Request& added = pending_.emplace_back(std::move(request));
  if (!rule) {
    emit(item);
    addEvent(RequestEvent{added});
    return;
  }
  const bool allows = context_.approvalRules[*rule].decision == Ruling::Allow;
  added.response = allows ? Response{Decision::Accept}
                          : Response{Decision::Decline, "The user's approval rules forbid this."};
  item.title = fmt::format("{} by approval rule {}", allows ? "Allowed" : "Denied", *rule + 1);
  if (!added.isOutside) {
    addEffect(AnswerAgent{added.key, *added.response});
  }
  close(pending_.end() - 1, RequestStatus::Resolved);
}

Result<> Requests::apply(AskSecret command) {
  if (!control_.agent || !state_.isWorking() || pending_.size() >= maxOpenItems) {
    return fail(ErrorCode::ParentNotActive, "Your turn has ended, or too many requests are waiting.");
  }
  step_.life.reactivate();
  // The agent does not wait for a link, so that request outlasts its turn and its process.
  const bool isLink = command.prompt.link.has_value();
  std::string text = fmt::format("A secret is needed: {}. {}", command.prompt.label, command.prompt.reason);
  auto questions = mapped(command.prompt.fields,
                          [](const std::string& field) { return Question{field, "Secret", field}; });
  UserInputRequest detail{command.requestId, std::move(questions), std::move(command.prompt)};
  TurnItem& item = step_.timeline.open(std::move(detail), ItemStatus::Waiting, std::move(text));
  item.background = isLink ? std::optional(true) : std::nullopt;
  const AgentId agentId = isLink ? AgentId{} : control_.agent->id;
  add({.id = command.requestId, .agentId = agentId, .kind = RequestKind::UserInput, .isSecret = true}, item);
  return {};
}

void Requests::apply(const ExpireSecret& command) {
  close(std::ranges::find(pending_, command.requestId, &Request::id), RequestStatus::Expired);
}

void Requests::apply(const RequestWithdrawn& event) {
  close(std::ranges::find(pending_, event.key, &Request::key), RequestStatus::Cancelled);
}

Result<> Requests::answerSecret(std::vector<Request>::iterator place, const Respond& command) {
  const bool accepts = command.response.decision < Decision::Decline;
  if (accepts && !command.secretSaved) {
    return invalid("The request is for a secret, which must stay out of the conversation. Give it with `t3 "
                   "answer {}`, or in t3d's app.",
                   place->id.value);
  }
  const bool isLink = place->isOwn();
  place->response = Response{command.response.decision, command.response.feedback};
  close(place, RequestStatus::Resolved);
  if (isLink) {
    // If the thread takes no message now, its agent finds the link in the list later.
    std::ignore = step_.queue.sendNews(fmt::format("From t3: the link that you asked for was {}. {}",
                                                   accepts ? "made" : "declined", command.response.feedback));
  }
  return {};
}

Result<> Requests::apply(AnswerPlan command) {
  if (!thread_.hasActionableProposedPlan || run_ || thread_.latestRunId.optional() != command.runId) {
    return fail(ErrorCode::RequestNotFound,
                "That plan no longer awaits an answer. `t3 inbox` shows what does.");
  }
  T3_TRY(command.message ? checkPrompt(command.message->text) : Result<>());
  T3_TRY(step_.queue.checkRoom());
  step_.timeline.dropPlan();
  T3_TRY(step_.life.apply(Organize{Arrangement::Visit}));
  if (command.approved) {
    step_.life.apply(Configure{.interactionMode = InteractionMode::Default});
  }
  return command.message ? step_.queue.apply(SendMessage{std::move(*command.message)}) : Result<>();
}

Result<> Requests::apply(Respond command) {
  const auto found = std::ranges::find(pending_, command.requestId, &Request::id);
  if (found == pending_.end()) {
    return fail(ErrorCode::RequestNotFound,
                "Request {} is not pending. It was answered, or its agent has ended.",
                command.requestId.value);
  }
  if (found->isSecret) {
    return answerSecret(found, command);
  }
  const TurnItem* shown = step_.timeline.find(found->itemOrdinal);
  const auto* asked = shown != nullptr ? std::get_if<UserInputRequest>(&shown->detail) : nullptr;
  if (asked != nullptr && command.response.decision < Decision::Decline) {
    T3_TRY(checkAnswers(asked->questions, command.response.answers));
  } else if (asked == nullptr && !command.response.answers.empty()) {
    return invalid("The request is an approval, not a question. Give a decision instead of answers.");
  }
  found->response = command.response;
  // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): closing erases it.
  const Request request = *found;
  close(found, RequestStatus::Resolved);
  if (request.isForLanding) {
    step_.landings.answer(command.response);
  } else if (request.isOwn()) {
    step_.checks.answer(command.response);
  } else if (request.isOutside) {
    if (command.response.decision == Decision::Cancel) {
      step_.turns.interrupt({.cause = {FailureCode::Stopped, "The run was stopped."}});
    }
  } else if (control_.remote) {
    step_.turns.answerRemote({request.id, std::move(command.response)});
  } else {
    addEffect(AnswerAgent{request.key, std::move(command.response)});
  }
  return {};
}

void Requests::close(std::vector<Request>::iterator place, RequestStatus status) {
  if (place == pending_.end()) {
    return;
  }
  Request request = std::move(*place);
  pending_.erase(place);
  if (control_.task && isQuestion(request) && std::ranges::none_of(pending_, isQuestion)) {
    tell(control_.task->parentThreadId, Acknowledge{control_.task->id});
  }
  request.status = status;
  request.resolvedAt = context_.now;
  if (request.isOutside) {
    settleOutside(request);
  }
  addEvent(RequestEvent{request});
  step_.timeline.close(request.itemOrdinal,
                       status == RequestStatus::Resolved ? ItemStatus::Completed : ItemStatus::Cancelled);
}

void Requests::closeIf(RequestStatus status, const std::function<bool(const Request&)>& which) {
  for (auto index = std::ssize(pending_); index-- > 0;) {
    if (which(pending_[index])) {
      close(pending_.begin() + index, status);
    }
  }
}

void Requests::closeAgents(RequestStatus status) {
  while (!std::ranges::all_of(pending_, &Request::isOwn)) {
    close(std::ranges::find_if_not(pending_, &Request::isOwn), status);
  }
}

} // namespace t3::core
