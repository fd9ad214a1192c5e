// The only route that takes a guest's token.

#include "t3/ops/guests.hpp"

#include "doors.hpp"

#include <nlohmann/json.hpp>

namespace t3::api {

Handled serveGuest(const Visit& visit, std::string_view action) {
  if (action != "read" && action != "send") {
    co_return fail(ErrorCode::UnknownOperation, "A guest can only read and send.");
  }
  T3_CO_TRY(visit.checkClient(auth::CredentialKind::BrowserCookie));
  const ops::GuestKey key{std::string(visit.bearerToken().value_or("")),
                          std::string(visit.header("t3-guest-browser").value_or(""))};
  T3_CO_TRY(co_await ops::admitGuest(visit.services, key));
  T3_CO_LET(arguments, co_await visit.jsonBody());
  const auto act = action == "read" ? ops::readAsGuest : ops::writeAsGuest;
  T3_CO_LET(result, co_await act(visit.services, key, std::move(arguments)));
  visit.respondJson(result);
  co_return Result<>();
}

} // namespace t3::api
