#include "t3/core/batch.hpp"

#include "t3/base/ranges.hpp"
#include "t3/base/text.hpp"

#include <algorithm>
#include <cmath>

namespace t3::core {
namespace {

/// With a slow check, more finished items than this for each place would only go stale in the merge queue.
constexpr std::int64_t landingsPerPlace = 4;

/// So that sums do not drift as items are taken out and put back.
double roundedCost(double dollars) {
  return std::max(std::round(dollars * 1e9) / 1e9, 0.0);
}

/// Puts an item into the sums, or with a `sign` of -1 takes it out.
void tallyItem(BatchTally& tally, const BatchItem& item, int sign) {
  const ItemProgress& progress = item.progress;
  const double spent = progress.usage.costUsd.value_or(0);
  const bool isRunning = item.threadId && progress.state <= WorkState::Checking;
  const bool isSample = spent > 0 && progress.state >= WorkState::Failed;
  tally.total += sign;
  tally.states[std::string(nameOf(progress.state))] += sign;
  tally.unstarted += item.startedAt ? 0 : sign;
  tally.startable += item.canStart() ? sign : 0;
  tally.goingOn += progress.goesOn ? sign : 0;
  tally.done += item.wasDone ? sign : 0;
  tally.costUsd = roundedCost(tally.costUsd + (sign * item.costUsd()));
  tally.costIsEstimate = tally.costIsEstimate || progress.usage.costIsEstimate.value_or(false);
  tally.samples += isSample ? sign : 0;
  tally.sampleCostUsd = roundedCost(tally.sampleCostUsd + (isSample ? sign * spent : 0));
  if (isRunning && sign > 0) {
    tally.running.push_back({item.number, spent, item.site ? item.site->environmentId : ""});
  } else if (isRunning) {
    std::erase_if(tally.running, [&](const RunningItem& each) { return each.number == item.number; });
  }
}

/// Refuses new items that could never start, since they wait for each other.
Result<> checkNoCircle(const std::vector<BacklogItem>& items) {
  std::map<std::string_view, std::size_t> positions;
  for (const BacklogItem& item : items) {
    positions.emplace(item.key, positions.size());
  }
  std::vector<std::size_t> unmet(items.size());
  std::vector<std::vector<std::size_t>> followers(items.size());
  std::vector<std::size_t> free;
  for (std::size_t at = 0; at < items.size(); ++at) {
    for (const std::string& key : items[at].after) {
      if (const auto earlier = valueIn(positions, key)) {
        followers[*earlier].push_back(at);
        ++unmet[at];
      }
    }
    if (unmet[at] == 0) {
      free.push_back(at);
    }
  }
  for (std::size_t next = 0; next < free.size(); ++next) {
    for (const std::size_t follower : followers[free[next]]) {
      if (--unmet[follower] == 0) {
        free.push_back(follower);
      }
    }
  }
  const auto stuck = std::ranges::find_if(unmet, [](std::size_t count) { return count > 0; });
  return stuck == unmet.end() ? Result<>()
                              : invalid("{}: it could never start, since its `after` leads into a circle. "
                                        "Remove one link of that.",
                                        placeOf(items[static_cast<std::size_t>(stuck - unmet.begin())]));
}

/// One decision about a batch.
class BatchStep {
public:
  BatchStep(const BatchState& state, Time now) : state_(state), now_(now), changes_{state.batch} {}

