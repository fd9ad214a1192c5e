#pragma once

#include "t3/core/hook_request.hpp"
#include "t3/workflows/context.hpp"

namespace t3::workers {

using namespace workflows;

struct Workers;

inline constexpr std::string_view hooksPath = "/api/hooks/";

struct HookAnswer {
  int status = 202;
  /// For the header x-t3-hook-outcome.
  std::string_view outcome;
  /// With 202. A 200 has `challenge`, and any other status `error`.
  std::string deliveryId{};
  std::string_view error{};
  std::string challenge{};
};

/// A request by which a sender tries the URL. It starts nothing.
struct Handshake {
  /// For the log.
  std::string_view description;
  /// Set if the sender needs a 200 that gives it back.
  std::optional<std::string> challenge{};
};

std::optional<Handshake> handshakeIn(const Pairs& headers, std::string_view body);

/// Takes a request to `/api/hooks/<task>/<token>` whose method and size are good, and answers once what it
/// gave is stored. One that a relay held comes with the relay's id for it, and is taken only once.
Async<HookAnswer> receiveHook(Workers& workers, core::HookRequest request,
                              std::optional<std::string> relayId = {});

} // namespace t3::workers
