#pragma once

#include "system.hpp"

namespace t3::process {

/// All that descend from `pid`, whatever their group or session.
std::vector<ProcessId> descendantsOf(int pid);
void signalDescendants(int pid, std::initializer_list<int> signals);

TreeMark newTreeMark();
/// False for a value from a damaged file, which unrelated processes might share.
bool isTreeMark(TreeMark mark);

} // namespace t3::process
