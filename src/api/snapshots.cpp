#include "doors.hpp"
#include "protocol_http.hpp"

#include <nlohmann/json.hpp>

namespace t3::api {
namespace {

/// Answers by itself if the client speaks another version.
bool acceptVersion(const HttpExchange& http) {
  const bool good = http.header("x-t3-orchestration-protocol") == "2";
  if (!good) {
    respondWrongVersion(http, "Send the header x-t3-orchestration-protocol: 2.");
  }
  return good;
}

} // namespace

Handled listProjects(const HttpExchange& http, std::string_view) {
  return answerWithOperation(http, "t3d.getProjects", Json::object());
}

Handled mutateProject(const HttpExchange& http, std::string_view) {
  Json arguments = (co_await http.jsonBody()).value_or(Json());
  co_return co_await answerWithOperation(http, "projects.mutate", std::move(arguments));
}

Handled serveShell(const HttpExchange& http, std::string_view) {
  if (!acceptVersion(http)) {
    co_return Result<>();
  }
  co_return co_await answerWithOperation(http, "t3d.getShellSnapshot", Json::object());
}

Handled serveThread(const HttpExchange& http, std::string_view rest) {
  if (!acceptVersion(http)) {
    co_return Result<>();
  }
  const std::size_t slash = std::min(rest.find('/'), rest.size());
  const std::string_view part = rest.substr(slash);
  Json arguments = {{"threadId", percentDecode(rest.substr(0, slash))}};
  if (part == "/history") {
    arguments["cursor"] = valueOf(http.request().query, "cursor").value_or("");
    co_return co_await answerWithOperation(http, "thread_history", std::move(arguments),
                                           "invalid_history_cursor");
  }
  if (part == "/transcript") {
    co_return co_await answerWithOperation(http, "t3d.getTranscript", std::move(arguments));
  }
  if (!part.empty() && part != "/bounded") {
    co_return fail(ErrorCode::ThreadNotFound,
                   "A thread has /bounded, /history and /transcript, and nothing else.");
  }
  co_return co_await answerWithOperation(http, part.empty() ? "t3d.getWholeThread" : "thread_snapshot",
                                         std::move(arguments));
}

} // namespace t3::api
