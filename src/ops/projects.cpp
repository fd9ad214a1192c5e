#include "t3/workflows/projects.hpp"

#include "handlers.hpp"

#include "t3/base/text.hpp"
#include "t3/engine/moves.hpp"
#include "t3/git/branches.hpp"
#include "t3/ops/views.hpp"

namespace t3::ops {
namespace {

using core::Project;

Reply<ProjectList> listProjects(Call& call, const ProjectList::Args& args) {
  const std::int64_t first = args.cursor.value_or(0);
  const std::int64_t limit = args.limit;
  ProjectList::Result page;
  std::int64_t index = 0;
  for (const Project& project : call.engine.projects()) {
    if (project.deletedAt || index++ < first) {
      continue;
    }
    if (index - first > limit) {
      page.nextCursor = index - 1;
      break;
    }
    page.projects.push_back(projectView(project, call.caller));
  }
  co_return page;
}

Reply<ProjectRead> readProject(Call& call) {
  T3_CO_LET(project, call.project());
  co_return projectView(project, call.caller);
}

Reply<ProjectResolve> resolveProject(Call& call, const ProjectResolve::Args& args) {
  T3_CO_LET(owner, co_await ownerOfPath(call.engine, args.path));
  if (const Project* project = projectAt(call.engine, owner.root)) {
    co_return *project;
  }
  T3_CO_LET(moved, co_await engine::findMovedProject(call.engine, args.path));
  if (const Project* project = moved ? call.engine.findProject(moved->id) : nullptr) {
    co_return *project;
  }
  co_return fail(ErrorCode::ProjectNotFound, "{} is in no project. Register it with `t3 project add`.",
                 args.path);
}

Reply<ProjectCreate> create(Call& call, const ProjectCreate::Args& args) {
  if (!args.change.workspaceRoot) {
    co_return co_await createWithRepository(call, args.change);
  }
  T3_CO_LET(project, co_await createProject(call.engine, std::nullopt, args.change, call.key()));
  co_return ProjectCreate::Result{std::move(project)};
}

Reply<ProjectUpdate> projectUpdate(Call& call, const ProjectUpdate::Args& args) {
  T3_CO_LET(before, call.project());
  co_return co_await updateProject(call.engine, before.id, args.change, call.key());
}

Reply<ProjectDelete> projectDelete(Call& call, const ProjectDelete::Args& args) {
  T3_CO_LET(earlier, co_await recallProject(call.engine, call.key()));
  T3_CO_LET(before, earlier ? *earlier : call.project());
  co_return co_await deleteProject(call.engine, before.id, args.force, call.key());
}

Result<ProjectClone::Result> cloneInto(const std::string& url, const Path& destination) {
  T3_TRY(git::clone(url, destination));
  return ProjectClone::Result{realPath(destination), git::withoutLogin(url)};
}

Reply<ProjectClone> cloneProject(Call& call, const ProjectClone::Args& args) {
  const Path destination = Path(config::expandHome(args.destinationPath)).lexically_normal();
  if (!destination.is_absolute()) {
    co_return invalid("The folder {} is a relative path. Give an absolute one.",
                      ellipsize(args.destinationPath, 200));
  }
  co_return co_await call.engine.loop().runGit(engine::GitPool::Network, destination,
                                               (destination / "").string(),
                                               [&] { return cloneInto(args.remoteUrl, destination); });
}

} // namespace

Handlers projectHandlers() {
  return {serve<ProjectCreate, create>(),        serve<ProjectList, listProjects>(),
          serve<ProjectRead, readProject>(),     serve<ProjectResolve, resolveProject>(),
          serve<ProjectUpdate, projectUpdate>(), serve<ProjectDelete, projectDelete>(),
          serve<ProjectClone, cloneProject>()};
}

} // namespace t3::ops
