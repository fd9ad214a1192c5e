#pragma once

// What this module does in different ways on different systems: see linux.cpp and macos.cpp.

#include "t3/process/command.hpp"
#include "t3/process/mounts.hpp"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace t3::process {

/// A process id alone may be reused. With the start time, it names one process until a reboot.
struct ProcessId {
  int pid = 0;
  std::uint64_t startTime = 0;
};

std::optional<ProcessId> identify(int pid);

struct Invocation {
  ProcessId id;
  std::vector<std::string> argv;
  /// Where this process finds what that one calls "/".
  Path root;
};

/// Of the other processes.
std::vector<Invocation> invocations();

/// Readable once the process has ended.
Descriptor watchProcess(int pid);
/// Empty if the process is gone, also when another has its id by now.
Descriptor watchProcess(ProcessId process);
bool signalProcess(ProcessId process, int signal);
/// Does nothing unless the process has ended and is a child of this one.
void reapIfChild(ProcessId process);

/// With the orphans that it has adopted.
std::vector<ProcessId> childrenOf(int pid);

/// Whether they hold more than this of memory that no file backs.
bool holdMore(const std::vector<ProcessId>& processes, std::uint64_t bytes);
/// Has the kernel end this process and its later children first, when memory runs out.
void sacrificeSelf();
/// Gives up any shield against that which this process has inherited.
void unshieldSelf();
/// How many processes the kernel has ended for that since it started, at a cgroup's limit too.
std::uint64_t outOfMemoryKills();

/// The ticks that all cores have spent idle, and in all.
std::pair<double, double> cpuTicks();
/// What is available, and all that there is, in any one unit.
std::pair<double, double> availableMemory();

/// A label that a process hands down to all its descendants, through setsid and exec.
enum class TreeMark : std::uint64_t {};

/// Orphans among this process's descendants, which have this mark, count as its children.
void adoptOrphans(TreeMark mark);
/// Whether any is left that `waitpid` does not know of.
bool hasHiddenOrphans();
void dieWithParent();

/// For a process that is about to become the command with this environment.
void markSelf(TreeMark mark, Environment& environment);
/// Sends SIGKILL to every process with the mark. False if none was still running.
bool killMarked(TreeMark mark);

/// A lock that belongs to the open file, so that a child can inherit it.
bool tryLock(int fd);
bool isLocked(int fd);

/// A file that has no name and is on no disk, positioned at its start.
Result<Descriptor> memoryFile(std::string_view content);

/// A short path to a folder that is open, however long its real path is.
Path shortPathTo(const Descriptor& folder);

// These give descriptors that are closed on exec.
bool openPipe(std::array<int, 2>& ends);
bool openSocketPair(std::array<int, 2>& ends);
/// A Unix stream socket that does not block.
Descriptor openLocalSocket();

/// This process's environment, ended by a null.
char** ownVariables();

/// Like "SIGKILL".
std::string signalName(int signal);

/// Blocks the signals, which then arrive through the descriptor.
Descriptor receiveSignals(const sigset_t& signals);
std::optional<int> nextSignal(const Descriptor& signals);

int addChangeFolder(posix_spawn_file_actions_t& actions, const Path& folder);
int addCloseFrom(posix_spawn_file_actions_t& actions, posix_spawnattr_t& attributes, int first);
void closeOnExecFrom(int first);

void leaveNoCoreFile();
/// Keeps this process and its children from the sockets that have no file, and so lie under no mount.
void shutOutAbstractSockets();
/// From now on this process and its children can make no set-user-ID file, nor give one capabilities.
Result<> forbidPrivilegedFiles();

/// For `listeningPorts`.
Descriptor openSurvey();

Descriptor ownMountNamespace();
/// Takes the steps in a mount namespace that a descendant has made, with sources as this process sees them.
/// False if one failed, as before Linux 5.12 or where a place is a link.
bool mountIn(const Descriptor& mountNamespace, std::span<const MountStep> steps);

/// Makes the allocator hand large blocks back to the system as soon as they are freed.
void returnFreedMemory();

} // namespace t3::process
