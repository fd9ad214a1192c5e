#pragma once

// All that a guest can do. A guest is no caller, so no operation is open to one.

#include "t3/ops/operations.hpp"

namespace t3::ops {

struct GuestKey {
  std::string token;
  /// A random text that the guest's browser made up, and keeps.
  std::string browser;
};

/// The thread that the key opens. The first browser to come takes the link for itself.
Async<Result<core::ThreadId>> admitGuest(Services& services, GuestKey key);

/// Waits for the thread to change after `afterSequence`, then gives its items from `fromPosition`.
Async<Result<Json>> readAsGuest(Services& services, GuestKey key, Json arguments);

/// Leaves `text` and `files` for the owner.
Async<Result<Json>> writeAsGuest(Services& services, GuestKey key, Json arguments);

} // namespace t3::ops
