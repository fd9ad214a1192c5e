#pragma once

// An MCP server's request to the user, which an agent passes on.

#include "forms.hpp"

#include "t3/core/agent_events.hpp"

namespace t3::drivers {

struct Elicitation {
  std::string server;
  std::string message;
  /// A page for the user to visit, instead of a form.
  std::string url;
};

/// Questions for a form with fields, and else an approval. Nothing for a form that is too large to keep.
std::optional<core::RequestOpened> requestOf(const Elicitation& elicitation, const Json& form,
                                             FormFields& fields);

/// MCP's `{action, content}`.
Json elicitationResult(const FormFields& fields, const core::Response& response);

} // namespace t3::drivers
