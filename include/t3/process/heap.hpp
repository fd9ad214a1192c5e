#pragma once

namespace t3::process {

/// Gives the system back the pages that the allocator holds free, after work that needed many for a moment.
void trimHeap();

} // namespace t3::process
