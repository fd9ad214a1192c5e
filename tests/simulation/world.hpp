#pragma once

#include "in_memory/machine.hpp"
#include "support/helpers.hpp"

#include "t3/engine/engine.hpp"

#include <random>
#include <set>

namespace t3::simulation {

/// The real engine and store, under random commands, agent events, clock jumps and crashes. The seed fixes
/// the choices, but not how the store's thread interleaves with them.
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

  store::Reader& store() { return engine_->lookup(); }

  /// By the message's id, which is also its last word.
  std::map<std::string, Sent> sent;
  std::vector<core::ThreadId> threads;
  std::set<core::ThreadId> steerable;
  /// Those whose runs or tasks a person has stopped.
  std::set<core::ThreadId> stopped;

private:
  std::size_t below(std::size_t count) { return dice_() % count; }
  void start();
  void pump();
  void dispatch(const core::ThreadId& id, core::Input input);
  void send(bool toNewThread);
  void attempt(const std::string& word);
  void answer(const core::ThreadId& id);
  void stop(const core::ThreadId& id);
  void moveProcess();
  void jump(Duration time);
  [[nodiscard]] bool isAtRest();

  std::mt19937 dice_;
  Machine& machine_ = Machine::get();
  test::TempDir folder_;
  config::Layout layout_{folder_.path()};
  std::size_t unanswered_ = 0;
  std::unique_ptr<engine::Loop> loop_;
  std::unique_ptr<engine::Engine> engine_;
};

} // namespace t3::simulation
