#pragma once

#include "t3/base/json.hpp"
#include "t3/base/rpc_codes.hpp"
#include "t3/base/time.hpp"

#include <chrono>

namespace t3::agent {

inline constexpr Clock::time_point never = Clock::time_point::max();

/// An error reply, with the codes of JSON-RPC and ACP.
struct Refusal {
  static constexpr int notFound = -32002;
  static constexpr int authenticationRequired = -32000;

  int code = rpc_codes::internalError;
  std::string message;
  /// When a usage limit lifts, as ISO 8601.
  std::optional<std::string> resetAt;
};

/// The result of a request, or its error.
using Answer = std::expected<Json, Refusal>;

/// JSON-RPC lines on stdin and stdout.
class Channel {
public:
  /// Queues a message; `receive` and `flush` send what is queued.
  void send(Json message);
  void answer(const Json& id, Answer answer);
  /// Where a caller may append whole lines itself.
  std::string& queue() { return output_; }
  void flush();

  /// The next message, or nothing once the deadline has passed or the client is gone.
  std::optional<Json> receive(Clock::time_point deadline);
  [[nodiscard]] bool closed() const { return closed_; }

private:
  std::optional<Json> takeMessage();
  /// False if nothing came.
  bool readMore(Clock::time_point deadline);

  std::string input_;
  /// No line ends before this.
  std::size_t scanned_ = 0;
  std::string output_;
  bool closed_ = false;
};

} // namespace t3::agent
