#pragma once

// A keeper (`t3 keep`) is the parent of one agent. It holds the agent's pipes, so that the agent
// outlives the daemon, and ends the agent's whole process tree when either is done.

#include "t3/process/command.hpp"

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

namespace boost::asio {
class io_context;
}

namespace t3::process {

/// The whole of `t3 keep`; `arguments` are those after "keep".
int runKeeper(std::span<char*> arguments);

struct AgentExit {
  /// Empty if the keeper vanished without leaving one, as in a reboot, or never started.
  std::optional<ExitStatus> status;
  /// Why the program could not be started at all.
  std::optional<std::string> spawnError;
  /// The last few KiB of its stderr, as raw bytes.
  std::string errorTail;
  /// It was ended for want of memory: at this limit of its own, or with 0 by the kernel.
  std::optional<std::uint64_t> outOfMemory{};
  /// When the keeper saw the agent's own process end. Empty if it did not, or is a keeper of 0.2.0.
  std::optional<Time> exitedAt{};
  /// As `KeeperLink::lastOutputAt`.
  std::optional<Time> lastOutputAt{};
};

/// Called on the event loop, never from inside a call to the link and never after the link is
/// destroyed. A listener may destroy the link from any of these.
class KeeperListener {
public:
  virtual ~KeeperListener() = default;

  /// The agent's next bytes of stdout, cut anywhere.
  virtual void onOutput(std::string_view bytes) = 0;
  /// The keeper has every input up to this number, so they need not be sent again.
  virtual void onInputTaken(std::uint64_t number) = 0;
  /// `errorTail` has changed.
  virtual void onErrors() {}
  /// The last call, after all output. No process of the agent's tree is left.
  virtual void onExit(AgentExit exit) = 0;
};

/// The daemon's end of one keeper. Destroying it leaves the agent running.
class KeeperLink {
public:
  virtual ~KeeperLink() = default;

  /// Makes `folder` and starts `command` under `keeperProgram keep`. Failures come as `onExit`.
  static std::unique_ptr<KeeperLink> launch(boost::asio::io_context& io, const Path& folder,
                                            const Path& keeperProgram, const Command& command,
                                            KeeperListener& listener);

  /// Goes on from `offset` in the output of a keeper that is running, has ended or is gone. That
  /// acknowledges all before it. A keeper serves one link at a time: the next waits its turn.
  static std::unique_ptr<KeeperLink> attach(boost::asio::io_context& io, const Path& folder,
                                            std::uint64_t offset, KeeperListener& listener);

  /// Writes one whole message to the agent's stdin. Numbers rise by one from 1, and a number that
  /// the keeper already has is dropped. Never blocks. An agent that leaves 128 MiB unread is stopped.
  virtual void send(std::uint64_t number, std::string bytes) = 0;
  /// Output before `offset` is stored, and the keeper may forget it.
  virtual void acknowledge(std::uint64_t offset) = 0;
  /// Lets a trickle of output gather for this long before it is passed on. A flood is not held up.
  virtual void pace(Duration interval) = 0;
  /// A pause begins in `onOutput`. The listener then gets no output and no exit, and the keeper holds what
  /// comes.
  virtual void pause(bool paused) = 0;
  /// SIGTERM to the whole tree, then SIGKILL after 2 s. The keeper sees it through by itself.
  virtual void stop() = 0;

  /// The agent's process id, or 0 until it is known.
  [[nodiscard]] virtual int agentPid() const = 0;
  /// The end of the agent's stderr so far, as raw bytes.
  [[nodiscard]] virtual std::string errorTail() const = 0;
  /// When the keeper last read from the agent's stdout, so all that `onOutput` has given was written by then.
  /// Empty before any output, and with a keeper of 0.2.0.
  [[nodiscard]] virtual std::optional<Time> lastOutputAt() const = 0;
};

/// Whether a keeper holds this folder now.
bool keeperAlive(const Path& folder);

/// Ends the keeper of this folder, if there is one, with its agent, and removes the folder.
/// Blocks for up to a few seconds: not for the event loop.
void discardKeeper(const Path& folder);

enum class Keepers {
  /// Those whose folder was deleted or moved, so that nothing can attach to them.
  Lost,
  All
};

/// Looks among the machine's processes for keepers that were started in folders of `parent`, and ends them
/// with their agents. Blocks for up to a few seconds if there are any.
void endKeepers(const Path& parent, Keepers which);

} // namespace t3::process
