#include "../command.hpp"
#include "../inbox.hpp"
#include "../selection.hpp"

#include "t3/base/text.hpp"
#include "t3/contract/terminals.hpp"
#include "t3/engine/terminals.hpp"
#include "t3/net/client.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <thread>

namespace t3::cli {
namespace {

/// Ctrl-\, as in dtach.
constexpr char leaveKey = 0x1C;
constexpr int signalExitBase = 128;
/// Less than a call that needs a running daemon may take.
constexpr Int outputWaitMs = 4000;
/// Undoes what a program that is left running may have set: its screen, mouse, pasting, keys, cursor and
/// colours.
constexpr std::string_view plainModes =
    "\030\033[?1047l\033[?1000;1002;1003;1004;1006;2004l\033[?1l\033>\033[?25h\033[m";

T3_RECORD(ThreadShellFlags,
  (optional<string>, threadId, namesThread.argument("[thread]", "By id or by name. Default: the one whose worktree this is"))
  (optional<string>, terminalId, namesTerminal.flag("--terminal NAME", "Which of its terminals. Default: term-1"))
  (bool, isNew, flag("--new", "Open another terminal")));

/// Signals, and the end of the output as a 0, wake the keyboard's loop through this pipe.
int shellWakeUp = -1;

void wakeShellLoop(int signal) {
  const char number = static_cast<char>(signal);
  std::ignore = write(shellWakeUp, &number, 1);
}

class RawMode {
public:
  RawMode() {
    tcgetattr(STDIN_FILENO, &before_);
    termios raw = before_;
    cfmakeraw(&raw);
    tcsetattr(STDIN_FILENO, TCSADRAIN, &raw);
  }
  RawMode(const RawMode&) = delete;
  ~RawMode() {
    std::ignore = writeAll(STDOUT_FILENO, plainModes);
    tcsetattr(STDIN_FILENO, TCSADRAIN, &before_);
  }

private:
  termios before_{};
};

/// The columns and rows of this terminal, if it knows them.
std::pair<optional<Int>, optional<Int>> ownWindow() {
  winsize size{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col == 0 || size.ws_row == 0) {
    return {};
  }
  return {std::min<Int>(size.ws_col, *terminalColumns.maximum),
          std::min<Int>(size.ws_row, *terminalRows.maximum)};
}

/// Joins this terminal to one of a thread's. Output has a thread of its own, since its calls wait.
class ShellSession {
public:
  ShellSession(const Context& context, const TerminalOpen::Result& opened)
      : context_(context), terminal_(opened.terminal), cursor_(opened.cursor) {}

  Exit run() {
    std::array<int, 2> ends{};
    if (pipe(ends.data()) != 0) {
      return systemFailure("Cannot make a pipe");
    }
    shellWakeUp = ends[1];
    fcntl(shellWakeUp, F_SETFL, O_NONBLOCK);
    for (const int signal : {SIGWINCH, SIGTERM, SIGINT, SIGHUP}) {
      std::signal(signal, wakeShellLoop);
    }
    int signal = 0;
    {
      const RawMode raw;
      std::thread output([this] {
        outcome_ = showOutput();
        wakeShellLoop(0);
      });
      signal = sendKeys(ends[0]);
      leaves_ = true;
      net::cancelFetches();
      output.join();
    }
    if (!outcome_) {
      printNote("");
      printNote("The terminal goes on. Return to it with `{}`.",
                context_.suggest({"thread", "shell", shortId(terminal_.threadId.value), "--terminal",
                                  terminal_.terminalId}));
    }
    return outcome_.value_or(static_cast<ExitCode>(signal == 0 ? 0 : signalExitBase + signal));
  }

private:
  /// Nothing if the user leaves first.
  optional<Exit> showOutput() {
    for (bool isAway = false; !leaves_;) {
      const auto piece = context_.call<TerminalRead>(
          {terminal_.threadId.value, terminal_.terminalId, cursor_, outputWaitMs}, Needs::RunningDaemon);
      if (leaves_) {
        break;
      }
      if (!piece && (piece.error().code != ErrorCode::Unavailable ||
                     engine::countLiveTerminals(context_.layout) == 0)) {
        return piece.error().code == ErrorCode::Unavailable
                   ? invalid("The terminal has ended, and so has the daemon.")
                   : std::unexpected(piece.error());
      }
      if (!piece) {
        if (!std::exchange(isAway, true)) {
          std::ignore = writeAll(
              STDERR_FILENO, "\r\n[The daemon is away. `t3 restart` brings it back; Ctrl-\\ leaves.]\r\n");
        }
        std::this_thread::sleep_for(200ms);
        continue;
      }
      // A gap may have cut an escape sequence, which this cancels.
      if (!writeAll(STDOUT_FILENO, (piece->startsOver && cursor_ ? "\030" : "") + piece->data)) {
        return invalid("The output could not be written.");
      }
      if (std::exchange(isAway, false)) {
        wakeShellLoop(SIGWINCH);
      }
      cursor_ = onlyIf(!piece->cursor.empty(), piece->cursor);
      if (piece->status == TerminalStatus::Closed) {
        return invalid("The terminal was closed.");
      }
      if (piece->status == TerminalStatus::Exited) {
        return static_cast<ExitCode>(
            piece->exitCode.value_or(signalExitBase + piece->exitSignal.value_or(0)));
      }
    }
    return std::nullopt;
  }

