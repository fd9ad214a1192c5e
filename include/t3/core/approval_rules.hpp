#pragma once

#include "t3/core/agent_events.hpp"

#include <span>

namespace t3::core {

enum class Ruling { Ask, Allow, Deny };
T3_ENUM_NAMES(Ruling, "ask", "allow", "deny")

/// Each glob that it has must match.
struct ApprovalRule {
  /// The provider's name for the tool, or the request's kind.
  std::optional<std::string> tool;
  std::optional<std::string> command;
  /// Absolute, or relative to the agent's folder.
  std::optional<std::string> path;
  Ruling decision = Ruling::Ask;
};
T3_FIELDS(ApprovalRule, tool, command, path, decision)

/// The index of the first rule that matches. An allowing rule must match all that is asked for,
/// and never matches a compound command; any other need match only a part.
std::optional<std::size_t> findRule(std::span<const ApprovalRule> rules, const RequestOpened& request,
                                    const std::string& cwd);

} // namespace t3::core
