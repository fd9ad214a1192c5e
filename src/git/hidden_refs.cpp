#include "hidden_refs.hpp"

#include "names.hpp"
#include "stored_files.hpp"

#include "t3/git/snapshots.hpp"

#include <unistd.h>

namespace t3::git {
namespace {

/// One broken ref makes git gc and git fetch fail. A ref is renamed into place, so none is half written.
void removeBrokenRefs(const Path& folder, std::size_t idLength) {
  for (const Path& ref : listFolder(folder)) {
    if (ref.extension() == ".lock") {
      continue;
    }
    const auto text = readFile(ref, 4096);
    if (text ? text->find_first_not_of("0123456789abcdef") != idLength
             : text.error().code == ErrorCode::TooLarge) {
      unlink(ref.c_str());
    }
  }
}

} // namespace

Result<> checkHiddenRef(const std::string& ref) {
  if (!ref.starts_with("refs/t3/") || !isValidRef(ref)) {
    return invalid("{} is not a valid name under refs/t3/.", shown(ref));
  }
  return {};
}

Result<> setHiddenRef(const Workbench& bench, const std::string& ref, const std::string& commit) {
  const Path file = bench.commonDir / ref;
  removeBrokenRefs(file.parent_path(), commit.size());
  const Runner git =
      bench.runner().with({"core.fsync=reference", "core.fsyncMethod=fsync", "core.filesRefLockTimeout=500"});
  const Names update{"update-ref", "--no-deref", ref, commit};
  const auto updated = git.run(update);
  // git gc holds a ref's lock for a moment only, so one that outlasted the wait is stale.
  return !updated && unlink((file.string() + ".lock").c_str()) == 0 ? git.run(update) : updated;
}

Result<Names> keepSnapshot(const Path& top, const std::string& commit, const std::string& ref, Keep keep) {
  T3_TRY(checkHiddenRef(ref));
  T3_LET(snapshot, readSnapshot(top, commit));
  T3_LET(stored, keep == Keep::AllSubmodules ? readFiles(top, commit) : StoredFiles());
  for (const auto& [path, file] : stored.files) {
    if (file.isSubmodule()) {
      snapshot.notes.submodules[path] = file.inside();
    }
  }
  Names repositories;
  for (const auto& [path, inside] : snapshot.notes.submodules) {
    if (const auto folder = submoduleAt(top, path)) {
      T3_LET(inner, keepSnapshot(*folder, inside, ref, keep));
      repositories.push_back(gitFoldersOf(*folder).value_or(GitFolders{}).shared.string());
      repositories.insert(repositories.end(), inner.begin(), inner.end());
    }
  }
  T3_LET(bench, Workbench::open(top));
  T3_TRY(setHiddenRef(bench, ref, commit));
  return repositories;
}

Result<> dropRefs(const Path& repository, const std::string& prefix) {
  if (!prefix.ends_with('/') || !checkHiddenRef(prefix + "x")) {
    return invalid("{} is not a folder of refs under refs/t3/.", shown(prefix));
  }
  const Runner git = Runner{.folder = repository, .timeout = std::chrono::minutes(10)}.quiet();
  T3_LET(commonDir, git.text({"rev-parse", "--path-format=absolute", "--git-common-dir"}));
  // git neither lists nor deletes a broken or locked ref. That leaves it those that have no file.
  std::error_code problem;
  if (const Path folder = Path(commonDir) / prefix; isFolder(folder)) {
    fs::remove_all(folder, problem);
  }
  if (problem) {
    return fail(ErrorCode::Internal, "Cannot delete the refs under {}: {}.", prefix, problem.message());
  }
  T3_LET(commands, git.bytes({"for-each-ref", "--format=delete %(refname)", prefix}));
  return commands.empty() ? Result<>() : git.run({"update-ref", "--no-deref", "--stdin"}, commands);
}

} // namespace t3::git
