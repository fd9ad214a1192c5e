#include "channel.hpp"

#include "t3/base/files.hpp"
#include "t3/base/text.hpp"

#include <nlohmann/json.hpp>
#include <poll.h>
#include <unistd.h>

namespace t3::agent {
namespace {

constexpr std::size_t maxLineBytes = 64U << 20U;
constexpr std::size_t readBytes = 16U << 10U;

int pollTimeout(Clock::time_point deadline) {
  if (deadline == never) {
    return -1;
  }
  return static_cast<int>(
      std::clamp<Duration::rep>(std::chrono::ceil<Duration>(deadline - Clock::now()).count(), 0, INT_MAX));
}

} // namespace

void Channel::send(Json message) {
  message["jsonrpc"] = "2.0";
  output_.append(dumpJson(message)).push_back('\n');
}

void Channel::answer(const Json& id, Answer answer) {
  if (answer) {
    send({{"id", id}, {"result", std::move(*answer)}});
    return;
  }
  const Refusal& refusal = answer.error();
  Json error = {{"code", refusal.code}, {"message", refusal.message}};
  if (refusal.resetAt) {
    error["data"] = {{"reason", "usage_limit"}, {"resetAt", *refusal.resetAt}};
  }
  send({{"id", id}, {"error", std::move(error)}});
}

void Channel::flush() {
  closed_ = !writeAll(STDOUT_FILENO, output_) || closed_;
  output_.clear();
}

std::optional<Json> Channel::receive(Clock::time_point deadline) {
  while (true) {
    auto message = takeMessage();
    flush();
    if (message || closed_) {
      return message;
    }
    if (!readMore(deadline) && Clock::now() >= deadline) {
      return std::nullopt;
    }
  }
}

std::optional<Json> Channel::takeMessage() {
  for (std::size_t end = input_.find('\n', scanned_); end != std::string::npos; end = input_.find('\n')) {
    const std::string_view line = trim(std::string_view(input_).substr(0, end));
    const bool blank = line.empty();
    auto message = parseJson(line);
    input_.erase(0, end + 1);
    scanned_ = 0;
    if (message && message->is_object()) {
      return std::optional<Json>(std::in_place, std::move(*message));
    }
    if (!blank) {
      answer(nullptr,
             std::unexpected(Refusal{rpc_codes::parseError, "Send one JSON-RPC message on each line."}));
    }
  }
  // The rest of a line that is too long then fails to parse.
  if (input_.size() > maxLineBytes) {
    input_ = "!";
  }
  scanned_ = input_.size();
  return std::nullopt;
}

bool Channel::readMore(Clock::time_point deadline) {
  pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
  if (poll(&input, 1, pollTimeout(deadline)) <= 0) {
    return false;
  }
  std::array<char, readBytes> buffer{};
  const ssize_t count = read(STDIN_FILENO, buffer.data(), buffer.size());
  if (count > 0) {
    input_.append(buffer.data(), static_cast<std::size_t>(count));
  } else if (count == 0 || (errno != EINTR && errno != EAGAIN)) {
    closed_ = true;
  }
  return count > 0;
}

} // namespace t3::agent
