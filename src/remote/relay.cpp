#include "t3/remote/relay.hpp"

#include "t3/base/codec.hpp"
#include "t3/base/hash.hpp"
#include "t3/net/client.hpp"

namespace t3::remote {

std::string endpointKey(std::string_view token) {
  return toHex(hmacSha256(token, "t3d relay endpoint").substr(0, 8));
}

Result<DrainReply> drain(const config::RelaySettings& relay, const DrainRequest& request) {
  net::ClientRequest call{
      .method = "POST",
      .url = relay.url + std::string(relayDrainPath),
      .headers = {{"Authorization", "Bearer " + relay.token}, {"Content-Type", "application/json"}},
      .body = dumpJson(encode(request)),
      .timeout = Duration(request.waitMs) + std::chrono::minutes(1),
      .maxResponseBytes = 16U << 20U};
  if (relay.certificate) {
    T3_LET(certificate, readFile(*relay.certificate, 1U << 20U));
    call.pinnedCertificate = std::move(certificate);
  }
  T3_LET(response, net::fetch(call));
  if (response.status == 401) {
    return fail(ErrorCode::Unauthenticated,
                "The relay refused the token. Copy its token file into relay.token in settings.json.");
  }
  auto reply = decodeText<DrainReply>(response.body);
  if (response.status != 200 || !reply) {
    return fail(ErrorCode::Unavailable,
                "The relay gave no usable answer (status {}). Check relay.url in settings.json.",
                response.status);
  }
  return reply;
}

} // namespace t3::remote
