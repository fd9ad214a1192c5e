#pragma once

#include "t3/base/time.hpp"
#include "t3/config/settings.hpp"

namespace t3::remote {

/// POSTs a JSON body, signed as Standard Webhooks describes if the target has a key. Any answer but
/// 2xx is a failure. Blocks for up to 10 s: not for the event loop.
Result<> postWebhook(const config::NotificationTarget& target, const std::string& id, const std::string& body,
                     Time now);

} // namespace t3::remote
