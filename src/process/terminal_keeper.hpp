#pragma once

#include "frames.hpp"

#include "t3/process/terminal.hpp"

namespace t3::process {

/// It marks a keeper's folder as a terminal's, and holds the name of the shell.
inline constexpr const char* terminalFile = "terminal";
/// Of what the shell has not read, in the keeper and again in the daemon.
inline constexpr std::size_t maxUnreadKeys = 512U << 10U;

inline Frame resizeFrame(WindowSize size) {
  return {FrameKind::Resize, (std::uint64_t{size.columns} << 16U) | size.rows};
}

/// The exit record of a terminal.
Result<> saveEndedTerminal(const Path& folder, const TerminalState& state);

/// The whole of `t3 keep` in such a folder.
int runTerminalKeeper();

} // namespace t3::process
