#pragma once

#include "agent.hpp"

namespace t3::agent {

/// Follows the prompt's directives, and gives the answer to session/prompt.
Answer runTurn(Agent& agent, Session& session, std::string_view prompt);

} // namespace t3::agent
