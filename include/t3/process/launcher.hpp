#pragma once

// Runs a command through another, such as ssh or srun, that may take it to another machine.

#include "t3/process/command.hpp"

namespace t3::process {

struct Route {
  /// The first is a path.
  std::vector<std::string> launcher;
  /// The launcher hands its arguments to a shell.
  bool quoted = false;
  /// Where `t3` is on the far side, to run the command under a keeper there.
  std::optional<std::string> farProgram;
  /// The variables that the command must get even if the launcher passes none on. They travel over stdin.
  Environment carried;
};

/// The result is for a keeper.
Command through(const Route& route, Command command);

/// The line by which a launcher's stderr says that it waits for an allocation, if it does.
std::optional<std::string> awaitedAllocation(std::string_view errorTail);

/// As in AgentExit, if a far keeper has said so.
std::optional<std::uint64_t> farOutOfMemory(const std::string& errorTail);

} // namespace t3::process
