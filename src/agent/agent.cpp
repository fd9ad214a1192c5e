#include "agent.hpp"

#include "turn.hpp"

#include "t3/agent/scripted_agent.hpp"
#include "t3/base/random.hpp"

#include <nlohmann/json.hpp>

namespace t3::agent {
namespace {

constexpr std::string_view sessionPrefix = "scripted-";
constexpr std::size_t maxSessions = 64;
constexpr std::size_t keptHistoryBytes = 1U << 20U;

std::unexpected<Refusal> refuse(Refusal::Code code, std::string message) {
  return std::unexpected(Refusal{code, std::move(message)});
}

Json modesOf(const Session& session) {
  Json modes = Json::array();
  for (const std::string_view name : enumNames(Mode{})) {
    modes.push_back({{"id", name}, {"name", name}});
  }
  return {{"currentModeId", nameOf(session.mode)}, {"availableModes", std::move(modes)}};
}

Answer setMode(Session& session, const Json& params) {
  const auto mode = enumFromName<Mode>(textAt(params, "modeId"));
  if (!mode) {
    return refuse(Refusal::InvalidParams, "There is no such mode. Use one of availableModes.");
  }
  session.mode = *mode;
  return Json::object();
}

} // namespace

void Session::remember(std::string_view text) {
  history += text;
  if (history.size() > 2 * keptHistoryBytes) {
    history.erase(0, history.size() - keptHistoryBytes);
  }
}

void Agent::serve() {
  while (const auto message = channel_.receive(never)) {
    handle(*message);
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
    return openSession(std::string(sessionPrefix) + randomUuid(), params);
  }
  if (method == "session/resume") {
    return id.starts_with(sessionPrefix)
               ? openSession(id, params)
               : refuse(Refusal::NotFound, "That is no session of the scripted agent.");
  }
  if (method != "session/prompt" && method != "session/set_mode") {
    return refuse(Refusal::MethodNotFound, "The scripted agent does not offer that method.");
  }
  const auto session = sessions_.find(id);
  if (session == sessions_.end()) {
    return refuse(Refusal::NotFound, "That session is not open. Call session/new or session/resume first.");
  }
  return method == "session/prompt" ? prompt(session->second, params) : setMode(session->second, params);
}

Answer Agent::initialize(const Json& params) {
  clientShowsForms_ = member(member(member(params, "clientCapabilities"), "elicitation"), "form").is_object();
  return Json{{"protocolVersion", 1},
              {"agentInfo",
               {{"name", "t3-scripted"}, {"title", "Scripted agent (no model)"}, {"version", T3_VERSION}}},
              {"agentCapabilities", {{"sessionCapabilities", {{"resume", Json::object()}}}}},
              {"authMethods", Json::array()}};
}

Answer Agent::openSession(const std::string& id, const Json& params) {
  std::error_code problem;
  const Path cwd = textAt(params, "cwd");
  Path real = std::filesystem::canonical(cwd, problem);
  if (!cwd.is_absolute() || !isFolder(real)) {
    return refuse(Refusal::InvalidParams, "The cwd is not a folder. Give the absolute path of one.");
  }
  if (sessions_.size() >= maxSessions && !sessions_.contains(id)) {
    return refuse(Refusal::InvalidRequest,
                  fmt::format("{} sessions are open. Start another process.", maxSessions));
  }
  Session& session = sessions_[id];
  session.id = id;
  session.cwd = std::move(real);
  return Json{{"sessionId", id}, {"modes", modesOf(session)}};
}

Answer Agent::prompt(Session& session, const Json& params) {
  if (working_ != nullptr) {
    return refuse(Refusal::InvalidRequest, "A turn is running. Wait for it, or cancel it.");
  }
  std::string text;
  for (const Json& block : arrayAt(params, "prompt")) {
    text += textAt(block, "text") + "\n";
  }
  working_ = &session;
  cancelled_ = false;
  Answer answer = runTurn(*this, session, text);
  working_ = nullptr;
  session.remember("\n" + text);
  return answer;
}

int runScriptedAgent() {
  Agent().serve();
  return 0;
}

} // namespace t3::agent
