#include "trial_merger.hpp"

#include "../repository.hpp"
#include "../runner.hpp"

#include "t3/base/ranges.hpp"
#include "t3/base/text.hpp"

#include <git2/sys/mempack.h>

namespace t3::git {
namespace {

using TreeEntryHandle = Handle<git_tree_entry, git_tree_entry_free>;

/// From here on, the objects that libgit2 writes last only as long as the repository's handle.
Result<> writeToMemory(git_repository* repository) {
  constexpr int aboveAllOthers = 1000;
  Handle<git_odb, git_odb_free> objects;
  git_odb_backend* memory = nullptr;
  T3_TRY(check(git_repository_odb(Into(objects), repository)));
  T3_TRY(check(git_mempack_new(&memory)));
  return check(git_odb_add_backend(objects.get(), memory, aboveAllOthers));
}

Result<TreeHandle> treeWithId(git_repository* repository, const git_oid& id) {
  TreeHandle tree;
  T3_TRY(check(git_tree_lookup(Into(tree), repository, &id)));
  return tree;
}

Result<TreeHandle> rootTreeOf(git_repository* repository, const std::string& commit) {
  git_oid id{};
  Handle<git_commit, git_commit_free> found;
  T3_TRY(check(git_oid_fromstr(&id, commit.c_str())));
  T3_TRY(check(git_commit_lookup(Into(found), repository, &id)));
  return treeWithId(repository, *git_commit_tree_id(found.get()));
}

/// libgit2's own diff also walks the folders that are the same in both.
class TreeComparison {
public:
  explicit TreeComparison(git_repository* repository) : repository_(repository) {}

  Result<TrialMerger::Paths> run(const std::string& from, const std::string& to) {
    T3_LET(before, rootTreeOf(repository_, from));
    T3_LET(after, rootTreeOf(repository_, to));
    for (unseen_.push_back({"", std::move(before), std::move(after)}); !unseen_.empty();) {
      const Folder folder = std::move(unseen_.back());
      unseen_.pop_back();
      T3_TRY(compareFolder(folder));
    }
    return std::move(paths_);
  }

private:
  /// A tree is null on the side that has no such folder.
  struct Folder {
    std::string prefix;
    TreeHandle before;
    TreeHandle after;
  };

  static bool isTree(const git_tree_entry* entry) {
    return entry != nullptr && git_tree_entry_type(entry) == GIT_OBJECT_TREE;
  }

  static const git_tree_entry* namesake(const TreeHandle& tree, const git_tree_entry* entry) {
    return tree ? git_tree_entry_byname(tree.get(), git_tree_entry_name(entry)) : nullptr;
  }

  Result<> compareFolder(const Folder& folder) {
    for (std::size_t at = 0; folder.before && at < git_tree_entrycount(folder.before.get()); ++at) {
      const git_tree_entry* before = git_tree_entry_byindex(folder.before.get(), at);
      const git_tree_entry* after = namesake(folder.after, before);
      if (after == nullptr || git_oid_equal(git_tree_entry_id(before), git_tree_entry_id(after)) == 0 ||
          git_tree_entry_filemode(before) != git_tree_entry_filemode(after)) {
        T3_TRY(note(folder.prefix + git_tree_entry_name(before), before, after));
      }
    }
    for (std::size_t at = 0; folder.after && at < git_tree_entrycount(folder.after.get()); ++at) {
      if (const git_tree_entry* after = git_tree_entry_byindex(folder.after.get(), at);
          namesake(folder.before, after) == nullptr) {
        T3_TRY(note(folder.prefix + git_tree_entry_name(after), nullptr, after));
      }
    }
    return {};
  }

  Result<> note(const std::string& path, const git_tree_entry* before, const git_tree_entry* after) {
    if (const bool isFile = after != nullptr && !isTree(after);
        isFile || (before != nullptr && !isTree(before))) {
      paths_.emplace(path, isFile);
    }
    if (isTree(before) || isTree(after)) {
      T3_LET(older, isTree(before) ? treeWithId(repository_, *git_tree_entry_id(before)) : TreeHandle());
      T3_LET(newer, isTree(after) ? treeWithId(repository_, *git_tree_entry_id(after)) : TreeHandle());
      unseen_.push_back({path + "/", std::move(older), std::move(newer)});
    }
    return {};
  }

