// The routes by which T3's clients list and revoke pairing codes and sessions.

#include "doors.hpp"
#include "protocol_http.hpp"

#include "t3/t3compat/failures.hpp"

#include <nlohmann/json.hpp>

namespace t3::api {

Handled listPairingLinks(const HttpExchange& http, std::string_view) {
  return answerWithOperation(http, "t3d.getPairingLinks", Json::object(), "invalid_command", "pairingLinks");
}

Handled revokePairingLink(const HttpExchange& http, std::string_view) {
  Json arguments = (co_await http.jsonBody()).value_or(Json());
  co_return co_await answerWithOperation(http, "auth_pairing_revoke", std::move(arguments));
}

Handled listClients(const HttpExchange& http, std::string_view) {
  return answerWithOperation(http, "t3d.getClients", Json::object(), "invalid_command", "clientSessions");
}

Handled revokeClient(const HttpExchange& http, std::string_view) {
  Json arguments = (co_await http.jsonBody()).value_or(Json());
  co_return co_await answerWithOperation(http, "t3d.revokeClient", std::move(arguments),
                                         t3compat::ownSessionReason);
}

Handled revokeOtherClients(const HttpExchange& http, std::string_view) {
  return answerWithOperation(http, "t3d.revokeOtherClients", Json::object());
}

} // namespace t3::api
