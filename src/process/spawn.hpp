#pragma once

#include "t3/process/command.hpp"

#include <span>

namespace t3::process {

/// A command that has been checked, in the form that exec takes.
class Executable {
public:
  static Result<Executable> prepare(const Command& command);

  [[nodiscard]] const Path& program() const { return program_; }
  [[nodiscard]] const Path& cwd() const { return cwd_; }
  /// These point into this object, and end with a null.
  std::vector<char*> arguments();
  std::vector<char*> variables();

  /// "Cannot start <program>: <the text of errno>."
  [[nodiscard]] std::unexpected<Error> startFailure() const;

private:
  Path program_;
  Path cwd_;
  std::vector<std::string> arguments_;
  std::vector<std::string> variables_;
};

/// In a list of descriptors for a child: /dev/null.
inline constexpr int nullDevice = -1;

/// Starts a child in a session of its own and gives its id. `descriptors` become its 0, 1, 2 and so on.
Result<int> spawnChild(const Command& command, std::initializer_list<int> descriptors);

/// The same, but the process is no child of this one, so it needs no reaping.
Result<> spawnOrphan(const Command& command, std::initializer_list<int> descriptors);

ExitStatus exitStatusFrom(int waitStatus);

/// Waits for a child to end.
Result<ExitStatus> reap(int pid);

struct Pipe {
  Descriptor readEnd;
  Descriptor writeEnd;
};

Result<Pipe> makePipe();

/// Reads once from a descriptor that is ready, and closes it at its end.
std::string_view readSome(Descriptor& source, std::span<char> buffer);

/// What is in a pipe now. Unlike reading to the end, it does not depend on who else holds the pipe.
std::string readWaiting(Descriptor& source);

/// Appends, and keeps only the last `limit` bytes.
void appendToTail(std::string& tail, std::string_view bytes, std::size_t limit);

} // namespace t3::process