  git_repository* repository_;
  std::vector<Folder> unseen_;
  TrialMerger::Paths paths_;
};

/// The commit's tree, or one that has only these of its paths. Null if it has none of them.
Result<TreeHandle> excerptOf(git_repository* repository, const std::string& commit,
                             const std::optional<Names>& only) {
  T3_LET(whole, rootTreeOf(repository, commit));
  if (!only) {
    return std::move(whole);
  }
  std::vector<git_tree_update> updates;
  for (const std::string& path : *only) {
    TreeEntryHandle entry;
    const int code = git_tree_entry_bypath(Into(entry), whole.get(), path.c_str());
    if (code != GIT_ENOTFOUND) {
      T3_TRY(check(code));
      updates.push_back({GIT_TREE_UPDATE_UPSERT, *git_tree_entry_id(entry.get()),
                         git_tree_entry_filemode(entry.get()), path.c_str()});
    }
  }
  if (updates.empty()) {
    return TreeHandle();
  }
  git_oid id{};
  T3_TRY(check(git_tree_create_updated(&id, repository, nullptr, updates.size(), updates.data())));
  return treeWithId(repository, id);
}

Result<std::set<std::string>> conflictsInMemory(git_repository* repository,
                                                const std::array<std::string, 3>& commits,
                                                const std::optional<Names>& only) {
  T3_LET(base, excerptOf(repository, commits[0], only));
  T3_LET(ours, excerptOf(repository, commits[1], only));
  T3_LET(theirs, excerptOf(repository, commits[2], only));
  git_merge_options options{};
  T3_TRY(check(git_merge_options_init(&options, GIT_MERGE_OPTIONS_VERSION)));
  options.flags |= GIT_MERGE_SKIP_REUC;
  Handle<git_index, git_index_free> merged;
  T3_TRY(check(git_merge_trees(Into(merged), repository, base.get(), ours.get(), theirs.get(), &options)));
  std::set<std::string> paths;
  for (std::size_t at = 0; at < git_index_entrycount(merged.get()); ++at) {
    if (const git_index_entry* entry = git_index_get_byindex(merged.get(), at);
        git_index_entry_is_conflict(entry) != 0) {
      paths.insert(cleanUtf8(entry->path));
    }
  }
  return paths;
}

} // namespace

git_repository* TrialMerger::library() {
  if (!library_) {
    RepositoryHandle opened = openIfLibraryCanRead(folder_);
    library_ = opened && writeToMemory(opened.get()) ? std::move(opened) : RepositoryHandle();
  }
  return library_->get();
}

Result<TrialMerger::Paths> TrialMerger::pathsBetween(const std::string& from, const std::string& to) {
  if (library() != nullptr) {
    if (auto paths = TreeComparison(library()).run(from, to)) {
      return paths;
    }
  }
  T3_LET(fields, Runner{.folder = folder_}.quiet().fields(
                     {"diff-tree", "-r", "-z", "--no-renames", "--name-status", from, to}));
  Paths paths;
  for (std::size_t at = 0; at + 1 < fields.size(); at += 2) {
    paths.emplace(fields[at + 1], fields[at] != "D");
  }
  return paths;
}

Result<std::set<std::string>> TrialMerger::conflicts(const std::string& base, const std::string& ours,
                                                     const std::string& theirs,
                                                     const std::optional<Names>& only) {
  if (library() != nullptr) {
    if (auto paths = conflictsInMemory(library(), {base, ours, theirs}, only)) {
      return paths;
    }
  }
  T3_LET(merge, mergeSnapshots(folder_, base, ours, theirs, MergeOf::Content));
  return std::set(merge.conflicts.begin(), merge.conflicts.end());
}

} // namespace t3::git