  Result<> apply(AddItems input) {
    T3_TRY(setLimits(input.limits));
    std::vector<BacklogItem> fresh;
    for (BacklogItem& item : input.items) {
      T3_LET(known, state_.batch.tally.total > 0 ? state_.item(item.key) : std::nullopt);
      if (known) {
        changes_.known.push_back(item.key);
      } else {
        fresh.push_back(std::move(item));
      }
    }
    if (batch_.hasAlternatives && batch_.tally.total > 0 && !fresh.empty()) {
      return invalid(
          "That batch holds the alternatives of one task, and takes no more items. Start another.");
    }
    if (const std::int64_t room = maxBatchItems - batch_.tally.total; std::ssize(fresh) > room) {
      return invalid("{}: a batch has at most 10,000 items, and this is one more. Start another batch.",
                     placeOf(fresh[static_cast<std::size_t>(room)]));
    }
    T3_TRY(checkNoCircle(fresh));
    for (BacklogItem& item : fresh) {
      const std::int64_t number = batch_.tally.total + std::ssize(changed_) + 1;
      changed_[item.key] = {.number = number,
                            .key = item.key,
                            .title = std::move(item.title),
                            .after = item.after,
                            .verify = std::move(item.verify),
                            .model = std::move(item.model),
                            .fromStranger = item.fromStranger};
      changes_.messages[number] = std::move(item.message);
    }
    for (const BacklogItem& given : fresh) {
      BatchItem& item = changed_.at(given.key);
      for (const std::string& key : given.after) {
        T3_LET(earlier, changed_.contains(key) ? std::optional(BatchItem{}) : state_.item(key));
        if (!earlier) {
          return invalid("{}: it comes after \"{}\", and no item has that key.", placeOf(given),
                         ellipsize(oneLine(key), 40));
        }
        item.unmet += earlier->wasDone ? 0 : 1;
      }
      tallyItem(batch_.tally, item, 1);
    }
    return {};
  }

  Result<> apply(StartItem input) {
    T3_LET(item, find(input.key));
    if (!item.canStart() || batch_.freePlaces() == 0) {
      return invalid("The item may not start now.");
    }
    batch_.postponedUntil.reset();
    return change(item, [&](BatchItem& started) {
      begin(started);
      started.threadId = std::move(input.threadId);
      started.site = std::move(input.site);
      started.progress.goesOn = true;
    });
  }

  Result<> apply(const RefuseItem& input) {
    T3_LET(item, find(input.key));
    if (!item.canStart() || batch_.mode != BatchMode::Running) {
      return {};
    }
    return change(item, [&](BatchItem& refused) {
      begin(refused);
      refused.progress = {.state = WorkState::Failed, .cause = input.reason, .reason = input.reason};
    });
  }

  Result<> apply(HearItems input) {
    for (ItemNews& news : input.news) {
      T3_LET(item, find(news.key));
      if (item.threadId != news.threadId) {
        continue;
      }
      if (const auto& limit = news.progress.limit;
          limit && !item.site && (!batch_.limit || batch_.limit->until < limit->until)) {
        batch_.limit = limit;
        batch_.postponedUntil = std::min(batch_.postponedUntil, std::optional(limit->until));
      }
      T3_TRY(change(item, [&](BatchItem& heard) { heard.progress = std::move(news.progress); }));
    }
    return {};
  }

  Result<> apply(PostponeBatch input) {
    batch_.postponedUntil = input.until;
    batch_.postponedReason = std::move(input.reason);
    return {};
  }

  Result<> apply(PauseBatch /*input*/) {
    if (batch_.mode == BatchMode::Stopped) {
      return invalid(
          "The batch is stopped, so it starts nothing as it is. `t3 batch resume` takes it up again.");
    }
    batch_.mode = BatchMode::Paused;
    return {};
  }

  Result<> apply(const ResumeBatch& input) {
    if (batch_.picked) {
      return invalid("One of the batch's alternatives was picked, so it is over. Start another.");
    }
    if (batch_.isWindingUp) {
      return fail(ErrorCode::Unavailable, "The batch is still being stopped. Try again in a moment.");
    }
    T3_TRY(setLimits(input.limits));
    batch_.mode = BatchMode::Running;
    batch_.pausedReason.reset();
    batch_.failuresInARow = 0;
    // The limit may have been raised.
    batch_.limit.reset();
    batch_.postponedUntil.reset();
    return {};
  }

