#pragma once

// The scripted agent's child sessions. A client that does not offer `subagents` sees only what the
// parent says of them.

#include "agent.hpp"

namespace t3::agent {

/// Returns its result: `task`, or the result of the command after a leading "$ ".
std::string runSubagent(Agent& agent, Session& session, const std::string& task);

/// Returns what to tell of it now.
std::string startJob(Agent& agent, const Session& session, Clock::time_point due, const std::string& text);

/// Says the job's text, in a turn that no prompt asked for.
void reportJob(Agent& agent, Session& session, const Job& job);

} // namespace t3::agent
