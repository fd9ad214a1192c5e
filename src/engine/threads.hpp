#pragma once

#include "git_work.hpp"
#include "live_thread.hpp"

#include <list>
#include <set>

namespace t3::engine {

/// The threads that are in memory, and what they share: places for agents, the commit of
/// streaming text, and git jobs.
class Threads {
public:
  explicit Threads(Shared& shared);

  /// Loads the thread if need be. One that does not exist has an empty state.
  Result<std::shared_ptr<LiveThread>> load(const core::ThreadId& id);
  /// Loads every thread that has an agent or unfinished work.
  Result<> loadActive();
  /// Gives an input to a thread. False if it does not exist or cannot be loaded.
  bool report(const core::ThreadId& id, core::Input input);
  void releaseIfIdle(const LiveThread& thread);
  /// Forgets every thread, leaving the agents running.
  void dropAll();

  [[nodiscard]] const std::map<core::ThreadId, std::shared_ptr<LiveThread>>& live() const { return live_; }
  /// As decided. Null unless the thread is in memory.
  [[nodiscard]] const core::ThreadState* stateOf(const core::ThreadId& id) const;

  [[nodiscard]] bool hasPlaceFor(const LiveThread& thread, const config::Settings& settings) const;
  void updatePlace(const LiveThread& thread);

  void fillPlaces();

  /// How long a keeper may let streaming text gather.
  [[nodiscard]] Duration paceOfText(Audience audience) const;
  void commitSoon(const core::ThreadId& id, Audience audience);
  GitWork& git() { return git_; }

  Result<std::shared_ptr<void>> hold(const core::ThreadId& holder, const std::string& top);
  std::shared_ptr<void> block(const core::ThreadId& id);
  [[nodiscard]] bool isBlocked(const core::ThreadId& id) const { return blocked_.contains(id); }
  [[nodiscard]] bool isHeld(const core::ThreadState& state) const;
  [[nodiscard]] bool isChangingFiles() const;

private:
  /// Threads whose streamed text is to be committed together.
  struct Round {
    std::set<core::ThreadId> due;
    /// Those whose text came after the round began.
    std::set<core::ThreadId> next;
    Duration shortestWait;
    Timer timer;
  };

  void beginSoon(Round& round);
  void commitSlice(Round& round);
  [[nodiscard]] bool hasRoom(const LiveThread& thread, const config::Settings& settings) const;
  [[nodiscard]] const LiveThread* firstWithRoom(const config::Settings& settings) const;
  [[nodiscard]] bool worksIn(const core::ThreadState& state, const std::string& top) const;
  /// Whether that has freed a place.
  bool noteWorking(const LiveThread& thread);
  void wakeHeld();
  void recoverFromFailure(const Error& error);
  void reloadSoon();

  Shared& shared_;
  std::map<core::ThreadId, std::shared_ptr<LiveThread>> live_;

  /// With the provider instance of each.
  std::map<core::ThreadId, std::string> working_;
  /// Those of them that wait for a person.
  std::set<core::ThreadId> asking_;
  /// Those that wait for a place, first come first.
  std::list<core::ThreadId> waiting_;
  Timer placeTimer_;

  Round watchedRound_;
  Round unwatchedRound_;

  GitWork git_{shared_, *this};
  /// The threads in which nothing may start, each with the top of the checkout that it holds, if any.
  std::map<core::ThreadId, std::string> held_;
  /// The same for intents that are being finished or undone after a kill.
  std::map<core::ThreadId, std::string> orphans_;
  Timer releaseTimer_{shared_.loop};
  /// Once for each call in which the thread's agent waits.
  std::multiset<core::ThreadId> blocked_;
  Timer reloadTimer_;
};

} // namespace t3::engine
