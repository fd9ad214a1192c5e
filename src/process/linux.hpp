#pragma once

// Everything in this module that another system would have to do in another way.

#include "t3/base/files.hpp"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>

#include <cstdint>
#include <optional>
#include <vector>

namespace t3::process {

/// A process id alone may be reused. With the start time, it names one process until a reboot.
struct ProcessId {
  int pid = 0;
  std::uint64_t startTime = 0;
};

std::optional<ProcessId> identify(int pid);

/// Readable once the process has ended.
Descriptor watchProcess(int pid);
/// Empty if the process is gone, also when another has its id by now.
Descriptor watchProcess(ProcessId process);
bool signalWatched(const Descriptor& watch, int signal);
/// Does nothing unless the process has ended and is a child of this one.
void reapWatched(const Descriptor& watch);

/// Sends each signal to all that descend from `pid`, whatever their group or session.
void signalDescendants(int pid, std::initializer_list<int> signals);

/// Whether they hold more than this of memory that no file backs.
bool descendantsHoldMore(int pid, std::uint64_t bytes);
/// Has the kernel end this process and its later children first, when memory runs out.
void sacrificeSelf();
/// Gives up any shield against that which this process has inherited.
void unshieldSelf();
/// How many processes the kernel has ended for that since it started, at a cgroup's limit too.
std::uint64_t outOfMemoryKills();

/// Orphans among this process's descendants become its children.
void adoptOrphans();
void dieWithParent();

/// A label that a process hands down to all its descendants, through setsid, exec and `env -i`.
enum class TreeMark : std::uint64_t {};

TreeMark newTreeMark();
/// False for a value from a damaged file, which unrelated processes might share.
bool isTreeMark(TreeMark mark);
void markSelf(TreeMark mark);
/// Sends SIGKILL to every process with the mark. False if none was still running.
bool killMarked(TreeMark mark);

/// A lock that belongs to the open file, so that a child can inherit it.
bool tryLock(int fd);
bool isLocked(int fd);

/// A file that has no name and is on no disk, positioned at its start.
Result<Descriptor> memoryFile(std::string_view content);

/// A short path to a folder that is open, however long its real path is.
Path shortPathTo(const Descriptor& folder);

/// What `poll` is asked for to learn that a socket's peer has stopped writing, without reading.
inline constexpr short peerHangUp = POLLRDHUP;

/// Like "SIGKILL".
std::string signalName(int signal);

/// Blocks the signals, which then arrive through the descriptor.
Descriptor receiveSignals(const sigset_t& signals);
std::optional<int> nextSignal(const Descriptor& signals);

int addChangeFolder(posix_spawn_file_actions_t& actions, const Path& folder);
int addCloseFrom(posix_spawn_file_actions_t& actions, int first);
void closeOnExecFrom(int first);

/// Makes the allocator hand large blocks back to the system as soon as they are freed.
void returnFreedMemory();

} // namespace t3::process
