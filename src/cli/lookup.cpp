#include "lookup.hpp"

#include "input.hpp"

#include "t3/base/text.hpp"

#include <nlohmann/json.hpp>

namespace t3::cli {

Result<Json> listAll(const Context& context, std::string_view operation, Json arguments,
                     std::string_view key) {
  Client client(context.layout, WithoutDaemon::UseStore, context.environment, context.deadline);
  Json entries = Json::array();
  arguments["limit"] = 100;
  do {
    T3_LET(page, client.call(operation, arguments));
    const Json& found = arrayAt(page, key);
    entries.insert(entries.end(), found.begin(), found.end());
    arguments["cursor"] = found.empty() ? Json() : member(page, "nextCursor");
  } while (!arguments["cursor"].is_null());
  return entries;
}

Result<std::optional<Path>> projectFolder(const std::string& argument) {
  if (!argument.empty() && !looksLikePath(argument) && !pathExists(argument)) {
    return std::nullopt;
  }
  T3_LET(path, existingPath(argument));
  return isFolder(path) ? path : path.parent_path();
}

Result<Json> projectById(const Context& context, const std::string& id) {
  auto project = context.callRetrying("t3_project_read", {{"projectId", id}}, WithoutDaemon::UseStore);
  if (!project && project.error().code == ErrorCode::ProjectNotFound) {
    return fail(ErrorCode::ProjectNotFound, "No project has the id or folder \"{}\". See `{}`.",
                ellipsize(id, 80), context.suggest({"project", "list"}));
  }
  return project;
}

Result<Json> findProject(const Context& context, const std::string& argument) {
  T3_LET(folder, projectFolder(argument));
  return folder ? context.call("project_resolve", {{"path", folder->string()}}, WithoutDaemon::UseStore)
                : projectById(context, argument);
}

Result<Json> readSummary(const Context& context, const std::string& threadId) {
  return context.callRetrying("thread_status", {{"threadId", threadId}}, WithoutDaemon::UseStore);
}

Result<std::string> findRun(const Context& context, const std::string& threadId, const std::string& id) {
  const Json arguments{{"threadId", threadId}, {"limit", 1}, {"runLimit", 50}};
  T3_LET(read, context.callRetrying("t3_thread_read", arguments, WithoutDaemon::UseStore));
  std::vector<std::string> matches;
  for (const Json& run : arrayAt(read, "recentRuns")) {
    if (textAt(run, "runId").starts_with(id)) {
      matches.push_back(textAt(run, "runId"));
    }
  }
  if (matches.size() > 1) {
    return invalid("Several runs start with \"{}\". Give more of the id.", id);
  }
  return matches.empty() ? id : matches.front();
}

Result<FoundThread> findThread(const Context& context, const std::string& id) {
  const Json arguments{{"threadId", id}, {"limit", 1}, {"runLimit", 1}};
  T3_LET(read, context.callRetrying("t3_thread_read", arguments, WithoutDaemon::UseStore));
  const Json& thread = member(read, "thread");
  return FoundThread{.id = textAt(thread, "threadId"),
                     .unfinished = !member(thread, "activeRunId").is_null() ||
                                   textAt(thread, "status") == "queued" ||
                                   !arrayAt(thread, "pendingBackgroundTasks").empty()};
}

} // namespace t3::cli
