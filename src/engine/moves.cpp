#include "t3/engine/moves.hpp"

#include "t3/git/worktrees.hpp"
#include "t3/store/workspaces.hpp"

#include <algorithm>
#include <ranges>
#include <set>

namespace t3::engine {
namespace {

using ThreadRecords = std::vector<store::ThreadRecord>;

bool isSameFolder(const Path& one, const Path& other) {
  std::error_code ignored;
  return fs::equivalent(one, other, ignored);
}

std::vector<std::string> repositoriesOf(const core::Control& control) {
  std::vector<std::string> repositories = control.repositories;
  repositories.insert(repositories.end(), control.missingRepositories.begin(),
                      control.missingRepositories.end());
  if (control.worktree) {
    repositories.push_back(control.worktree->repository);
  }
  return repositories;
}

bool holdsWorkOf(const Path& repository, const store::ThreadRecord& record) {
  const auto& plan = record.control.worktree;
  return git::holdsWork(repository, core::refFolderOf(record.thread.id),
                        plan ? std::optional<Path>(plan->path) : std::nullopt);
}

/// The stored repositories that are now this one. One that is still in its place has not moved, even if this
/// is a copy of it.
std::set<std::string> formerPlacesOf(const Path& repository, const ThreadRecords& records) {
  std::set<std::string> moved;
  std::set<std::string> settled{repository.string()};
  for (const store::ThreadRecord& record : records | std::views::reverse) {
    for (const std::string& stored : repositoriesOf(record.control)) {
      if (settled.contains(stored)) {
        continue;
      }
      const bool linked = isSameFolder(stored, repository);
      const bool stayed = !linked && holdsWorkOf(stored, record);
      if (linked || stayed || holdsWorkOf(repository, record)) {
        settled.insert(stored);
        if (!stayed) {
          moved.insert(stored);
        }
      }
    }
  }
  return moved;
}

Result<core::PathMoves> repairAfterMove(const std::string& oldRoot, const std::string& root,
                                        const ThreadRecords& records) {
  T3_LET(checkout, git::locate(root));
  const auto formerPlaces = checkout ? formerPlacesOf(checkout->commonDir, records) : std::set<std::string>();
  core::PathMoves moves;
  for (const std::string& former : formerPlaces) {
    moves.push_back({former, checkout->commonDir.string()});
  }
  const bool rootMoved = oldRoot != root && (!isFolder(oldRoot) || isSameFolder(oldRoot, root));
  if (rootMoved) {
    moves.push_back({oldRoot, root});
  }
  // A folder such as .git has moved with the checkout that holds it.
  for (const Path former : formerPlaces) {
    if (former.filename() == checkout->commonDir.filename() && former.filename().native().starts_with('.')) {
      moves.push_back({former.parent_path().string(), checkout->commonDir.parent_path().string()});
    }
  }
  if (formerPlaces.empty() && !(rootMoved && checkout && checkout->linked)) {
    return moves;
  }
  std::set<Path> worktrees;
  for (const store::ThreadRecord& record : records) {
    if (auto path = record.thread.worktreePath.optional()) {
      core::movePath(*path, moves);
      worktrees.insert(*path);
    }
  }
  T3_TRY(git::repairWorktrees(root, {worktrees.begin(), worktrees.end()}));
  return moves;
}

/// Where a project whose folder is gone lies in the repository that holds `path`, if that has its
/// checkpoints.
std::optional<Path> newRootOf(const Path& oldRoot, const ThreadRecords& records, const Path& path) {
  const auto checkout = git::locate(path).value_or(std::nullopt);
  const auto witness = std::ranges::find_if(records.rbegin(), records.rend(), [](const auto& record) {
    return !record.thread.deletedAt && !record.control.repositories.empty();
  });
  if (!checkout || witness == records.rend()) {
    return std::nullopt;
  }
  const Path former = witness->control.repositories.back();
  std::string root = oldRoot.string();
  core::movePath(root, {{former.string(), checkout->commonDir.string()},
                        {former.parent_path().string(), checkout->commonDir.parent_path().string()}});
  return isFolder(root) && !pathExists(former) && holdsWorkOf(checkout->commonDir, *witness)
             ? std::optional<Path>(root)
             : std::nullopt;
}

} // namespace

Async<Result<>> followMove(Engine& engine, core::Project project, std::string root) {
  T3_CO_LET(records, co_await engine.read(
                         [&](store::Reader& reader) { return store::threadsWithPaths(reader, project.id); }));
  T3_CO_LET(moves, co_await engine.loop().runGit(GitPool::Files, root, root, [&] {
    return repairAfterMove(project.workspaceRoot, root, records);
  }));
  if (moves.empty()) {
    co_return Result<>();
  }
  for (const store::ThreadRecord& record : records) {
    const core::MovePaths input{moves};
    T3_CO_TRY(co_await engine.give(record.thread.id, input));
    // That thread's checkpoints are in this repository too.
    if (record.thread.companionOf) {
      T3_CO_TRY(co_await engine.give(*record.thread.companionOf, input));
    }
  }
  co_return Result<>();
}

Async<Result<std::optional<MovedProject>>> findMovedProject(Engine& engine, Path path) {
  using Found = std::optional<MovedProject>;
  std::vector<core::Project> projects = engine.projects();
  std::erase_if(projects, [](const core::Project& project) { return project.deletedAt.has_value(); });
  std::vector<core::Project> gone;
  T3_CO_LET(linked, co_await engine.loop().offload(Pool::Chores, {}, [&]() -> Result<Found> {
    std::error_code problem;
    path = fs::weakly_canonical(path, problem);
    for (const core::Project& project : projects) {
      const Path real = fs::canonical(project.workspaceRoot, problem);
      if (problem == std::errc::no_such_file_or_directory) {
        gone.push_back(project);
      } else if (!problem && real != project.workspaceRoot && liesIn(path, real)) {
        return MovedProject{project.id, real.string()};
      }
    }
    return std::nullopt;
  }));
  if (linked) {
    co_return linked;
  }
  for (const core::Project& project : gone) {
    T3_CO_LET(records, co_await engine.read([&](store::Reader& reader) {
      return store::threadsWithPaths(reader, project.id);
    }));
    T3_CO_LET(root,
              co_await engine.loop().runGit(GitPool::Lookups, path, [&]() -> Result<std::optional<Path>> {
                return newRootOf(project.workspaceRoot, records, path);
              }));
    if (root && liesIn(path, *root)) {
      co_return Found({project.id, root->string()});
    }
  }
  co_return std::nullopt;
}

std::unexpected<Error> projectIsGone(const core::Project& project) {
  return invalid("The project's folder {} is gone. Put it back, name its new place with `t3 project move {} "
                 "<folder>`, or remove the project.",
                 project.workspaceRoot, project.id.value);
}

std::unexpected<Error> folderIsGone(const core::Thread& thread, const std::string& folder) {
  if (!thread.worktreePath) {
    return projectIsGone({.id = thread.projectId, .workspaceRoot = folder});
  }
  return invalid("The thread's folder {} is gone. Bring it back first, as with `t3 worktree restore`.",
                 folder);
}

} // namespace t3::engine
