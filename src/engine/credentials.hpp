#pragma once

#include "t3/config/layout.hpp"
#include "t3/core/ids.hpp"

namespace t3::engine {

/// The tokens with which threads' agents call the daemon. Each is derived from a key and its agent's id, so
/// none is stored, and it is good for as long as a thread has that agent.
class Credentials {
public:
  static Result<Credentials> open(const config::Layout& layout);

  [[nodiscard]] std::string tokenOf(const core::AgentId& id) const;
  [[nodiscard]] std::optional<core::AgentId> agentOf(std::string_view token) const;

  /// What stands for the token in the lines that are stored for an agent.
  static std::string placeholderOf(const core::AgentId& id);

private:
  std::string key_;
};

} // namespace t3::engine
