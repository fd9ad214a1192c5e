#include "rig.hpp"

#include "t3/base/callback.hpp"
#include "t3/base/codec.hpp"

namespace t3::core {
namespace {

using namespace std::chrono_literals;

/// All that a restart must not change.
std::string describe(const ThreadState& state) {
  Json all = Json::array({encode(state.thread), encode(state.control), encode(state.providerThread),
                          encode(state.activeRun), encode(state.pendingRequests)});
  for (const Run& run : state.queue) {
    all.push_back(encode(run));
  }
  for (const OpenItem& open : state.openItems) {
    const std::string& text = open.item.text;
    all.push_back(encode(open.item));
    all.push_back(isStreaming(open.item) ? text.substr(0, open.flushedBytes) : text);
  }
  return dumpJson(all);
}

} // namespace

Rig::Rig(std::optional<WorktreePlan> worktree)
    : context{.now = Time(1000h),
              .newId = [this] { return fmt::format("id{}", ++lastId_); },
              .provider = [](const std::string& id) { return ProviderTraits{id, id == "steerable"}; },
              .projectRoot = "/project",
              .folderExists = [](const std::string& path) { return path != "/compact" && path != "/greet"; },
              .toolOutputBytes = 1000,
              .agentStart = 60s,
              .agentIdle = 10min} {
  give(CreateThread{{.id = {"thread"}, .title = "Title", .modelSelection = {"steerable"}},
                    std::move(worktree)});
}

Result<Outcome> Rig::attempt(Input input) {
  effects.clear();
  auto outcome = step(std::move(input));
  for (const Control& control = state.control;;) {
    if (skipsCheckpoints && !control.checkpointOrders.empty()) {
      test::must(step(CheckpointTaken{control.checkpointOrders.front().turn}));
    } else if (skipsInspections && control.checkProgress && !control.checkProgress->inspection.empty()) {
      test::must(step(ChangeInspected{control.checkProgress->inspection}));
    } else {
      return outcome;
    }
  }
}

void Rig::takeCheckpoint(std::vector<FileStat> files) {
  const CheckpointOrder order = state.control.checkpointOrders.at(0);
  give(CheckpointTaken{order.turn, Checkpoint{.turn = order.turn,
                                              .runId = order.runId,
                                              .checkout = order.folder,
                                              .repository = "/project/.git",
                                              .commit = fmt::format("commit{}", order.turn),
                                              .files = std::move(files)}});
}

Result<Outcome> Rig::step(Input input) {
  const std::string before = describe(state);
  auto decided = decide(state, std::move(input), context);
  if (!decided) {
    REQUIRE(describe(state) == before);
    return std::unexpected(decided.error());
  }
  for (Effect& each : decided->effects) {
    if (const auto* start = each.as<StartTurn>()) {
      prompts.push_back(start->prompt.text);
    } else if (const auto* steer = each.as<SteerTurn>()) {
      prompts.push_back(steer->prompt.text);
    }
    effects.push_back(std::move(each));
  }
  record(decided->changes);
  checkState();
  checkRecords();
  return decided->outcome;
}

void Rig::record(const std::vector<Change>& changes) {
  bool rowWritten = false;
  const Overloaded write{
      [&](const ThreadEvent& event) {
        stored_.thread = event.thread;
        if (event.change == ThreadChange::Reverted) {
          stored_.providerThread = state.providerThread;
        }
        rowWritten = true;
      },
      [&](const RunEvent& event) {
        REQUIRE(event.created == !runs.contains(event.run.id));
        REQUIRE(isTerminal(runs[event.run.id].status) == event.amended);
        runs[event.run.id] = event.run;
      },
      [&](const ItemEvent& event) {
        REQUIRE(isOpen(items[event.item.ordinal].status));
        items[event.item.ordinal] = event.item;
      },
      [&](const TextEvent& event) {
        REQUIRE(items.at(event.ordinal).text.size() == event.offset);
        items[event.ordinal].text += event.text;
      },
      [&](const RequestEvent& event) { requests[event.request.id] = event.request; },
      [&](const ProviderThreadEvent& event) { stored_.providerThread = event.providerThread; },
      [&](const CheckpointEvent& event) { checkpoints[event.checkpoint.turn] = event.checkpoint; },
      [&](const TaskEvent& event) { tasks[event.task.id] = event.task; },
      [](const ProjectEvent&) { FAIL("A thread changed a project."); }};
  for (const Change& change : changes) {
    std::visit(write, change);
  }
  if (rowWritten) {
    stored_.control = state.control;
  }
  if (rowWritten && state.activeRun) {
    runs[state.activeRun->id] = *state.activeRun;
  }
}

void Rig::checkState() const {
  const auto& agent = state.control.agent;
  const auto& run = state.activeRun;
  const bool running = run && run->status == RunStatus::Running;
  const bool inBackground = !state.thread.pendingBackgroundTasks.empty();
  if (running || inBackground || (run && run->status == RunStatus::Starting && context.online)) {
    REQUIRE(agent);
  }
  if (state.control.interruption) {
    REQUIRE((run && agent && agent->phase >= AgentPhase::Interrupting));
  } else if (running) {
    REQUIRE(agent->phase == AgentPhase::Ready);
  }
  if (agent) {
    // Only work, and the agent's own wait for a person, may take as long as it likes. The keeper sees a stop
    // through.
    const bool asks = std::ranges::count(state.pendingRequests, agent->id, &Request::agentId) > 0;
    const bool inTurn = (state.isWorking() || inBackground || asks) && agent->phase == AgentPhase::Ready;
    REQUIRE(agent->deadline.has_value() == (!inTurn && agent->phase != AgentPhase::Stopping));
  } else {
    REQUIRE(state.pendingRequests.size() <= (state.control.checking ? 1 : 0));
    REQUIRE(state.openItems.size() == (state.control.job ? 1 : 0) + state.pendingRequests.size() +
                                          state.control.children.size() +
                                          state.control.pendingMessages.size());
    REQUIRE_FALSE(
        (effect<StartTurn>() || effect<SteerTurn>() || effect<InterruptTurn>() || effect<AnswerAgent>()));
  }
  // Nothing waits for work that nobody is doing.
  const bool waits = run && run->status == RunStatus::Waiting && !state.control.interruption;
  REQUIRE((state.control.ending || state.control.checking) == waits);
  REQUIRE((!state.control.ending || !state.control.checkpointOrders.empty()));
  if (run && run->status == RunStatus::Preparing && !state.control.interruption) {
    REQUIRE(state.control.preparing);
  }
  if (context.online && context.placeFree && !context.checkoutHeld && !state.control.move &&
      !(state.control.landing && state.control.landing->holdsWorktree())) {
    REQUIRE(state.nextRun() == nullptr);
  }
  const ThreadStatus shown = state.thread.status;
  REQUIRE((shown > ThreadStatus::Idle && shown < ThreadStatus::Completed) ==
          (run || state.nextRun() || inBackground));
}

void Rig::checkRecords() const {
  ThreadState loaded = stored_;
  for (const auto& [id, run] : runs) {
    if (run.failure.has_value() !=
        ((run.rollBack ? run.rollBack->status : run.status) > RunStatus::Completed)) {
      FAIL("Every end but completed has a cause, and nothing else has: " << status(id));
    }
    if (run.status == RunStatus::Queued) {
      loaded.queue.push_back(run);
    } else if (!isTerminal(run.status)) {
      REQUIRE_FALSE(std::exchange(loaded.activeRun, run));
    }
  }
  std::ranges::sort(loaded.queue, {}, &Run::queuePosition);
  for (const auto& [ordinal, item] : items) {
    if (isOpen(item.status)) {
      loaded.openItems.push_back({item, item.text.size()});
    }
  }
  for (const auto& [id, request] : requests) {
    if (request.status == RequestStatus::Pending) {
      loaded.pendingRequests.push_back(request);
    }
  }
  std::ranges::sort(loaded.pendingRequests, {}, &Request::itemOrdinal);
  REQUIRE(std::ssize(items) == state.thread.itemCount);
  REQUIRE(describe(loaded) == describe(state));
}

SendMessage Rig::message(const std::string& text, SendMode mode) {
  return {.message = {{text}, text}, .mode = mode};
}

RunId Rig::send(const std::string& text, SendMode mode) {
  return give(message(text, mode)).runId.value();
}

RunId Rig::begin(const std::string& text) {
  RunId id = send(text);
  hear(SessionBound{"native"});
  hear(AgentReady{});
  REQUIRE(status(id) == "running");
  return id;
}

void Rig::finishTurn(const std::string& reply) {
  hear(TextDelta{.key = "reply", .text = reply});
  hear(TurnEnded{});
}

void Rig::wait(Duration time) {
  context.now += time;
  give(Tick{"It has not answered session/new."});
}

std::string Rig::status(const RunId& id) const {
  const Run& run = runs.at(id);
  return run.failure ? fmt::format("{}: {}", nameOf(run.status), nameOf(run.failure->code))
                     : std::string(nameOf(run.status));
}

std::string Rig::queued() const {
  std::string texts;
  for (const Run& run : state.queue) {
    texts += (texts.empty() ? "" : " ") + run.message->text;
  }
  return texts;
}

} // namespace t3::core
