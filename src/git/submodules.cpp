#include "submodules.hpp"

#include "folders.hpp"
#include "names.hpp"

#include "t3/git/confinement.hpp"

#include <algorithm>
#include <cctype>

namespace t3::git {
namespace {

constexpr int maxDepth = 16;

/// In a submodule, the commit that t3d checked out, which therefore came from somewhere else.
const std::string populatedRef = "refs/t3/furnished";

using GitDirs = std::vector<Path>;

GitDirs gitDirsOf(const Repository& repository, const Path& except) {
  GitDirs gitDirs{repository.checkout().commonDir};
  for (const WorktreeEntry& entry : worktreeEntries(gitDirs.front())) {
    if (entry.worktree != except) {
      gitDirs.push_back(entry.folder);
    }
  }
  return gitDirs;
}

GitDirs modulesIn(const GitDirs& parents, const Path& name) {
  GitDirs modules;
  for (const Path& parent : parents) {
    if (const Path module = parent / "modules" / name.relative_path(); isFolder(module)) {
      modules.push_back(module);
    }
  }
  return modules;
}

/// Its working folder may be gone, which git would otherwise mind.
Runner inGitDir(const Path& gitDir) {
  return {.folder = gitDir, .options = {"--git-dir=.", "--work-tree=."}};
}

std::optional<Path> firstWith(const GitDirs& gitDirs, const std::string& commit) {
  const auto found = std::ranges::find_if(gitDirs, [&](const Path& gitDir) {
    return inGitDir(gitDir).run({"rev-list", "--quiet", commit, "--not", "--all"}).has_value();
  });
  return found == gitDirs.end() ? std::nullopt : std::optional(*found);
}

/// Submodules' names by their paths.
Result<std::map<std::string, std::string>> declaredIn(const Runner& git) {
  T3_LET(listing,
         git.lookUp({"config", "-z", "--file", ".gitmodules", "--get-regexp", R"(^submodule\..*\.path$)"}));
  std::map<std::string, std::string> names;
  for (const std::string& field : splitAtNul(listing.value_or(""))) {
    const std::string key = field.substr(0, field.find('\n'));
    const std::size_t start = key.find('.') + 1;
    names[field.substr(field.find('\n') + 1)] = key.substr(start, key.rfind('.') - start);
  }
  return names;
}

/// One checkout whose submodules are to be checked out.
struct Level {
  Path folder;
  /// The same place in the source checkout.
  Path source;
  /// Git folders of the same repository.
  GitDirs relatives;
  bool isTop = false;
};

/// The clone is made with the user's keys and network, so a sandbox must not choose where it comes from.
Result<> checkUrlIsTheUsers(const Level& level, const std::string& name) {
  const Runner git{.folder = level.folder};
  if (!HookGuard::inForce() || git.lookUp({"config", "submodule." + name + ".url"}).value_or(std::nullopt)) {
    return {};
  }
  T3_LET(edit, git.text({"rev-list", "--max-count=1", "HEAD", "--not", "--remotes",
                         level.isTop ? "main-worktree/HEAD" : "--tags", "--", ".gitmodules"}));
  return edit.empty() ? Result<>()
                      : invalid("its URL is from the commit {:.10}, which an agent may have made.", edit);
}

Result<> update(Runner git, const std::string& path) {
  git.options.emplace_back("--literal-pathspecs");
  return git.run({"submodule", "--quiet", "update", "--force", "--", path});
}

Result<> updateFrom(const Path& donor, const Runner& parent, const std::string& name,
                    const std::string& path) {
  // This path is t3d's choice and not the repository's, which is what protocol.file.allow guards against.
  Runner git = parent.with({"protocol.file.allow=always"});
  git.variables["T3_DONOR"] = donor.string();
  git.options.push_back("--config-env=submodule." + name + ".url=T3_DONOR");
  return update(git, path);
}

/// Makes a clone of a donor look like a clone of the submodule's own URL.
Result<> adoptOrigin(const Runner& parent, const std::string& name, const std::string& path,
                     const GitDirs& donors) {
  const Runner git{.folder = parent.folder / path};
  T3_LET(origin, git.lookUp({"config", "remote.origin.url"}));
  if (!origin || std::ranges::count(donors, Path(*origin)) == 0) {
    return {};
  }
  T3_TRY(git.with({"protocol.file.allow=always"})
             .run({"fetch", "--quiet", "--prune", "--update-shallow", "--no-recurse-submodules",
                   "--no-auto-gc", "--refmap=", "origin", "+refs/remotes/origin/*:refs/remotes/origin/*",
                   "^refs/remotes/origin/HEAD"}));
  // The URL may hold a password, so it is not passed as an argument.
  T3_LET(url, parent.text({"config", "submodule." + name + ".url"}));
  T3_LET(gitDir, git.gitDir());
  T3_LET(config, readFile(gitDir / "config", 1U << 20U));
  const std::size_t start = config.find("\turl = ");
  if (start == std::string::npos) {
    return {};
  }
  config.replace(start, config.find('\n', start) - start, "\turl = " + inQuotes(url));
  return replaceFile(gitDir / "config", config);
}

Result<> checkOutOne(const Level& level, const ListedEntry& entry, const std::string& name,
                     const GitDirs& donors) {
  const Runner parent{.folder = level.folder};
  const Runner git{.folder = level.folder / entry.path};
  const auto isCheckedOut = [&] {
    return isPresent(git.folder / ".git") && pathExists(git.gitDir().value_or(git.folder / ".git") / "index");
  };
  if (!isCheckedOut()) {
    T3_TRY(checkUrlIsTheUsers(level, name));
    T3_TRY(patiently([&] {
      return parent.run({"--literal-pathspecs", "submodule", "--quiet", "init", "--", entry.path});
    }));
    const auto donor = firstWith(donors, entry.object);
    if (!donor || !updateFrom(*donor, parent, name, entry.path)) {
      T3_TRY(isPresent(git.folder / ".git") ? adoptOrigin(parent, name, entry.path, donors) : Result<>());
      T3_TRY(update(parent, entry.path));
    }
    // git passes over one that says `update = none`.
    if (!isCheckedOut()) {
      return {};
    }
    T3_TRY(git.run({"update-ref", populatedRef, entry.object}));
  }
  return adoptOrigin(parent, name, entry.path, donors);
}

Result<> checkOutLevel(const Level& level, int depth, Names& warnings) {
  if (depth == 0 || !isPresent(level.folder / ".gitmodules")) {
    return {};
  }
  const Runner git{.folder = level.folder};
  T3_LET(names, declaredIn(git));
  T3_LET(entries, indexEntries(git));
  for (const ListedEntry& entry : entries) {
    if (!entry.isSubmodule || !names.contains(entry.path) || !isRealFolder(level.folder / entry.path)) {
      continue;
    }
    Level inner{.folder = level.folder / entry.path,
                .source = level.source / entry.path,
                .relatives = modulesIn(level.relatives, names[entry.path])};
    if (isRealFolder(inner.source / ".git")) {
      inner.relatives.push_back(inner.source / ".git");
    }
    auto done = checkOutOne(level, entry, names[entry.path], inner.relatives);
    if (done && isPresent(inner.folder / ".git")) {
      done = checkOutLevel(inner, depth - 1, warnings);
    }
    if (!done) {
      warnings.push_back(
          fmt::format("The submodule {} was not checked out: {} Run git submodule update --init in {}.",
                      shown(entry.path), done.error().message, level.folder.string()));
    }
  }
  return {};
}

/// `folder` is `modules/<name>` in a git folder, or part of the way there.
Result<> checkCommitsExistElsewhere(const Path& folder, const Path& name, const GitDirs& relatives) {
  if (!isRealFolder(folder)) {
    return {};
  }
  if (!isRealFolder(folder / "objects") || !pathExists(folder / "HEAD")) {
    T3_LET(children, childrenOf(folder));
    for (const Path& child : children) {
      T3_TRY(checkCommitsExistElsewhere(child, name / child.filename(), relatives));
    }
    return {};
  }
  const GitDirs others = modulesIn(relatives, name);
  T3_LET(own, inGitDir(folder).text({"rev-list", "--ignore-missing", "--topo-order", "--parents", "HEAD",
                                     "refs/stash", "--branches", "--not", "--remotes", populatedRef, "--"}));
  std::set<std::string> covered;
  for (const std::string& line : splitLines(own)) {
    const std::string commit = line.substr(0, line.find(' '));
    if (!covered.contains(commit) && !firstWith(others, commit)) {
      return invalid(
          "The submodule {} has commits that exist nowhere else, such as {}. Push them and try again.",
          shown(name.string()), commit.substr(0, 12));
    }
    for (std::size_t at = commit.size() + 1; at < line.size(); at += commit.size() + 1) {
      covered.insert(line.substr(at, commit.size()));
    }
  }
  return checkCommitsExistElsewhere(folder / "modules", "", others);
}

bool isForeign(const Path& parent, const Path& submodule) {
  const auto above = Runner{.folder = parent}.gitDir();
  const auto own = Runner{.folder = submodule}.gitDir();
  return !above || !own || !liesIn(*own, *above / "modules");
}

Result<bool> hasChanges(const Runner& git, const std::string& commit,
                        const std::vector<ListedEntry>& entries) {
  T3_LET(head, git.commitOf("HEAD"));
  T3_LET(changes,
         git.text({"--no-optional-locks", "status", "--porcelain", "-unormal", "--ignore-submodules=none"}));
  // An edit could be hiding behind either flag.
  return head != commit || !changes.empty() || std::ranges::any_of(entries, [&](const ListedEntry& entry) {
           return (entry.assumedUnchanged || entry.skipped) && isPresent(git.folder / entry.path);
         });
}

Result<> surveyLevel(const Path& top, const std::string& prefix, const std::vector<ListedEntry>& entries,
                     Inventory& inventory) {
  for (const ListedEntry& entry : entries) {
    const std::string path = prefix + entry.path;
    if (!entry.isSubmodule || !isRealFolder(top / path)) {
      continue;
    }
    if (!isPresent(top / path / ".git") || isForeign(top / prefix, top / path)) {
      // A repository that is all there, or files that git does not look at.
      T3_LET(children, childrenOf(top / path));
      if (!children.empty()) {
        inventory.precious.insert(path);
      }
      continue;
    }
    const Runner git{.folder = top / path};
    T3_LET(inner, indexEntries(git));
    T3_LET(changed, hasChanges(git, entry.object, inner));
    if (changed) {
      return invalid(
          "The submodule {} has changes. Commit, push and stage them, or undo them, and try again.",
          shown(path));
    }
    inventory.held.insert(path + "/.git");
    for (const ListedEntry& each : inner) {
      inventory.held.insert(path + "/" + each.path);
    }
    T3_TRY(surveyLevel(top, path + "/", inner, inventory));
  }
  return {};
}

} // namespace

Result<std::vector<ListedEntry>> indexEntries(const Runner& git) {
  // "H 100644 <object> 0\t<path>"
  T3_LET(lines, git.fields({"ls-files", "-z", "--stage", "-v"}));
  std::vector<ListedEntry> entries;
  entries.reserve(lines.size());
  for (const std::string& line : lines) {
    const std::size_t tab = line.find('\t');
    entries.push_back({.path = line.substr(tab + 1),
                       .object = line.substr(9, tab - 11),
                       .isSubmodule = line.substr(2, 6) == "160000",
                       .assumedUnchanged = std::islower(line[0]) != 0,
                       .skipped = std::toupper(line[0]) == 'S',
                       .conflicted = line[tab - 1] != '0'});
  }
  return entries;
}

Result<bool> hasForeignSubmodule(const Runner& git) {
  T3_LET(entries, indexEntries(git));
  return std::ranges::any_of(entries, [&](const ListedEntry& entry) {
    const Path folder = git.folder / entry.path;
    return entry.isSubmodule && isPresent(folder / ".git") && isForeign(git.folder, folder);
  });
}

Result<Names> checkOutSubmodules(const Repository& source, const Path& worktree, Submodules depth) {
  Names warnings;
  const int levels =
      depth == Submodules::Recursive ? maxDepth : static_cast<int>(depth == Submodules::TopLevel);
  T3_TRY(checkOutLevel({.folder = worktree,
                        .source = source.checkout().top,
                        .relatives = gitDirsOf(source, worktree),
                        .isTop = true},
                       levels, warnings));
  return warnings;
}

Result<> repairSubmodules(const Path& checkout, const Path& gitDir) {
  const Runner git{.folder = checkout};
  T3_LET(names, isPresent(checkout / ".gitmodules") ? declaredIn(git) : std::map<std::string, std::string>());
  for (const auto& [path, name] : names) {
    const Path folder = realPath(checkout / path);
    const Path module = realPath(gitDir / "modules" / name);
    // An agent may have written both names.
    if (folder == checkout || !liesIn(folder, checkout) || !liesIn(module, gitDir / "modules") ||
        !pathExists(module / "HEAD") || !isPresent(folder / ".git") || isFolder(folder / ".git")) {
      continue;
    }
    T3_TRY(replaceFile(folder / ".git", "gitdir: " + module.lexically_relative(folder).string() + "\n"));
    T3_TRY(git.run({"config", "--file", (module / "config").string(), "core.worktree",
                    folder.lexically_relative(module).string()}));
    T3_TRY(repairSubmodules(folder, module));
  }
  return {};
}

Result<> surveySubmodules(const Repository& repository, const Path& worktree, Inventory& inventory) {
  const Runner git{.folder = worktree};
  T3_LET(entries, indexEntries(git));
  T3_TRY(surveyLevel(worktree, "", entries, inventory));
  T3_LET(gitDir, git.gitDir());
  return checkCommitsExistElsewhere(gitDir / "modules", "", gitDirsOf(repository, worktree));
}

} // namespace t3::git
