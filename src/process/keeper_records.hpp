#pragma once

// What the daemon and a keeper hand each other outside the socket.

#include "descendants.hpp"
#include "output_log.hpp"

#include "t3/process/keeper.hpp"

namespace t3::process {

// The files in a keeper's folder.
inline constexpr const char* lockFile = "lock";
inline constexpr const char* socketFile = "socket";
inline constexpr const char* identityFile = "identity";
inline constexpr const char* spillFile = "output";
inline constexpr const char* exitFile = "exit";

// A keeper starts in its folder, with the launch on its stdin and these two open.
inline constexpr int inheritedLock = 3;
inline constexpr int inheritedListener = 4;

std::string encodeLaunch(const Command& command);
Result<Command> decodeLaunch(std::string_view bytes);

/// The launch holds secrets, so it is never a file on a disk.
Result<Descriptor> packLaunch(const Command& command);
Result<Command> readLaunch(int fd);

/// Written before the agent starts.
struct Identity {
  ProcessId keeper;
  TreeMark mark{};
};

Result<> writeIdentity(const Path& folder, const Identity& identity);
std::optional<Identity> readIdentity(const Path& folder);

/// Written once the agent's tree has ended, and before the keeper lets go of the lock.
struct ExitRecord {
  AgentExit exit;
  int agentPid = 0;
  std::uint64_t lastInput = 0;
  KeptOutput output;
};

Result<> writeExitRecord(const Path& folder, const ExitRecord& record);
std::optional<ExitRecord> readExitRecord(const Path& folder);

} // namespace t3::process
