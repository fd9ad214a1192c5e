#include "makers.hpp"

#include "t3/engine/takeovers.hpp"
#include "t3/process/foreground.hpp"

#include <csignal>

namespace t3::workers {
namespace {

/// Hands back the threads that are attached in a terminal, once their command has ended or they are stopped.
/// A job is a thread.
class Reclaimer final : public Worker {
public:
  explicit Reclaimer(Services& services) : Worker(services, {.name = "reclaimer"}) {}

private:
  void onCommit(const engine::SharedTransaction& transaction) override {
    for (const Event& event : transaction->events) {
      if (const auto* change = std::get_if<ThreadEvent>(&event.change);
          change != nullptr && change->thread.attachedAt) {
        attached_.insert(event.threadId.value);
        wake();
      }
    }
  }

  Result<std::vector<store::Due>> due(std::int64_t /*limit*/) override {
    T3_LET(ids, hasLooked_ ? std::vector<ThreadId>() : engine_.lookup().activeThreads());
    hasLooked_ = true;
    for (const ThreadId& id : ids) {
      if (const ThreadState* state = engine_.liveThread(id); state != nullptr && state->control.takeover) {
        attached_.insert(id.value);
      }
    }
    return mapped(attached_, [](const std::string& id) { return store::Due{id, Time::min()}; });
  }

  Async<Result<>> run(std::string id) override {
    const ThreadState* state = engine_.liveThread({id});
    if (state == nullptr || !state->control.takeover) {
      attached_.erase(id);
      co_return Result<>();
    }
    putOff(id, currentTime() + 200ms);
    const std::string& takeoverId = state->control.takeover->id;
    const bool isHeld = process::isLockHeld(engine::takeoverLockOf(engine_.layout(), takeoverId));
    if (isHeld && !state->control.interruption) {
      co_return Result<>();
    }
    store::ThreadRecord record{state->thread, state->control};
    const auto waited = Clock::now() - endingSince_.try_emplace(takeoverId, Clock::now()).first->second;
    const std::string mark = fmt::format("{}={}", engine::takeoverVariable, takeoverId);
    T3_CO_LET(isRunning, co_await engine_.loop().offload(engine::Pool::Chores, {}, [&]() -> Result<bool> {
      return process::signalThoseWith(mark, waited < 2s ? SIGTERM : SIGKILL);
    }));
    // A command that holds the lock may be about to start the CLI. One that is suspended is not waited for.
    if ((isRunning || isHeld) && waited < 5s) {
      co_return Result<>();
    }
    endingSince_.erase(record.control.takeover->id);
    co_return co_await engine::handBack(engine_, std::move(record));
  }

  std::set<std::string> attached_;
  /// For those from before this daemon.
  bool hasLooked_ = false;
  /// By the takeover's id.
  std::map<std::string, Clock::time_point> endingSince_;
};

} // namespace

std::unique_ptr<Worker> makeReclaimer(Services& services) {
  return std::make_unique<Reclaimer>(services);
}

} // namespace t3::workers
