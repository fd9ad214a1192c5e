#include "agent.hpp"

#include "subagents.hpp"
#include "tools.hpp"
#include "turn.hpp"

#include "t3/agent/scripted_agent.hpp"
#include "t3/base/random.hpp"

#include <nlohmann/json.hpp>

namespace t3::agent {
namespace {

constexpr std::size_t maxSessions = 64;

std::unexpected<Refusal> refuse(int code, std::string message) {
  return std::unexpected(Refusal{code, std::move(message)});
}

std::string newSessionId() {
  return std::string(sessionPrefix) + randomUuid();
}

void replay(Agent& agent, const Session& session, const std::vector<Record>& records) {
  int number = 0;
  for (const Record& record : records) {
    if (record.role != Role::Result && !record.text.empty()) {
      Json chunk =
          textChunk(record.role == Role::Prompt ? "user_message_chunk" : "agent_message_chunk", record.text);
      chunk["messageId"] = std::to_string(++number);
      sendUpdate(agent, session, std::move(chunk));
    }
  }
}

} // namespace

void Agent::serve() {
  while (!channel_.closed()) {
    if (const auto message = channel_.receive(jobs_.empty() ? never : jobs_.begin()->first)) {
      handle(*message);
    } else if (!jobs_.empty() && !channel_.closed()) {
      const Job job = jobs_.extract(jobs_.begin()).mapped();
      reportJob(*this, sessions_.at(job.sessionId), job);
    }
  }
}

bool Agent::waitUntil(Clock::time_point deadline) {
  while (!cancelled()) {
    const auto message = channel_.receive(deadline);
    if (!message) {
      break;
    }
    handle(*message);
  }
  return !cancelled();
}

Json Agent::ask(std::string_view method, Json params) {
  const std::int64_t id = ++lastRequestId_;
  channel_.send({{"id", id}, {"method", method}, {"params", std::move(params)}});
  while (!cancelled()) {
    if (const auto message = channel_.receive(never)) {
      if (!message->contains("method") && integerAt(*message, "id") == id) {
        return member(*message, "result");
      }
      handle(*message);
    }
  }
  return nullptr;
}

void Agent::handle(const Json& message) {
  const std::string& method = textAt(message, "method");
  const Json& params = member(message, "params");
  if (!method.empty() && message.contains("id")) {
    channel_.answer(member(message, "id"), answerTo(method, params));
  } else if (method == "session/cancel" && working_ != nullptr &&
             textAt(params, "sessionId") == working_->id) {
    cancelled_ = true;
  }
}

Answer Agent::answerTo(std::string_view method, const Json& params) {
  const std::string& id = textAt(params, "sessionId");
  if (method == "initialize") {
    return initialize(params);
  }
  if (method == "session/new") {
    return openSession(newSessionId(), params);
  }
  if (method == "session/resume" || method == "session/load" || method == "session/fork") {
    return reopenSession(method, params);
  }
  if (method == "session/list") {
    return Json{{"sessions", listSessions(textAt(params, "cwd"))}};
  }
  if (method != "session/prompt" && method != "session/set_mode" && method != "session/set_config_option") {
    return refuse(rpc_codes::methodNotFound, "The scripted agent does not offer that method.");
  }
  const auto session = sessions_.find(id);
  if (session == sessions_.end()) {
    return refuse(Refusal::notFound, "That session is not open. Call session/new or session/resume first.");
  }
  if (method == "session/prompt") {
    return prompt(session->second, params);
  }
  return method == "session/set_mode"
             ? session->second.configure("mode", textAt(params, "modeId"))
             : session->second.configure(textAt(params, "configId"), textAt(params, "value"));
}

Answer Agent::initialize(const Json& params) {
  const Json& client = member(params, "clientCapabilities");
  clientShowsForms_ = member(member(client, "elicitation"), "form").is_object();
  clientShowsSubagents_ = member(client, "subagents").is_object();
  clientShowsPlans_ = member(client, "plan").is_object();
  const Json offered = Json::object();
  return Json{{"protocolVersion", 1},
              {"agentInfo",
               {{"name", "t3-scripted"}, {"title", "Scripted agent (no model)"}, {"version", T3_VERSION}}},
              {"agentCapabilities",
               {{"loadSession", true},
                {"mcpCapabilities", {{"http", true}}},
                {"promptCapabilities", {{"image", true}}},
                {"sessionCapabilities", {{"resume", offered}, {"list", offered}, {"fork", offered}}}}},
              {"authMethods", Json::array()}};
}

Answer Agent::openSession(const std::string& id, const Json& params) {
  std::error_code problem;
  const Path cwd = textAt(params, "cwd");
  Path real = fs::canonical(cwd, problem);
  if (!cwd.is_absolute() || !isFolder(real)) {
    return refuse(rpc_codes::invalidParams, "The cwd is not a folder. Give the absolute path of one.");
  }
  if (sessions_.size() >= maxSessions && !sessions_.contains(id)) {
    return refuse(rpc_codes::invalidRequest,
                  fmt::format("{} sessions are open. Start another process.", maxSessions));
  }
  Session& session = sessions_[id];
  session.id = id;
  session.cwd = std::move(real);
  session.servers = httpServersIn(params);
  return Json{{"sessionId", id}, {"modes", session.modes()}, {"configOptions", session.configOptions()}};
}

Answer Agent::reopenSession(std::string_view method, const Json& params) {
  const std::string& source = textAt(params, "sessionId");
  auto records = readRecords(source);
  if (records.empty()) {
    return refuse(Refusal::notFound, "The scripted agent has no such session.");
  }
  const std::string id = method == "session/fork" ? newSessionId() : source;
  Answer answer = openSession(id, params);
  if (!answer) {
    return answer;
  }
  Session& session = sessions_.at(id);
  session.restore(records);
  if (method == "session/load") {
    replay(*this, session, records);
  } else if (method == "session/fork") {
    for (Record& record : records) {
      record.cwd = session.cwd.string();
    }
    writeRecords(id, records);
  }
  sendUpdate(*this, session, session.usageUpdate());
  return answer;
}

Answer Agent::prompt(Session& session, const Json& params) {
  if (working_ != nullptr) {
    return refuse(rpc_codes::invalidRequest, "A turn is running. Wait for it, or cancel it.");
  }
  std::string text;
  for (const Json& block : arrayAt(params, "prompt")) {
    session.totals.images += textAt(block, "type") == "image" ? 1 : 0;
    text += (text.empty() || textAt(block, "text").empty() ? "" : "\n") + textAt(block, "text");
  }
  ++session.totals.prompts;
  session.record(Role::Prompt, text);
  channel_.send({{"method", "_t3/prompt_taken"}, {"params", {{"sessionId", session.id}}}});
  working_ = &session;
  Answer answer = runTurn(*this, session, text);
  cancelled_ = false;
  working_ = nullptr;
  session.remember("\n" + text + "\n");
  return answer;
}

int runScriptedAgent() {
  Agent().serve();
  return 0;
}

} // namespace t3::agent
