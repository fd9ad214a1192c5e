#pragma once

#include "t3/net/server.hpp"
#include "t3/ops/operations.hpp"

#include <deque>

namespace t3::api {

/// The messages waiting for one socket. A client that does not read them is not read from either,
/// and is dropped if they pile up all the same.
class Outbox : public std::enable_shared_from_this<Outbox> {
public:
  struct Message {
    std::string text;
    /// The pieces that follow `text`, and what closes the message after them.
    std::shared_ptr<ops::Stream> rest;
    std::string ending;
    /// Called once it is written, or dropped.
    Callback<bool> done;
  };

  explicit Outbox(std::shared_ptr<net::WebSocket> socket) : socket_(std::move(socket)) {}

  void send(Message message);
  Async<bool> sendAndWait(Message message);
  /// Ahead of all that has not begun to be written.
  void sendFirst(std::string text);
  void close(std::uint16_t code, std::string reason);
  /// Closes normally once all is written.
  void finish();
  /// Reads no message while one is being parsed, so that they keep their order.
  void holdReading(bool held);

private:
  void added(std::size_t bytes);
  Async<bool> drain();
  Async<bool> write(Message& message);
  void paceReading();

  std::shared_ptr<net::WebSocket> socket_;
  std::deque<Message> waiting_;
  std::size_t bytes_ = 0;
  bool draining_ = false;
  bool finishing_ = false;
  bool closed_ = false;
  bool held_ = false;
};

} // namespace t3::api
