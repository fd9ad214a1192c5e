#pragma once

#include "t3/auth/caller.hpp"
#include "t3/base/json.hpp"
#include "t3/engine/engine.hpp"

namespace t3::ops {

/// The serving process, as operations see it.
class Daemon {
public:
  virtual ~Daemon() = default;

  [[nodiscard]] virtual std::string origin() const = 0;
  // Both begin once the current operation has been answered.
  virtual void stop(bool keepAgents) = 0;
  virtual Result<> restart() = 0;
};

struct Services {
  engine::Engine& engine;
  /// Null when a command works on the store by itself.
  Daemon* daemon = nullptr;
};

/// The one way in, for every door: finds the operation, checks its arguments, and runs it.
Task<Result<Json>> call(Services& services, auth::Caller caller, std::string operation, Json arguments);

} // namespace t3::ops
