#include "keeper_records.hpp"

#include "frames.hpp"

namespace t3::process {
namespace {

constexpr std::size_t maxRecordBytes = 16U << 20U;

/// Not synced: after a power cut, a torn record reads as a keeper that vanished, which is the truth.
Result<> writeRecord(const Path& file, const ByteQueue& frames) {
  return replaceFile(file, frames.view(), Durability::Unsynced);
}

} // namespace

std::string encodeLaunch(const Command& command) {
  ByteQueue frames = startFrames();
  for (const std::string& argument : command.argv) {
    appendFrame(frames, {FrameKind::Argument, 0, argument});
  }
  for (const auto& [name, value] : command.environment) {
    appendFrame(frames, {FrameKind::Variable, name.size(), name + value});
  }
  std::error_code ignored;
  const Path cwd = fs::absolute(command.cwd.empty() ? "." : command.cwd, ignored);
  appendFrame(frames, {FrameKind::WorkingFolder, 0, cwd.native()});
  appendFrame(frames, {FrameKind::Sacrificed, command.memory.sacrificed ? 1U : 0U});
  appendFrame(frames, {FrameKind::MemoryMax, command.memory.maxBytes});
  appendFrame(frames, {FrameKind::Preamble, command.endsWithInput ? 1U : 0U, command.preamble});
  return std::string(frames.view());
}

Result<Descriptor> packLaunch(const Command& command) {
  return memoryFile(encodeLaunch(command));
}

Result<Command> readLaunch(int fd) {
  const auto bytes = readAll(fd, maxRecordBytes);
  if (!bytes) {
    return fail(bytes.error().code, "Cannot read the agent's command. {}", bytes.error().message);
  }
  return decodeLaunch(*bytes);
}

Result<Command> decodeLaunch(std::string_view bytes) {
  const auto frames = splitFrames(bytes);
  if (!frames) {
    return fail(ErrorCode::Unavailable,
                "The t3 program on disk is older than the running one. Run `t3 restart`.");
  }
  Command command;
  for (const Frame& frame : *frames) {
    if (frame.kind == FrameKind::Argument) {
      command.argv.emplace_back(frame.bytes);
    } else if (frame.kind == FrameKind::Variable && frame.number <= frame.bytes.size()) {
      command.environment.emplace(frame.bytes.substr(0, frame.number), frame.bytes.substr(frame.number));
    } else if (frame.kind == FrameKind::WorkingFolder) {
      command.cwd = frame.bytes;
    } else if (frame.kind == FrameKind::Sacrificed) {
      command.memory.sacrificed = frame.number != 0;
    } else if (frame.kind == FrameKind::MemoryMax) {
      command.memory.maxBytes = frame.number;
    } else if (frame.kind == FrameKind::Preamble) {
      command.preamble = frame.bytes;
      command.endsWithInput = frame.number != 0;
    }
  }
  return command;
}

Result<> writeIdentity(const Path& folder, const Identity& identity) {
  ByteQueue frames = startFrames();
  appendFrame(frames, {FrameKind::KeeperPid, static_cast<std::uint64_t>(identity.keeper.pid)});
  appendFrame(frames, {FrameKind::KeeperStartTime, identity.keeper.startTime});
  appendFrame(frames, {FrameKind::TreeMark, std::to_underlying(identity.mark)});
  return writeRecord(folder / identityFile, frames);
}

std::optional<Identity> readIdentity(const Path& folder) {
  const std::string bytes = readFile(folder / identityFile, maxRecordBytes).value_or("");
  Identity identity;
  for (const Frame& frame : splitFrames(bytes).value_or(std::vector<Frame>{})) {
    if (frame.kind == FrameKind::KeeperPid) {
      identity.keeper.pid = static_cast<int>(frame.number);
    } else if (frame.kind == FrameKind::KeeperStartTime) {
      identity.keeper.startTime = frame.number;
    } else if (frame.kind == FrameKind::TreeMark) {
      identity.mark = TreeMark{frame.number};
    }
  }
  return isTreeMark(identity.mark) ? std::optional(identity) : std::nullopt;
}

Result<> writeExitRecord(const Path& folder, const ExitRecord& record) {
  ByteQueue frames = startFrames();
  if (const auto status = record.exit.status) {
    appendFrame(frames, status->signal != 0
                            ? Frame{FrameKind::ExitSignal, static_cast<std::uint64_t>(status->signal)}
                            : Frame{FrameKind::ExitCode, static_cast<std::uint64_t>(status->code)});
  }
  if (record.exit.spawnError) {
    appendFrame(frames, {FrameKind::SpawnError, 0, *record.exit.spawnError});
  }
  if (record.exit.outOfMemory) {
    appendFrame(frames, {FrameKind::OutOfMemory, *record.exit.outOfMemory});
  }
  if (record.exit.exitedAt) {
    appendFrame(frames, timeFrame(FrameKind::ExitTime, *record.exit.exitedAt));
  }
  if (record.exit.lastOutputAt) {
    appendFrame(frames, timeFrame(FrameKind::OutputTime, *record.exit.lastOutputAt));
  }
  appendFrame(frames, {FrameKind::ErrorTail, 0, record.exit.errorTail});
  appendFrame(frames, {FrameKind::AgentPid, static_cast<std::uint64_t>(record.agentPid)});
  appendFrame(frames, {FrameKind::InputTaken, record.lastInput});
  appendFrame(frames, {FrameKind::OldestOutput, record.output.begin});
  appendFrame(frames, {FrameKind::Output, record.output.memoryBegin, record.output.memory.view()});
  return writeRecord(folder / exitFile, frames);
}

std::optional<ExitRecord> readExitRecord(const Path& folder) {
  const std::string bytes = readFile(folder / exitFile, maxRecordBytes).value_or("");
  ExitRecord record;
  for (const Frame& frame : splitFrames(bytes).value_or(std::vector<Frame>{})) {
    switch (frame.kind) {
    case FrameKind::ExitCode:
      record.exit.status = ExitStatus{.code = static_cast<int>(frame.number)};
      break;
    case FrameKind::ExitSignal:
      record.exit.status = ExitStatus{.signal = static_cast<int>(frame.number)};
      break;
    case FrameKind::SpawnError:
      record.exit.spawnError = frame.bytes;
      break;
    case FrameKind::OutOfMemory:
      record.exit.outOfMemory = frame.number;
      break;
    case FrameKind::ExitTime:
      record.exit.exitedAt = timeIn(frame);
      break;
    case FrameKind::OutputTime:
      record.exit.lastOutputAt = timeIn(frame);
      break;
    case FrameKind::ErrorTail:
      record.exit.errorTail = frame.bytes;
      break;
    case FrameKind::AgentPid:
      record.agentPid = static_cast<int>(frame.number);
      break;
    case FrameKind::InputTaken:
      record.lastInput = frame.number;
      break;
    case FrameKind::OldestOutput:
      record.output.begin = frame.number;
      break;
    case FrameKind::Output:
      // It is written last, so the record is whole.
      record.output.memoryBegin = frame.number;
      record.output.memory.append(frame.bytes);
      return record;
    default:
      break;
    }
  }
  return std::nullopt;
}

} // namespace t3::process
