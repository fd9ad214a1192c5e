#include "agent_tree.hpp"

#include "spawn.hpp"

#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

namespace t3::process {
namespace {

constexpr Duration killInterval{20};
constexpr Duration weighingInterval{200};

Descriptor nonBlocking(Descriptor fd) {
  fcntl(fd.get(), F_SETFL, O_NONBLOCK);
  return fd;
}

/// Returns only on failure.
Error becomeAgent(Command command, TreeMark mark, int keeper, const std::array<int, 3>& streams) {
  dieWithParent();
  markSelf(mark, command.environment);
  if (command.memory.sacrificed) {
    sacrificeSelf();
  } else {
    unshieldSelf();
  }
  // In a session of its own, an agent that signals its whole group does not hit the keeper.
  if (getppid() != keeper || setsid() < 0 || dup2(streams[0], STDIN_FILENO) < 0 ||
      dup2(streams[1], STDOUT_FILENO) < 0 || dup2(streams[2], STDERR_FILENO) < 0) {
    return systemFailure("Cannot prepare the agent's process").error();
  }
  if (isatty(STDIN_FILENO) != 0) {
    ioctl(STDIN_FILENO, TIOCSCTTY, 0);
  }
  return replaceSelf(command);
}

} // namespace

Result<AgentPipes> AgentTree::start(const Command& command, TreeMark mark) {
  // Pipes, because a program cannot open /dev/stdout on a socket.
  T3_LET(input, makePipe());
  T3_LET(output, makePipe());
  T3_LET(errors, makePipe());
  T3_TRY(start(command, mark, {input.readEnd.get(), output.writeEnd.get(), errors.writeEnd.get()}));
  return AgentPipes{nonBlocking(std::move(input.writeEnd)), nonBlocking(std::move(output.readEnd)),
                    nonBlocking(std::move(errors.readEnd))};
}

Result<> AgentTree::start(const Command& command, TreeMark mark, const std::array<int, 3>& streams) {
  T3_LET(report, makePipe());
  adoptOrphans(mark);
  const int keeper = getpid();
  const int child = fork();
  if (child < 0) {
    return systemFailure("Cannot start a process for the agent");
  }
  if (child == 0) {
    const Error error = becomeAgent(command, mark, keeper, streams);
    std::ignore = writeAll(report.writeEnd.get(), error.message);
    _exit(127);
  }
  report.writeEnd.reset();
  T3_LET(problem, readAll(report.readEnd.get(), 16U << 20U));
  if (!problem.empty()) {
    std::ignore = reap(child);
    return fail(ErrorCode::Unavailable, "{}", problem);
  }
  pid_ = child;
  ended_ = false;
  maxBytes_ = command.memory.maxBytes;
  nextWeighing_ = maxBytes_ > 0 ? std::optional(Moment::clock::now()) : std::nullopt;
  kernelKillsAtStart_ = outOfMemoryKills();
  return {};
}

std::optional<Moment> AgentTree::nextCheck() const {
  return ended_ ? std::nullopt : nextCheck_ ? nextCheck_ : stopAt_ ? stopAt_ : nextWeighing_;
}

void AgentTree::stopAfter(Duration delay) {
  stopAt_ = stopAt_.value_or(Moment::clock::now() + delay);
}

void AgentTree::stop(Duration grace) {
  if (!ended_ && !nextCheck_) {
    // A process that is suspended sees SIGTERM only once it goes on.
    signalDescendants(getpid(), {SIGTERM, SIGCONT});
    nextCheck_ = Moment::clock::now() + grace;
  }
}

void AgentTree::weigh() {
  const Moment now = Moment::clock::now();
  if (nextCheck_ || !nextWeighing_ || now < *nextWeighing_) {
    return;
  }
  nextWeighing_ = now + weighingInterval;
  if (holdMore(descendantsOf(getpid()), maxBytes_)) {
    outOfMemory_ = maxBytes_;
    nextCheck_ = now;
  }
}

void AgentTree::check(const std::function<void()>& onKilled) {
  int waitStatus = 0;
  int child = 0;
  while ((child = waitpid(-1, &waitStatus, WNOHANG)) > 0) {
    if (child == pid_ && !status_) {
      status_ = exitStatusFrom(waitStatus);
      exitedAt_ = currentTime();
      // A launcher reports its child's signal as an exit code.
      const bool killed = status_->signal == SIGKILL || status_->code == 128 + SIGKILL;
      if (killed && !nextCheck_ && outOfMemoryKills() > kernelKillsAtStart_) {
        outOfMemory_ = 0;
      }
      if (status_->signal != 0 && !nextCheck_) {
        onKilled();
      }
    }
  }
  ended_ = ended_ || (child < 0 && !hasHiddenOrphans());
  if (status_ || (stopAt_ && Moment::clock::now() >= *stopAt_)) {
    stop();
  }
  weigh();
  if (!ended_ && nextCheck_ && Moment::clock::now() >= *nextCheck_) {
    // Repeated for what was forked meanwhile, but not for ever: another user's process cannot be killed.
    signalDescendants(getpid(), {SIGKILL});
    nextCheck_ = Moment::clock::now() + killInterval;
    ended_ = killsLeft_-- == 0;
  }
}

Descriptor takeOverSignals() {
  signal(SIGPIPE, SIG_IGN);
  signal(SIGXFSZ, SIG_IGN);
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGCHLD, SIGTERM, SIGINT, SIGHUP}) {
    sigaddset(&signals, number);
  }
  return receiveSignals(signals);
}

int millisecondsUntil(std::optional<Moment> deadline) {
  return deadline ? static_cast<int>(
                        std::max(std::chrono::ceil<Duration>(*deadline - Moment::clock::now()), Duration{})
                            .count())
                  : -1;
}

} // namespace t3::process
