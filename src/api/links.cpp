// What a linked machine meets at this one's doors.

#include "doors.hpp"

#include "t3/base/codec.hpp"
#include "t3/base/hash.hpp"
#include "t3/base/text.hpp"
#include "t3/remote/peer.hpp"

#include <algorithm>

namespace t3::api {
namespace {

void refuseAsOff(const HttpExchange& http) {
  http.respondJson(
      {{"error", "linked_environments_off"},
       {"message",
        "Linked environments are off there. Set linkedEnvironmentsEnabled to true in its settings.json."}},
      403);
}

std::optional<core::Powers> readLimit(const HttpExchange& http) {
  const auto modes = split(http.header(remote::modeLimitHeader).value_or("full-access/default"), '/');
  const auto runtime = enumFromName<core::RuntimeMode>(modes.front());
  const auto interaction = enumFromName<core::InteractionMode>(modes.back());
  const auto sandbox = enumFromName<core::Sandbox>(http.header(remote::sandboxLimitHeader).value_or("none"));
  const auto network = enumFromName<core::Network>(http.header(remote::networkLimitHeader).value_or("open"));
  return modes.size() == 2 && runtime && interaction && sandbox && network
             ? std::optional(core::Powers{*runtime, *interaction, *sandbox, *network})
             : std::nullopt;
}

} // namespace

Handled acceptLink(const HttpExchange& http, std::string_view) {
  // Anyone can send this, so it is kept small.
  constexpr std::size_t maxBodyBytes = 4096;
  if (!http.services.engine.settings()->linkedEnvironmentsEnabled) {
    refuseAsOff(http);
    co_return Result<>();
  }
  T3_CO_TRY(checkClient(http, auth::CredentialKind::McpToken));
  auto request =
      decodeText<remote::LinkRequest>(std::string_view(http.request().body).substr(0, maxBodyBytes));
  if (!request || request->from.environmentId.empty() ||
      std::ranges::count(auth::accessNames, request->access) == 0) {
    co_return invalid("That is not a request for a link. Use `t3 environment link`.");
  }
  auth::Grant grant = auth::mcpGrant(request->access);
  grant.life.reset();
  grant.subject = "linked-environment";
  grant.link = {ellipsize(oneLine(request->from.environmentId), 256),
                ellipsize(oneLine(request->from.label), 80)};
  grant.client = {.label = grant.link->label,
                  .deviceType = "bot",
                  .remote = http.isRemote() ? std::optional(true) : std::nullopt};
  T3_CO_LET(issued, co_await http.services.authority.exchangeFor(request->pairingCode, http.request().peer,
                                                                 std::move(grant)));
  http.respondJson({{"token", issued.secret}, {"expiresAt", formatTime(issued.credential.expiresAt)}});
  co_return Result<>();
}

bool admitLinkWork(const HttpExchange& http, auth::Caller& caller, std::string_view tool) {
  if (!caller.isLink && !http.header(remote::modeLimitHeader)) {
    return true;
  }
  const auto limit = readLimit(http);
  if (!limit) {
    http.respondJson(
        {{"error", "invalid_mode_limit"},
         {"message", "T3-Mode-Limit must be <runtimeMode>/<interactionMode>, like auto/default."}},
        400);
    return false;
  }
  // Tasks that are running may finish, and a link can always be ended.
  const bool windsUp = caller.isLink && (tool == "link_sync" || tool == "link_end");
  if (!http.services.engine.settings()->linkedEnvironmentsEnabled && !windsUp) {
    refuseAsOff(http);
    return false;
  }
  const core::Powers own = caller.ceiling.value_or(core::Powers{});
  caller.ceiling = {std::min(own.runtimeMode, limit->runtimeMode),
                    std::min(own.interactionMode, limit->interactionMode),
                    std::min(own.sandbox, limit->sandbox), std::min(own.network, limit->network)};
  if (const auto reach = http.header(remote::reachHeader); reach && caller.isLink) {
    // One that cannot be read reaches nothing.
    caller.reach = decodeText<core::Reach>(fromBase64(*reach).value_or("")).value_or(core::Reach{});
  }
  if (!caller.linkOrigin) {
    caller.linkOrigin = {caller.id, "An outside client"};
  }
  return true;
}

} // namespace t3::api
