#include "t3/remote/webhook.hpp"

#include "t3/base/hash.hpp"

namespace t3::remote {

Async<Result<>> postWebhook(net::Client& http, config::NotificationTarget target, std::string id,
                            std::string body, Time now) {
  const std::string timestamp =
      std::to_string(std::chrono::floor<std::chrono::seconds>(now).time_since_epoch().count());
  net::ClientRequest request{.method = "POST",
                             .url = target.url,
                             .headers = {{"content-type", "application/json"},
                                         {"user-agent", "t3d/" T3_VERSION},
                                         {"webhook-id", id},
                                         {"webhook-timestamp", timestamp}},
                             .body = body,
                             .timeout = std::chrono::seconds(10),
                             .maxResponseBytes = 1U << 20U};
  if (target.key) {
    request.headers.emplace_back(
        "webhook-signature", "v1," + toBase64(hmacSha256(*target.key, id + "." + timestamp + "." + body)));
  }
  T3_CO_LET(response, co_await http.fetch(std::move(request)));
  if (response.status / 100 != 2) {
    co_return fail(ErrorCode::Unavailable, "{} answered {}.", config::hostOf(target.url), response.status);
  }
  co_return Result<>();
}

} // namespace t3::remote
