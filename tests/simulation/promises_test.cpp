#include "world.hpp"

#include "t3/store/automation.hpp"
#include "t3/store/batches.hpp"
#include "t3/store/tasks.hpp"

namespace t3::simulation {
namespace {

using namespace core;
using test::must;

constexpr int stepsPerSeed = 1000;

unsigned numberIn(const char* variable, unsigned fallback) {
  const char* text = std::getenv(variable);
  return text != nullptr ? std::stoul(text) : fallback;
}

struct History {
  store::ThreadRecord record;
  std::vector<Run> runs;
  std::vector<TurnItem> items;
};

void checkRun(const History& history, const Run& run) {
  CAPTURE(run.userMessageId.value, nameOf(run.status));
  // Status never lies.
  REQUIRE(isTerminal(run.status));
  REQUIRE(run.failure.has_value() == (run.status != RunStatus::Completed));
  if (!run.userMessageId.value.starts_with("message-")) {
    return;
  }
  const Turn turn = Machine::get().turns[run.userMessageId.value];
  std::string said;
  for (const TurnItem& item : history.items) {
    said += item.runId == run.id && item.is<AssistantMessage>() ? item.text : "";
  }
  // No output is lost or doubled. A failed check, a late steer or a restart adds more turns to the run.
  const bool isSteerable = run.modelSelection.instanceId == "steerable";
  const bool isRestarted = isSteerable && run.attempt > 1;
  REQUIRE((turn.said.starts_with(said) || isRestarted ||
           ((history.record.control.check || isSteerable) && said.starts_with(turn.said))));
  if (run.status == RunStatus::Completed && !isRestarted) {
    REQUIRE(turn.ended);
    REQUIRE(said.starts_with(turn.said));
    // Done can be proved.
    REQUIRE((!history.record.control.check || run.awaitsTasks || turn.checkPassed));
  }
}

/// It reached the model once and is shown so, or did not and is shown as waiting or failed. Gives whether it
/// is shown at all.
bool checkDelivery(const History& history, const std::string& word) {
  CAPTURE(word);
  std::vector<ItemStatus> shown;
  for (const TurnItem& item : history.items) {
    // One that is cancelled went back to the queue.
    if (item.is<UserMessage>() && item.status != ItemStatus::Cancelled &&
        std::ranges::count(wordsIn(item.text), word) > 0) {
      shown.push_back(item.status);
    }
  }
  for (const Run& run : history.runs) {
    if (run.message && !run.firstItem && std::ranges::count(wordsIn(run.message->text), word) > 0) {
      shown.push_back(ItemStatus::Cancelled);
    }
  }
  const Turn turn = Machine::get().turns[word];
  CAPTURE(turn.deliveries, turn.unproved, shown);
  REQUIRE(shown.size() <= 1);
  const bool isDelivered = shown == std::vector{ItemStatus::Completed};
  REQUIRE(turn.deliveries >= (isDelivered ? 1 : 0));
  REQUIRE(turn.deliveries <= (isDelivered ? 1 : 0) + turn.unproved);
  return !shown.empty();
}

void checkTasks(World& world, const History& parent) {
  // A stop cancels a thread's tasks, and so does the failure of the task that they were part of.
  const auto own = must(store::latestTaskOfChild(world.store(), parent.record.thread.id));
  const bool mayBeUnwanted =
      world.stopped.contains(parent.record.thread.id) || (own && own->status != RunStatus::Completed);
  for (const DelegatedTask& task : must(store::tasksOfParent(world.store(), parent.record.thread.id, 100))) {
    CAPTURE(task.id.value, task.failure.value_or(Failure{}).message);
    REQUIRE(task.completedAt);
    REQUIRE((checkDelivery(parent, task.id.value) || mayBeUnwanted));
  }
}

void checkAutomation(World& world, const ScheduleId& id, const World::TaskRecord& known) {
  CAPTURE(id.value);
  std::set<Time> slots;
  std::set<std::string> unseen = known.accepted;
  int sent = 0;
  int counted = 0;
  int completed = 0;
  for (const Firing& firing : world.firingsOf(id)) {
    CAPTURE(firing.id, nameOf(firing.status));
    REQUIRE(firing.finishedAt);
    REQUIRE((firing.kind != FiringKind::Slot || slots.insert(firing.slot).second));
    REQUIRE((!firing.runId || world.store().run(*firing.threadId, *firing.runId)));
    unseen.erase(firing.id);
    sent += firing.runId ? 1 : 0;
    counted += firing.runId || firing.status == FiringStatus::Failed ? 1 : 0;
    completed += firing.status == FiringStatus::Completed ? 1 : 0;
  }
  // Each slot and delivery fires once, and a paused or deleted task sends nothing.
  REQUIRE(unseen.empty());
  const auto task = must(store::schedule(world.store(), id));
  REQUIRE((!task || task->runCount == counted));
  const Turn turn = Machine::get().turns["message-of-" + id.value];
  REQUIRE(turn.deliveries <= sent + turn.unproved);
  REQUIRE((completed == 0 || turn.deliveries > 0));
  REQUIRE((!known.sentAtStop || known.sentAtStop == world.sentUnasked(id)));
}

void checkBatch(World& world, const Batch& batch) {
  const std::vector<BatchItem> items = world.itemsOf(batch);
  REQUIRE(std::ssize(items) >= world.itemsAcknowledged);
  std::map<std::string, std::int64_t> states;
  std::int64_t attempts = 0;
  for (const BatchItem& item : items) {
    CAPTURE(item.key, item.progress.reason);
    ++states[std::string(nameOf(item.progress.state))];
    attempts += item.attempts;
    // It says what its thread says, has not started early, and is not left waiting.
    REQUIRE(
        (!item.threadId || must(world.store().thread(*item.threadId)).thread.state == item.progress.state));
    for (const std::string& key : item.attempts > 0 ? item.after : std::vector<std::string>()) {
      REQUIRE(std::ranges::find(items, key, &BatchItem::key)->wasDone);
    }
    REQUIRE((!item.canStart() || batch.mode != BatchMode::Running));
    const Turn turn = Machine::get().turns["message-of-" + item.key];
    REQUIRE(turn.deliveries <= item.attempts + turn.unproved);
    REQUIRE((!item.wasDone || turn.deliveries > 0));
  }
  // Each attempt has one thread, and the sums are those of the items.
  REQUIRE(must(world.store().threads({.archived = std::nullopt, .batchId = batch.id})).total == attempts);
  for (const auto& [state, count] : batch.tally.states) {
    REQUIRE(states[state] == count);
  }
  REQUIRE(batch.endedAt);
}

TEST_CASE("The promises hold through crashes, reboots and clock jumps") {
  const unsigned first = numberIn("T3_SEED", 0);
  const unsigned seed =
      GENERATE_COPY(range(first, first + std::max(numberIn("T3_STEPS", 20'000) / stepsPerSeed, 1U)));
  INFO("Repeat it with T3_SEED=" << seed << " T3_STEPS=" << stepsPerSeed);
  World world(seed);
  for (int step = 0; step < stepsPerSeed; ++step) {
    world.step();
  }
  world.comeToRest();
  CAPTURE(Machine::get().faults);
  REQUIRE(Machine::get().faults.empty());

  for (const auto& [id, task] : world.tasks) {
    checkAutomation(world, id, task);
  }
  REQUIRE(world.batches().size() >= (world.itemsAcknowledged > 0 ? 1 : 0));
  for (const Batch& batch : world.batches()) {
    checkBatch(world, batch);
  }
  std::multimap<std::string, RunId> runsOfMessage;
  for (const ThreadId& id : world.threads) {
    if (auto record = world.store().thread(id)) {
      const History history{std::move(*record), must(world.store().recentRuns(id, 10'000)),
                            must(world.store().items({.threadId = id, .limit = 100'000})).items};
      for (const Run& run : history.runs) {
        runsOfMessage.emplace(run.userMessageId.value, run.id);
        checkRun(history, run);
      }
      checkTasks(world, history);
      for (const auto& [word, message] : world.sent) {
        if (message.command.threadId == id) {
          REQUIRE((checkDelivery(history, word) || !message.acknowledgedAs));
        }
      }
    }
  }
  // Acknowledged means stored, and a retry does nothing twice.
  for (const auto& [word, message] : world.sent) {
    CAPTURE(word);
    REQUIRE(runsOfMessage.count(word) <= 1);
    REQUIRE((!message.acknowledgedAs || message.joined ||
             (runsOfMessage.contains(word) && runsOfMessage.find(word)->second == message.acknowledgedAs)));
  }
}

} // namespace
} // namespace t3::simulation
