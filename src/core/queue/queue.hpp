#pragma once

#include "../part.hpp"

namespace t3::core {

/// The runs that wait to start, and the choice between queueing a message, steering and restarting.
class Queue : public Part {
public:
  using Part::Part;
  Result<> apply(SendMessage command);
  Result<> apply(ResumeQueue command);
  Result<> apply(const CancelQueued& command);
  Result<> apply(EditQueued command);
  Result<> apply(const HoldQueued& command);
  Result<> apply(const ReorderQueued& command);
  Result<> apply(const StartQueued& command);
  Result<> apply(const PromoteQueued& command);

  [[nodiscard]] Result<std::size_t> find(const RunId& id) const;
  [[nodiscard]] Result<> checkRoom() const;
  /// Makes this the thread's latest run, and gives it an id if it has none.
  void number(Run& run);
  void insertNew(Run run, std::size_t place = 0);
  Result<> sendNews(std::string text);
  /// Adds a run, and says whether it could start at once.
  bool addAndStart(Run run);
  void addText(const RunId& id, const std::string& text, bool held);
  Run take(const RunId& id);
  void putBack(Run run);
  /// Does nothing if it is not queued.
  void cancel(const RunId& id, Failure cause);
  void hold();
  void pause() { edit(paused_) = true; }
  /// Fails the run that has just begun, and pauses the thread, if agents have started too many in a row.
  bool breakLoop();
  void replaceModel(const std::string& instanceId, const ModelSelection& selection);

private:
  [[nodiscard]] Result<Delivery> chooseDelivery(const SendMessage& command) const;
  [[nodiscard]] Result<> checkNotArchived() const;
  Run& append(Run run);
  void enqueue(SendMessage command);
  void setHeld(Run& run, bool held);
  void move(std::size_t from, std::size_t to);

  std::deque<Run>& queue_ = own().queue;
  bool& paused_ = own().control.paused;
  std::int64_t& automaticTurns_ = own().control.automaticTurns;
  std::int64_t& runCount_ = own().thread.runCount;
  Nullable<RunId>& latestRunId_ = own().thread.latestRunId;
  Nullable<Time>& latestMessageAt_ = own().thread.latestUserMessageAt;
};

/// The messages that are in the conversation, but that no agent has taken yet.
class Messages : public Part {
public:
  using Part::Part;
  void apply(const PromptSettled& event);
  Result<> apply(ReceiveTransfer command);

  PendingMessage& show(const Message& message, InputIntent intent, bool isWake = false);
  [[nodiscard]] bool canSteer() const;
  /// Such a message needs a turn and a prompt of its own: a CLI knows its commands only at the start of one,
  /// and takes the rest for arguments.
  [[nodiscard]] bool isCommand(const Message& message) const;
  void steer(Message message, InputIntent intent, bool isWake = false);
  /// The active run's own message, and what goes with it: the messages not taken, the history and merges.
  StartTurn makePrompt();
  void noteWork();
  void closeIf(ItemStatus status, const std::function<bool(const PendingMessage&)>& which);
  void close(const MessageId& id, ItemStatus status);
  void lapse(const MessageId& id);
  void lapseOpening();
  void returnSteers();
  void hold();
  void dropAll();
  void setNeedsHandoff(bool needed) { needsHandoff_ = needed; }

private:
  void carry(StartTurn& start, bool goesAlone);

  std::vector<PendingMessage>& pending_ = own().control.pendingMessages;
  std::string& openingPrompt_ = own().control.openingPrompt;
  bool& needsHandoff_ = own().control.needsHandoff;
  std::vector<Transfer>& transfers_ = own().control.transfers;
  std::string& mergedText_ = own().control.mergedText;
};

/// For a run that still has its message: whether no person or schedule is behind it.
inline bool isAutomatic(const Run& run) {
  return run.isWake || run.message->isAutomatic();
}

} // namespace t3::core
