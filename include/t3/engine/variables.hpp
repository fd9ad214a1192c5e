#pragma once

// Which variables a thread's processes get.

#include "t3/config/layout.hpp"
#include "t3/core/thread.hpp"
#include "t3/process/command.hpp"

namespace t3::engine {

/// Less those that are about one command, one call of git or another thread.
process::Environment withoutPassingVariables(process::Environment variables);

process::Environment daemonVariables();

/// What is the same in all of a user's shells, and the providers' own. Blocks.
process::Environment baseVariables(const process::Environment& variables);

/// What a caller's variables give a thread: they, and of the daemon's the base set and its service's own.
process::Environment withDaemonVariables(const config::Layout& layout, process::Environment callers);

// A thread or an automation that the CLI made keeps its caller's in a file, by its id.
Result<> saveVariables(const config::Layout& layout, const std::string& id,
                       const process::Environment& variables);
std::optional<process::Environment> loadVariables(const config::Layout& layout, const std::string& id);
void dropVariables(const config::Layout& layout, const std::string& id);

/// Its own, or else those of the thread that it is a task or a fork of, which it then keeps. Or else the
/// daemon's.
process::Environment variablesOf(const config::Layout& layout, const core::Thread& thread);

} // namespace t3::engine
