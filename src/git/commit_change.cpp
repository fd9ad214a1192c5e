// A change is committed from an index of its own, as `git commit --only` does, so that the commit holds the
// very tree that was shown and the user's other staged work stays staged.

#include "folders.hpp"
#include "names.hpp"
#include "processes.hpp"
#include "repository.hpp"
#include "sandbox/commands.hpp"
#include "stored_files.hpp"
#include "workbench.hpp"

#include "t3/base/text.hpp"
#include "t3/git/changes.hpp"

namespace t3::git {
namespace {

constexpr const char* commitMark = "T3_COMMITTING";
constexpr std::size_t maxCommitRecordBytes = 1U << 20U;

Path commitIndexOf(const Path& top, const Path& record) {
  return gitFoldersOf(top).value_or(GitFolders{}).own / ("t3-commit-" + record.filename().string());
}

Runner committerIn(const Path& top, const Path& record) {
  return {.folder = top, .variables = {{commitMark, record.string()}}};
}

/// The index has to follow a commit, so none is made while it is locked.
Result<> awaitIndexLock(const Path& top) {
  const Path lock = gitFoldersOf(top).value_or(GitFolders{}).own / "index.lock";
  return !holdsWithin(2s, [&] { return !isPresent(lock); })
             ? invalid("Nothing was committed, since another git is working in {}. If none is, delete {}.",
                       top.string(), lock.string())
             : Result<>();
}

std::unexpected<Error> commitFailure(const Path& top, const Error& error) {
  return fail(error.code, "Committing in {} failed: {} Fix that and try again.", top.string(), error.message);
}

enum class Staging { CommittedPaths, Everything };

/// Makes the user's index agree with a HEAD that was `before`.
Result<> updateIndex(const Runner& git, const OptionalName& before, Staging staging) {
  T3_LET(head, git.commitOf("HEAD"));
  if (!head || head == before) {
    return {};
  }
  T3_LET(old, readFiles(git.folder, before));
  T3_LET(now, readFiles(git.folder, head));
  T3_LET(paths, staging == Staging::Everything ? git.fields({"diff-index", "--cached", "-z", "--name-only",
                                                             "--ignore-submodules=none", *head, "--"})
                                               : differingPaths(old.files, now.files));
  FileTable entries;
  for (const std::string& path : paths) {
    const StoredFile* file = fileAt(now.files, path);
    // The mode 0 removes an entry.
    entries[path] = file != nullptr ? *file : StoredFile{.id = std::string(head->size(), '0')};
  }
  T3_TRY(patiently(
      [&] { return git.run({"update-index", "--replace", "-z", "--index-info"}, indexInfo(entries)); }));
  // Only so that the next `git status` need not read those files.
  std::ignore = git.run({"update-index", "-q", "--refresh"});
  return {};
}

class Committer {
public:
  explicit Committer(const CommitRequest& request) : request_(request) {}

  Result<OptionalName> commit(const Path& top, const Change& change) {
    const Runner git = committerIn(top, request_.record);
    T3_LET(conflicts, git.text({"ls-files", "--unmerged"}));
    if (!conflicts.empty()) {
      return invalid("{} has conflicts. Resolve and stage them, then commit.", top.string());
    }
    const bool isMerging = pathExists(gitFoldersOf(top).value_or(GitFolders{}).own / "MERGE_HEAD");
    if (isMerging && !change.isWhole) {
      return invalid("A merge is in progress in {}. Finish it with git, then commit.", top.string());
    }
    T3_LET(from, readFiles(top, change.range.from));
    T3_LET(to, readFiles(top, change.range.to));
    T3_LET(head, readFiles(top, to.head));
    forgetWorkingState(from.files);
    forgetWorkingState(to.files);
    T3_LET(files, change.isWhole ? to.files : ontoHead(top, change.range, from, to, head.files));
    for (auto& [path, file] : files) {
      T3_TRY(file.isSubmodule()
                 ? commitSubmodule(top, path, change, fileAt(from.files, path), fileAt(to.files, path), file)
                 : Result<>());
    }
    if (files == head.files && !isMerging) {
      return std::nullopt;
    }
    T3_LET(tree, writeTree(top, files));
    const auto draft = runCommitHooksInSandbox(top, {tree, request_.message});
    if (!draft) {
      return commitFailure(top, draft.error());
    }
    T3_TRY(awaitIndexLock(top));
    T3_TRY(commitAs(git, *draft, to.head));
    if (const auto updated =
            updateIndex(git, to.head, change.isWhole ? Staging::Everything : Staging::CommittedPaths);
        !updated) {
      return fail(updated.error().code, "The commit is made, but the index of {} still lacks it. {}",
                  top.string(), updated.error().message);
    }
    // As with git, its failure changes nothing.
    std::ignore = runHookInSandbox(top, "post-commit", {});
    return git.commitOf("HEAD");
  }

private:
  /// HEAD's files with the change, and without the other work that the checkout has.
  [[nodiscard]] Result<FileTable> ontoHead(const Path& top, const Range& range, const StoredFiles& from,
                                           const StoredFiles& to, const FileTable& head) const {
    T3_LET(ours, to.head ? Result<std::string>(*to.head) : writeFiles(top, {}));
    T3_LET(merge, mergeSnapshots(top, range.from, ours, range.to, MergeOf::Content));
    T3_LET(merged, readFiles(top, merge.commit));
    T3_LET(first, readFiles(top, from.head));
    forgetWorkingState(merged.files);
    const std::set<std::string> conflicting(merge.conflicts.begin(), merge.conflicts.end());
    Names entangled;
    for (const std::string& path : differingPaths(from.files, to.files)) {
      const StoredFile* file = fileAt(to.files, path);
      const bool conflicts = conflicting.contains(cleanUtf8(path));
      // Where HEAD has moved on, it is an earlier state of this change that the rest conflicts with.
      const bool wasCommitted = !sameContent(fileAt(head, path), fileAt(first.files, path));
      if (sameContent(fileAt(head, path), file) || (conflicts && (wasCommitted || request_.force))) {
        setFile(merged.files, path, file);
      } else if (conflicts) {
        entangled.push_back(path);
      }
    }
    if (!entangled.empty()) {
      return fail(ErrorCode::NeedsForce,
                  "The thread changed lines that were not committed before it: {}. Add --force to commit "
                  "those files whole.",
                  listOfNames(entangled));
    }
    return std::move(merged.files);
  }

