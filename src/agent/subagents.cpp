#include "subagents.hpp"

#include "tools.hpp"

#include "t3/base/random.hpp"

#include <nlohmann/json.hpp>

namespace t3::agent {
namespace {

constexpr std::size_t maxJobs = 64;

/// Returns the child's id.
std::string announce(Agent& agent, const Session& parent, std::string_view title, std::string_view task) {
  std::string id = "child-" + randomUuid();
  if (agent.clientShowsSubagents()) {
    sendUpdate(agent, parent,
               {{"sessionUpdate", "subagent_update"},
                {"sessionId", id},
                {"title", title},
                {"description", task},
                {"state", {{"state", "running"}}}});
  }
  return id;
}

void finish(Agent& agent, const Session& parent, const std::string& id, std::string_view result) {
  if (agent.clientShowsSubagents()) {
    sendUpdate(agent, {.id = id}, textChunk("agent_message_chunk", result));
    sendUpdate(
        agent, parent,
        {{"sessionUpdate", "subagent_update"},
         {"sessionId", id},
         {"state", {{"state", "idle"}, {"stopReason", agent.cancelled() ? "cancelled" : "end_turn"}}}});
  }
}

} // namespace

std::string runSubagent(Agent& agent, Session& session, const std::string& task) {
  Session child{
      .id = announce(agent, session, "Scripted subagent", task), .cwd = session.cwd, .mode = session.mode};
  std::string result = task.starts_with("$ ")
                           ? runShell(agent, agent.clientShowsSubagents() ? child : session, task.substr(2))
                           : task;
  finish(agent, session, child.id, result);
  return result;
}

std::string startJob(Agent& agent, const Session& session, Clock::time_point due, const std::string& text) {
  if (agent.jobs().size() >= maxJobs) {
    return "Too many jobs are running.";
  }
  agent.jobs().emplace(due, Job{session.id, announce(agent, session, "Scripted job", text), text});
  return "Started in the background.";
}

void reportJob(Agent& agent, Session& session, const Job& job) {
  const auto markTurn = [&](bool running) {
    agent.channel().send(
        {{"method", "_t3/turn"}, {"params", {{"sessionId", session.id}, {"running", running}}}});
  };
  markTurn(true);
  finish(agent, session, job.childId, job.text);
  sendUpdate(agent, session, textChunk("agent_message_chunk", job.text));
  session.remember(job.text);
  session.record(Role::Reply, job.text);
  markTurn(false);
}

} // namespace t3::agent
