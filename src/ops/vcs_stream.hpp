#pragma once

#include "table.hpp"

namespace t3::ops {

/// Follows the status of the folder `cwd`. It runs git only when told of a change.
Opened subscribeVcsStatus(const Call& call, const Backlog& backlog);

/// Tells the streams of a checkout about a change that no event shows, such as a commit.
void refreshVcsStreams(const Path& top);

} // namespace t3::ops
