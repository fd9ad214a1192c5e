#pragma once

// The files, branches and git status of a thread's folder, or else of a project's.

#include "t3/contract/common.hpp"

namespace t3::contract {

T3_RECORD(ThreadOrProject,
  (optional<string>, threadId, namesThread) (optional<string>, projectId, namesProject));

struct FileSearchIn {
  static constexpr Spec spec{"file_search",
                             "Finds files of a thread's folder, or else a project's, by part of their paths.",
                             Right::Read};
  T3_RECORD(Args, (ThreadOrProject, where, inlined) (string, query) (Int, limit, pageOf(200), 20));
  T3_RECORD(Result, (vector<string>, files));
};

enum class RefKind { All, Local, Remote };
T3_ENUM_NAMES(RefKind, "all", "local", "remote")

T3_RECORD(RefQuery,
  (string, query, anId.about("Part of the name, in any case."), "")
  (optional<Int>, cursor, aCursor)
  (Int, limit, pageOf(200), 100)
  (RefKind, refKind, any, RefKind::All)
  (bool, includeMatchingRemoteRefs, about("Also list origin's branches that exist here too.")));

T3_RECORD(RefView,
  (string, name) (bool, isRemote) (bool, current) (bool, isDefault) (Nullable<string>, worktreePath)
  (optional<string>, remoteName));

struct RefList {
  static constexpr Spec spec{
      "t3_worktree_list",
      "Lists the branches of a thread's or a project's repository, and where each is checked out.",
      Right::Read, Agents::Any};
  T3_RECORD(Args, (ThreadOrProject, where, inlined) (RefQuery, filter, inlined));
  T3_RECORD(Result,
    (vector<RefView>, refs) (bool, isRepo) (bool, hasPrimaryRemote) (Nullable<Int>, nextCursor)
    (Int, totalCount));
};

T3_RECORD(UncommittedFile, (string, path) (string, kind) (Int, insertions) (Int, deletions));
/// The totals count the files that are past the limit too.
T3_RECORD(WorkingTree, (vector<UncommittedFile>, files) (Int, insertions) (Int, deletions));
T3_RECORD(LocalStatus,
  (bool, isRepo) (bool, hasPrimaryRemote) (bool, isDefaultRef) (Nullable<string>, refName)
  (bool, hasWorkingTreeChanges) (WorkingTree, workingTree));
T3_RECORD(RemoteStatus,
  (bool, hasUpstream) (Int, aheadCount) (Int, behindCount) (Nullable<Json>, pr, anyObject));

struct VcsStatus {
  static constexpr Spec spec{
      "vcs_status", "Reads the branch and the uncommitted changes of a thread's or a project's folder.",
      Right::Read, Agents::Shell};
  using Args = ThreadOrProject;
  T3_RECORD(Result, (LocalStatus, local, inlined) (RemoteStatus, remote, inlined));
};

} // namespace t3::contract
