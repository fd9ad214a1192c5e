// The keeper of a terminal. Unlike an agent's it never waits for the daemon, and forgets old output.

#include "terminal_keeper.hpp"

#include "agent_tree.hpp"
#include "descendants.hpp"
#include "keeper_records.hpp"
#include "spawn.hpp"

#include "t3/base/text.hpp"
#include "t3/process/platform.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <termios.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

namespace t3::process {
namespace {

/// So a flood costs the machine little: 2 MiB a second.
constexpr std::size_t bytesPerBurst = 64U << 10U;
constexpr Duration burstInterval{32};
constexpr Duration lookAfterActivity{200};
constexpr Duration lookWhileBusy{1000};
constexpr int commandNotStarted = 127;

class TerminalKeeper {
public:
  void run() {
    if (const auto started = startShell(); !started) {
      noteOutput(started.error().message + "\r\n");
    }
    while (!tree_.ended()) {
      turn();
    }
    while (readOutput() && burstBytes_ < 4 * bytesPerBurst) {
    }
    if (!hungUp_) {
      state_.exit = tree_.status().value_or(ExitStatus{.code = commandNotStarted});
      std::ignore = saveEndedTerminal(".", state_);
    }
    // Before the socket closes, so that a daemon which sees the end finds the folder free.
    close(inheritedLock);
  }

private:
  Result<> startShell() {
    T3_LET(command, readLaunch(STDIN_FILENO));
    dup2(STDOUT_FILENO, STDIN_FILENO);
    const auto self = identify(getpid());
    master_.reset(posix_openpt(O_RDWR | O_NOCTTY));
    if (master_ && grantpt(master_.get()) == 0 && unlockpt(master_.get()) == 0) {
      slave_.reset(open(ptsname(master_.get()), O_RDWR | O_NOCTTY));
    }
    termios modes{};
    if (!signals_ || !self || !slave_ || tcgetattr(slave_.get(), &modes) != 0) {
      return systemFailure("Cannot make a terminal");
    }
    modes.c_iflag |= IUTF8;
    tcsetattr(slave_.get(), TCSANOW, &modes);
    fcntl(master_.get(), F_SETFL, O_NONBLOCK);
    inbox_.append(command.preamble);
    obeyFrames();
    const Identity identity{*self, newTreeMark()};
    T3_TRY(writeIdentity(".", identity));
    T3_TRY(tree_.start(command, identity.mark, {slave_.get(), slave_.get(), slave_.get()}));
    state_.pid = tree_.pid();
    return {};
  }