  /// Gives the signal that ended it, or 0.
  int sendKeys(int wakeUp) const {
    std::array<char, 16U << 10U> buffer{};
    for (string keys;;) {
      std::array ready{pollfd{wakeUp, POLLIN, 0}, pollfd{STDIN_FILENO, POLLIN, 0}};
      if (poll(ready.data(), ready.size(), -1) <= 0) {
        continue;
      }
      TerminalWrite::Args change{terminal_.threadId.value, terminal_.terminalId};
      if (char signal = 0; ready[0].revents != 0 && read(wakeUp, &signal, 1) == 1) {
        if (signal != SIGWINCH) {
          return signal;
        }
        std::tie(change.cols, change.rows) = ownWindow();
      } else if (const ssize_t count = read(STDIN_FILENO, buffer.data(), buffer.size()); count > 0) {
        keys.append(buffer.data(), static_cast<std::size_t>(count));
        change.data = keys.substr(0, std::min(keys.find(leaveKey), process::wholeCharacters(keys)));
        keys.erase(0, change.data->size());
      } else {
        return SIGHUP;
      }
      // If it fails for good, so does the output, which says why.
      if (!context_.call<TerminalWrite>(change, Needs::RunningDaemon) && change.data) {
        std::ignore = writeAll(STDOUT_FILENO, "\a");
      }
      if (keys.contains(leaveKey)) {
        return 0;
      }
    }
  }

  const Context& context_;
  TerminalView terminal_;
  optional<string> cursor_;
  optional<Exit> outcome_;
  std::atomic<bool> leaves_ = false;
};

Exit joinThreadShell(const Context& context, const ThreadShellFlags& flags) {
  if (context.json || isatty(STDIN_FILENO) == 0 || !isTerminal(stdout)) {
    return invalid(
        "`t3 thread shell` needs a terminal on stdin and stdout, and takes no --json. In a script, use "
        "`t3 call terminal_open`.");
  }
  if (flags.isNew && flags.terminalId) {
    return invalid("--new and --terminal both say which terminal to use. Keep one.");
  }
  T3_LET(thread, resolveThread(context, flags.threadId.value_or(".")));
  const auto id = onlyIf(!flags.isNew, flags.terminalId.value_or("term-1"));
  if (id && ownVariable("T3_TERMINAL") == fmt::format("{} {}", thread.threadId.value, *id)) {
    return invalid("This is that terminal already. Add --new to open another.");
  }
  const auto [columns, rows] = ownWindow();
  T3_LET(opened, context.call<TerminalOpen>({thread.threadId.value, id, std::nullopt, columns, rows}));
  printNote("{} in {}. Ctrl-\\ leaves it running.", opened.terminal.terminalId, opened.terminal.cwd);
  return ShellSession(context, opened).run();
}

Exit printTerminalList(const Context& context, const TerminalList::Args& args) {
  T3_LET(found, context.call<TerminalList>(args));
  const auto print = [](const TerminalView& each) {
    printLine("{}  {}  {}  {}  {}", each.threadId.value, each.terminalId, nameOf(each.status), each.label,
              each.cwd);
  };
  return context.list(found.raw["terminals"], found.terminals, print,
                      "No terminals. `t3 thread shell` opens one.");
}

void printTerminalsClosed(const Context& /*context*/, const TerminalClose::Result& result) {
  printLine(result.closed.empty() ? "The thread has no terminal."
                                  : fmt::format("Closed {}.", listOfNames(result.closed)));
}

} // namespace

Commands terminalCommands() {
  return {
      command<joinThreadShell>("thread shell", "Open a terminal in a thread's folder, or return to it"),
      command<printTerminalList>("terminal list", "List the terminals, and what runs in them"),
      printing<TerminalClose, printTerminalsClosed>("terminal close",
                                                    "End a terminal with all that runs in it"),
  };
}

} // namespace t3::cli
