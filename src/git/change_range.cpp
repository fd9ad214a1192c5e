#include "base.hpp"
#include "names.hpp"
#include "stored_files.hpp"
#include "workbench.hpp"

#include "t3/base/text.hpp"
#include "t3/git/changes.hpp"

#include <algorithm>

namespace t3::git {
namespace {

/// The branch of this name, here and on its remote, as far as they exist.
Result<Names> refsOfBranch(const Repository& repository, const Runner& git, std::string name) {
  name = after(branchPrefix, name).value_or(after("refs/remotes/", name).value_or(name));
  Names wanted{branchPrefix + name, "refs/remotes/" + name};
  T3_LET(remotes, repository.ask(&Backend::remotes));
  for (const std::string& remote : remotes) {
    if (const auto local = after(remote + "/", name)) {
      wanted.push_back(branchPrefix + *local);
    }
  }
  Names arguments{"for-each-ref", "--format=%(refname) %(upstream)", "--"};
  arguments.insert(arguments.end(), wanted.begin(), wanted.end());
  T3_LET(listing, isValidRef(name) ? git.text(arguments) : std::string());
  Names refs;
  for (const std::string& line : splitLines(listing)) {
    const std::string ref = line.substr(0, line.find(' '));
    if (std::ranges::count(wanted, ref) == 0) {
      continue;
    }
    refs.push_back(ref);
    if (std::string upstream = line.substr(ref.size() + 1); !upstream.empty()) {
      refs.push_back(std::move(upstream));
    } else if (const auto local = after(branchPrefix, ref)) {
      T3_LET(home, homeRemote(repository));
      refs.push_back(fmt::format("refs/remotes/{}/{}", home.value_or("origin"), *local));
    }
  }
  return refs;
}

bool madeNothing(const Path& folder, const Range& setup) {
  const auto before = readSnapshot(folder, setup.from);
  const auto after = readSnapshot(folder, setup.to);
  return before && after && before->tree == after->tree &&
         before->notes.submodules == after->notes.submodules;
}

/// Replaces each submodule that has edits by what tells those edits from any others.
Result<> nameEditsByTree(const Path& folder, FileTable& files) {
  for (auto& [path, file] : files) {
    if (const auto inner = file.edits.empty() ? std::nullopt : submoduleAt(folder, path)) {
      T3_LET(id, changeId(*inner, {.range = {file.id, file.edits}, .isWhole = true}));
      T3_LET(commit, readSnapshot(*inner, file.id));
      file.id = id == commit.tree ? file.id : id;
    }
  }
  return {};
}

} // namespace

Result<std::string> mergeBase(const Path& folder, const std::string& snapshot, const Target& target) {
  T3_LET(taken, readSnapshot(folder, snapshot));
  std::string head = taken.head.value_or(snapshot);
  T3_LET(repository, Repository::open(folder));
  const Runner git = quietlyIn(folder);
  T3_LET(named, target.ref ? refsOfBranch(repository, git, *target.ref) : Names());
  T3_LET(revisions, named.empty() ? defaultRefs(repository) : named);
  if (target.startsAtFirstCommit) {
    revisions.insert(revisions.begin(), target.firstCommit);
  }
  // What a merge that is under way has brought is in the files already.
  Names heads{head};
  if (const auto folders = gitFoldersOf(folder); folders && pathExists(folders->own / "MERGE_HEAD")) {
    heads.emplace_back("MERGE_HEAD");
  }
  Names tips;
  for (const std::string& revision : revisions) {
    T3_LET(tip, repository.ask(&Backend::commitOf, revision));
    if (tip && std::ranges::count(tips, *tip) == 0) {
      tips.push_back(*tip);
    }
  }
  if (std::ranges::count(tips, head) > 0 && heads.size() == 1) {
    return head;
  }
  OptionalName newest;
  for (const std::string& tip : tips) {
    Names arguments{"merge-base", tip};
    arguments.insert(arguments.end(), heads.begin(), heads.end());
    T3_LET(base, git.lookUp(arguments));
    T3_LET(isNewer, base && newest && base != newest ? git.isAncestor(*newest, *base) : !newest);
    newest = isNewer ? base : newest;
  }
  return newest.value_or(target.firstCommit);
}

Result<std::string> withoutSetup(const Path& folder, const std::string& snapshot, const std::string& base,
                                 const std::vector<Range>& setups) {
  std::map<std::string, std::vector<std::optional<StoredFile>>> made;
  for (const Range& setup : setups) {
    if (madeNothing(folder, setup)) {
      continue;
    }
    // If someone has deleted these, the change shows more, which is the safe side.
    auto before = readFiles(folder, setup.from);
    auto after = before ? readFiles(folder, setup.to) : before;
    if (!after) {
      continue;
    }
    forgetWorkingState(before->files);
    forgetWorkingState(after->files);
    for (const std::string& path : differingPaths(before->files, after->files)) {
      const StoredFile* file = fileAt(after->files, path);
      made[path].push_back(file != nullptr ? std::optional(*file) : std::nullopt);
    }
  }
  if (made.empty()) {
    return snapshot;
  }
  T3_LET(now, readFiles(folder, snapshot));
  T3_LET(start, readFiles(folder, base));
  FileTable plain = now.files;
  forgetWorkingState(plain);
  std::set<std::string> editedSince;
  for (const auto& [path, versions] : made) {
    const StoredFile* file = fileAt(plain, path);
    const StoredFile* original = fileAt(start.files, path);
    for (const auto& version : versions) {
      if (sameContent(file, version ? &*version : nullptr)) {
        setFile(now.files, path, original);
        editedSince.erase(cleanUtf8(path));
        break;
      }
      if (file != nullptr && original != nullptr && file->isRegular() && !sameContent(file, original)) {
        editedSince.insert(cleanUtf8(path));
      }
      if (const auto inner = version && file != nullptr && original != nullptr && original->isSubmodule() &&
                                     !version->edits.empty()
                                 ? submoduleAt(folder, path)
                                 : std::nullopt) {
        T3_LET(edits,
               withoutSetup(*inner, file->inside(), original->inside(), {{version->id, version->edits}}));
        now.files.at(path).edits = edits == file->id ? "" : edits;
      }
    }
  }
  T3_LET(files, writeFiles(folder, now));
  for (const Range& setup : editedSince.empty() ? std::vector<Range>() : setups) {
    if (const auto undone = mergeSnapshots(folder, setup.to, files, setup.from, MergeOf::Content)) {
      T3_LET(narrowed, withFilesOf(folder, files, undone->commit, editedSince));
      files = std::move(narrowed);
    }
  }
  return std::move(files);
}

Result<std::string> changeId(const Path& folder, const Change& change) {
  T3_LET(end, readSnapshot(folder, change.range.to));
  if (change.isWhole && end.notes.submodules.empty()) {
    return end.tree;
  }
  T3_LET(to, readFiles(folder, change.range.to));
  T3_TRY(nameEditsByTree(folder, to.files));
  if (change.isWhole) {
    return writeTree(folder, to.files);
  }
  T3_LET(from, readFiles(folder, change.range.from));
  T3_LET(start, readFiles(folder, from.head));
  T3_TRY(nameEditsByTree(folder, from.files));
  for (const std::string& path : differingPaths(from.files, to.files)) {
    const StoredFile* before = fileAt(from.files, path);
    const StoredFile* after = fileAt(to.files, path);
    if (before == nullptr || after == nullptr || before->id != after->id || before->mode != after->mode) {
      setFile(start.files, path, after);
    }
  }
  return writeTree(folder, start.files);
}

} // namespace t3::git