  void turn() {
    if (const Moment now = Moment::clock::now(); now >= burstEnd_) {
      burstEnd_ = now + burstInterval;
      burstBytes_ = 0;
    }
    const bool rests = burstBytes_ >= bytesPerBurst;
    const Moment deadline =
        std::min({tree_.nextCheck().value_or(Moment::max()), nextLook_, rests ? burstEnd_ : Moment::max()});
    const auto events = [](bool reads, bool writes) {
      return static_cast<short>((reads ? POLLIN : 0) | (writes ? POLLOUT : 0));
    };
    const bool unsent = !outbox_.empty() || sent_ != state_.output.end();
    std::array ready{pollfd{signals_.get(), POLLIN, 0}, pollfd{peer_ ? -1 : inheritedListener, POLLIN, 0},
                     pollfd{peer_.get(), events(keys_.size() < maxUnreadKeys, unsent), 0},
                     pollfd{master_.get(), events(!rests, !keys_.empty()), 0}};
    poll(ready.data(), ready.size(), deadline == Moment::max() ? -1 : millisecondsUntil(deadline));
    const auto& [signals, listener, peer, master] = ready;
    if (listener.revents != 0) {
      acceptPeer();
    }
    if ((peer.revents & ~POLLOUT) != 0) {
      inbox_.append(readSome(peer_, buffer_));
      obeyFrames();
    }
    if (!keys_.empty()) {
      const ssize_t count = write(master_.get(), keys_.view().data(), keys_.size());
      keys_.drop(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
    }
    if ((master.revents & ~POLLOUT) != 0) {
      readOutput();
    }
    if (signals.revents != 0 || tree_.nextCheck()) {
      checkTree();
    }
    look(master.revents != 0 || peer.revents != 0);
    writePeer();
  }

  void checkTree() {
    while (const auto signal = nextSignal(signals_)) {
      if (*signal != SIGCHLD) {
        // An interactive shell ignores SIGTERM, and takes this for its end.
        master_.reset();
        hungUp_ = true;
        tree_.stop();
      }
    }
    tree_.check();
  }

  void acceptPeer() {
    peer_.reset(accept(inheritedListener, nullptr, nullptr));
    inbox_.clear();
    outbox_ = startFrames();
    appendFrame(outbox_, {FrameKind::AgentPid, static_cast<std::uint64_t>(state_.pid)});
    appendFrame(outbox_, {FrameKind::Work, 0, state_.work});
    workReported_ = state_.work;
    queueOutput(std::nullopt);
  }

  void obeyFrames() {
    while (const auto frame = firstFrame(inbox_.view())) {
      if (frame->kind == FrameKind::Input) {
        keys_.append(frame->bytes);
      } else if (frame->kind == FrameKind::Resize) {
        resize(static_cast<std::uint16_t>(frame->number >> 16U), static_cast<std::uint16_t>(frame->number));
      } else if (frame->kind == FrameKind::Clear) {
        state_.output.clear();
      }
      inbox_.drop(frame->encodedSize());
    }
  }

  void resize(std::uint16_t columns, std::uint16_t rows) {
    winsize size{};
    ioctl(master_.get(), TIOCGWINSZ, &size);
    if (size.ws_col != columns || size.ws_row != rows) {
      size = {.ws_row = rows, .ws_col = columns};
      ioctl(master_.get(), TIOCSWINSZ, &size);
    } else if (const int group = tcgetpgrp(master_.get()); group > 1) {
      killpg(group, SIGWINCH);
    }
  }

  bool readOutput() {
    const std::string_view bytes = readSome(master_, buffer_);
    burstBytes_ += bytes.size();
    noteOutput(bytes);
    return !bytes.empty();
  }

  void noteOutput(std::string_view bytes) {
    unfinished_ += bytes;
    // It is padding, which a terminal does not draw.
    std::erase(unfinished_, '\0');
    const std::size_t size = wholeCharacters(unfinished_);
    state_.output.append(state_.output.end(), cleanUtf8(std::string_view(unfinished_).substr(0, size)));
    unfinished_.erase(0, size);
  }

  void look(bool wasActive) {
    const Moment now = Moment::clock::now();
    if (now >= nextLook_) {
      state_.work = workInTerminal(".");
      nextLook_ = state_.work.empty() ? Moment::max() : now + lookWhileBusy;
    }
    if (wasActive) {
      nextLook_ = std::min(nextLook_, now + lookAfterActivity);
    }
  }

  void queueOutput(std::optional<std::string_view> unsent) {
    const std::string_view text = unsent.value_or(state_.output.text());
    sent_ = state_.output.end();
    appendFrame(outbox_, {FrameKind::Output, sent_ - text.size(), text});
  }

  void writePeer() {
    if (peer_ && outbox_.empty()) {
      if (workReported_ != state_.work) {
        workReported_ = state_.work;
        appendFrame(outbox_, {FrameKind::Work, 0, workReported_});
      }
      if (sent_ != state_.output.end()) {
        queueOutput(state_.output.from(sent_));
      }
    }
    if (peer_ && !outbox_.empty() && !sendSome(peer_.get(), outbox_)) {
      outbox_.clear();
    }
  }

  Descriptor signals_ = takeOverSignals();
  AgentTree tree_;
  Descriptor master_;
  /// Kept open, so that the master does not hang up while the shell lives.
  Descriptor slave_;
  TerminalState state_;
  bool hungUp_ = false;
  ByteQueue keys_;
  std::string unfinished_;
  std::size_t burstBytes_ = 0;
  Moment burstEnd_;
  Moment nextLook_ = Moment::max();
  Descriptor peer_;
  ByteQueue inbox_;
  ByteQueue outbox_;
  std::uint64_t sent_ = 0;
  std::string workReported_;
  std::array<char, pieceBytes> buffer_{};
};

} // namespace

std::string workInTerminal(const Path& folder) {
  constexpr std::size_t maxNameCharacters = 60;
  const auto identity = keeperAlive(folder) ? readIdentity(folder) : std::nullopt;
  // The first is the shell, and its children come next.
  const std::vector<ProcessId> tree =
      identity ? descendantsOf(identity->keeper.pid) : std::vector<ProcessId>();
  if (tree.empty()) {
    return {};
  }
  // Another user's process, as under sudo, cannot be read.
  const auto command = commandOf(tree[tree.size() > 1 ? 1 : 0].pid);
  const std::string name = command ? Path(command->argv.front()).filename().string() : "";
  if (tree.size() == 1 && (name.empty() || name == readFile(folder / terminalFile, 4096).value_or(""))) {
    return {};
  }
  const std::string shown = ellipsize(oneLine(cleanUtf8(name)), maxNameCharacters);
  return shown.empty() ? "a command" : shown;
}

Result<> saveEndedTerminal(const Path& folder, const TerminalState& state) {
  ExitRecord record{.exit = {.status = state.exit}, .output = {state.output.begin(), state.output.begin()}};
  record.output.memory.append(state.output.text());
  return writeExitRecord(folder, record);
}

int runTerminalKeeper() {
  TerminalKeeper().run();
  return 0;
}

} // namespace t3::process
