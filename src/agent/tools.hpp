#pragma once

// The scripted agent's tools. Each obeys the session's mode, and returns its result as text.

#include "agent.hpp"

namespace t3::agent {

void sendUpdate(Agent& agent, const Session& session, Json update);

std::string runShell(Agent& agent, Session& session, const std::string& command);

/// `argument` is "PATH TEXT".
std::string writeFile(Agent& agent, Session& session, std::string_view argument);

/// No mode forbids it: the server judges the call.
std::string runMcpTool(Agent& agent, Session& session, const McpCall& wanted);

/// `argument` is "QUESTION | A | B".
std::string askQuestion(Agent& agent, const Session& session, std::string_view argument);

} // namespace t3::agent
