#pragma once

// A worktree's ports, for a sandbox that has a network of its own. Its setup, its agent and its check each
// have another, so the machine's loopback is where they meet.

#include "view.hpp"

#include "t3/process/bubblewrap.hpp"

namespace t3::sandbox {

/// For as long as this process lives, each of those ports that something listens on, inside or outside, is
/// served on the other side too. The rest stay free. `taken` are the proxy's. It lets the command start.
void bridgePorts(const View& view, process::InnerNetwork network, const std::vector<int>& taken);

} // namespace t3::sandbox
