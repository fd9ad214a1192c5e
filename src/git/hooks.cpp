#include "t3/git/hooks.hpp"

#include "copier.hpp"
#include "folders.hpp"
#include "names.hpp"
#include "runner.hpp"

#include "t3/git/confinement.hpp"

#include <set>

namespace t3::git {
namespace {

/// Nothing unless it is relative, and a folder of its own in `source`.
Result<std::optional<Path>> relativeHooksPath(const Path& source) {
  // Turning hooks off overrides this very setting.
  const HookGuard asConfigured(false);
  T3_LET(value, Runner{.folder = source}.lookUp({"config", "--type=path", "core.hooksPath"}));
  const Path path = (Path(value.value_or(".")) / "").lexically_normal().parent_path();
  const bool applies = value && !value->empty() && path.is_relative() && isFolder(source / path) &&
                       realPath(source / path) != source;
  return applies ? std::optional(path) : std::nullopt;
}

Result<Names> untrackedIn(const Path& source, const Path& folder) {
  if (realPath(source / folder) != source / folder || liesIn(folder, ".git")) {
    return Names();
  }
  T3_LET(files, Runner{.folder = source}.fields(
                    {"--literal-pathspecs", "ls-files", "-z", "--others", "--", folder.string()}));
  // A slash marks a nested repository.
  std::erase_if(files, [](const std::string& file) { return file.ends_with('/'); });
  return std::move(files);
}

/// For a folder that no copy can stand in for, such as `.git/hooks` or `../hooks`.
Result<> pointAtHooks(const Path& worktree, const Path& folder) {
  const Runner git{.folder = worktree};
  // With settings of its own, every worktree would take these two as meant for it.
  T3_LET(bare, git.lookUp({"config", "--local", "--type=bool", "core.bare"}));
  T3_LET(elsewhere, git.lookUp({"config", "--local", "core.worktree"}));
  if (bare == "true" || elsewhere) {
    return invalid("A worktree cannot find the hooks in {}. Set core.hooksPath to that absolute path.",
                   folder.string());
  }
  T3_TRY(patiently([&] { return git.run({"config", "extensions.worktreeConfig", "true"}); }));
  return git.run({"config", "--worktree", "core.hooksPath", folder.string()});
}

} // namespace

Result<> provideHooks(const Path& source, const Path& worktree) {
  T3_LET(folder, relativeHooksPath(source));
  if (!folder) {
    return {};
  }
  T3_LET(files, untrackedIn(source, *folder));
  const bool isNew = !isPresent(worktree / *folder);
  Copier copier(source, worktree);
  for (const std::string& file : files) {
    T3_TRY(copier.copy(file));
  }
  if (!isFolder(worktree / *folder) || !liesIn(realPath(worktree / *folder), worktree)) {
    return pointAtHooks(worktree, realPath(source / *folder));
  }
  // The copies are not the thread's work, and must not be committed with it.
  const Path rules = worktree / *folder / ".gitignore";
  return isNew && !isPresent(rules) ? replaceFile(rules, "*\n", Durability::Unsynced) : Result<>();
}

Result<std::vector<Path>> pathsThatGitObeys(const Path& top) {
  const HookGuard asConfigured(false);
  const Runner git{.folder = top};
  T3_LET(hooks, git.text({"rev-parse", "--git-path", "hooks"}));
  T3_LET(fields, git.fields({"config", "--list", "--show-origin", "--name-only", "-z"}));
  std::set<std::string> names{hooks};
  for (const std::string& field : fields) {
    if (const auto file = after("file:", field)) {
      names.insert(*file);
    }
  }
  std::vector<Path> paths;
  for (const std::string& name : names) {
    paths.push_back((top / name / "").lexically_normal().parent_path());
    paths.push_back(realPath(top / name));
  }
  return paths;
}

Result<Names> untrackedHooks(const Path& source) {
  T3_LET(folder, relativeHooksPath(source));
  return folder ? untrackedIn(source, *folder) : Names();
}

} // namespace t3::git
