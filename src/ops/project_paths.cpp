#include "projects.hpp"

#include "t3/base/random.hpp"
#include "t3/base/text.hpp"
#include "t3/git/git.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace t3::ops {
namespace {

bool contains(const Path& folder, const Path& path) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

std::optional<Path> deepestRoot(const std::vector<Path>& roots, const Path& path) {
  std::optional<Path> deepest;
  for (const Path& root : roots) {
    if (contains(root, path) && (!deepest || contains(*deepest, root))) {
      deepest = root;
    }
  }
  return deepest;
}

Result<PathOwner> findOwner(const std::vector<Path>& roots, const std::string& given) {
  std::error_code problem;
  const Path path = std::filesystem::canonical(given, problem);
  if (problem) {
    return invalid("Cannot use {}: {}. Name a folder that exists.", given, problem.message());
  }
  if (const auto root = deepestRoot(roots, path)) {
    return PathOwner{root->string()};
  }
  T3_LET(checkout, git::locate(path));
  if (!checkout) {
    return PathOwner{(isFolder(path) ? path : path.parent_path()).string()};
  }
  T3_LET(siblings, checkout->linked ? git::listCheckouts(checkout->top) : std::vector<git::Checkout>{});
  std::vector<std::string> matches;
  for (const git::Checkout& sibling : siblings) {
    const auto root =
        deepestRoot(roots, (sibling.top / path.lexically_relative(checkout->top)).lexically_normal());
    if (root && contains(sibling.top, *root)) {
      matches.push_back(root->string());
    }
  }
  if (matches.size() > 1) {
    return invalid("{} is in a worktree of several projects ({}). Name one of them.", given,
                   fmt::join(matches, ", "));
  }
  return matches.empty() ? PathOwner{checkout->top.string()}
                         : PathOwner{matches.front(), checkout->top.string()};
}

} // namespace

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

Task<Result<PathOwner>> ownerOfPath(engine::Engine& engine, std::string path) {
  if (!Path(path).is_absolute()) {
    co_return invalid("The path {} is relative. Give an absolute one.", ellipsize(path, 200));
  }
  std::vector<Path> roots;
  for (const core::Project& project : engine.projects()) {
    if (!project.deletedAt) {
      roots.emplace_back(project.workspaceRoot);
    }
  }
  T3_CO_LET(owner,
            co_await engine.loop().offload(engine::Pool::Git, {}, [&] { return findOwner(roots, path); }));
  if (cleanUtf8(owner.root) != owner.root) {
    co_return invalid("The name of {} is not UTF-8, so it cannot be stored. Rename it.",
                      cleanUtf8(owner.root));
  }
  co_return owner;
}

const core::Project* projectAt(const engine::Engine& engine, std::string_view root) {
  const auto found = std::ranges::find_if(engine.projects(), [&](const core::Project& project) {
    return !project.deletedAt && project.workspaceRoot == root;
  });
  return found == engine.projects().end() ? nullptr : &*found;
}

core::Project newProject(const engine::Engine& engine, std::string root) {
  const Time now = currentTime();
  const auto removed = std::ranges::find(engine.projects(), root, &core::Project::workspaceRoot);
  core::Project project =
      removed != engine.projects().end() ? *removed : core::Project{.id = {randomUuid()}, .createdAt = now};
  const std::string name = oneLine(Path(root).filename().string());
  project.title = name.empty() ? root : name;
  project.workspaceRoot = std::move(root);
  project.updatedAt = now;
  project.deletedAt.reset();
  return project;
}

} // namespace t3::ops
