#pragma once

// What a daemon and its relay say to each other.

#include "t3/base/fields.hpp"
#include "t3/config/settings.hpp"
#include "t3/net/client.hpp"

namespace t3::remote {

/// Senders go on with `<endpoint key>/<task>/<token>`.
inline constexpr std::string_view relayHooksPath = "/v1/hooks/";
inline constexpr std::string_view relayDrainPath = "/v1/drain";

/// 16 hex digits that only the holder of the relay's token can work out.
std::string endpointKey(std::string_view token);

struct HeldRequest {
  std::string id;
  Time receivedAt;
  std::string method;
  /// `<task>/<token>`, as it was sent.
  std::string target;
  /// Each a name and a value.
  std::vector<std::vector<std::string>> query;
  std::vector<std::vector<std::string>> headers;
  std::string bodyBase64;

  [[nodiscard]] std::string task() const { return target.substr(0, target.find('/')); }
};
T3_FIELDS(HeldRequest, id, receivedAt, method, target, query, headers, bodyBase64)

struct DrainRequest {
  /// The daemon has stored these, so the relay lets go of them.
  std::vector<std::string> taken;
  /// Tasks that can take no more for now, and must not hold up the others.
  std::vector<std::string> skippedTasks;
  /// How long the relay may wait for something to give.
  std::int64_t waitMs = 0;
};
T3_FIELDS(DrainRequest, taken, skippedTasks, waitMs)

struct DrainReply {
  /// Oldest first.
  std::vector<HeldRequest> requests;
  /// All that it has, these too.
  std::int64_t held = 0;
};
T3_FIELDS(DrainReply, requests, held)

Async<Result<DrainReply>> drain(net::Client& http, const config::RelaySettings& relay,
                                const DrainRequest& request);

} // namespace t3::remote
