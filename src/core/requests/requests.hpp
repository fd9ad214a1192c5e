#pragma once

#include "../part.hpp"

namespace t3::core {

/// What waits for a person: approvals, questions, secrets, plans, and commands to run outside the sandbox.
class Requests : public Part {
public:
  using Part::Part;
  void apply(RequestOpened event);
  void apply(const RequestWithdrawn& event);
  Result<> apply(Respond command);
  Result<> apply(AnswerPlan command);
  Result<> apply(AskSecret command);
  void apply(const ExpireSecret& command);
  Result<> apply(RunOutside command);
  void apply(const OutsideHeard& input);

  // No approval rule can answer these two.
  void askForCheck(std::string title, std::string text, RequestKind kind);
  void askForLanding(std::string text);
  /// Makes a stand-in's requests the same as those on its machine.
  void mirror(std::vector<RemoteRequest> requests);
  /// Closes the newest first.
  void closeIf(RequestStatus status, const std::function<bool(const Request&)>& which);
  /// Closes all but the daemon's own, the oldest first.
  void closeAgents(RequestStatus status);
  void driveOutside();
  void outsideEnded(const ShellJob& job, const JobEnded& ended);

private:
  void ask(Request request, std::string title, std::string text, RequestKind kind);
  void open(Request request, RequestOpened event, std::optional<std::size_t> rule = {});
  void add(Request request, TurnItem& item, std::optional<std::size_t> rule = {});
  /// Does nothing for the end of the list.
  void close(std::vector<Request>::iterator place, RequestStatus status);
  Result<> answerSecret(std::vector<Request>::iterator place, const Respond& command);
  [[nodiscard]] bool mayRunOutside() const;
  void settleOutside(const Request& request);

  std::vector<Request>& pending_ = own().pendingRequests;
  std::vector<OutsideCommand>& outside_ = own().control.outsideCommands;
};

/// One that a task's parent may answer. An approval or a secret is only a person's to give.
inline bool isQuestion(const Request& request) {
  return request.kind == RequestKind::UserInput && !request.isSecret;
}

} // namespace t3::core
