#include "t3/core/batch.hpp"

#include "t3/base/ranges.hpp"
#include "t3/base/text.hpp"

#include <algorithm>
#include <cmath>
#include <set>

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
  tally.midway += progress.isMidway ? sign : 0;
  tally.midwayCostUsd = roundedCost(tally.midwayCostUsd + (progress.isMidway ? sign * spent : 0));
  if (isRunning && sign > 0) {
    tally.running.push_back({item.number, spent, item.site ? item.site->environmentId : ""});
  } else if (isRunning) {
    std::erase_if(tally.running, [&](const RunningItem& each) { return each.number == item.number; });
  }
}

/// Refuses items that could never start, since they wait for each other.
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

bool hasFailed(const BatchItem& item) {
  return item.progress.state == WorkState::Failed || item.progress.state == WorkState::Limited;
}

/// Whether a later backlog can still change it.
bool isChangeable(const BatchItem& item) {
  return !item.threadId || !(item.isOpen() || item.wasDone);
}

/// One decision about a batch.
class BatchStep {
public:
  BatchStep(const BatchState& state, Time now) : state_(state), now_(now), changes_{state.batch} {}

  Result<> apply(AddItems input) {
    T3_TRY(setLimits(input.limits));
    batch_.addedAt = now_;
    T3_LET(written, newOrEdited(std::move(input.items)));
    T3_TRY(checkOrder(written));
    const std::int64_t before = batch_.tally.total;
    for (const BacklogItem& given : written) {
      if (changed_.contains(given.key)) {
        continue;
      }
      if (batch_.hasAlternatives && before > 0) {
        return invalid(
            "That batch holds the alternatives of one task, and takes no more items. Start another.");
      }
      if (batch_.tally.total == maxBatchItems) {
        return invalid("{}: a batch has at most 10,000 items, and this is one more. Start another batch.",
                       placeOf(given));
      }
      changed_[given.key] = {.number = batch_.tally.total + 1,
                             .key = given.key,
                             .model = given.model,
                             .fromStranger = given.fromStranger};
      tallyItem(batch_.tally, changed_.at(given.key), 1);
    }
    for (BacklogItem& given : written) {
      T3_TRY(write(std::move(given)));
    }
    return closeTicked(input.ticked);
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
      // Its agent's place may be free now.
      if (batch_.crowdedInstance && news.progress.state > WorkState::Checking) {
        batch_.postponedUntil.reset();
      }
      T3_TRY(change(item, [&](BatchItem& heard) { heard.progress = std::move(news.progress); }));
    }
    return {};
  }

  Result<> apply(PostponeBatch input) {
    batch_.postponedUntil = input.until;
    batch_.postponedReason = std::move(input.reason);
    batch_.crowdedInstance = std::move(input.crowdedInstance);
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
      T3_TRY(change(item, [&](BatchItem& again) { abandon(again); }));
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
    T3_LET(item, find(input.key));
    if (!batch_.hasAlternatives) {
      return invalid(
          "That thread is an item of a backlog, and not one of several attempts. Land it with `t3 land`.");
    }
    if (batch_.picked.value_or(input.key) != input.key) {
      return invalid(
          "{} was picked already. `t3 worktree restore` brings back this one's work, and `t3 land` lands it.",
          *batch_.picked);
    }
    batch_.pickedHasFailed = hasFailed(item);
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

  void warn(const std::vector<std::string>& places, std::string_view what) {
    if (!places.empty()) {
      changes_.warnings.push_back(fmt::format("{}: {}", listOfNames(places), what));
    }
  }

  /// Those that are to be written. It puts the edited ones among the changed.
  Result<std::vector<BacklogItem>> newOrEdited(std::vector<BacklogItem> items) {
    std::vector<BacklogItem> written;
    std::vector<std::string> tooLate;
    std::vector<std::string> failed;
    for (BacklogItem& given : items) {
      T3_LET(known, state_.batch.tally.total > 0 ? state_.item(given.key) : std::nullopt);
      if (known) {
        changes_.known.push_back(given.key);
        T3_LET(message, state_.message(*known));
        const bool isSame = message == given.message && known->title == given.title &&
                            known->after == given.after && known->verify == given.verify;
        // A stranger may rewrite an issue after a person has labelled it.
        if (given.fromStranger || (isSame && !known->isTicked())) {
          continue;
        }
        if (!isChangeable(*known)) {
          tooLate.push_back(placeOf(given));
          continue;
        }
        if (known->startedAt && !known->isTicked()) {
          failed.push_back(placeOf(given));
        }
        ++known->edits;
        changed_[given.key] = std::move(*known);
      }
      written.push_back(std::move(given));
    }
    warn(tooLate,
         "the item has started, so its edit is not used. Send its thread a message, or give it a new key.");
    warn(failed, "the item is edited, but has failed or was closed. `t3 batch retry` starts it again.");
    return written;
  }

  /// Only through an edited item can a circle lead into the stored ones.
  Result<> checkOrder(const std::vector<BacklogItem>& written) const {
    if (changed_.empty()) {
      return checkNoCircle(written);
    }
    std::set<std::string> seen;
    auto linked = mapped(written, [&](const BacklogItem& item) {
      seen.insert(item.key);
      return BacklogItem{.key = item.key, .after = item.after, .line = item.line};
    });
    for (std::size_t at = 0; at < linked.size(); ++at) {
      for (const std::string& key : auto(linked[at].after)) {
        T3_LET(earlier, seen.insert(key).second ? state_.item(key) : std::nullopt);
        if (earlier && !earlier->wasDone) {
          linked.push_back({.key = key, .after = std::move(earlier->after)});
        }
      }
    }
    return checkNoCircle(linked);
  }

  /// For an item that is among the changed.
  Result<> write(BacklogItem given) {
    std::int64_t unmet = 0;
    for (const std::string& key : given.after) {
      const auto own = changed_.find(key);
      T3_LET(earlier, own != changed_.end() ? std::optional(BatchItem{.wasDone = own->second.wasDone})
                                            : state_.item(key));
      if (!earlier) {
        return invalid("{}: it comes after \"{}\", and no item has that key.", placeOf(given),
                       ellipsize(oneLine(key), 40));
      }
      unmet += earlier->wasDone ? 0 : 1;
    }
    return change(changed_.at(given.key), [&](BatchItem& item) {
      if (item.isTicked()) {
        abandon(item);
      }
      item.title = std::move(given.title);
      item.after = std::move(given.after);
      item.unmet = unmet;
      item.verify = std::move(given.verify);
      changes_.messages[item.number] = std::move(given.message);
    });
  }

  Result<> closeTicked(const std::vector<BacklogItem>& ticked) {
    std::vector<std::string> tooLate;
    for (const BacklogItem& given : ticked) {
      T3_LET(known, state_.batch.tally.total > 0 ? state_.item(given.key) : std::nullopt);
      if (known && known->isOpen()) {
        tooLate.push_back(placeOf(given));
      } else if (known && !known->isTicked() && isChangeable(*known)) {
        ++changes_.closed;
        T3_TRY(change(*known, [&](BatchItem& item) {
          abandon(item);
          item.startedAt = now_;
          item.progress = {
              .state = WorkState::Closed, .isDone = true, .reason = "It was ticked in the backlog."};
        }));
      }
    }
    warn(tooLate, "the item is ticked, but has started, and goes on. `t3 thread stop` stops its thread.");
    return {};
  }

  /// Queues it again, and keeps what it has cost.
  void abandon(BatchItem& item) {
    if (item.threadId) {
      changes_.abandoned.push_back(item);
    }
    item.earlierCostUsd = item.costUsd();
    item.startedAt.reset();
    item.threadId.reset();
    item.site.reset();
    item.progress = {};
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
    if (item.key == batch_.picked) {
      batch_.pickedHasFailed = hasFailed(item);
    }
    if (!hadFailed && !item.progress.cause.empty()) {
      countFailure(item.progress);
    }
    if (!isNewlyDone) {
      return {};
    }
    batch_.failuresInARow = 0;
    T3_LET(dependents, state_.dependents(item.key));
    for (const BatchItem& dependent : dependents) {
      T3_TRY(change(dependent, [&](BatchItem& freed) {
        // An edit may have taken the link away.
        freed.unmet -= std::ranges::count(freed.after, item.key);
      }));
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
  const double average =
      tally.samples > 0 ? tally.sampleCostUsd / static_cast<double>(tally.samples) : eachUsd.value_or(0);
  const double usual = std::min(average, eachUsd.value_or(average));
  double likely =
      tally.costUsd + std::max((static_cast<double>(tally.midway) * usual) - tally.midwayCostUsd, 0.0);
  for (const RunningItem& item : tally.running) {
    likely += std::max(usual - item.costUsd, 0.0);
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
  const bool isGood = batch.picked ? !batch.pickedHasFailed : open == 0 && !wasGivenUp;
  return isGood ? BatchOutcome::Succeeded : BatchOutcome::Failed;
}

std::optional<std::string> obstacleOf(const Batch& batch, Time now) {
  if (batch.tally.unstarted == 0 || batch.mode != BatchMode::Running) {
    return batch.pausedReason;
  }
  if (batch.isOverBudget()) {
    return fmt::format(batch.tally.costUsd >= *batch.budgetUsd
                           ? fmt::runtime("Its budget of ${:g} is spent.")
                           : fmt::runtime("The unfinished items will likely use up its budget of ${:g}."),
                       *batch.budgetUsd);
  }
  if (batch.postponedUntil > now) {
    return batch.postponedReason;
  }
  return onlyIf(batch.endedAt.has_value(), std::string("Its other items come after ones that are not done."));
}

double raisedBudget(double budgetUsd, double spentUsd) {
  return spentUsd < 1.5 * budgetUsd ? 2 * budgetUsd : std::ceil(spentUsd + budgetUsd);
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