  Result<> commitSubmodule(const Path& top, const std::string& path, const Change& change,
                           const StoredFile* from, const StoredFile* to, StoredFile& file) {
    file.edits.clear();
    const bool hasEdits = to != nullptr && !to->edits.empty() && (change.isWhole || !sameContent(from, to));
    if (const auto folder = hasEdits ? submoduleAt(top, path) : std::nullopt) {
      const std::string& start =
          from != nullptr && from->isSubmodule() && !change.isWhole ? from->inside() : to->id;
      T3_LET(made, commit(*folder, {{start, to->edits}, change.isWhole}));
      file.id = made.value_or(file.id);
    }
    return {};
  }

  Result<> commitAs(const Runner& git, const CommitDraft& draft, const OptionalName& head) {
    record_ += joinWithNul({git.folder.string(), head.value_or("")});
    T3_TRY(replaceFile(request_.record, record_));
    const ScratchFile index(commitIndexOf(git.folder, request_.record));
    const Path own = index.path().parent_path() / "index";
    T3_TRY(pathExists(own) ? copyFile(own, index.path()) : Result<>());
    Runner staging = git;
    staging.variables["GIT_INDEX_FILE"] = index.path().string();
    T3_TRY(staging.run({"read-tree", "--reset", "-i", "--no-recurse-submodules", draft.tree}));
    T3_LET(now, git.commitOf("HEAD"));
    if (now != head) {
      return invalid("Someone has just committed in {}. Try again.", git.folder.string());
    }
    const auto made = staging.run({"commit", "--quiet", "--cleanup=whitespace", "--file=-"}, draft.message);
    return made ? made : commitFailure(git.folder, made.error());
  }

  const CommitRequest& request_;
  /// Each checkout in which a commit was begun, and its HEAD before that.
  std::string record_;
};

} // namespace

Result<OptionalName> commitChange(const CommitRequest& request) {
  if (trim(request.message).empty()) {
    return invalid("The commit message is blank. Write one.");
  }
  T3_LET(commit, Committer(request).commit(request.top, request.change));
  T3_TRY(removeTree(request.record));
  return std::move(commit);
}

Result<> finishCommit(const Path& record) {
  if (!pathExists(record)) {
    return {};
  }
  T3_LET(text, readFile(record, maxCommitRecordBytes));
  T3_TRY(endMarkedProcesses(commitMark, record.string()));
  const Names fields = splitAtNul(text);
  for (std::size_t at = 0; at + 1 < fields.size(); at += 2) {
    if (const Path top = fields[at]; gitFoldersOf(top)) {
      const ScratchFile index(commitIndexOf(top, record));
      const std::string& before = fields[at + 1];
      T3_TRY(updateIndex(committerIn(top, record), before.empty() ? OptionalName() : before,
                         Staging::CommittedPaths));
    }
  }
  return removeTree(record);
}

Result<> moveHead(const Path& top, const std::string& from, const std::string& to) {
  T3_LET(repository, Repository::open(top));
  T3_LET(head, repository.ask(&Backend::commitOf, "HEAD"));
  const Runner git =
      Runner{.folder = top}.with({"core.hooksPath=/dev/null", "core.fsmonitor=false"}).synced();
  if (head == from) {
    T3_TRY(
        patiently([&] { return git.run({"update-ref", "-m", "t3: merge the target", "HEAD", to, from}); }));
  }
  return head == from || head == to ? updateIndex(git, from, Staging::CommittedPaths) : Result<>();
}

} // namespace t3::git
