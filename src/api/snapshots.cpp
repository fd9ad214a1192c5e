#include "doors.hpp"
#include "protocol_http.hpp"

#include <nlohmann/json.hpp>

namespace t3::api {
namespace {

/// Answers by itself if the client speaks another version.
bool acceptVersion(const Visit& visit) {
  const bool good = visit.header("x-t3-orchestration-protocol") == "2";
  if (!good) {
    respondWrongVersion(visit, "Send the header x-t3-orchestration-protocol: 2.");
  }
  return good;
}

} // namespace

Handled listProjects(const Visit& visit, std::string_view) {
  return answerWithOperation(visit, "t3d.getProjects", Json::object());
}

Handled mutateProject(const Visit& visit, std::string_view) {
  Json arguments = (co_await visit.jsonBody()).value_or(Json());
  co_return co_await answerWithOperation(visit, "projects.mutate", std::move(arguments));
}

Handled serveShell(const Visit& visit, std::string_view) {
  if (!acceptVersion(visit)) {
    co_return Result<>();
  }
  co_return co_await answerWithOperation(visit, "t3d.getShellSnapshot", Json::object());
}

Handled serveThread(const Visit& visit, std::string_view rest) {
  if (!acceptVersion(visit)) {
    co_return Result<>();
  }
  const std::size_t slash = std::min(rest.find('/'), rest.size());
  const std::string_view part = rest.substr(slash);
  Json arguments = {{"threadId", percentDecode(rest.substr(0, slash))}};
  if (part == "/history") {
    arguments["cursor"] = valueOf(visit.request().query, "cursor").value_or("");
    co_return co_await answerWithOperation(visit, "thread_history", std::move(arguments),
                                           "invalid_history_cursor");
  }
  if (!part.empty() && part != "/bounded") {
    co_return fail(ErrorCode::ThreadNotFound, "A thread has /bounded and /history, and nothing else.");
  }
  co_return co_await answerWithOperation(visit, part.empty() ? "t3d.getWholeThread" : "thread_snapshot",
                                         std::move(arguments));
}

} // namespace t3::api
