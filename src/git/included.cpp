#include "included.hpp"

#include "checkout.hpp"
#include "copier.hpp"
#include "folders.hpp"
#include "names.hpp"

#include "t3/base/edited_text.hpp"
#include "t3/base/text.hpp"

#include <algorithm>
#include <set>

namespace t3::git {
namespace {

constexpr std::size_t maxIncludeListBytes = 1U << 20U;

struct Included {
  Names paths;
  std::set<std::string> notIgnored;
};

Result<std::string> readIncludeList(const Path& source) {
  const Path list = source / ".worktreeinclude";
  if (!isPresent(list)) {
    return "";
  }
  if (std::error_code ignored; !fs::is_regular_file(list, ignored)) {
    return invalid("{} is not a file, nor a link to one.", list.string());
  }
  T3_LET(bytes, readFile(list, maxIncludeListBytes));
  std::string text = editedText(bytes);
  return text.contains('\0') ? invalid("{} is not UTF-8. Save it as UTF-8.", list.string())
                             : Result<std::string>(std::move(text));
}

Result<std::set<std::string>> ignoredAmong(const Path& top, Names paths) {
  // Without the dot, a colon at the start would be pathspec magic.
  std::ranges::for_each(paths, [](std::string& path) { path.insert(0, "./"); });
  T3_LET(listing,
         Runner{.folder = top}.lookUp({"check-ignore", "-z", "--stdin", "--no-index"}, joinWithNul(paths)));
  std::set<std::string> ignored;
  for (const std::string& path : splitAtNul(listing.value_or(""))) {
    ignored.insert(path.substr(2));
  }
  return ignored;
}

/// The untracked paths that match. A folder stands for all that is in it.
Result<Names> matchesOf(const Path& source, const Path& worktree, const std::string& patterns) {
  const Runner git{.folder = source};
  T3_LET(gitDir, git.gitDir());
  const ScratchFile list(gitDir / ("t3-include-" + idOf(worktree)));
  T3_TRY(replaceFile(list.path(), patterns, Durability::Unsynced));
  T3_LET(listed, git.fields({"ls-files", "-z", "--others", "--ignored", "--directory",
                             "--exclude-from=" + list.path().string()}));
  std::ranges::sort(listed);
  Names matches;
  for (std::size_t at = 0; at < listed.size(); ++at) {
    const std::string& path = listed[at];
    if (!path.ends_with('/')) {
      matches.push_back(path);
    } else if (at + 1 == listed.size() || !listed[at + 1].starts_with(path)) {
      // Git also lists a folder that does not match if all in it does, and then lists that as well.
      matches.push_back(path.substr(0, path.size() - 1));
    }
  }
  return matches;
}

Result<Included> findIncluded(const Path& source, const Path& worktree, const std::string& patterns) {
  Included included;
  T3_LET(candidates, patterns.empty() ? Names() : matchesOf(source, worktree, patterns));
  while (!candidates.empty()) {
    T3_LET(ignored, ignoredAmong(source, candidates));
    for (const std::string& path : std::exchange(candidates, {})) {
      if (ignored.contains(path)) {
        included.paths.push_back(path);
      } else if (isRealFolder(source / path) && !isPresent(source / path / ".git")) {
        T3_LET(children, childrenOf(source / path));
        for (const Path& child : children) {
          candidates.push_back(path + "/" + child.filename().string());
        }
      } else {
        included.notIgnored.insert(path);
      }
    }
  }
  return included;
}

bool isInNestedClone(const Path& source, const std::string& path) {
  return std::ranges::any_of(foldersAbove(path),
                             [&](const std::string& folder) { return isPresent(source / folder / ".git"); });
}

/// The lines that spell out a path with a link or a nested clone in it. To git neither is a folder, so
/// `data/x` matches nothing.
Names pathsThroughLinks(const Path& source, const std::string& patterns) {
  Names paths;
  for (const std::string& line : splitLines(patterns)) {
    std::string path = Path(trim(line)).relative_path().lexically_normal();
    path.erase(path.find_last_not_of('/') + 1);
    if (!path.empty() && path != "." && !line.starts_with('#') && !line.starts_with('!') &&
        !liesIn(path, "..") && pathExists(source / path) &&
        (realPath(source / path) != source / path || isInNestedClone(source, path))) {
      paths.push_back(path);
    }
  }
  return paths;
}

Result<Names> copyAllIncluded(const Path& source, const Path& worktree) {
  T3_LET(patterns, readIncludeList(source));
  T3_LET(included, findIncluded(source, worktree, patterns));
  Copier copier(source, worktree);
  // Links come last, when the worktree has all that they may lead to.
  Names links;
  for (const std::string& path : included.paths) {
    if (std::error_code ignored; fs::is_symlink(source / path, ignored)) {
      links.push_back(path);
    } else {
      T3_TRY(copier.copy(path));
    }
  }
  for (const std::string& path : links) {
    T3_TRY(copier.follow(path));
  }
  for (const std::string& path : pathsThroughLinks(source, patterns)) {
    T3_LET(wanted,
           pathExists(worktree / path) || isPresent(worktree / path) ? false : copier.makeRoomFor(path));
    if (!wanted) {
      continue;
    }
    T3_LET(ignored, ignoredAmong(worktree, {path + (isFolder(source / path) ? "/" : "")}));
    if (ignored.empty()) {
      included.notIgnored.insert(path);
    } else {
      included.notIgnored.erase(path);
      T3_TRY(copier.follow(path));
    }
  }
  if (!included.notIgnored.empty()) {
    copier.warnings.push_back(
        fmt::format(".worktreeinclude names {} path(s) that git does not ignore, such as {}. They were not "
                    "copied. Add them to .gitignore, or commit them.",
                    included.notIgnored.size(), shown(*included.notIgnored.begin())));
  }
  return std::move(copier.warnings);
}

} // namespace

Result<Names> copyIncludedFiles(const Path& source, const Path& worktree) {
  auto warnings = copyAllIncluded(source, worktree);
  if (!warnings) {
    return fail(
        warnings.error().code,
        "What .worktreeinclude names could not be copied. {} Fix that or the list, then send a message "
        "to try again.",
        warnings.error().message);
  }
  return warnings;
}

Result<Names> includedPaths(const Path& source, const Path& worktree) {
  T3_LET(patterns, readIncludeList(source));
  T3_LET(included, findIncluded(source, worktree, patterns));
  return std::move(included.paths);
}

} // namespace t3::git
