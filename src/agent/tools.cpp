#include "tools.hpp"

#include "script.hpp"

#include "t3/base/random.hpp"
#include "t3/base/text.hpp"
#include "t3/process/command.hpp"

#include <fcntl.h>
#include <nlohmann/json.hpp>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <thread>

namespace t3::agent {
namespace {

constexpr std::size_t maxOutputBytes = 16U << 20U;
constexpr Duration longestPause{50};

/// One tool call, as the client sees it.
class ToolCall {
public:
  ToolCall(Agent& agent, Session& session, Json call)
      : agent_(agent), session_(session), call_(std::move(call)) {
    call_["toolCallId"] = randomUuid();
    Json update = call_;
    update["sessionUpdate"] = "tool_call";
    sendUpdate(agent_, session_, std::move(update));
  }

  /// Fails if the call may not run. From mode `freeFrom` upwards it needs no permission.
  Result<> begin(Mode freeFrom) {
    if (session_.mode == Mode::Plan) {
      return invalid("Refused: plan mode allows no changes.");
    }
    if (session_.mode < freeFrom && !session_.allowed.contains(textAt(call_, "title"))) {
      T3_TRY(askPermission());
    }
    report({{"status", "in_progress"}});
    return {};
  }

  void report(Json update) {
    update["sessionUpdate"] = "tool_call_update";
    update["toolCallId"] = call_["toolCallId"];
    sendUpdate(agent_, session_, std::move(update));
  }

  /// Returns `text`.
  std::string end(bool succeeded, std::string text, Json update = Json::object()) {
    const Json content = {{"type", "content"}, {"content", {{"type", "text"}, {"text", text}}}};
    update["status"] = succeeded ? "completed" : "failed";
    update["content"] = Json::array({content});
    report(std::move(update));
    return text;
  }

private:
  Result<> askPermission() {
    const auto option = [](std::string_view kind, std::string_view name) {
      return Json{{"optionId", kind}, {"kind", kind}, {"name", name}};
    };
    const Json options = Json::array({option("allow_once", "Allow"), option("allow_always", "Always allow"),
                                      option("reject_once", "Decline")});
    const Json answer = agent_.ask("session/request_permission",
                                   {{"sessionId", session_.id}, {"toolCall", call_}, {"options", options}});
    const std::string& chosen = textAt(member(answer, "outcome"), "optionId");
    if (chosen == "allow_always") {
      session_.allowed.insert(textAt(call_, "title"));
    } else if (chosen != "allow_once") {
      const std::string& feedback = textAt(member(answer, "_meta"), "feedback");
      return invalid("Declined{}", feedback.empty() ? "." : ": " + feedback);
    }
    return {};
  }

