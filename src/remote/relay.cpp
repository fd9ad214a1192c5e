#include "t3/remote/relay.hpp"

#include "t3/base/codec.hpp"
#include "t3/base/hash.hpp"

namespace t3::remote {

std::string endpointKey(std::string_view token) {
  return toHex(hmacSha256(token, "t3d relay endpoint").substr(0, 8));
}

Async<Result<DrainReply>> drain(net::Client& http, const config::RelaySettings& relay,
                                const DrainRequest& request) {
  // Each held request brings its headers, at three values each.
  constexpr std::size_t maxReplyValues = 1'000'000;
  net::ClientRequest call{
      .method = "POST",
      .url = relay.url + std::string(relayDrainPath),
      .headers = {{"Authorization", "Bearer " + relay.token}, {"Content-Type", "application/json"}},
      .body = dumpJson(encode(request)),
      .timeout = Duration(request.waitMs) + std::chrono::minutes(1),
      .maxResponseBytes = 16U << 20U};
  if (relay.certificate) {
    T3_CO_LET(certificate, readFile(*relay.certificate, 1U << 20U));
    call.pinnedCertificate = std::move(certificate);
  }
  T3_CO_LET(response, co_await http.fetch(std::move(call)));
  if (response.status == 401) {
    co_return fail(ErrorCode::Unauthenticated,
                   "The relay refused the token. Copy its token file into relay.token in settings.json.");
  }
  auto reply = decode<DrainReply>(parseJson(response.body, maxReplyValues).value_or(Json()));
  if (response.status != 200 || !reply) {
    co_return fail(ErrorCode::Unavailable,
                   "The relay gave no usable answer (status {}). Check relay.url in settings.json.",
                   response.status);
  }
  co_return reply;
}

} // namespace t3::remote
