#pragma once

// With `-p`, Claude Code runs a folder's hooks and MCP servers without asking whether it is trusted.

#include "t3/drivers/driver.hpp"

namespace t3::drivers::claude {

/// A file of the folder that could run something and is therefore left out, if there is one.
std::optional<Path> untrustedFile(const config::ProviderInstance& instance, const Host& host,
                                  const LaunchRequest& request);

/// Leaves an untrusted folder's settings out, and passes on the `deny` and `ask` rules of the files that
/// Claude Code will not read.
void applyFolderSettings(const config::ProviderInstance& instance, const Host& host,
                         const LaunchRequest& request, Program& program);

} // namespace t3::drivers::claude
