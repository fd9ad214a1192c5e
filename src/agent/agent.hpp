#pragma once

#include "session.hpp"

#include <map>

namespace t3::agent {

/// Work that outlives its turn.
struct Job {
  std::string sessionId;
  std::string childId;
  std::string text;
};

/// The agent's side of ACP. It runs one turn at a time, and keeps answering while the turn waits.
class Agent {
public:
  /// Until the client is gone.
  void serve();

  // For the running turn.

  Channel& channel() { return channel_; }
  [[nodiscard]] bool clientShowsForms() const { return clientShowsForms_; }
  [[nodiscard]] bool clientShowsSubagents() const { return clientShowsSubagents_; }
  [[nodiscard]] bool clientShowsPlans() const { return clientShowsPlans_; }
  /// By when they are due. They report only between turns.
  std::multimap<Clock::time_point, Job>& jobs() { return jobs_; }
  [[nodiscard]] bool cancelled() const { return cancelled_ || channel_.closed(); }
  /// False if the turn is cancelled first.
  bool waitUntil(Clock::time_point deadline);
  /// The client's result; null after an error or if the turn is cancelled first.
  Json ask(std::string_view method, Json params);

private:
  void handle(const Json& message);
  Answer answerTo(std::string_view method, const Json& params);
  Answer initialize(const Json& params);
  Answer openSession(const std::string& id, const Json& params);
  Answer reopenSession(std::string_view method, const Json& params);
  Answer prompt(Session& session, const Json& params);

  Channel channel_;
  std::map<std::string, Session> sessions_;
  std::multimap<Clock::time_point, Job> jobs_;
  /// Null between turns.
  const Session* working_ = nullptr;
  bool cancelled_ = false;
  bool clientShowsForms_ = false;
  bool clientShowsSubagents_ = false;
  bool clientShowsPlans_ = false;
  std::int64_t lastRequestId_ = 0;
};

} // namespace t3::agent
