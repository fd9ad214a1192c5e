#include "descendants.hpp"
#include "spawn.hpp"

#include "t3/base/text.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <mutex>

namespace t3::process {
namespace {

/// Long enough for git to remove its lock files.
constexpr Duration terminationGrace{500};

/// Wakes every waiting `run` at once, through a pipe that stays readable.
class Cancellation {
public:
  /// The descriptor to poll.
  Result<int> watch() {
    const std::scoped_lock lock(mutex_);
    if (cancelled_) {
      return refusal();
    }
    if (!pipe_.readEnd) {
      T3_LET(made, makePipe());
      pipe_ = std::move(made);
    }
    return pipe_.readEnd.get();
  }

  void cancel() {
    const std::scoped_lock lock(mutex_);
    if (!std::exchange(cancelled_, true) && pipe_.writeEnd) {
      std::ignore = writeAll(pipe_.writeEnd.get(), "x");
    }
  }

  static std::unexpected<Error> refusal() {
    return fail(ErrorCode::Unavailable,
                "The command was cancelled because t3 is stopping. Try again once it runs.");
  }

private:
  std::mutex mutex_;
  bool cancelled_ = false;
  Pipe pipe_;
};

Cancellation cancellation;

enum class Outcome { Exited, TimedOut, Cancelled, HasLine };

/// A child whose output is being collected.
struct Running {
  int pid = 0;
  Descriptor ended;
  Descriptor output;
  Descriptor errors;
  std::size_t limit = 0;
  Finished finished;

  void keepOutput(std::string_view bytes) {
    finished.output += bytes.substr(0, limit - finished.output.size());
  }

  void keepErrors(std::string_view bytes) {
    // Cutting is put off, or a flood would move the whole tail for each read.
    finished.errors += bytes;
    if (finished.errors.size() / 2 > limit) {
      appendToTail(finished.errors, {}, limit);
    }
  }

  Outcome collect(Duration timeout, int cancelled, bool untilLine = false) {
    const auto start = Clock::now();
    std::array<char, 32768> buffer{};
    while (true) {
      const Duration left = timeout - std::chrono::floor<Duration>(Clock::now() - start);
      std::array<pollfd, 4> ready{{{output.get(), POLLIN, 0},
                                   {errors.get(), POLLIN, 0},
                                   {ended.get(), POLLIN, 0},
                                   {cancelled, POLLIN, 0}}};
      poll(ready.data(), ready.size(),
           static_cast<int>(std::clamp<Duration>(left, {}, std::chrono::hours(24)).count()));
      if (ready[0].revents != 0) {
        const std::string_view bytes = readSome(output, buffer);
        keepOutput(bytes);
        if (untilLine && bytes.contains('\n')) {
          return Outcome::HasLine;
        }
      }
      if (ready[1].revents != 0) {
        keepErrors(readSome(errors, buffer));
      }
      if (ready[2].revents != 0) {
        return Outcome::Exited;
      }
      if (ready[3].revents != 0) {
        return Outcome::Cancelled;
      }
      if (left <= Duration::zero()) {
        return Outcome::TimedOut;
      }
    }
  }

  /// The child is not reaped yet, so its id still names it and its group.
  void terminate() {
    signalDescendants(pid, {SIGTERM});
    kill(pid, SIGTERM);
    collect(terminationGrace, -1);
    signalDescendants(pid, {SIGKILL});
    kill(-pid, SIGKILL);
  }
};

Result<Running> startChild(const Command& command, const Descriptor& input, std::size_t maxOutputBytes) {
  T3_LET(output, makePipe());
  T3_LET(errors, makePipe());
  T3_LET(pid, spawnChild(command, {input.get(), output.writeEnd.get(), errors.writeEnd.get()}));
  Descriptor ended = watchProcess(pid);
  if (!ended) {
    auto failure = systemFailure("Cannot wait for " + command.argv.front());
    kill(-pid, SIGKILL);
    std::ignore = reap(pid);
    return failure;
  }
  return Running{pid, std::move(ended), std::move(output.readEnd), std::move(errors.readEnd), maxOutputBytes};
}

class LineSession final : public Session {
public:
  LineSession(Running child, Descriptor input, int cancelled, Duration timeout)
      : child_(std::move(child)), input_(std::move(input)), cancelled_(cancelled),
        deadline_(Clock::now() + timeout) {}

