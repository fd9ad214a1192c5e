#pragma once

// Runs a command under bubblewrap, with processes of its own and no privileges.

#include "t3/process/command.hpp"
#include "t3/process/mounts.hpp"

#include <set>
#include <span>

namespace t3::process {

/// Says why bubblewrap cannot make a sandbox here, and how to fix that, if it cannot. Blocks.
Result<> probeBubblewrap();

/// Renames variables that are meant for the inside of a sandbox, so that none, such as PATH or LD_PRELOAD,
/// acts on the programs that lead there.
Environment wrapVariables(const Environment& variables);
/// Gives those their names back, over any others.
Environment unwrapVariables(Environment variables);

/// A survey is for `listeningPorts`.
enum class SocketKind : char { Tcp4 = 1, Tcp6, Survey };

/// In this process's network.
Descriptor makeSocket(SocketKind kind);

/// The TCP ports that something listens on, in the network where the survey was made. Nothing if that cannot
/// be told.
std::optional<std::set<int>> listeningPorts(const Descriptor& survey);

/// The way to a sandbox's own network, for one thread at a time. The command does not start before
/// `startCommand`, or before this is destroyed.
class InnerNetwork {
public:
  InnerNetwork() = default;
  explicit InnerNetwork(Descriptor channel) : channel_(std::move(channel)) {}

  /// Empty once the command has ended.
  [[nodiscard]] Descriptor socket(SocketKind kind) const;
  void startCommand() const;

private:
  Descriptor channel_;
};

class Bubblewrap {
public:
  /// Has bubblewrap get ready, while `mounts` is completed. With `ports` the command has a network of its
  /// own, in which this process listens on those ports of loopback.
  static Result<Bubblewrap> prepare(const Mounts& mounts, Command command,
                                    std::optional<std::vector<int>> ports);

  /// The command gets this process's standard streams. From then on this process takes no signal that can be
  /// blocked: one that is meant for the command is sent to the whole tree.
  Result<> start(const Mounts& mounts);
  /// Shows one more path to the running command, read-only, if the system can.
  void show(const Path& real) const;

  /// In the order of the ports. There are fewer if the sandbox did not start.
  std::vector<Descriptor> listeners;
  /// Set by `start` along with those.
  InnerNetwork network;

  /// It becomes readable when the command has ended.
  [[nodiscard]] int ended() const { return report_.get(); }
  Result<ExitStatus> wait();

private:
  Result<> spawn(const std::vector<MountStep>& steps);

  Command command_;
  std::optional<std::vector<int>> ports_;
  int child_ = 0;
  Descriptor namespace_;
  Descriptor report_;
};

/// The whole of `t3 confined`, the command's parent in the sandbox. It passes on the exit status, in which
/// bubblewrap would not tell a signal from a code.
int runConfined(std::span<char*> arguments);

/// Ends this process by the signal, if there is one, and gives the code otherwise.
int endAs(ExitStatus status);

/// Prints why a sandboxed command did not start, and gives the exit code for that.
int refuseToStart(const Error& error);

} // namespace t3::process
