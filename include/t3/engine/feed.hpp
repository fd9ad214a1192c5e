#pragma once

#include "t3/base/files.hpp"
#include "t3/engine/loop.hpp"
#include "t3/store/transaction.hpp"

#include <map>

namespace t3::engine {

class Feed;

using SharedTransaction = std::shared_ptr<const store::Transaction>;

/// Who follows a thread's streaming text.
struct Audience {
  /// It shows text as that comes.
  bool live = false;
  /// It shows text once that is committed.
  bool stored = false;
};

/// Hears of one thread, or of everything, for as long as it lives. It must not dispatch a command
/// from inside a call.
class Observer {
public:
  Observer(Feed& feed, std::optional<core::ThreadId> threadId);
  Observer(const Observer&) = delete;
  virtual ~Observer();

  /// The transaction is durable. It may also hold events of other threads.
  virtual void onCommit(const SharedTransaction& transaction) = 0;
  /// A streaming item of the observed thread has grown, and is not committed yet.
  virtual void onText() {}
  [[nodiscard]] virtual Audience audience() const { return {}; }
  /// The settings, or what is known of the providers, has changed. Only for observers of everything.
  virtual void onProviders() {}
  /// A checkout has changed in a way that no event shows, such as by a commit. Likewise.
  virtual void onCheckout(const Path& /*top*/) {}
  /// One of the calls above threw, so this may have missed something.
  virtual void onFault() {}

private:
  Feed& feed_;
  std::pair<core::ThreadId, std::uint64_t> key_;
};

class Feed {
public:
  void publish(const SharedTransaction& transaction);
  void publishText(const core::ThreadId& threadId);
  void publishProviders();
  void publishCheckout(const Path& top);
  [[nodiscard]] Audience audienceOf(const core::ThreadId& threadId);

private:
  friend class Observer;

  template <class Call>
  void each(const core::ThreadId& threadId, Call call);

  /// Observers of everything are under the empty id.
  std::map<std::pair<core::ThreadId, std::uint64_t>, Observer*> observers_;
  std::uint64_t lastNumber_ = 0;
};

/// Lets a coroutine wait for a commit. Make it before reading, and no commit is missed.
class CommitWaiter final : public Observer {
public:
  enum class Text { Counts, Ignored };

  CommitWaiter(Feed& feed, Loop& loop, std::optional<core::ThreadId> threadId, Text text, Duration timeout);

  /// True once there has been a commit since the last call; false when the time is up.
  Async<bool> next();

private:
  void onCommit(const SharedTransaction& transaction) override;

  [[nodiscard]] Audience audience() const override { return {.stored = text_ == Text::Counts}; }

  Text text_;
  Clock::time_point deadline_;
  bool committed_ = false;
  Callback<bool> waiting_;
  Timer timer_;
};

} // namespace t3::engine