  ~LineSession() override {
    input_.reset();
    child_.terminate();
    std::ignore = reap(child_.pid);
  }

  Result<> send(std::string_view line) override {
    const std::string bytes = std::string(line) + '\n';
    // One that has ended is found out by the next `receive`, which can say why.
    const ssize_t sent = ::send(input_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    return std::cmp_equal(sent, bytes.size()) || (sent < 0 && errno != EAGAIN)
               ? Result<>()
               : failure("does not read its input");
  }

  Result<std::string> receive() override {
    std::string& output = child_.finished.output;
    while (!output.contains('\n')) {
      const Outcome outcome =
          child_.collect(std::chrono::ceil<Duration>(deadline_ - Clock::now()), cancelled_, true);
      child_.keepOutput(outcome == Outcome::Exited ? readWaiting(child_.output) : "");
      if (outcome != Outcome::HasLine && !output.contains('\n')) {
        return failure(outcome == Outcome::Exited ? "ended" : "did not answer in time");
      }
      if (output.size() == child_.limit) {
        return failure("wrote a line that is too long");
      }
    }
    if (Clock::now() > deadline_) {
      return failure("did not answer in time");
    }
    std::string line = output.substr(0, output.find('\n'));
    output.erase(0, line.size() + 1);
    return line;
  }

private:
  std::unexpected<Error> failure(std::string_view what) {
    child_.keepErrors(readWaiting(child_.errors));
    const std::string errors = oneLine(cleanUtf8(lastBytes(child_.finished.errors, 400)));
    return fail(ErrorCode::ProviderUnavailable, "The program {}.{}", what,
                errors.empty() ? "" : " Its stderr ends: " + errors);
  }

  Running child_;
  Descriptor input_;
  int cancelled_;
  Clock::time_point deadline_;
};

} // namespace

Result<Finished> run(const Command& command, const RunOptions& options) {
  T3_LET(cancelled, cancellation.watch());
  // From a file, the input cannot block this thread or raise SIGPIPE in it.
  T3_LET(input, options.input.empty() ? Descriptor(nullDevice) : memoryFile(options.input));
  T3_LET(child, startChild(command, input, options.maxOutputBytes));
  const Outcome outcome = child.collect(options.timeout, cancelled);
  if (outcome != Outcome::Exited) {
    child.terminate();
  }
  T3_LET(status, reap(child.pid));
  if (outcome == Outcome::Cancelled) {
    return Cancellation::refusal();
  }
  child.keepOutput(readWaiting(child.output));
  appendToTail(child.finished.errors, readWaiting(child.errors), child.limit);
  child.finished.timedOut = outcome == Outcome::TimedOut;
  // A shell whose children were ended can exit with 0 before its own signal arrives.
  child.finished.status =
      child.finished.timedOut && status.succeeded() ? ExitStatus{.signal = SIGTERM} : status;
  return std::move(child.finished);
}

Result<std::unique_ptr<Session>> Session::start(const Command& command, Duration timeout) {
  constexpr std::size_t maxLineBytes = 64U << 20U;
  T3_LET(cancelled, cancellation.watch());
  std::array<int, 2> ends{};
  if (!openSocketPair(ends)) {
    return systemFailure("Cannot start " + command.argv.at(0));
  }
  Descriptor ours(ends[0]);
  T3_LET(child, startChild(command, Descriptor(ends[1]), maxLineBytes));
  return std::make_unique<LineSession>(std::move(child), std::move(ours), cancelled, timeout);
}

void cancelRuns() {
  cancellation.cancel();
}

} // namespace t3::process
