#include "t3/workflows/projects.hpp"

#include "t3/base/random.hpp"
#include "t3/base/text.hpp"
#include "t3/engine/moves.hpp"
#include "t3/engine/records.hpp"
#include "t3/git/branches.hpp"
#include "t3/store/workspaces.hpp"

#include <algorithm>
#include <tuple>

namespace t3::workflows {
namespace {

using core::Project;
using engine::Engine;

Result<std::string> settleRoot(const std::string& given, bool create) {
  const Path path = config::expandHome(given);
  if (!path.is_absolute()) {
    return invalid("The folder {} is a relative path. Give an absolute one.", given);
  }
  std::error_code problem;
  if (create) {
    fs::create_directories(path, problem);
  }
  const Path root = problem ? Path() : fs::canonical(path, problem);
  if (problem || !isFolder(root)) {
    return invalid("Cannot use {}: {}. Name a folder that exists.", given,
                   problem ? problem.message() : "it is not a folder");
  }
  return root.string();
}

/// Checks a change, and resolves its folder.
Async<Result<ProjectChange>> prepare(Engine& engine, ProjectChange change) {
  change.title = change.title ? std::optional(oneLine(*change.title)) : std::nullopt;
  if (change.title && change.title->empty()) {
    co_return invalid("The title is blank. Give the project a title.");
  }
  if (change.defaultModelSelection && *change.defaultModelSelection) {
    T3_CO_TRY(engine.providers()->find((*change.defaultModelSelection)->instanceId));
  }
  if (change.workspaceRoot) {
    T3_CO_LET(root, co_await engine.loop().offload(engine::Pool::Chores, {}, [&] {
      return settleRoot(*change.workspaceRoot, change.createWorkspaceRootIfMissing);
    }));
    change.workspaceRoot = std::move(root);
  }
  co_return change;
}

Project storedProject(const Engine& engine, const engine::Accepted& accepted) {
  const auto found =
      std::ranges::find(engine.projects(), core::ProjectId{accepted.receipt.subjectId}, &Project::id);
  return found != engine.projects().end() ? *found : Project{};
}

core::ProjectEdit editOf(const ProjectChange& change) {
  core::ProjectEdit edit{change.title, change.workspaceRoot};
  if (change.defaultModelSelection) {
    edit.defaultModelSelection.emplace(toCore(change.defaultModelSelection->optional()));
  }
  if (change.scripts) {
    edit.scripts.emplace();
    for (const auto& [id, name, command, icon, runOnWorktreeCreate, runOnSettle, stopOnSettle, async] :
         *change.scripts) {
      edit.scripts->push_back(
          {id, name, command, icon, runOnWorktreeCreate, runOnSettle, stopOnSettle, async});
    }
  }
  return edit;
}

Async<Result<>> repairForRoot(Engine& engine, core::ProjectId id, std::string root, Key key) {
  T3_CO_LET(earlier, co_await recallProject(engine, std::move(key)));
  if (earlier) {
    co_return Result<>();
  }
  T3_CO_LET(project, core::liveProject(engine.projects(), id));
  T3_CO_TRY(core::checkRootFree(engine.projects(), root, id));
  co_return co_await engine::followMove(engine, std::move(project), std::move(root));
}

struct NewRepository {
  Path root;
  std::optional<std::string> commitError;
};

/// In a folder of its own under `parent`, which is named after the title.
Result<NewRepository> makeRepository(const Path& parent, const std::string& title) {
  std::string name = lowerAscii(title.substr(0, 40));
  std::ranges::replace_if(
      name, [](char letter) { return (letter < 'a' || letter > 'z') && (letter < '0' || letter > '9'); },
      ' ');
  name = trim(name).empty() ? "project" : oneLine(trim(name));
  std::ranges::replace(name, ' ', '-');
  T3_TRY(makePrivateFolder(parent));
  Path root = parent / name;
  std::error_code problem;
  for (int number = 2; !fs::create_directory(root, problem); ++number) {
    if (!pathExists(root)) {
      return invalid("Cannot make {}: {}. Give a workspaceRoot instead.", root.string(), problem.message());
    }
    root = parent / fmt::format("{}-{}", name, number);
  }
  auto made = git::initRepository(root);
  if (!made) {
    fs::remove_all(root, problem);
    return std::unexpected(std::move(made.error()));
  }
  return NewRepository{fs::canonical(root, problem), std::move(*made)};
}

} // namespace

Async<Result<std::optional<Project>>> recallProject(Engine& engine, Key key) {
  T3_CO_LET(earlier, co_await engine.recall(std::move(key)));
  if (earlier && storedProject(engine, *earlier).id.value.empty()) {
    co_return invalid("That key was already used for something else. Use a new key.");
  }
  co_return earlier ? std::optional(storedProject(engine, *earlier)) : std::nullopt;
}

Async<Result<Project>> createProject(Engine& engine, std::optional<core::ProjectId> id, ProjectChange change,
                                     Key key) {
  auto ready = co_await prepare(engine, std::move(change));
  if (ready && projectAt(engine, ready->workspaceRoot.value()) == nullptr) {
    T3_CO_LET(moved, co_await followProjectTo(engine, *ready->workspaceRoot));
    // A caller that chose an id is told below that the folder has a project.
    if (moved && moved->workspaceRoot == ready->workspaceRoot && !id) {
      co_return co_await updateProject(engine, moved->id, std::move(*ready), std::move(key));
    }
  }
  T3_CO_LET(earlier, co_await recallProject(engine, key));
  if (earlier) {
    co_return *earlier;
  }
  T3_CO_TRY(ready);
  core::AddProject input{id.value_or(core::ProjectId{randomUuid()}), editOf(*ready), id.has_value()};
  co_return co_await engine::changeProject(engine, std::move(input), std::move(key));
}

Reply<ProjectCreate> createWithRepository(Context& context, ProjectChange change) {
  T3_CO_LET(earlier, co_await recallProject(context.engine, context.key()));
  if (earlier) {
    co_return ProjectCreate::Result{*earlier};
  }
  if (!change.title) {
    co_return invalid("Give a workspaceRoot, or a title for a new repository.");
  }
  engine::Loop& loop = context.engine.loop();
  const Path parent = context.engine.layout().base / "projects";
  T3_CO_LET(made, co_await loop.runGit(engine::GitPool::Files, parent,
                                       [&] { return makeRepository(parent, *change.title); }));
  change.workspaceRoot = made.root.string();
  const auto project = co_await createProject(context.engine, std::nullopt, std::move(change), context.key());
  // It was refused, or a repeat of this call was first.
  if (projectAt(context.engine, made.root.string()) == nullptr) {
    std::ignore = co_await loop.offload(engine::Pool::Chores, {}, [&]() -> Result<> {
      removeAll(made.root);
      return {};
    });
  }
  T3_CO_TRY(project);
  co_return ProjectCreate::Result{*project, made.commitError};
}

Async<Result<Project>> updateProject(Engine& engine, core::ProjectId id, ProjectChange change, Key key) {
  auto ready = co_await prepare(engine, std::move(change));
  // The root is stored last, so that a repeat finishes what a crash cut short.
  if (ready && ready->workspaceRoot) {
    T3_CO_TRY(co_await repairForRoot(engine, id, *ready->workspaceRoot, key));
  }
  T3_CO_LET(earlier, co_await recallProject(engine, key));
  if (earlier) {
    co_return *earlier;
  }
  T3_CO_TRY(ready);
  core::EditProject input{std::move(id), editOf(*ready)};
  co_return co_await engine::changeProject(engine, std::move(input), std::move(key));
}

Async<Result<std::optional<Project>>> followProjectTo(Engine& engine, std::string path) {
  T3_CO_LET(moved, co_await engine::findMovedProject(engine, path));
  if (!moved || projectAt(engine, moved->root) != nullptr) {
    co_return std::nullopt;
  }
  ProjectChange change{.workspaceRoot = moved->root};
  T3_CO_LET(project, co_await updateProject(engine, moved->id, std::move(change), std::nullopt));
  co_return std::move(project);
}

Async<Result<std::string>> followLinkedRoot(Engine& engine, Project project) {
  // On the loop, since a pause here would let a client's later command overtake this one.
  std::error_code problem;
  const std::string real = fs::canonical(project.workspaceRoot, problem);
  if (problem || projectAt(engine, real) != nullptr) {
    co_return project.workspaceRoot;
  }
  ProjectChange change{.workspaceRoot = real};
  T3_CO_LET(followed, co_await updateProject(engine, project.id, std::move(change), std::nullopt));
  co_return followed.workspaceRoot;
}

Async<Result<Project>> deleteProject(Engine& engine, core::ProjectId id, bool force, Key key) {
  T3_CO_LET(earlier, co_await recallProject(engine, key));
  if (earlier) {
    co_return *earlier;
  }
  T3_CO_LET(records,
            co_await engine.read([&](store::Reader& reader) { return store::threadsWithPaths(reader, id); }));
  for (const auto& [thread, control] : records) {
    if (thread.companionOf && !thread.deletedAt) {
      co_return fail(ErrorCode::ProjectNotEmpty,
                     "Thread {}, of another project, works in this one too. Delete it first.",
                     thread.companionOf->value);
    }
  }
  const store::ThreadFilter ofProject{.projectId = id, .archived = std::nullopt, .limit = 100};
  for (;;) {
    T3_CO_LET(project, core::liveProject(engine.projects(), id));
    T3_CO_LET(page, co_await engine.read([&](store::Reader& reader) { return reader.threads(ofProject); }));
    if (page.threads.empty()) {
      break;
    }
    if (!force) {
      co_return fail(ErrorCode::ProjectNotEmpty,
                     "Project {} has {} thread(s). Use force (--force) to delete them with it.",
                     project.title, page.total);
    }
    for (const core::Thread& thread : page.threads) {
      engine::Command command{.threadId = thread.id, .inputs = {core::Organize{core::Arrangement::Delete}}};
      if (auto deleted = co_await engine.dispatch(std::move(command));
          !deleted && deleted.error().code != ErrorCode::ThreadNotFound) {
        co_return std::unexpected(std::move(deleted.error()));
      }
    }
  }
  core::RemoveProject input{id, engine.hasLiveThreads(id)};
  co_return co_await engine::changeProject(engine, std::move(input), std::move(key));
}

} // namespace t3::workflows
