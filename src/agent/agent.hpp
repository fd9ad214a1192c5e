#pragma once

#include "channel.hpp"

#include "t3/base/files.hpp"

#include <map>
#include <set>

namespace t3::agent {

enum class Mode { ApprovalRequired, AutoAcceptEdits, Auto, FullAccess, Plan };
T3_ENUM_NAMES(Mode, "approval-required", "auto-accept-edits", "auto", "full-access", "plan")

struct Session {
  std::string id;
  Path cwd;
  Mode mode = Mode::ApprovalRequired;
  /// The titles of tool calls that were allowed for good.
  std::set<std::string> allowed;
  /// The end of the prompts, replies and tool results that this process has seen.
  std::string history;
  std::string lastResult;

  void remember(std::string_view text);
};

/// The agent's side of ACP. It runs one turn at a time, and keeps answering while the turn waits.
class Agent {
public:
  /// Until the client is gone.
  void serve();

  // For the running turn.

  Channel& channel() { return channel_; }
  [[nodiscard]] bool clientShowsForms() const { return clientShowsForms_; }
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
  Answer prompt(Session& session, const Json& params);

  Channel channel_;
  std::map<std::string, Session> sessions_;
  /// Null between turns.
  const Session* working_ = nullptr;
  bool cancelled_ = false;
  bool clientShowsForms_ = false;
  std::int64_t lastRequestId_ = 0;
};

} // namespace t3::agent