  Agent& agent_;
  Session& session_;
  Json call_;
};

std::size_t sizeOf(const Descriptor& file) {
  struct stat status{};
  return fstat(file.get(), &status) == 0 ? static_cast<std::size_t>(status.st_size) : 0;
}

/// In the background, so that a cancel is heard and can end the command's process group.
Result<process::Finished> runCancellable(Agent& agent, const process::Command& command) {
  std::error_code ignored;
  std::string logPath = (fs::temp_directory_path(ignored) / "t3-agent-XXXXXX").string();
  const Descriptor log(mkostemp(logPath.data(), O_CLOEXEC));
  if (!log) {
    return systemFailure("Cannot make a file for the command's output");
  }
  auto child = process::Background::start(command, logPath);
  unlink(logPath.c_str());
  T3_TRY(child);
  for (Duration pause{1}; !child->exitStatus(); pause = std::min(2 * pause, longestPause)) {
    if (!agent.waitUntil(Clock::now() + pause) || sizeOf(log) > maxOutputBytes) {
      kill(-child->pid(), SIGKILL);
      std::this_thread::sleep_for(Duration{1});
    }
  }
  auto output = readAll(log.get(), maxOutputBytes);
  if (!output) {
    return fail(output.error().code, "The command's output is lost. {}", output.error().message);
  }
  return process::Finished{.status = *child->exitStatus(), .output = cleanUtf8(*output)};
}

Result<> store(const Path& file, std::string_view text) {
  std::error_code ignored;
  fs::create_directories(file.parent_path(), ignored);
  // The path is resolved, so a link at its end dangles, and nobody approved its target.
  const Descriptor fd(
      open(file.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0666));
  if (!fd) {
    return systemFailure("Cannot write " + file.string());
  }
  return writeAll(fd.get(), text);
}

Json diffOf(const Path& file, const std::string& text) {
  Json diff = {{"type", "diff"}, {"path", file.string()}, {"newText", text}};
  if (std::error_code ignored; fs::is_regular_file(file, ignored)) {
    diff["oldText"] = cleanUtf8(readFile(file, maxOutputBytes).value_or(""));
  }
  return diff;
}

} // namespace

void sendUpdate(Agent& agent, const Session& session, Json update) {
  agent.channel().send(
      {{"method", "session/update"}, {"params", {{"sessionId", session.id}, {"update", std::move(update)}}}});
}

std::string runShell(Agent& agent, Session& session, const std::string& command) {
  ToolCall call(agent, session,
                {{"kind", "execute"}, {"title", command}, {"rawInput", {{"command", command}}}});
  if (const auto allowed = call.begin(Mode::Auto); !allowed) {
    return call.end(false, allowed.error().message);
  }
  const auto finished =
      runCancellable(agent, {{"/bin/sh", "-c", command}, session.cwd, process::currentEnvironment()});
  if (!finished) {
    return call.end(false, finished.error().message);
  }
  const process::ExitStatus status = finished->status;
  const int exitCode = status.signal == 0 ? status.code : 128 + status.signal;
  call.end(status.succeeded(), finished->output, {{"rawOutput", {{"exitCode", exitCode}}}});
  return status.succeeded() ? finished->output
                            : fmt::format("{}The command {}.", finished->output, describe(status));
}

std::string writeFile(Agent& agent, Session& session, std::string_view argument) {
  const std::string_view name = argument.substr(0, argument.find(' '));
  const std::string text = withLineEnds(argument.substr(std::min(name.size() + 1, argument.size()))) + "\n";
  std::error_code problem;
  const Path file = fs::weakly_canonical(session.cwd / name, problem);
  if (problem) {
    return fmt::format("Cannot write {}: {}.", name, problem.message());
  }
  const bool inside = std::ranges::mismatch(session.cwd, file).in1 == session.cwd.end();
  ToolCall call(agent, session,
                {{"kind", "edit"},
                 {"title", "Write " + (inside ? file.lexically_relative(session.cwd) : file).string()},
                 {"content", Json::array({diffOf(file, text)})}});
  const auto allowed = call.begin(inside ? Mode::AutoAcceptEdits : Mode::FullAccess);
  const auto stored = allowed ? store(file, text) : allowed;
  if (!stored) {
    return call.end(false, stored.error().message);
  }
  call.report({{"status", "completed"}});
  return fmt::format("Wrote {}.", name);
}

std::string runMcpTool(Agent& agent, Session& session, const McpCall& wanted) {
  ToolCall call(agent, session,
                {{"kind", "other"},
                 {"status", "in_progress"},
                 {"title", fmt::format("{}.{}", wanted.server, wanted.tool)},
                 {"rawInput", wanted.arguments}});
  const auto server = std::ranges::find(session.servers, wanted.server, &McpServer::name);
  if (server == session.servers.end()) {
    return call.end(false, fmt::format("This session was given no HTTP server named {}.", wanted.server));
  }
  const auto result = callMcpTool(agent, *server, wanted);
  return call.end(result.has_value(), result ? *result : result.error().message);
}

std::string askQuestion(Agent& agent, const Session& session, std::string_view argument) {
  if (!agent.clientShowsForms()) {
    return "This client cannot show a question.";
  }
  std::vector<std::string_view> labels = splitAtBars(argument);
  const std::string_view question = labels.front();
  labels.erase(labels.begin());
  const Json field = {
      {"type", "string"}, {"title", "Question"}, {"enum", labels.empty() ? Json{"Yes", "No"} : Json(labels)}};
  const Json answer = agent.ask(
      "elicitation/create", {{"sessionId", session.id},
                             {"mode", "form"},
                             {"message", question},
                             {"requestedSchema", {{"type", "object"}, {"properties", {{"answer", field}}}}}});
  return textAt(answer, "action") == "accept" ? textAt(member(answer, "content"), "answer")
                                              : "The question was dismissed.";
}

} // namespace t3::agent
