#include "names.hpp"
#include "stored_files.hpp"
#include "workbench.hpp"

#include "t3/base/text.hpp"
#include "t3/git/snapshots.hpp"

#include <algorithm>

namespace t3::git {
namespace {

bool isSubmodule(const StoredFile* file) {
  return file != nullptr && file->isSubmodule();
}

/// Merges one repository's files. Most paths have changed on one side only, and git is asked about the rest.
class Merger {
public:
  Merger(const Path& top, FileTable base, FileTable ours, FileTable theirs, MergeOf what)
      : git_(quietlyIn(top)), what_(what), base_(std::move(base)), ours_(std::move(ours)),
        theirs_(std::move(theirs)), merged_(ours_) {}

  Result<FileTable> run(Merge& outcome) {
    const Names changed = differingPaths(base_, theirs_);
    for (const std::string& path : changed) {
      T3_TRY(mergePath(path, outcome));
    }
    T3_TRY(contested_.empty() ? Result<>() : mergeContested(changed));
    for (const std::string& path : differingPaths(ours_, merged_)) {
      refuseFileAsFolder(path);
      mergePermissions(path);
    }
    for (const std::string& path : changed) {
      mergePermissions(path);
    }
    for (const std::string& path : conflicts_) {
      setFile(merged_, path, fileAt(ours_, path));
      outcome.conflicts.push_back(cleanUtf8(path));
    }
    return std::move(merged_);
  }

private:
  Result<> mergePath(const std::string& path, Merge& outcome) {
    const StoredFile* base = fileAt(base_, path);
    const StoredFile* ours = fileAt(ours_, path);
    const StoredFile* theirs = fileAt(theirs_, path);
    if (sameContent(base, theirs) || sameContent(ours, theirs)) {
      return {};
    }
    const bool isOrWasSubmodule = isSubmodule(base) || isSubmodule(ours) || isSubmodule(theirs);
    const bool staysSubmodule = isSubmodule(base) && isSubmodule(ours) && isSubmodule(theirs);
    if (const auto folder = staysSubmodule ? submoduleAt(git_.folder, path) : std::nullopt) {
      T3_LET(inner, mergeSnapshots(*folder, base->inside(), ours->inside(), theirs->inside(), what_));
      StoredFile& merged = merged_.at(path);
      merged.id = ours->id == base->id ? theirs->id : ours->id;
      merged.edits = inner.commit == merged.id ? "" : inner.commit;
      addBelow(cleanUtf8(path), inner.conflicts, outcome.conflicts);
      addBelow(cleanUtf8(path), inner.submodulesLeft, outcome.submodulesLeft);
    } else if (isOrWasSubmodule && what_ == MergeOf::WorkingFiles) {
      outcome.submodulesLeft.push_back(cleanUtf8(path));
    } else if (sameContent(base, ours)) {
      setFile(merged_, path, theirs);
    } else {
      (isOrWasSubmodule ? conflicts_ : contested_).insert(path);
    }
    return {};
  }

  [[nodiscard]] bool mergesRaw(const std::string& path) const {
    return contested_.contains(path) &&
           std::ranges::any_of(std::array{&base_, &ours_, &theirs_}, [&](const auto* side) {
             const StoredFile* file = fileAt(*side, path);
             return file != nullptr && !file->raw.empty();
           });
  }

  /// What git is given of one side: the paths that differ anywhere, which is enough to find renames.
  [[nodiscard]] Result<FileTable> excerpt(const FileTable& side, const std::set<std::string>& paths) const {
    FileTable files;
    for (const std::string& path : paths) {
      const StoredFile* file = fileAt(side, path);
      if (file == nullptr || file->isSubmodule()) {
        continue;
      }
      StoredFile& given = files[path] = *file;
      if (file->isRegular() && mergesRaw(path) && file->raw.empty()) {
        T3_LET(bytes, git_.bytes({"cat-file", "--filters", "--path=" + path, file->id}));
        T3_LET(blob, git_.text({"hash-object", "-w", "--no-filters", "--stdin"}, bytes));
        given.id = blob;
      } else if (file->isRegular() && mergesRaw(path)) {
        given.id = file->raw;
      }
    }
    return files;
  }

  [[nodiscard]] Result<std::string> commitOf(const FileTable& files, const Names& parents) const {
    T3_LET(tree, writeTree(git_.folder, files));
    return commitTree(git_, tree, parents, "t3: merge");
  }

  Result<> mergeContested(const Names& changed) {
    std::set<std::string> paths(changed.begin(), changed.end());
    std::ranges::move(differingPaths(base_, ours_), std::inserter(paths, paths.end()));
    T3_LET(base, excerpt(base_, paths));
    T3_LET(ours, excerpt(ours_, paths));
    T3_LET(theirs, excerpt(theirs_, paths));
    // Before git 2.40 the base cannot be named, so the three trees get a history of their own.
    T3_LET(root, commitOf(base, {}));
    T3_LET(left, commitOf(ours, {root}));
    T3_LET(right, commitOf(theirs, {root}));
    // An excerpt cannot tell whether a whole folder was renamed.
    const Runner git = git_.with({"merge.directoryRenames=false", "merge.renormalize=false"});
    T3_LET(
        finished,
        git.finish({"merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", left, right}, "", 1));
    const Names fields = splitAtNul(finished.output);
    if (fields.empty()) {
      return gitFailure(finished);
    }
    conflicts_.insert(fields.begin() + 1, std::find(fields.begin(), fields.end(), ""));
    if (!finished.status.succeeded() && conflicts_.empty()) {
      conflicts_ = contested_;
    }
    T3_LET(commit, commitTree(git_, fields.front(), {}, "t3: merge"));
    T3_LET(result, readFiles(git_.folder, commit));
    for (const std::string& path : paths) {
      if (!isSubmodule(fileAt(merged_, path)) && !isSubmodule(fileAt(theirs_, path))) {
        takeMerged(path, fileAt(result.files, path));
      }
    }
    return {};
  }

