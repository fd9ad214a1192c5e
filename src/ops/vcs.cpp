#include "file_search.hpp"
#include "projects.hpp"
#include "table.hpp"
#include "vcs_stream.hpp"
#include "vcs_views.hpp"
#include "workspace.hpp"

#include <string>
#include <utility>
#include <vector>

namespace t3::ops {
namespace {

using engine::Pool;

/// A method names a folder, and a tool a thread or a project.
Task<Result<Path>> targetOf(Call& call) {
  if (call.operation.starts_with("vcs.")) {
    co_return co_await folderOfProject(call.engine, call.text("cwd"));
  }
  if (!call.arguments.contains("threadId") && call.arguments.contains("projectId")) {
    T3_CO_LET(project, call.project());
    co_return project.workspaceRoot;
  }
  T3_CO_LET(id, call.threadId());
  T3_CO_LET(record, call.engine.lookup().thread(id));
  co_return folderOfThread(call.engine, record);
}

Reply listRefs(Call& call) {
  T3_CO_LET(folder, co_await targetOf(call));
  co_return co_await call.engine.loop().offload(Pool::Git, {},
                                                [&] { return refsView(folder, call.arguments); });
}

Reply readStatus(Call& call) {
  T3_CO_LET(folder, co_await targetOf(call));
  T3_CO_LET(view, co_await call.engine.loop().offload(Pool::Git, {}, [&] { return statusView(folder); }));
  refreshVcsStreams(view.top);
  co_return view.whole();
}

Reply findFiles(Call& call) {
  T3_CO_LET(folder, co_await targetOf(call));
  T3_CO_LET(files, co_await call.engine.loop().offload(Pool::Git, {}, [&] {
    return searchFiles(folder, call.text("query"), call.number("limit", 20, 200));
  }));
  co_return Json{{"files", files}};
}

schema::Property cwd() {
  return schema::required("cwd", schema::text(),
                          "A folder of a project, or of a checkout of its repository.");
}

Json cwdOnly() {
  return schema::object({cwd()});
}

Json refArguments(std::vector<schema::Property> properties) {
  using namespace schema;
  properties.insert(
      properties.end(),
      {optional("query", text(256), "Part of the name, in any case."), optional("cursor", integer(0)),
       optional("limit", integer(1), "100 by default, 200 at most."),
       optional("refKind", choice({"all", "local", "remote"})),
       optional("includeMatchingRemoteRefs", boolean(), "Also list origin's branches that exist here too.")});
  return object(std::move(properties));
}

} // namespace

Operations vcsOperations() {
  using namespace schema;
  return {
      {"file_search", "Finds files of a thread's folder, or else a project's, by part of their paths.",
       Right::Read,
       [] {
         return object({threadId(), projectId(), required("query", anyText()),
                        optional("limit", integer(1), "20 by default.")});
       },
       findFiles},
      {"vcs.listRefs", "Lists a folder's branches.", Right::Read, [] { return refArguments({cwd()}); },
       listRefs, Form::Method},
      {"vcs.refreshStatus", "Reads a folder's git status.", Right::Read, cwdOnly, readStatus, Form::Method},
      {"subscribeVcsStatus", "Follows a folder's git status.", Right::Read, cwdOnly, nullptr,
       Form::Subscription, subscribeVcsStatus},
      {"t3_worktree_list",
       "Lists the branches of a thread's or a project's repository, and where each is checked out.",
       Right::Read, [] { return refArguments({threadId(), projectId()}); }, listRefs},
      {"vcs_status", "Reads the branch and the uncommitted changes of a thread's or a project's folder.",
       Right::Read, [] { return object({threadId(), projectId()}); }, readStatus},
  };
}

} // namespace t3::ops
