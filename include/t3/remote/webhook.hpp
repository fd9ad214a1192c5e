#pragma once

#include "t3/base/time.hpp"
#include "t3/config/settings.hpp"
#include "t3/net/client.hpp"

namespace t3::remote {

/// POSTs a JSON body, signed as Standard Webhooks describes if the target has a key. Any answer but
/// 2xx is a failure. It takes up to 10 s.
Async<Result<>> postWebhook(net::Client& http, config::NotificationTarget target, std::string id,
                            std::string body, Time now);

} // namespace t3::remote
