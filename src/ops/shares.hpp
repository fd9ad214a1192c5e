#pragma once

#include "handlers.hpp"

namespace t3::ops {

/// The thread that a guest's token is for, while its share lasts.
Result<store::ThreadRecord> sharedThread(const Services& services, std::string_view token);

/// The threads in which a guest's message waits.
Result<std::vector<store::ThreadRecord>> threadsWithGuestMessages(store::Reader& reader);

} // namespace t3::ops
