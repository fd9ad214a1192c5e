#include "outbox.hpp"

#include "t3/base/contained.hpp"

namespace t3::api {
namespace {

constexpr std::size_t pauseBytes = 8U << 20U;
constexpr std::size_t dropBytes = 64U << 20U;
constexpr std::uint16_t normalClosure = 1000;
constexpr std::uint16_t internalError = 1011;
constexpr std::uint16_t tryAgainLater = 1013;

std::size_t costOf(const Outbox::Message& message) {
  return sizeof(message) + message.text.size();
}

} // namespace

void Outbox::send(Message message) {
  if (!closed_) {
    added(costOf(waiting_.emplace_back(std::move(message))));
  }
}

Async<bool> Outbox::sendAndWait(Message message) {
  if (closed_) {
    co_return false;
  }
  co_return co_await Completion<bool>([&](Callback<bool> done) {
    message.done = std::move(done);
    send(std::move(message));
  });
}

void Outbox::sendFirst(std::string text) {
  if (!closed_) {
    added(costOf(waiting_.emplace_front(std::move(text))));
  }
}

void Outbox::close(std::uint16_t code, std::string reason) {
  closed_ = true;
  socket_->close(code, std::move(reason));
}

void Outbox::finish() {
  finishing_ = true;
  added(0);
}

void Outbox::holdReading(bool held) {
  held_ = held;
  paceReading();
}

void Outbox::paceReading() {
  socket_->pauseReading(held_ || bytes_ > pauseBytes);
}

void Outbox::added(std::size_t bytes) {
  // One large message alone is no pile.
  if (std::exchange(bytes_, bytes_ + bytes) > dropBytes) {
    close(tryAgainLater, "More than 64 MiB of answers were not read. Connect again.");
  }
  if (!std::exchange(draining_, true)) {
    spawn(drain(), [self = shared_from_this()](bool) {});
  }
  paceReading();
}

Async<bool> Outbox::drain() {
  while (!waiting_.empty()) {
    Message message = std::move(waiting_.front());
    waiting_.pop_front();
    bytes_ -= costOf(message);
    paceReading();
    const bool written = co_await write(message);
    if (!written) {
      close(internalError, "A message could not be finished. Connect again.");
    }
    if (message.done) {
      message.done(written);
    }
  }
  draining_ = false;
  if (finishing_) {
    close(normalClosure, "");
  }
  co_return true;
}

Async<bool> Outbox::write(Message& message) {
  if (closed_) {
    co_return false;
  }
  ops::Piece piece{std::move(message.text), message.rest == nullptr};
  for (;;) {
    piece.text += piece.last ? message.ending : "";
    const bool sent = co_await Completion<bool>(
        [&](Callback<bool> done) { socket_->write(std::move(piece.text), piece.last, std::move(done)); });
    if (!sent || piece.last) {
      co_return sent;
    }
    auto next = co_await contained("A document", message.rest->next());
    if (!next || !*next) {
      co_return false;
    }
    piece = std::move(**next);
  }
}

} // namespace t3::api
