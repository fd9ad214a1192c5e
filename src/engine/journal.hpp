#pragma once

#include "t3/engine/feed.hpp"
#include "t3/store/writer.hpp"

#include <deque>

namespace t3::engine {

/// The loop's side of the group commit: numbers events, hands transactions to the writer, and once they
/// are durable publishes them and calls back, all in order.
class Journal {
public:
  Journal(Loop& loop, Feed& feed) : loop_(loop), feed_(feed) {}

  Result<> open(const Path& database);
  void continueFrom(core::Sequence sequence) { sequence_ = sequence; }
  /// Called when a commit fails, before the callbacks of it and of all that was decided after it.
  void onFailure(Callback<const Error&> handler) { onFailure_ = std::move(handler); }

  /// Fills in the sequences, the receipt's too, and gives the last to `done`.
  void commit(store::Transaction transaction, Callback<Result<core::Sequence>> done);

  Async<Result<core::Sequence>> commit(store::Transaction transaction);

  /// Ends when no transaction with this key is on its way.
  Async<bool> awaitKey(std::string key);

  [[nodiscard]] core::Sequence sequence() const { return sequence_; }
  [[nodiscard]] bool isIdle() const { return inFlight_.empty(); }

private:
  struct Pending {
    std::shared_ptr<const store::Transaction> transaction;
    core::Sequence sequence = 0;
    Callback<Result<core::Sequence>> done;
  };

  void onReport(const Result<std::size_t>& report);
  void finish(Pending pending, const Result<core::Sequence>& result);

  Loop& loop_;
  Feed& feed_;
  core::Sequence sequence_ = 0;
  std::deque<Pending> inFlight_;
  std::map<std::string, std::vector<Callback<bool>>> keysInFlight_;
  Callback<const Error&> onFailure_;
  std::unique_ptr<store::Writer> writer_;
};

} // namespace t3::engine
