// The keeper's own process: one thread that polls.

#include "t3/process/keeper.hpp"

#include "agent_tree.hpp"
#include "far_keeper.hpp"
#include "frames.hpp"
#include "keeper_records.hpp"
#include "read_pace.hpp"
#include "spawn.hpp"
#include "terminal_keeper.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>

namespace t3::process {
namespace {

constexpr const char* ownFolder = ".";
constexpr std::size_t maxUnreadInput = 128U << 20U;
constexpr std::uint64_t maxPaceMilliseconds = 3'600'000;
/// A flood on stderr must cost the daemon next to nothing.
constexpr Duration errorTailInterval{50};
/// With a full disk, the daemon gets this long to take the output from memory.
constexpr Duration saveLimit{1000};
constexpr Duration saveInterval{100};
/// For a far keeper to end its tree, and for its launcher to hear of that.
constexpr Duration farStopTime{1400};

/// The connection to a daemon. The next is accepted only when this one has been read to its end, so
/// frames take effect in the order in which they were sent. A torn one goes with the connection.
struct Peer {
  Descriptor socket;
  ByteQueue inbox;
  ByteQueue outbox;
  /// Empty until the daemon has said where to resume.
  std::optional<std::uint64_t> nextOffset;
  std::uint64_t inputReported = 0;
  std::uint64_t errorsReported = 0;
  std::optional<Time> outputTimeReported;
  Moment nextErrorReport;
  ReadPace pace{Duration(0)};
};

pollfd watchIf(bool wanted, const Descriptor& fd, int events) {
  return {wanted ? fd.get() : -1, static_cast<short>(events), 0};
}

class Keeper {
public:
  void run() {
    if (const auto started = startAgent(); !started) {
      spawnError_ = started.error().message;
    }
    while (!tree_.ended()) {
      turn(tree_.nextCheck());
    }
    noteOutput(readWaiting(pipes_.output));
    noteErrors(readWaiting(pipes_.errors));
    pipes_ = {};
    const Moment limit = Moment::clock::now() + saveLimit;
    while (!saveExit() && Moment::clock::now() < limit) {
      turn(Moment::clock::now() + saveInterval);
    }
    // Before the socket closes, so that a daemon which sees the end finds the folder free.
    close(inheritedLock);
  }

private:
  Result<> startAgent() {
    T3_LET(command, readLaunch(STDIN_FILENO));
    // Frees the launch, by putting stdout's /dev/null in its place.
    dup2(STDOUT_FILENO, STDIN_FILENO);
    const auto self = identify(getpid());
    if (!signals_ || !self) {
      return systemFailure("Cannot set up the agent's keeper");
    }
    const Identity identity{*self, newTreeMark()};
    T3_TRY(writeIdentity(ownFolder, identity));
    T3_LET(pipes, tree_.start(command, identity.mark));
    pipes_ = std::move(pipes);
    input_.append(command.preamble);
    endsWithInput_ = command.endsWithInput;
    return {};
  }

  Result<> saveExit() {
    const AgentExit exit{tree_.status(),      spawnError_,      errorTail_,
                         tree_.outOfMemory(), tree_.exitedAt(), lastOutputAt_};
    return writeExitRecord(ownFolder, {exit, tree_.pid(), lastInput_, log_.kept()});
  }

