#pragma once

#include "machine.hpp"
#include "support/helpers.hpp"
#include "unserved.hpp"

#include "t3/t3compat/methods.hpp"

namespace t3::test {

/// All of a daemon below its doors, in this process. Its agents are the simulation's, which a test moves by
/// hand.
class InMemory {
public:
  InMemory();
  ~InMemory();

  /// The last daemon ends as in a crash.
  void restart(Duration downFor);
  void moveClock(Duration time);

  template <class T>
  T await(Async<T> work) {
    std::optional<T> value;
    spawn(std::move(work), [&](T result) { value.emplace(std::move(result)); });
    until([&] { return value.has_value(); });
    return std::move(*value);
  }
  /// Runs the loop until this holds.
  void until(const std::function<bool()>& holds);

  /// An operation or a method.
  Result<Json> attempt(std::string_view name, Json arguments,
                       const auth::Caller& caller = auth::Caller::owner());
  Json call(std::string_view name, Json arguments = Json::object(),
            const auth::Caller& caller = auth::Caller::owner());
  workflows::Context context(auth::Caller caller = auth::Caller::owner());

  /// In `project`. Without a message it is idle.
  core::ThreadId launch(const std::string& message = {});
  core::Thread stored(const core::ThreadId& id);
  /// What that thread's agent may do.
  auth::Caller agentOf(const core::ThreadId& id);
  /// Waits for the thread's next prompt, and has the model read it.
  std::string takePrompt(const core::ThreadId& id);
  /// Ends the turn of a prompt that was taken.
  void endTurn(const core::ThreadId& id);

  Unserved daemon;
  TempDir home;
  TempDir folder;
  std::string project;
  std::unique_ptr<engine::Loop> loop;
  std::unique_ptr<engine::Engine> engine;
  std::optional<ops::Services> services;

private:
  void shutDown();
};

} // namespace t3::test