  Result<> apply(const RetryItems& input) {
    T3_TRY(apply(ResumeBatch{input.limits}));
    T3_LET(items, input.keys.empty() ? state_.failed() : std::vector<BatchItem>());
    for (const std::string& key : input.keys) {
      T3_LET(item, find(key));
      if (!item.startedAt || item.progress.goesOn || item.progress.state == WorkState::Landed) {
        return invalid("Item {} is {}, so there is nothing to retry. `t3 batch show` lists the items.", key,
                       nameOf(item.progress.state));
      }
      items.push_back(std::move(item));
    }
    if (items.empty()) {
      return invalid("No item has failed. Name the ones to retry by their keys, or use `t3 batch resume`.");
    }
    for (const BatchItem& item : items) {
      T3_TRY(change(item, [](BatchItem& again) {
        again.earlierCostUsd = again.costUsd();
        again.startedAt.reset();
        again.threadId.reset();
        again.site.reset();
        again.progress = {};
      }));
    }
    return {};
  }

  Result<> apply(StopBatch /*input*/) {
    batch_.mode = BatchMode::Stopped;
    batch_.pausedReason.reset();
    batch_.isWindingUp = true;
    return {};
  }

  Result<> apply(const PickItem& input) {
    T3_TRY(find(input.key));
    if (!batch_.hasAlternatives) {
      return invalid(
          "That thread is an item of a backlog, and not one of several attempts. Land it with `t3 land`.");
    }
    if (batch_.picked.value_or(input.key) != input.key) {
      return invalid(
          "{} was picked already. `t3 worktree restore` brings back this one's work, and `t3 land` lands it.",
          *batch_.picked);
    }
    return std::exchange(batch_.picked, input.key) ? Result<>() : apply(StopBatch{});
  }

  Result<> apply(BatchWoundUp /*input*/) {
    batch_.isWindingUp = false;
    return {};
  }

  BatchChanges finish() && {
    const bool hasEnded = batch_.tally.goingOn == 0 && !batch_.dueAt();
    // An alternative that is picked and lands does not end its batch a second time.
    changes_.hasJustEnded = hasEnded && !batch_.endedAt && !batch_.picked;
    batch_.endedAt = hasEnded ? std::optional(batch_.endedAt.value_or(now_)) : std::nullopt;
    batch_.updatedAt = now_;
    for (auto& [key, item] : changed_) {
      changes_.items.push_back(std::move(item));
    }
    std::ranges::sort(changes_.items, {}, &BatchItem::number);
    return std::move(changes_);
  }

private:
  Result<BatchItem> find(const std::string& key) const {
    T3_LET(item, changed_.contains(key) ? valueIn(changed_, key) : state_.item(key));
    return item ? Result<BatchItem>(std::move(*item))
                : invalid("The batch has no item \"{}\". `t3 batch show` lists their keys.",
                          ellipsize(oneLine(key), 80));
  }

  Result<> setLimits(const BatchLimits& limits) {
    if (limits.budgetUsd.value_or(1) <= 0 || limits.eachUsd.value_or(1) <= 0) {
      return invalid("A budget must be more than zero. Give one in dollars, like 0.5 or 40.");
    }
    batch_.jobs = limits.jobs.value_or(batch_.jobs);
    batch_.budgetUsd = limits.budgetUsd ? limits.budgetUsd : batch_.budgetUsd;
    batch_.eachUsd = limits.eachUsd ? limits.eachUsd : batch_.eachUsd;
    return {};
  }

  void begin(BatchItem& item) const {
    ++item.attempts;
    item.startedAt = now_;
  }

  /// The one way in which an item changes, so that the sums and its dependents follow.
  Result<> change(const BatchItem& stored, const std::function<void(BatchItem&)>& edit) {
    BatchItem& item = changed_.try_emplace(stored.key, stored).first->second;
    const bool hadFailed = !item.progress.cause.empty();
    tallyItem(batch_.tally, item, -1);
    edit(item);
    const bool isNewlyDone = item.progress.isDone && !std::exchange(item.wasDone, true);
    tallyItem(batch_.tally, item, 1);
    if (!hadFailed && !item.progress.cause.empty()) {
      countFailure(item.progress);
    }
    if (!isNewlyDone) {
      return {};
    }
    batch_.failuresInARow = 0;
    T3_LET(dependents, state_.dependents(item.key));
    for (const BatchItem& dependent : dependents) {
      T3_TRY(change(dependent, [](BatchItem& freed) { --freed.unmet; }));
    }
    return {};
  }

