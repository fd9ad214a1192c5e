#pragma once

// What other modules need that Linux and macOS do in different ways.

#include "t3/process/command.hpp"

#include <sys/stat.h>

#include <string>
#include <vector>

namespace t3::process {

enum class Liveness {
  Running,
  /// By SIGSTOP, Ctrl-Z or a debugger.
  Suspended,
  /// It was killed, and may hold its locks and ports for a moment longer.
  Ending
};

/// Running also if it cannot be told.
Liveness livenessOf(int pid);

/// The other processes whose environment has this entry, which is like "NAME=value".
std::vector<int> processesWith(const std::string& variable);
/// Whether another process has a file open whose path starts with `prefix`.
bool isOpenSomewhere(const std::string& prefix);

/// A process that holds a lock on the file that had this name before it was deleted.
std::optional<int> holderOfDeleted(const Path& file);
/// How a process was started, where that can be told.
std::optional<Command> commandOf(int pid);

/// Whether any process has this regular file open for writing. False also when it cannot be told.
bool isOpenForWriting(const std::string& path);

// If these give false, errno says why. It is EINVAL or ENOTSUP on a file system that lacks them.
bool exchangeNames(const std::string& one, const std::string& other);
bool renameIfAbsent(const std::string& from, const std::string& to);

/// Begins to write a file to its disk, and does not wait.
void startWriteBack(int file);
/// Makes the new file `to` a reflink of `from`, with its mode. False, leaving nothing, where the file system
/// cannot.
bool cloneFile(const std::string& from, const std::string& to);
timespec modifiedAt(const struct stat& status);
timespec changedAt(const struct stat& status);
/// Opens a folder only to look up names in it, and follows no link. Gives -1 on failure.
int openForLookups(int parent, const std::string& name);

/// A descriptor that has something to read whenever an entry of the folder has changed, where the system can
/// do that. For one folder in a process, whose signals are blocked.
Descriptor watchFolder(const std::string& folder);

/// What `poll` is asked for to learn that a socket's peer has stopped writing, without reading.
short peerHangUp();

} // namespace t3::process
