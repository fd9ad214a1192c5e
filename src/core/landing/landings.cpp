#include "../step.hpp"

namespace t3::core {
namespace {

/// Tickets are times, with room for this many in a millisecond.
constexpr std::int64_t ticketsPerTick = 1000;
constexpr std::size_t heldOutputBytes = 600;

std::int64_t ticketAfter(const std::optional<Landing>& last, Time now, std::int64_t position = 0) {
  return std::max(last ? last->ticket + 1 : 0, (now.time_since_epoch().count() * ticketsPerTick) + position);
}

/// Adds the commits that a repository got in an earlier trial, unless others' lie between those and new ones.
CommitSpan withEarlier(CommitSpan commits, const std::optional<CommitSpan>& earlier) {
  const auto keep = [](CommitSpan& now, const CommitSpan& then) {
    if (then.before != then.commit && (now.before == now.commit || now.before == then.commit)) {
      now.commit = now.before == now.commit ? then.commit : now.commit;
      now.before = then.before;
    }
  };
  if (earlier) {
    keep(commits, *earlier);
    for (std::size_t at = 0; at < commits.companions.size(); ++at) {
      keep(commits.companions[at], earlier->companions.at(at));
    }
  }
  return commits;
}

LandedChange recordOf(const PinnedChange& change, const CommitSpan& commits, bool pushed) {
  LandedChange landed{change.target, {commits.before, commits.commit}, pushed, change.check, change.size};
  for (std::size_t at = 0; const PinnedChange& each : change.companions) {
    landed.companions.push_back({each.target, commits.companions.at(at++), pushed, each.check, each.size});
  }
  return landed;
}

} // namespace

Result<> Landings::apply(RequestLanding command) {
  if (landing_ && !hasEnded(landing_->stage) &&
      (landing_->stage != LandingStage::Waiting || landing_->change)) {
    return invalid("The thread is being landed already. `t3 land list` shows how far that is.");
  }
  if (!control_.worktree || thread_.archivedAt) {
    return invalid("Only a thread that is not archived, and has a worktree of its own, can be landed.");
  }
  if (command.change && (!isIdle() || step_.life.awaited() || control_.intent)) {
    return invalid("Thread {} is still working. Wait for it, or stop it.", thread_.id.value);
  }
  const std::int64_t ticket = ticketAfter(landing_, context_.now, command.position);
  const auto isUndo = [](const std::optional<PinnedChange>& change) { return change && change->isUndo; };
  const bool goesOn = landing_ && isUndo(landing_->change) == isUndo(command.change);
  landing_ = Landing{.options = std::move(command.options),
                     .ticket = ticket,
                     .runCount = thread_.runCount,
                     .moved = goesOn ? landing_->moved : std::nullopt};
  landing_->leftWork =
      command.change && command.change->isUndo && !thread_.settledAt && thread_.state != WorkState::Landed;
  step_.life.reactivate();
  setStage(LandingStage::Waiting);
  if (command.obstacle) {
    hold(*command.obstacle);
  } else if (command.change) {
    take(std::move(*command.change));
  }
  return {};
}

Result<> Landings::apply(CancelLanding /*command*/) {
  if (!landing_ || (hasEnded(landing_->stage) && landing_->stage != LandingStage::Held)) {
    return invalid("The thread is not being landed. `t3 land list` shows those that are.");
  }
  if (landing_->isCommitted()) {
    return invalid(
        "The change has passed, and is on its branch or about to be. `t3 land undo` takes it back.");
  }
  end(LandingStage::Cancelled, "The landing was cancelled.");
  return {};
}

Result<> Landings::expect(std::int64_t ticket, LandingStage first, LandingStage last) const {
  const bool fits =
      landing_ && landing_->ticket == ticket && landing_->stage >= first && landing_->stage <= last;
  return fits ? Result<>() : invalid("The landing has moved on.");
}

void Landings::setStage(LandingStage stage) {
  landing_->stage = stage;
  touch();
  digest_ = {stage, context_.now, landing_->change ? landing_->change->target : landing_->options.into,
             onlyIf(stage >= LandingStage::Cleaning, landing_->commit).value_or(std::nullopt),
             landing_->attempts};
}

Result<> Landings::apply(ChangePinned input) {
  T3_TRY(expect(input.ticket, LandingStage::Pinning, LandingStage::Pinning));
  take(std::move(input.change));
  return {};
}

void Landings::take(PinnedChange change) {
  const LandingOptions& options = landing_->options;
  const bool isUnseen = options.byAgent || options.standing;
  const bool isUnapproved = options.needsApproval || (change.check && !change.check->approved) ||
                            (isUnseen && change.editsProjectFile);
  const bool isPublished = landing_->commit && landing_->change && landing_->change->id == change.id;
  landing_->change = std::move(change);
  landing_->place = {};
  landing_->conflicts.reset();
  if (landing_->change->size.files == 0) {
    end(LandingStage::Empty,
        fmt::format("It has no change to land{}.", options.push ? ", so nothing was pushed" : ""));
    // Its work has reached the target in some other way.
    if (thread_.changed && !options.standing) {
      settleIfDone();
    }
  } else if (isUnapproved && !landing_->approved && !isPublished) {
    setStage(LandingStage::Approval);
    step_.requests.askForLanding(describeApproval(thread_, *landing_));
  } else {
    passApproval();
  }
}

void Landings::answer(const Response& response) {
  if (response.decision < Decision::Decline) {
    landing_->approved = true;
    passApproval();
  } else {
    end(LandingStage::Cancelled,
        std::string(trim("The user did not allow the landing. " + response.feedback)));
  }
}

void Landings::passApproval() {
  landing_->options.reviewer && !landing_->change->isUndo ? setStage(LandingStage::Review) : enqueue();
}

void Landings::enqueue() {
  setStage(landing_->options.byPullRequest ? LandingStage::Publishing : LandingStage::Queued);
}

Result<> Landings::apply(MoveInQueue input) {
  T3_TRY(expect(input.ticket, LandingStage::Queued, LandingStage::Moving));
  landing_->place = std::move(input.place);
  setStage(input.stage);
  // While the target was moving, the thread could not stop its landing.
  if (input.stage != LandingStage::Moving && (thread_.archivedAt || thread_.deletedAt)) {
    end(LandingStage::Cancelled, "The thread was put away before it landed.");
  }
  return {};
}

Result<> Landings::apply(LandingFailed input) {
  T3_TRY(expect(input.ticket, LandingStage::Pinning, LandingStage::PullRequest));
  const Setback& setback = landing_->setback.emplace(std::move(input.setback));
  const bool isUndo = landing_->change && landing_->change->isUndo;
  if (setback.kind == SetbackKind::Obstacle || isUndo || landing_->attempts > maxSendBacks ||
      control_.paused || thread_.archivedAt || thread_.deletedAt) {
    const std::string_view tail = lastBytes(trim(setback.output), heldOutputBytes);
    hold(setback.reason + (tail.empty() ? "" : fmt::format(" It ends: \"{}\".", tail)));
  } else if (setback.tip) {
    setStage(LandingStage::Returning);
    step_.turns.stop({FailureCode::Stopped, "The thread's target is merged into its worktree."});
    std::ignore = step_.workspace.apply(RestoreWorktree{});
  } else {
    sendBack({});
  }
  return {};
}

Result<> Landings::apply(const TargetMerged& input) {
  T3_TRY(expect(input.ticket, LandingStage::Returning, LandingStage::Returning));
  retarget(false);
  std::vector<std::string> paths = input.conflicts.paths;
  for (std::size_t at = 0; const OpenConflicts& more : input.conflicts.companions) {
    const std::string& place = companionsOf(thread_)[at++].place;
    std::ranges::transform(more.paths, std::back_inserter(paths),
                           [&](const std::string& path) { return place + "/" + path; });
  }
  landing_->conflicts = onlyIf(!paths.empty(), input.conflicts);
  sendBack(paths);
  return {};
}

void Landings::retarget(bool retired) {
  step_.workspace.apply(FollowLanding{landing_->change->target, retired});
  for (std::size_t at = 0; const PinnedChange& change : landing_->change->companions) {
    tell(companionsOf(thread_)[at++].threadId, FollowLanding{change.target, retired});
  }
}

void Landings::sendBack(const std::vector<std::string>& conflicts) {
  const std::string text = describeSendBack(*landing_, conflicts);
  ++landing_->attempts;
  awaitWork();
  if (const auto sent = step_.queue.sendNews(text); !sent) {
    hold(fmt::format("{} It could not go back to its agent. {}", landing_->setback->reason,
                     sent.error().message));
  }
  landing_->runCount = thread_.runCount;
}

void Landings::awaitWork() {
  landing_->ticket = ticketAfter(landing_, context_.now);
  landing_->reason.clear();
  setStage(LandingStage::Waiting);
  step_.requests.closeIf(RequestStatus::Cancelled, &Request::isForLanding);
}

Result<> Landings::apply(PullRequestPublished input) {
  T3_TRY(expect(input.ticket, LandingStage::Publishing, LandingStage::Publishing));
  T3_TRY(step_.watches.apply(LinkPullRequests{{input.id}}));
  landing_->pullRequest = input.id;
  landing_->commit = std::move(input.commit);
  if (const auto watched = step_.watches.apply(WatchPullRequest{input.id, WatchUntil::Merged}); !watched) {
    hold(watched.error().message);
  } else {
    setStage(LandingStage::PullRequest);
  }
  return {};
}

Result<> Landings::apply(PartlyLanded input) {
  T3_TRY(expect(input.ticket, LandingStage::Moving, LandingStage::Moving));
  edit(landing_->moved) = withEarlier(std::move(input.commits), landing_->moved);
  if (!landing_->change->isUndo) {
    landed_ = recordOf(*landing_->change, *landing_->moved, landing_->options.push);
  }
  return {};
}

Result<> Landings::apply(ChangeLanded input) {
  T3_TRY(expect(input.ticket, LandingStage::Queued, LandingStage::PullRequest));
  const PinnedChange& change = landing_->change.value();
  const auto moved = std::exchange(edit(landing_->moved), std::nullopt);
  input.commits = input.commits ? std::optional(withEarlier(*input.commits, moved)) : moved;
  if (!input.commits) {
    end(LandingStage::Empty, fmt::format("{} has all of it already{}.", change.target,
                                         landing_->options.push ? ", so nothing was pushed" : ""));
    settleIfDone();
    return {};
  }
  const auto gained = std::ranges::find_if(input.commits->companions,
                                           [](const CommitSpan& each) { return each.before != each.commit; });
  const bool isElsewhere =
      input.commits->before == input.commits->commit && gained != input.commits->companions.end();
  landing_->commit = isElsewhere ? gained->commit : input.commits->commit;
  landing_->place = {};
  landing_->setback.reset();
  conflicts_.reset();
  const bool isChecked =
      change.check || landing_->options.byPullRequest ||
      std::ranges::any_of(change.companions, [](const PinnedChange& each) { return each.check.has_value(); });
  const char* unchecked = thread_.checkVerdict == Verdict::Failed ? "Its check had failed, and was left out. "
                                                                  : "It had no check. ";
  landing_->reason = trim((isChecked ? "" : unchecked) + input.note);
  landed_ = onlyIf(!change.isUndo, recordOf(change, *input.commits,
                                            landing_->options.push || landing_->options.byPullRequest));
  if (thread_.deletedAt) {
    setStage(LandingStage::Landed);
    return {};
  }
  if (const std::string more = describeCompanions(thread_, change, *input.commits); !more.empty()) {
    landing_->reason = trim(more + " " + landing_->reason);
  }
  notice(trim(describeLanded(*landing_) + " " + landing_->reason));
  setStage(change.isUndo ? LandingStage::Undone : LandingStage::Cleaning);
  step_.watches.endAll();
  if (!run_) {
    step_.turns.stopIdle({FailureCode::Stopped, "The thread has landed."});
  }
  settleIfDone();
  return {};
}

Result<> Landings::apply(const LandingCleaned& input) {
  T3_TRY(expect(input.ticket, LandingStage::Cleaning, LandingStage::Cleaning));
  retarget(input.retired);
  if (!input.note.empty() && !thread_.deletedAt) {
    notice(input.note);
    landing_->reason = trim(landing_->reason + " " + input.note);
  }
  landing_->leftWork = input.leftWork;
  if (input.leftWork && !thread_.deletedAt) {
    step_.life.reactivate();
  }
  setStage(LandingStage::Landed);
  if (isIdle()) {
    step_.scripts.windUp();
  }
  return {};
}

void Landings::apply(const ConflictsFound& input) {
  const auto found = onlyIf(input.conflicts != Conflicts{}, input.conflicts);
  if (found != conflicts_ && !thread_.deletedAt && !thread_.archivedAt && !thread_.settledAt) {
    edit(conflicts_) = found;
  }
}

void Landings::end(LandingStage stage, std::string reason) {
  landing_->reason = std::move(reason);
  if (landing_->moved && landing_->change) {
    landing_->reason += describePartlyLanded(thread_, *landing_->moved);
  }
  landing_->commit.reset();
  landing_->place = {};
  setStage(stage);
  step_.requests.closeIf(RequestStatus::Cancelled, &Request::isForLanding);
  // The thread was settled before the undo was asked for.
  if (landing_->change && landing_->change->isUndo && stage != LandingStage::Held) {
    settleIfDone();
  }
}

void Landings::settleIfDone() {
  if (isIdle() && !landing_->leftWork && !thread_.settledAt && !thread_.deletedAt &&
      !thread_.autoSettleDisabledAt) {
    step_.life.autoSettle();
  }
}

void Landings::hold(const std::string& reason) {
  end(LandingStage::Held, oneLine(reason));
  if (!thread_.deletedAt) {
    step_.life.reactivate();
    step_.timeline.addClosed(ErrorReport{FailureCode::LandingHeld}, ItemStatus::Failed,
                             "The landing is held. " + landing_->reason);
  }
}

void Landings::stop(const Failure& cause) {
  const bool awaitsFirstWork = landing_ && landing_->stage == LandingStage::Waiting &&
                               landing_->attempts == 1 && !landing_->pullRequest;
  if (landing_ && !hasEnded(landing_->stage) && !landing_->isCommitted() && !awaitsFirstWork) {
    end(LandingStage::Cancelled, cause.message);
  }
}

void Landings::noteMessage(const SendMessage& command) {
  if (!landing_ || command.cause == SendCause::News || landing_->isCommitted()) {
    return;
  }
  const LandingOptions& options = landing_->options;
  const bool isAgents = command.message.origin.createdBy == CreatedBy::Agent || command.message.sender;
  if (landing_->stage == LandingStage::Waiting && !options.standing && !options.byPullRequest) {
    cancelForNewWork();
  } else if (command.cause == SendCause::Schedule || (isAgents && !options.byAgent)) {
    doubt();
  }
}

void Landings::doubt() {
  if (landing_ && !landing_->isCommitted()) {
    edit(landing_->options).needsApproval = true;
    landing_->approved = false;
  }
}

void Landings::cancelForNewWork() {
  end(LandingStage::Cancelled, "The thread was given more to do before it landed. Land it again after that.");
  notice(landing_->reason);
}

void Landings::noteNewRun() {
  landing_->runCount = thread_.runCount;
  const LandingStage stage = landing_->stage;
  if (stage == LandingStage::Waiting) {
    dirty_ = true;
  } else if ((stage == LandingStage::Publishing || stage == LandingStage::PullRequest) &&
             !landing_->change->isUndo) {
    awaitWork();
  } else if (stage == LandingStage::Approval && landing_->pullRequest && !landing_->change->isUndo) {
    landing_->change.reset();
    awaitWork();
  } else if (landing_->options.standing &&
             (!hasEnded(stage) || stage == LandingStage::Empty || stage == LandingStage::Held)) {
    landing_->attempts = 1;
    landing_->setback.reset();
    landing_->change.reset();
    landing_->approved = false;
    awaitWork();
  } else if (!hasEnded(stage)) {
    cancelForNewWork();
  } else {
    // One that has not landed stays on record, or whoever waits for it would be shown an earlier one.
    edit(digest_).reset();
    landing_->stage = stage == LandingStage::Held ? LandingStage::Cancelled : stage;
    if (stage == LandingStage::Landed) {
      landing_.reset();
    }
  }
}

/// A forced landing does not wait for the thread's own check to pass.
WorkState Landings::stateOfWork() const {
  const WorkState work = step_.life.stateOfWork();
  const bool isExcused =
      landing_->options.force && landing_->setback && thread_.checkVerdict == Verdict::Failed;
  return work == WorkState::Failed && isExcused ? WorkState::Ready : work;
}

void Landings::drive() {
  if (conflicts_ && (thread_.archivedAt || thread_.settledAt) && !thread_.deletedAt) {
    edit(conflicts_).reset();
  }
  if (landing_ && !landing_->isCommitted() && thread_.runCount != landing_->runCount) {
    noteNewRun();
  }
  if (!landing_ || hasEnded(landing_->stage) || landing_->isCommitted()) {
    return;
  }
  if (thread_.archivedAt || thread_.deletedAt || thread_.settledAt) {
    end(LandingStage::Cancelled, "The thread was put away before it landed.");
  } else if (landing_->stage != LandingStage::Waiting) {
    if (control_.intent && control_.intent->kind <= IntentKind::Apply) {
      end(LandingStage::Cancelled,
          "Its files were changed before it landed. Look at them, and land it again.");
    }
  } else if (const WorkState work = stateOfWork(); work == WorkState::Failed && landing_->setback) {
    hold(fmt::format("{} Its agent has not fixed that. {}", landing_->setback->reason,
                     thread_.lastError.value_or("Its turn was stopped.")));
  } else if ((work == WorkState::Ready || work == WorkState::NoChange) && thread_.latestRunStartedAt &&
             !control_.task) {
    landing_->ticket = ticketAfter(landing_, context_.now);
    setStage(LandingStage::Pinning);
  }
}

} // namespace t3::core