  void turn(std::optional<Moment> deadline) {
    const bool unsent = !peer_.outbox.empty() || (peer_.nextOffset && *peer_.nextOffset != log_.end());
    const auto rest = peer_.pace.restsUntil(Moment::clock::now());
    std::array ready{watchIf(true, signals_, POLLIN),
                     watchIf(!peer_.socket, listener_, POLLIN),
                     watchIf(true, peer_.socket, unsent ? POLLIN | POLLOUT : POLLIN),
                     watchIf(!input_.empty(), pipes_.input, POLLOUT),
                     watchIf(log_.hasRoom() && !rest, pipes_.output, POLLIN),
                     watchIf(true, pipes_.errors, POLLIN)};
    poll(ready.data(), ready.size(),
         timeoutUntil(rest ? std::min(*rest, deadline.value_or(*rest)) : deadline));
    const auto& [signals, listener, peer, input, output, errors] = ready;
    if (listener.revents != 0) {
      acceptPeer();
    }
    if (input.revents != 0) {
      writeInput();
    }
    if ((peer.revents & ~POLLOUT) != 0) {
      readPeer();
    }
    if (output.revents != 0) {
      const std::string_view bytes = readSome(pipes_.output, buffer_);
      noteOutput(bytes);
      peer_.pace.noteRead(bytes.size(), Moment::clock::now());
    }
    if (errors.revents != 0) {
      noteErrors(readSome(pipes_.errors, buffer_));
    }
    if (signals.revents != 0 || deadline) {
      checkTree();
    }
    writePeer();
  }

  [[nodiscard]] int timeoutUntil(std::optional<Moment> deadline) const {
    if (peer_.socket && peer_.outbox.empty() && peer_.errorsReported != errorBytes_) {
      deadline = std::min(deadline.value_or(Moment::max()), peer_.nextErrorReport);
    }
    return millisecondsUntil(deadline);
  }

  void stop() {
    if (endsWithInput_) {
      closeInput();
      tree_.stopAfter(farStopTime);
    } else {
      tree_.stop();
    }
  }

  void checkTree() {
    while (const auto signal = nextSignal(signals_)) {
      if (*signal != SIGCHLD) {
        stop();
      }
    }
    // An agent may be a wrapper, whose child would take the end of its commands for the end of its work.
    tree_.check([this] {
      noteOutput(readWaiting(pipes_.output));
      killed_ = true;
    });
  }

  void acceptPeer() {
    peer_ = {Descriptor(accept(listener_.get(), nullptr, nullptr)), {}, startFrames()};
    appendFrame(peer_.outbox, {FrameKind::AgentPid, static_cast<std::uint64_t>(tree_.pid())});
  }

  void readPeer() {
    peer_.inbox.append(readSome(peer_.socket, buffer_));
    while (const auto frame = firstFrame(peer_.inbox.view())) {
      obey(*frame);
      peer_.inbox.drop(frame->encodedSize());
    }
    if (peer_.inbox.size() + input_.size() > maxUnreadInput) {
      abandon(fmt::format("it left more than {} MiB of input unread", maxUnreadInput >> 20U));
      closeInput();
      peer_.socket.reset();
    }
    if (!peer_.socket) {
      // Assigning an empty peer would keep the buffers' memory.
      std::ignore = std::exchange(peer_, {});
    }
  }

  void obey(const Frame& frame) {
    switch (frame.kind) {
    case FrameKind::Resume:
      peer_.nextOffset = frame.number;
      if (frame.number > log_.end()) {
        abandonOutput();
      } else {
        log_.forgetBefore(frame.number);
      }
      break;
    case FrameKind::Acknowledge:
      log_.forgetBefore(std::min(frame.number, peer_.nextOffset.value_or(frame.number)));
      break;
    case FrameKind::Input:
      if (frame.number > lastInput_ && pipes_.input) {
        input_.append(frame.bytes);
      }
      lastInput_ = std::max(lastInput_, frame.number);
      peer_.pace.wake();
      break;
    case FrameKind::Pace:
      peer_.pace = ReadPace(Duration(std::min(frame.number, maxPaceMilliseconds)));
      break;
    case FrameKind::Stop:
      stop();
      break;
    default:
      break;
    }
  }

  void writePeer() {
    if (peer_.socket && peer_.outbox.empty()) {
      queueNews();
      queueOutput();
    }
    // A daemon that has gone may have left frames to read, so the socket stays until its end.
    if (peer_.socket && !peer_.outbox.empty() && !sendSome(peer_.socket.get(), peer_.outbox)) {
      peer_.outbox.clear();
      peer_.nextOffset.reset();
    }
  }

