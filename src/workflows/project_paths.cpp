#include "t3/base/random.hpp"
#include "t3/base/text.hpp"
#include "t3/core/project_rules.hpp"
#include "t3/git/git.hpp"
#include "t3/workflows/projects.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace t3::workflows {
namespace {

std::optional<Path> deepestRoot(const std::vector<Path>& roots, const Path& path) {
  std::optional<Path> deepest;
  for (const Path& root : roots) {
    if (liesIn(path, root) && (!deepest || liesIn(root, *deepest))) {
      deepest = root;
    }
  }
  return deepest;
}

Result<Path> resolved(const std::string& given) {
  std::error_code problem;
  Path path = fs::canonical(given, problem);
  if (problem) {
    return invalid("Cannot use {}: {}. Name a folder that exists.", given, problem.message());
  }
  return path;
}

/// The bare repository that the folder's .git file points at, as in a layout with worktrees beside `.bare`.
std::optional<Path> bareRepositoryOf(const Path& folder) {
  std::error_code ignored;
  const auto found = fs::is_regular_file(folder / ".git", ignored)
                         ? git::locate(folder).value_or(std::nullopt)
                         : std::nullopt;
  return found && found->top == found->commonDir ? std::optional(found->top) : std::nullopt;
}

/// The folder that a person would call the checkout's.
Path homeOf(const git::Checkout& checkout) {
  const Path above = checkout.top.parent_path();
  return checkout.top == checkout.commonDir && bareRepositoryOf(above) == checkout.top ? above : checkout.top;
}

/// A worktree may lie inside its project's folder.
Result<PathOwner> ownerUnder(const Path& root, const Path& path) {
  const auto checkout = path != root ? git::locate(path).value_or(std::nullopt) : std::nullopt;
  const bool isBelow = checkout && checkout->linked && checkout->top != root && liesIn(checkout->top, root);
  T3_LET(own, isBelow ? git::locate(root) : std::nullopt);
  const bool inWorktree = own && own->commonDir == checkout->commonDir;
  return inWorktree ? PathOwner{root.string(), checkout->top.string()} : PathOwner{root.string()};
}

Result<PathOwner> findOwner(const std::vector<Path>& roots, const std::string& given) {
  T3_LET(path, resolved(given));
  if (const auto root = deepestRoot(roots, path)) {
    return ownerUnder(*root, path);
  }
  T3_LET(checkout, git::locate(path));
  if (!checkout) {
    return PathOwner{(isFolder(path) ? path : path.parent_path()).string()};
  }
  T3_LET(siblings, checkout->linked ? git::listCheckouts(checkout->top) : std::vector<git::Checkout>{});
  std::vector<std::string> matches;
  for (const git::Checkout& sibling : siblings) {
    const Path home = homeOf(sibling);
    const auto root = deepestRoot(roots, (home / path.lexically_relative(checkout->top)).lexically_normal());
    if (root && liesIn(*root, home)) {
      matches.push_back(root->string());
    }
  }
  if (matches.size() > 1) {
    return invalid("{} is in a worktree of several projects ({}). Name one of them.", given,
                   fmt::join(matches, ", "));
  }
  return matches.empty() ? PathOwner{homeOf(*checkout).string()}
                         : PathOwner{matches.front(), checkout->top.string()};
}

Result<Path> findProjectFolder(const std::vector<Path>& roots, const std::string& given) {
  T3_LET(path, resolved(given));
  const auto root = deepestRoot(roots, path);
  const auto checkout = git::locate(path).value_or(std::nullopt);
  const bool isNested = root && checkout && checkout->top != *root && liesIn(checkout->top, *root);
  const auto isOfProject = [&](const Path& each) {
    const auto other = git::locate(each).value_or(std::nullopt);
    return other && liesIn(checkout->commonDir, other->commonDir);
  };
  if ((root && !isNested) || (checkout && std::ranges::any_of(roots, isOfProject))) {
    return path;
  }
  // An agent may have made it, with settings that have git run anything.
  if (isNested) {
    return fail(ErrorCode::ProjectNotFound,
                "{} is a repository of its own. If you trust it, register it with `t3 project add`.",
                checkout->top.string());
  }
  return fail(ErrorCode::ProjectNotFound, "{} is in no project. Register it with `t3 project add`.", given);
}

Result<std::vector<Path>> rootsToSearch(const engine::Engine& engine, const std::string& path) {
  if (!Path(path).is_absolute()) {
    return invalid("The path {} is relative. Give an absolute one.", ellipsize(path, 200));
  }
  std::vector<Path> roots;
  for (const core::Project& project : engine.projects()) {
    if (!project.deletedAt) {
      roots.emplace_back(project.workspaceRoot);
    }
  }
  return roots;
}

} // namespace

Async<Result<Path>> folderOfProject(engine::Engine& engine, std::string path) {
  T3_CO_LET(roots, rootsToSearch(engine, path));
  co_return co_await engine.loop().runGit(engine::GitPool::Lookups, path,
                                          [&] { return findProjectFolder(roots, path); });
}

Result<core::Project> projectByPrefix(const engine::Engine& engine, std::string_view prefix) {
  if (const core::Project* exact = engine.findProject({std::string(prefix)})) {
    return *exact;
  }
  const core::Project* match = nullptr;
  for (const core::Project& project : engine.projects()) {
    if (!project.deletedAt && project.id.value.starts_with(prefix) &&
        std::exchange(match, &project) != nullptr) {
      return invalid("Several projects start with \"{}\". Give more of the id.", prefix);
    }
  }
  if (match == nullptr) {
    return fail(ErrorCode::ProjectNotFound,
                "There is no project \"{}\". `t3 project list` shows the projects.", ellipsize(prefix, 80));
  }
  return *match;
}

Async<Result<PathOwner>> ownerOfPath(engine::Engine& engine, std::string path) {
  T3_CO_LET(roots, rootsToSearch(engine, path));
  T3_CO_LET(owner, co_await engine.loop().runGit(engine::GitPool::Lookups, path,
                                                 [&] { return findOwner(roots, path); }));
  if (cleanUtf8(owner.root) != owner.root) {
    co_return invalid("The name of {} is not UTF-8, so it cannot be stored. Rename it.",
                      cleanUtf8(owner.root));
  }
  co_return owner;
}

const core::Project* projectAt(const engine::Engine& engine, std::string_view root) {
  return core::projectAt(engine.projects(), root);
}

core::Project newProject(const engine::Engine& engine, std::string root) {
  return core::newProject(engine.projects(), std::move(root), {randomUuid()}, currentTime());
}

} // namespace t3::workflows
