#pragma once

#include "handlers.hpp"

#include <deque>

namespace t3::t3compat {

/// It keeps its transaction alive, so any number of clients that lag hold one copy.
using SharedEvent = std::shared_ptr<const core::Event>;

/// The stream items of one Chunk, joined by commas.
class Values {
public:
  void add(const Json& value) { text_ += (text_.empty() ? "" : ",") + dumpJson(value); }
  [[nodiscard]] bool empty() const { return text_.empty(); }
  [[nodiscard]] bool full() const { return text_.size() >= (256U << 10U); }
  Piece take() { return {std::exchange(text_, {})}; }

private:
  std::string text_;
};

/// A stream that waits for news from the engine.
class Subscription : public Stream, protected engine::Observer {
public:
  Subscription(const Call& call, std::optional<core::ThreadId> threadId);

  void cancel() override;

protected:
  /// Until `wake`, or for at most `longest`.
  Async<bool> sleep(std::optional<Duration> longest = {});
  /// May destroy this.
  void wake();

  engine::Engine& engine_;
  auth::Caller caller_;
  bool cancelled_ = false;

private:
  Callback<bool> sleeper_;
  engine::Timer timer_;
};

T3_RECORD(Resumption,
  (optional<core::Sequence>, afterSequence,
    atLeast(0).about("Resume after this, instead of starting with a snapshot."))
  (bool, requestCompletionMarker, about("Say when what is stored has been sent.")));

/// A subscription to the event log. It holds live events until they are sent. If its client falls
/// too far behind it drops them, and catches up from the store as a resume would.
class LogSubscription : public Subscription {
public:
  LogSubscription(const Call& call, std::optional<core::ThreadId> threadId, const Resumption& resumption,
                  Backlog backlog);
  ~LogSubscription() override;

protected:
  [[nodiscard]] virtual bool wants(const core::Event& event) const = 0;

  /// The oldest live event after the cursor, which moves on to it.
  SharedEvent takeEvent();
  /// True once each time that the store must be read. Live events are held from then on.
  bool startCatchingUp();
  /// Makes a snapshot the next thing to send.
  void startOver();
  [[nodiscard]] bool isBehind() const { return behind_; }
  /// The marker, once, if the client asked for it.
  void addMarker(Values& values);

  /// Everything up to here has been sent. Empty if a snapshot is needed.
  std::optional<core::Sequence> cursor_;

private:
  struct Held {
    SharedEvent event;
    std::size_t bytes = 0;
  };

  void onCommit(const engine::SharedTransaction& transaction) override;
  void onFault() override;
  void dropHeld();

  Backlog backlog_;
  std::deque<Held> held_;
  bool behind_ = true;
  bool owesMarker_;
};

} // namespace t3::t3compat
