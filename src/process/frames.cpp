#include "frames.hpp"

#include <sys/socket.h>

#include <bit>
#include <cstring>

namespace t3::process {
namespace {

/// In the machine's byte order, as frames never leave it.
struct Header {
  FrameKind kind = FrameKind::Output;
  std::uint32_t size;
  std::uint64_t number;
};

} // namespace

std::size_t Frame::encodedSize() const {
  return sizeof(Header) + bytes.size();
}

Frame timeFrame(FrameKind kind, Time time) {
  return {kind, static_cast<std::uint64_t>(time.time_since_epoch().count())};
}

Time timeIn(const Frame& frame) {
  return Time(Duration(static_cast<Duration::rep>(frame.number)));
}

void appendFrame(ByteQueue& queue, const Frame& frame) {
  const auto header = std::bit_cast<std::array<char, sizeof(Header)>>(
      Header{frame.kind, static_cast<std::uint32_t>(frame.bytes.size()), frame.number});
  queue.append({header.data(), header.size()});
  queue.append(frame.bytes);
}

std::optional<Frame> firstFrame(std::string_view bytes) {
  Header header{};
  if (bytes.size() < sizeof header) {
    return std::nullopt;
  }
  std::memcpy(&header, bytes.data(), sizeof header);
  if (bytes.size() - sizeof header < header.size) {
    return std::nullopt;
  }
  return Frame{header.kind, header.number, bytes.substr(sizeof header, header.size)};
}

ByteQueue startFrames() {
  ByteQueue queue;
  appendFrame(queue, {FrameKind::Version, protocolVersion});
  return queue;
}

std::optional<std::vector<Frame>> splitFrames(std::string_view bytes) {
  const auto version = firstFrame(bytes);
  if (!version || version->kind != FrameKind::Version || version->number > protocolVersion) {
    return std::nullopt;
  }
  bytes.remove_prefix(version->encodedSize());
  std::vector<Frame> frames;
  while (const auto frame = firstFrame(bytes)) {
    frames.push_back(*frame);
    bytes.remove_prefix(frame->encodedSize());
  }
  return bytes.empty() ? std::optional(std::move(frames)) : std::nullopt;
}

bool sendSome(int socket, ByteQueue& queue) {
  const std::string_view bytes = queue.view();
  const ssize_t count = send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
  if (count < 0) {
    return errno != EPIPE && errno != ECONNRESET;
  }
  queue.drop(static_cast<std::size_t>(count));
  return true;
}

} // namespace t3::process
