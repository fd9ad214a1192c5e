#include "t3/core/landing_queue.hpp"

#include "t3/base/ranges.hpp"

namespace t3::core {
namespace {

/// After so many changes in a row have failed, the next is tried alone: splitting would cost more.
constexpr std::int64_t failuresBeforeSingles = 2;

bool goesAlone(const Landing& landing) {
  return landing.place.failuresAhead >= failuresBeforeSingles || !landing.change->companions.empty() ||
         (landing.setback && landing.setback->kind == SetbackKind::Check);
}

/// Applies news of one trial to the queue as it is now, which some of the trial's changes may have left.
class Judge {
public:
  Judge(const LandingQueue& queue, const TrialNews& news) : queue_(queue), news_(news) {
    for (const Placed& placed : news.trial) {
      const QueueEntry* entry = findBy(queue, placed.threadId, &QueueEntry::threadId);
      if (entry != nullptr && entry->landing.ticket == placed.ticket) {
        members_.emplace_back(entry, &placed);
      }
    }
  }

  QueueDecision run() {
    switch (news_.event) {
    case TrialEvent::Built:
    case TrialEvent::Passed:
      advance();
      break;
    case TrialEvent::Failed:
      split(news_.trial.size() > 1);
      break;
    case TrialEvent::Moved:
      for (const auto& [entry, placed] : members_) {
        give(*entry, ChangeLanded{placed->ticket, placed->commits, news_.setback.reason});
      }
      break;
    case TrialEvent::Raced:
      retry();
      break;
    case TrialEvent::Blocked:
      split(news_.mayBeOne && news_.trial.size() > 1);
      break;
    }
    return std::move(decision_);
  }

private:
  void give(const QueueEntry& entry, Input input) {
    decision_.inputs.emplace_back(entry.threadId, std::move(input));
  }

  void move(const QueueEntry& entry, LandingStage stage, QueuePlace place) {
    give(entry, MoveInQueue{entry.landing.ticket, stage, std::move(place)});
  }

  /// What a change does on top of others counts only if they land, so then it waits for the next trial.
  void advance() {
    const bool isWhole = members_.size() == news_.trial.size();
    const auto hasCommits = [](const Placed& placed) { return placed.commits.has_value(); };
    const Placed* firstPlaced = std::to_address(std::ranges::find_if(news_.trial, hasCommits));
    const bool passed = news_.event == TrialEvent::Passed;
    for (const auto& [entry, placed] : members_) {
      QueuePlace place = entry->landing.place;
      if (placed->commits && isWhole) {
        place.commits = passed ? placed->commits : std::nullopt;
        move(*entry, passed ? LandingStage::Moving : LandingStage::Checking, std::move(place));
        decision_.goesOn = true;
      } else if (placed < firstPlaced && placed->setback) {
        give(*entry, LandingFailed{placed->ticket, *placed->setback});
      } else if (placed < firstPlaced) {
        give(*entry, ChangeLanded{placed->ticket});
      } else if (entry->landing.stage != LandingStage::Queued) {
        move(*entry, LandingStage::Queued, std::move(place));
      }
    }
  }

  /// The trial's changes become the only suspects, or else they have failed.
  void split(bool isUnsure) {
    const auto isMember = [&](const QueueEntry& entry) {
      return std::ranges::count(members_, &entry, &Member::first) > 0;
    };
    const bool isCulprit = !isUnsure && news_.event == TrialEvent::Failed && !members_.empty();
    std::int64_t failures = isCulprit ? members_.front().first->landing.place.failuresAhead + 1 : 0;
    for (const QueueEntry& entry : queue_) {
      const QueuePlace& place = entry.landing.place;
      if (isMember(entry) && !isUnsure) {
        give(entry, LandingFailed{entry.landing.ticket, news_.setback});
      } else if (isMember(entry) || place.isSuspect || failures > 0) {
        move(entry, LandingStage::Queued,
             {isMember(entry), std::max(place.failuresAhead, std::exchange(failures, 0)), place.races});
      }
    }
  }

  void retry() {
    for (const auto& [entry, placed] : members_) {
      const QueuePlace& place = entry->landing.place;
      if (place.races < maxRaces) {
        move(*entry, LandingStage::Queued, {place.isSuspect, place.failuresAhead, place.races + 1});
      } else {
        give(*entry,
             LandingFailed{placed->ticket,
                           {.reason = fmt::format("{} moved during each of {} checks. Land it again when "
                                                  "that branch is quieter.",
                                                  entry->landing.change->target, maxRaces + 1)}});
      }
    }
  }

  using Member = std::pair<const QueueEntry*, const Placed*>;

  const LandingQueue& queue_;
  const TrialNews& news_;
  /// Those of the trial that are still in the queue.
  std::vector<Member> members_;
  QueueDecision decision_;
};

} // namespace

std::string queueFor(const std::string& branch, const WorktreePlan& worktree) {
  return fmt::format("{} in {}", branch, worktree.repository);
}

std::optional<std::string> queueOf(const Control& control) {
  if (!control.landing || !isInQueue(control.landing->stage) || !control.worktree) {
    return std::nullopt;
  }
  return queueFor(control.landing->change.value().target, *control.worktree);
}

QueueEntry queueEntryOf(const Thread& thread, const Control& control) {
  const Landing& landing = control.landing.value();
  const Check check = landing.change.value().check.value_or(Check{});
  return {thread.id,
          fmt::format("{} {} {} {} {} {} {} {} {}", thread.projectId.value, thread.fromStranger.has_value(),
                      nameOf(thread.runtimeMode), nameOf(thread.sandbox), nameOf(thread.network),
                      control.worktree->trusted, landing.options.push, check.timeoutMs, check.command),
          landing};
}

bool landingIsDue(const Thread& thread, const Control& control) {
  if (!control.landing) {
    return false;
  }
  const Landing& landing = *control.landing;
  const bool filesAreStill = !control.preparing && !control.intent && control.checkpointOrders.empty();
  switch (landing.stage) {
  case LandingStage::Pinning:
  case LandingStage::Publishing:
    return filesAreStill;
  case LandingStage::Review:
    return !control.review || control.review->ticket != landing.ticket;
  case LandingStage::Returning:
  case LandingStage::Cleaning:
    return filesAreStill && !control.agent && !control.job && !thread.activeRunId;
  case LandingStage::PullRequest: {
    const PullRequestLink* link = findBy(control.pullRequests, landing.pullRequest, &PullRequestLink::id);
    return link == nullptr || !link->isOpen() || !link->watch;
  }
  default:
    return false;
  }
}

std::vector<QueueEntry> nextTrial(const LandingQueue& queue) {
  const auto where = [&](const auto& holds) {
    std::vector<QueueEntry> found;
    std::ranges::copy_if(queue, std::back_inserter(found), holds);
    return found;
  };
  auto trial = where([](const QueueEntry& each) { return each.landing.stage == LandingStage::Moving; });
  if (!trial.empty() || queue.empty()) {
    return trial;
  }
  trial = where([](const QueueEntry& each) { return each.landing.place.isSuspect; });
  if (!trial.empty()) {
    trial.resize((trial.size() + 1) / 2);
    return trial;
  }
  const QueueEntry& first = queue.front();
  trial = where([&](const QueueEntry& each) {
    return &each == &first ||
           (each.group == first.group && !goesAlone(each.landing) && !goesAlone(first.landing));
  });
  trial.resize(std::min(trial.size(), maxTrialSize));
  return trial;
}

QueueDecision decide(const LandingQueue& queue, const TrialNews& news) {
  return Judge(queue, news).run();
}

} // namespace t3::core
