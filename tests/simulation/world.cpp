#include "world.hpp"

#include "t3/engine/records.hpp"
#include "t3/store/automation.hpp"
#include "t3/store/batches.hpp"

#include <csignal>

namespace t3::simulation {
namespace {

using namespace core;
using namespace std::chrono_literals;
using test::must;

void moveClock(Duration time) {
  static const test::TempDir folder;
  static const Path file = folder.path() / "clock";
  static Duration offset{};
  setenv("T3_TEST_CLOCK", file.c_str(), 1);
  must(replaceFile(file, std::to_string((offset += time).count()), Durability::Unsynced));
}

} // namespace

World::World(unsigned seed) : dice_(seed) {
  moveClock({});
  machine_.reboot();
  machine_.turns.clear();
  machine_.lastWordOfThread.clear();
  machine_.faults.clear();
  must(layout_.create());
  must(replaceFile(layout_.settings(), R"({"limits": {"workingAgents": 4},
    "providerInstances": {"fake": {"driver": "acp", "config": {"command": ["/bin/true"]}},
      "steerable": {"driver": "claudeAgent", "config": {"binaryPath": "/bin/true"}}}})"));
  start();
  spawn(engine::changeProject(*engine_, AddProject{{"project"}, {.workspaceRoot = folder_.path().string()}}),
        [this](const auto&) { loop_->stop(); });
  loop_->run();
}

/// What the engine has submitted is stored, and no answer or effect follows.
void World::crash() {
  workers_.reset();
  services_.reset();
  engine_.reset();
}

void World::start() {
  loop_ = nullptr;
  loop_ = std::make_unique<engine::Loop>();
  unanswered_ = 0;
  engine_ = must(engine::Engine::open(*loop_, layout_));
  services_ = std::make_unique<workflows::Services>(*engine_, "token", daemon_);
  workers_ = std::make_unique<workers::Workers>(*services_);
  must(engine_->start());
  workers_->start();
}

void World::pump() {
  loop_->post([this] { loop_->stop(); });
  loop_->run();
}

void World::dispatch(const ThreadId& id, Input input) {
  ++unanswered_;
  spawn(engine_->dispatch({id, {std::move(input)}}), [this](const auto&) { --unanswered_; });
}

void World::send(bool toNewThread) {
  const std::string word = fmt::format("message-{}", sent.size());
  SendMessage message{{{word}, "Answer " + word}};
  engine::Command command{.threadId =
                              toNewThread ? ThreadId{"thread-" + word} : threads[below(threads.size())],
                          .key = engine::IdempotencyKey{word}};
  if (toNewThread) {
    CreateThread creation{
        {.id = command.threadId, .projectId = {"project"}, .title = word, .modelSelection = {"fake"}}};
    creation.check = below(3) == 0 ? std::optional(Check{"check", 1, 600'000, true}) : std::nullopt;
    if (!creation.check && below(3) != 0) {
      creation.thread.modelSelection = {"steerable"};
      steerable.insert(command.threadId);
    }
    if (const auto* parent = threads.empty() ? nullptr : engine_->liveThread(threads[below(threads.size())]);
        parent != nullptr && parent->isWorking()) {
      creation.thread.lineage = {parent->thread.id, Relationship::Subagent, parent->thread.id};
      message.task = {.id = {"task-" + word}, .parentThreadId = parent->thread.id};
    }
    threads.push_back(command.threadId);
    command.inputs.emplace_back(std::move(creation));
  } else if (steerable.contains(command.threadId)) {
    message.mode = below(8) == 0 ? SendMode::Restart : SendMode::Auto;
  }
  command.inputs.emplace_back(std::move(message));
  sent[word].command = std::move(command);
  attempt(word);
}

void World::attempt(const std::string& word) {
  ++unanswered_;
  spawn(engine_->dispatch(sent[word].command), [this, word](const Result<engine::Accepted>& answer) {
    --unanswered_;
    auto& known = sent[word].acknowledgedAs;
    if (known && (!answer || answer->receipt.outcome.runId != known)) {
      machine_.faults.push_back("A repeat of " + word + " got another answer.");
    }
    if (answer) {
      known = answer->receipt.outcome.runId;
      sent[word].joined = answer->receipt.outcome.delivery >= Delivery::Steered;
    }
  });
}

void World::answer(const ThreadId& id) {
  if (const ThreadState* state = engine_->liveThread(id);
      state != nullptr && !state->pendingRequests.empty()) {
    dispatch(id, Respond{state->pendingRequests.front().id, {Decision::Accept}});
  }
}

void World::stop(const ThreadId& id) {
  stopped.insert(id);
  dispatch(id, Interrupt{.holdQueue = below(3) == 0});
}

void World::moveProcess() {
  const auto alive = machine_.alive();
  if (alive.empty()) {
    return;
  }
  FakeProcess& process = *alive[below(alive.size())];
  const std::size_t choice = below(40);
  if (process.isCheck || choice == 0) {
    machine_.exit(process, {.code = static_cast<int>(below(2))});
  } else if (!process.unread.empty() && !process.asking && (process.prompts.empty() || choice % 4 == 0)) {
    machine_.read(process);
  } else if (process.prompts.empty() || process.asking) {
    process.ignoresCancel = choice == 1;
  } else if (choice < 4) {
    Machine::ask(process);
  } else if (choice < 16) {
    machine_.endTurn(process);
  } else {
    machine_.say(process, fmt::format("{} ", below(1000)));
  }
}

void World::jump(Duration time) {
  moveClock(time);
  raise(SIGUSR2);
  // A thread's own timer runs on the steady clock.
  for (const ThreadId& id : allThreads()) {
    if (const ThreadState* state = engine_->liveThread(id);
        state != nullptr && state->deadline().value_or(Time::max()) <= currentTime()) {
      dispatch(id, Tick{});
    }
  }
}

void World::step() {
  constexpr std::size_t maxThreads = 12;
  const std::size_t choice = below(1000);
  if (threads.empty() || choice < 40) {
    send(threads.empty() || (choice < 12 && threads.size() < maxThreads));
  } else if (choice < 60) {
    attempt(fmt::format("message-{}", sent.size() - 1 - below(std::min<std::size_t>(sent.size(), 5))));
  } else if (choice < 160) {
    answer(threads[below(threads.size())]);
  } else if (choice < 166) {
    stop(threads[below(threads.size())]);
  } else if (choice < 170) {
    dispatch(threads[below(threads.size())], DaemonStopping{});
  } else if (choice < 180) {
    dispatch(threads[below(threads.size())], ResumeQueue{});
  } else if (choice < 200) {
    jump(choice == 180 ? 11min : Duration(below(2000)));
  } else if (choice < 210) {
    crash();
    if (choice == 200) {
      machine_.reboot();
    }
    for (std::size_t count = below(10); count > 0; --count) {
      moveProcess();
    }
    start();
  } else if (choice < 400) {
    // An answer comes after all that was decided before it is stored.
    dispatch(threads[below(threads.size())], Tick{});
    while (unanswered_ > 0) {
      pump();
    }
  } else if (choice < 470) {
    stepAutomation();
  } else if (choice < 490) {
    stepBatch();
  } else {
    moveProcess();
  }
  if (below(2) == 0) {
    pump();
  }
}

bool World::isAtRest() {
  return unanswered_ == 0 && machine_.alive().empty() && must(store().activeThreads()).empty() &&
         must(store::dueSchedules(store(), 1)).empty() && must(store::dueBatches(store(), 1)).empty() &&
         must(store::threadsWithRunningFirings(store())).empty() &&
         std::ranges::all_of(threads, [&](const ThreadId& id) { return must(store().openRuns(id)).empty(); });
}

void World::comeToRest() {
  constexpr int maxRounds = 20'000;
  for (const auto& [id, task] : tasks) {
    changeTask(id, TaskChange::Pause);
  }
  for (int round = 0; !isAtRest(); ++round) {
    REQUIRE(round < maxRounds);
    for (const auto& process : machine_.alive()) {
      if (process->isCheck) {
        machine_.exit(*process, {});
      } else if (!process->unread.empty() && !process->asking) {
        machine_.read(*process);
      } else if (!process->prompts.empty() && !process->asking) {
        machine_.endTurn(*process);
      }
    }
    for (const ThreadId& id : allThreads()) {
      answer(id);
      dispatch(id, ResumeQueue{});
    }
    jump(10s);
    do {
      pump();
    } while (unanswered_ > 0);
  }
}

} // namespace t3::simulation
