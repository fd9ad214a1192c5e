#pragma once

#include "in_memory/machine.hpp"
#include "in_memory/unserved.hpp"
#include "support/helpers.hpp"

#include "t3/core/batch.hpp"
#include "t3/core/schedule.hpp"
#include "t3/workers/workers.hpp"
#include "t3/workflows/context.hpp"

#include <random>
#include <set>

namespace t3::simulation {

/// The real engine, workers and store, under random commands, agent events, clock jumps and crashes. The seed
/// fixes the choices, but not how the store's thread interleaves with them.
class World {
public:
  explicit World(unsigned seed);
  World(const World&) = delete;

  void step();
  /// Lets all work end, with agents that behave and a person who approves and resumes everything.
  void comeToRest();

  struct Sent {
    engine::Command command;
    std::optional<core::RunId> acknowledgedAs;
    /// It went into a run that was under way.
    bool joined = false;
  };

  struct TaskRecord {
    /// The deliveries that were answered so.
    std::set<std::string> accepted;
    /// `sentUnasked` when it was paused or deleted.
    std::optional<std::int64_t> sentAtStop;
    bool isDeleted = false;
  };

  store::Reader& store() { return engine_->lookup(); }
  std::vector<core::Firing> firingsOf(const core::ScheduleId& id);
  /// How many slots and deliveries the task has sent.
  std::int64_t sentUnasked(const core::ScheduleId& id);
  std::vector<core::Batch> batches();
  std::vector<core::BatchItem> itemsOf(const core::Batch& batch);

  /// By the message's id, which is also its last word.
  std::map<std::string, Sent> sent;
  std::vector<core::ThreadId> threads;
  std::set<core::ThreadId> steerable;
  /// Those whose runs or tasks a person has stopped.
  std::set<core::ThreadId> stopped;
  std::map<core::ScheduleId, TaskRecord> tasks;
  std::ptrdiff_t itemsAcknowledged = 0;

private:
  enum class TaskChange { Resume, Pause, Delete, RunByHand };

  std::size_t below(std::size_t count) { return dice_() % count; }
  void start();
  void crash();
  void pump();
  void dispatch(const core::ThreadId& id, core::Input input);
  void send(bool toNewThread);
  void attempt(const std::string& word);
  void answer(const core::ThreadId& id);
  void stop(const core::ThreadId& id);
  void moveProcess();
  void jump(Duration time);
  [[nodiscard]] bool isAtRest();

  // automation.cpp
  void stepAutomation();
  /// Resuming makes a task that is not there yet, bound to that thread.
  Async<Result<>> change(core::ScheduleId id, TaskChange wanted, core::ThreadId threadId);
  void changeTask(const core::ScheduleId& id, TaskChange wanted);
  void postHook(const core::ScheduleId& id);
  void changeProject();

  // batches.cpp
  void stepBatch();
  Async<Result<>> changeBatch(std::size_t choice);
  Async<bool> stopBatch();
  /// With the active ones of batches.
  std::vector<core::ThreadId> allThreads();

  std::mt19937 dice_;
  Machine& machine_ = Machine::get();
  test::TempDir folder_;
  config::Layout layout_{folder_.path()};
  std::size_t unanswered_ = 0;
  std::size_t hooksPosted_ = 0;
  std::size_t itemsWritten_ = 0;
  std::unique_ptr<engine::Loop> loop_;
  std::unique_ptr<engine::Engine> engine_;
  test::Unserved daemon_;
  std::unique_ptr<workflows::Services> services_;
  std::unique_ptr<workers::Workers> workers_;
};

} // namespace t3::simulation
