#pragma once

// The threads' terminals. They are no part of the store: each is a keeper's folder, which a daemon reads at
// its start.

#include "t3/engine/engine.hpp"
#include "t3/process/terminal.hpp"

#include <list>
#include <set>

namespace t3::engine {

Path terminalsFolder(const config::Layout& layout);
std::size_t countLiveTerminals(const config::Layout& layout);
/// Fails if a terminal in this folder, or below it, runs a command. Blocks.
Result<> checkTerminalsIdle(const config::Layout& layout, const Path& top);
/// Checks that again, and ends those that live there. Blocks.
Result<> endIdleTerminals(const config::Layout& layout, const Path& top);

struct Terminal {
  core::ThreadId threadId;
  /// A client chooses it.
  std::string id;
  std::string cwd;
  std::optional<std::string> worktreePath;
  std::string shell;
  Time startedAt;
  /// Names its folder, and is new for each shell.
  std::string instance;
  std::shared_ptr<process::TerminalLink> link;

  [[nodiscard]] const process::TerminalState& state() const { return link->state(); }
};

struct TerminalLaunch {
  std::string id;
  std::string cwd;
  /// Whose ports it gets.
  std::string checkout;
  process::WindowSize size;
  process::Environment variables;
};

class TerminalWaiter;

class Terminals final : private Observer {
public:
  /// Adopts those that are there, and ends those whose thread has been deleted.
  explicit Terminals(Engine& engine);

  // What these three give is valid until the next suspension, or the next start or close.
  /// Oldest first.
  [[nodiscard]] const std::list<Terminal>& all() const { return all_; }
  [[nodiscard]] const Terminal* find(const core::ThreadId& threadId, std::string_view id) const;
  /// It takes the place of one with that id.
  Result<const Terminal*> start(const core::Thread& thread, TerminalLaunch launch);

  /// It is forgotten at once, and its processes end within a few seconds.
  void close(const Terminal& terminal);
  void closeAll();
  /// Until the processes of those that were closed have ended.
  Async<Result<>> awaitClosed();
  /// Until each keeper has told its state, or for a few seconds.
  Async<bool> awaitKnown();

private:
  friend class TerminalWaiter;

  void onCommit(const SharedTransaction& transaction) override;
  const Terminal& adopt(Terminal terminal);
  void discard(const std::string& instance);
  void announce(const Terminal& terminal);

  Engine& engine_;
  std::list<Terminal> all_;
  /// A waiter may outlive this.
  std::shared_ptr<std::set<TerminalWaiter*>> waiters_ = std::make_shared<std::set<TerminalWaiter*>>();
};

/// Lets a coroutine wait for news of one thread's terminals, or of all.
class TerminalWaiter {
public:
  explicit TerminalWaiter(Terminals& terminals, std::optional<core::ThreadId> threadId = {});
  TerminalWaiter(const TerminalWaiter&) = delete;
  ~TerminalWaiter();

  /// False when the time is up.
  Async<bool> next(Clock::time_point deadline);
  /// Ends a `next`, through the loop.
  void wake();

private:
  friend class Terminals;

  std::shared_ptr<std::set<TerminalWaiter*>> waiters_;
  std::optional<core::ThreadId> threadId_;
  /// Only the timer owns it, so that a loop which ends frees the coroutine.
  std::weak_ptr<Callback<bool>> resume_;
  Timer timer_;
};

} // namespace t3::engine
