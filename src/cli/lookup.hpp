#pragma once

// Finds the projects that arguments name, without starting a daemon.

#include "context.hpp"

#include "t3/contract/projects.hpp"
#include "t3/contract/thread_reads.hpp"

namespace t3::cli {

/// The folder that a `<project>` argument names, or nothing if it is to be taken for an id.
Result<optional<Path>> projectFolder(const string& argument);

Result<string> wholeProjectId(const Context& context, const string& id);

/// By its id, or by a path inside it.
Result<string> findProjectId(const Context& context, const string& argument);

/// Says on stderr that a command has made this project by itself.
void printRegistered(const core::Project& project);

} // namespace t3::cli