  void takeMerged(const std::string& path, const StoredFile* file) {
    const StoredFile* known = fileAt(merged_, path);
    const bool isKnown =
        file != nullptr && known != nullptr && known->mode == file->mode && known->id == file->id;
    if (file == nullptr) {
      merged_.erase(path);
    } else if (mergesRaw(path) && file->isRegular()) {
      merged_[path] = {.mode = file->mode, .id = file->id, .raw = file->id};
    } else if (!isKnown && known != nullptr && !known->raw.empty()) {
      // Through a rename, git has merged into a file without the bytes that its filter drops.
      conflicts_.insert(path);
    } else if (!isKnown) {
      merged_[path] = *file;
    }
  }

  void refuseFileAsFolder(const std::string& path) {
    const auto below = merged_.lower_bound(path + "/");
    const auto isFile = [&](const std::string& folder) { return merged_.contains(folder); };
    if (merged_.contains(path) && !ours_.contains(path) &&
        (std::ranges::any_of(foldersAbove(path), isFile) ||
         (below != merged_.end() && below->first.starts_with(path + "/")))) {
      conflicts_.insert(path);
    }
  }

  void mergePermissions(const std::string& path) {
    const auto merged = merged_.find(path);
    if (merged == merged_.end() || !merged->second.isRegular()) {
      return;
    }
    const auto of = [&](const FileTable& side) {
      const StoredFile* file = fileAt(side, path);
      return file != nullptr ? file->permissions : std::nullopt;
    };
    const auto [base, ours, theirs] = std::tuple(of(base_), of(ours_), of(theirs_));
    const std::uint32_t mode = merged->second.mode;
    merged->second.permissions = !ours || (theirs && ours == base) ? theirs
                                 : ours_.at(path).mode == mode     ? ours
                                                                   : permissionsFor(mode, *ours);
  }

  Runner git_;
  MergeOf what_;
  FileTable base_;
  FileTable ours_;
  FileTable theirs_;
  FileTable merged_;
  /// Both sides have changed these.
  std::set<std::string> contested_;
  std::set<std::string> conflicts_;
};

} // namespace

Result<Merge> mergeSnapshots(const Path& top, const std::string& base, const std::string& ours,
                             const std::string& theirs, MergeOf what) {
  if (base == theirs) {
    return Merge{.commit = ours};
  }
  T3_LET(baseFiles, readFiles(top, base));
  T3_LET(stored, readFiles(top, ours));
  T3_LET(theirFiles, readFiles(top, theirs));
  if (what == MergeOf::Content) {
    for (StoredFiles* side : {&baseFiles, &stored, &theirFiles}) {
      forgetWorkingState(side->files);
    }
  }
  Merge merge;
  T3_LET(files,
         Merger(top, std::move(baseFiles.files), std::move(stored.files), theirFiles.files, what).run(merge));
  // So that a submodule can come to be at a commit, with no edits.
  const bool isTheirs =
      theirFiles.head == theirs &&
      std::ranges::all_of(differingPaths(files, theirFiles.files), [&](const std::string& path) {
        return sameContent(fileAt(files, path), fileAt(theirFiles.files, path));
      });
  stored.files = std::move(files);
  stored.leftOut.merge(theirFiles.leftOut);
  stored.folders.merge(theirFiles.folders);
  T3_LET(commit, isTheirs ? Result<std::string>(theirs) : writeFiles(top, stored));
  merge.commit = std::move(commit);
  return merge;
}

Result<> shareSubmoduleObjects(const Path& source, const Path& top, const Range& range) {
  T3_LET(from, readFiles(source, range.from));
  T3_LET(to, readFiles(source, range.to));
  for (const std::string& path : differingPaths(from.files, to.files)) {
    const StoredFile* before = fileAt(from.files, path);
    const StoredFile* after = fileAt(to.files, path);
    const auto giver = isSubmodule(before) && isSubmodule(after) ? submoduleAt(source, path) : std::nullopt;
    if (const auto taker = giver ? submoduleAt(top, path) : std::nullopt) {
      T3_TRY(quietlyIn(*taker)
                 .with({"protocol.file.allow=always", "protocol.version=2"})
                 .run({"fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc",
                       "--no-recurse-submodules", giver->string(), before->inside(), after->inside(),
                       after->id}));
      T3_TRY(shareSubmoduleObjects(*giver, *taker, {before->inside(), after->inside()}));
    }
  }
  return {};
}

} // namespace t3::git
