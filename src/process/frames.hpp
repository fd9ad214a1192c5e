#pragma once

// The keeper's protocol. Its launch, both directions of its socket and the files that it leaves are
// each a run of frames that starts with `Version`. A keeper outlives upgrades of the daemon, so a kind
// never changes its value or meaning, and a reader skips kinds that it does not know.

#include "byte_queue.hpp"

#include "t3/base/files.hpp"
#include "t3/base/time.hpp"

#include <cstdint>
#include <optional>
#include <vector>

namespace t3::process {

/// Rises only for a change that a reader cannot skip. Every older version must stay readable.
inline constexpr std::uint64_t protocolVersion = 1;

/// The most that is read, or put in one frame of output, at a time.
inline constexpr std::size_t pieceBytes = 32U << 10U;
inline constexpr std::size_t errorTailBytes = 4U << 10U;

/// Each comment gives a frame's number, then its bytes.
enum class FrameKind : std::uint32_t {
  Version = 1,

  // The launch.
  Argument = 10, // -, one argument
  Variable = 11, // the length of the name, name and value
  WorkingFolder = 12,
  Sacrificed = 13,
  MemoryMax = 14, // bytes
  Preamble = 15,  // 1 if the command ends with its input, the bytes

  // To the keeper.
  Resume = 20,      // the offset to send from
  Input = 21,       // the message's number, the message
  Acknowledge = 22, // the offset before which output may be forgotten
  Stop = 23,
  Pace = 24,   // milliseconds
  Resize = 25, // a terminal's columns, times 65536, and its rows
  Clear = 26,

  // From the keeper, on the socket and in its exit record.
  AgentPid = 30,
  Output = 31, // the offset, the output
  InputTaken = 32,
  ErrorTail = 33,
  OutputTime = 34, // of the last read; it comes before the output that was read

  Work = 35, // -, what runs in a terminal

  // Only in the exit record.
  ExitCode = 40,
  ExitSignal = 41,
  SpawnError = 42,
  OldestOutput = 43, // the offset; the spill file goes from there to the Output frame
  OutOfMemory = 44,  // the limit, or 0
  ExitTime = 45,

  // The keeper's identity.
  KeeperPid = 50,
  KeeperStartTime = 51,
  TreeMark = 52,
};

struct Frame {
  FrameKind kind = FrameKind::Output;
  std::uint64_t number = 0;
  std::string_view bytes;

  [[nodiscard]] std::size_t encodedSize() const;
};

/// A time travels as milliseconds since 1970.
Frame timeFrame(FrameKind kind, Time time);
Time timeIn(const Frame& frame);

void appendFrame(ByteQueue& queue, const Frame& frame);

/// Empty until the first frame is whole.
std::optional<Frame> firstFrame(std::string_view bytes);

/// A queue that holds the `Version` frame.
ByteQueue startFrames();

/// The frames after `Version`. Empty if the last is torn or the version is a later one.
std::optional<std::vector<Frame>> splitFrames(std::string_view bytes);

/// Sends as much as the socket takes without waiting. False if the other end is gone.
bool sendSome(int socket, ByteQueue& queue);

} // namespace t3::process