  void countFailure(const ItemProgress& progress) {
    const bool isSame = std::exchange(batch_.repeatedFailure, progress.cause) == progress.cause;
    batch_.failuresInARow = isSame ? batch_.failuresInARow + 1 : 1;
    if (batch_.failuresInARow >= failuresBeforePause && batch_.mode == BatchMode::Running &&
        batch_.tally.unstarted > 0) {
      batch_.mode = BatchMode::Paused;
      batch_.pausedReason =
          fmt::format("{} items in a row failed in the same way. {}", batch_.failuresInARow, progress.reason);
    }
  }

  const BatchState& state_;
  Time now_;
  BatchChanges changes_;
  Batch& batch_ = changes_.batch;
  std::map<std::string, BatchItem> changed_;
};

} // namespace

std::int64_t BatchTally::count(WorkState state) const {
  return valueIn(states, std::string(nameOf(state))).value_or(0);
}

bool Batch::isOverBudget() const {
  // Until an item has finished, only its cap says what one may cost.
  const double usual =
      tally.samples > 0 ? tally.sampleCostUsd / static_cast<double>(tally.samples) : eachUsd.value_or(0);
  double likely = tally.costUsd;
  for (const RunningItem& item : tally.running) {
    likely += std::max(std::min(usual, eachUsd.value_or(usual)) - item.costUsd, 0.0);
  }
  return budgetUsd && roundedCost(likely) >= *budgetUsd;
}

std::int64_t Batch::freePlaces() const {
  if (mode != BatchMode::Running || isOverBudget() ||
      tally.count(WorkState::Landing) >= landingsPerPlace * jobs) {
    return 0;
  }
  return std::clamp<std::int64_t>(jobs - std::ssize(tally.running), 0, tally.startable);
}

std::optional<Time> Batch::dueAt() const {
  return isWindingUp ? Time{} : onlyIf(freePlaces() > 0, postponedUntil.value_or(Time{}));
}

Result<BatchChanges> decide(const BatchState& state, BatchInput input, Time now) {
  BatchStep step(state, now);
  T3_TRY(std::visit([&](auto& held) { return step.apply(std::move(held)); }, input));
  return std::move(step).finish();
}

std::optional<BatchOutcome> outcomeOf(const Batch& batch) {
  const BatchTally& tally = batch.tally;
  if (!batch.endedAt) {
    return std::nullopt;
  }
  if (tally.count(WorkState::NeedsYou) > 0 || (batch.mode == BatchMode::Paused && tally.unstarted > 0)) {
    return BatchOutcome::NeedsPerson;
  }
  const std::int64_t open =
      tally.count(WorkState::Queued) + tally.count(WorkState::Limited) + tally.count(WorkState::Failed);
  const bool wasGivenUp = tally.count(WorkState::Closed) > 0 && tally.done < tally.total;
  return batch.picked || (open == 0 && !wasGivenUp) ? BatchOutcome::Succeeded : BatchOutcome::Failed;
}

std::optional<std::string> obstacleOf(const Batch& batch, Time now) {
  if (batch.tally.unstarted == 0 || batch.mode != BatchMode::Running) {
    return batch.pausedReason;
  }
  if (batch.isOverBudget()) {
    return fmt::format(batch.tally.costUsd >= *batch.budgetUsd
                           ? fmt::runtime("Its budget of ${:g} is spent.")
                           : fmt::runtime("The running items will likely use up its budget of ${:g}."),
                       *batch.budgetUsd);
  }
  if (batch.postponedUntil > now) {
    return batch.postponedReason;
  }
  return onlyIf(batch.endedAt.has_value(), std::string("Its other items come after ones that are not done."));
}

std::map<std::string, std::int64_t> countsOf(const Batch& batch) {
  std::map<std::string, std::int64_t> counts = batch.tally.states;
  for (const std::string_view name : enumNames(WorkState{})) {
    counts.try_emplace(std::string(name), 0);
  }
  if (batch.mode == BatchMode::Stopped) {
    counts[std::string(nameOf(WorkState::Queued))] -= batch.tally.unstarted;
    counts[std::string(nameOf(WorkState::Closed))] += batch.tally.unstarted;
  }
  return counts;
}

} // namespace t3::core
