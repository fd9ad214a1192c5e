// The only route that takes a guest's token.

#include "t3/ops/guests.hpp"

#include "doors.hpp"

#include <nlohmann/json.hpp>

namespace t3::api {

Handled serveGuest(const HttpExchange& http, std::string_view action) {
  if (action != "read" && action != "send") {
    co_return fail(ErrorCode::UnknownOperation, "A guest can only read and send.");
  }
  T3_CO_TRY(checkClient(http, auth::CredentialKind::BrowserCookie));
  const ops::GuestKey key{std::string(http.bearerToken().value_or("")),
                          std::string(http.header("t3-guest-browser").value_or(""))};
  T3_CO_TRY(co_await ops::admitGuest(http.services, key));
  T3_CO_LET(arguments, co_await http.jsonBody());
  const auto act = action == "read" ? ops::readAsGuest : ops::writeAsGuest;
  T3_CO_LET(result, co_await act(http.services, key, std::move(arguments)));
  http.respondJson(result);
  co_return Result<>();
}

} // namespace t3::api
