#pragma once

#include "t3/config/layout.hpp"

namespace t3::auth {

/// Who is calling.
struct Caller {
  /// Scopes its idempotency keys.
  std::string id;

  /// The user whose data directory this is.
  static Caller owner() { return {"owner"}; }
};

/// The owner's token, which is made on first use. The caller holds the lock.
Result<std::string> loadOwnerToken(const config::Layout& layout);
Result<std::string> readOwnerToken(const config::Layout& layout);

} // namespace t3::auth