  void queueNews() {
    if (lastOutputAt_ && peer_.outputTimeReported != lastOutputAt_) {
      appendFrame(peer_.outbox, timeFrame(FrameKind::OutputTime, *lastOutputAt_));
      peer_.outputTimeReported = lastOutputAt_;
    }
    if (std::exchange(peer_.inputReported, lastInput_) != lastInput_) {
      appendFrame(peer_.outbox, {FrameKind::InputTaken, lastInput_});
    }
    if (peer_.errorsReported != errorBytes_ && Moment::clock::now() >= peer_.nextErrorReport) {
      appendFrame(peer_.outbox, {FrameKind::ErrorTail, 0, errorTail_});
      peer_.errorsReported = errorBytes_;
      peer_.nextErrorReport = Moment::clock::now() + errorTailInterval;
    }
  }

  void queueOutput() {
    if (!peer_.nextOffset || *peer_.nextOffset == log_.end()) {
      return;
    }
    const std::string piece = log_.pieceAt(*peer_.nextOffset);
    if (piece.empty()) {
      abandonOutput();
      return;
    }
    appendFrame(peer_.outbox, {FrameKind::Output, *peer_.nextOffset, piece});
    *peer_.nextOffset += piece.size();
  }

  void writeInput() {
    const std::string_view bytes = input_.view();
    if (const ssize_t count = write(pipes_.input.get(), bytes.data(), bytes.size()); count >= 0) {
      input_.drop(static_cast<std::size_t>(count));
    } else if (errno != EAGAIN && errno != EINTR) {
      closeInput();
    }
  }

  void closeInput() {
    pipes_.input.reset();
    input_.clear();
  }

  void noteOutput(std::string_view bytes) {
    if (!killed_ && !bytes.empty()) {
      log_.append(bytes);
      lastOutputAt_ = currentTime();
    }
  }

  void noteErrors(std::string_view bytes) {
    appendToTail(errorTail_, bytes, errorTailBytes);
    errorBytes_ += bytes.size();
  }

  /// Going on from anywhere else would lose or double output unseen.
  void abandonOutput() {
    abandon(fmt::format("its output from byte {} is not there", *peer_.nextOffset));
    peer_.nextOffset.reset();
  }

  void abandon(std::string_view reason) {
    noteErrors(fmt::format("\nt3 stopped the agent: {}.\n", reason));
    tree_.stop();
  }

  Descriptor signals_ = takeOverSignals();
  Descriptor listener_{inheritedListener};
  Peer peer_;
  AgentTree tree_;
  AgentPipes pipes_;
  std::optional<std::string> spawnError_;
  ByteQueue input_;
  bool endsWithInput_ = false;
  bool killed_ = false;
  std::uint64_t lastInput_ = 0;
  OutputLog log_{spillFile};
  std::optional<Time> lastOutputAt_;
  std::string errorTail_;
  std::uint64_t errorBytes_ = 0;
  /// Not cleared, so that only the pages in use take memory.
  std::array<char, pieceBytes> buffer_;
};

bool startedByDaemon() {
  int listening = 0;
  socklen_t size = sizeof listening;
  return getsockopt(inheritedListener, SOL_SOCKET, SO_ACCEPTCONN, &listening, &size) == 0 && listening != 0;
}

} // namespace

int runKeeper(std::span<char*> arguments) {
  if (arguments.size() == 1 && arguments.front() == farFlag) {
    return runFarKeeper();
  }
  if (arguments.size() != 1 || !startedByDaemon()) {
    std::ignore =
        writeAll(STDERR_FILENO, "Only the daemon starts `t3 keep`. Run `t3 --help` for the commands.\n");
    return 2;
  }
  returnFreedMemory();
  if (pathExists(terminalFile)) {
    return runTerminalKeeper();
  }
  Keeper keeper;
  keeper.run();
  return 0;
}

} // namespace t3::process
