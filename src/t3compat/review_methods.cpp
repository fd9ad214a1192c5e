// The diffs of a folder, whichever threads work in it.

#include "handlers.hpp"

#include "t3/base/hash.hpp"
#include "t3/base/text.hpp"
#include "t3/git/branches.hpp"
#include "t3/git/changes.hpp"
#include "t3/git/landing.hpp"
#include "t3/git/switching.hpp"
#include "t3/workflows/projects.hpp"

namespace t3::t3compat {
namespace {

constexpr std::size_t maxPreviewBytes = 2U << 20U;
constexpr std::size_t maxContentBytes = 2U << 20U;

enum class DiffKind { WorkingTree, BranchRange };
T3_ENUM_NAMES(DiffKind, "working-tree", "branch-range")
enum class FileChangeType { Change, RenamePure, RenameChanged, New, Deleted };
T3_ENUM_NAMES(FileChangeType, "change", "rename-pure", "rename-changed", "new", "deleted")

T3_RECORD(DiffSource,
  (DiffKind, id) (DiffKind, kind) (string, title) (Nullable<string>, baseRef) (Nullable<string>, headRef)
  (string, diff) (string, diffHash) (bool, truncated));

struct GetDiffPreview {
  static constexpr Spec spec{.name = "review.getDiffPreview",
                             .summary =
                                 "Gives a folder's uncommitted changes, and the commits of its branch.",
                             .right = Right::Read,
                             .form = Form::Method};
  T3_RECORD(Args, (string, cwd, trimmed()) (optional<string>, baseRef, trimmed(1024)) (bool, ignoreWhitespace));
  T3_RECORD(Result, (string, cwd) (Time, generatedAt) (vector<DiffSource>, sources));
};

struct GetDiffContents {
  static constexpr Spec spec{.name = "review.getDiffFileContents",
                             .summary = "Gives both sides of a file in such a diff.",
                             .right = Right::Read,
                             .form = Form::Method};
  T3_RECORD(Args,
    (string, cwd, trimmed()) (DiffKind, sourceKind) (FileChangeType, changeType)
    (optional<string>, baseRef, trimmed(1024)) (optional<string>, headRef, trimmed(1024))
    (string, oldPath, trimmed()) (string, newPath, trimmed()));
  T3_RECORD(Result, (string, oldContents) (string, newContents));
};

struct GetBranchCommits : JsonMethod<GetDiffPreview::Args> {
  static constexpr Spec spec =
      method("review.getBranchCommits", "Lists the commits of a folder's branch.", Right::Read);
};

// All but the handlers at the end block.

/// From HEAD to the files, without those that are ignored.
Result<git::Range> uncommittedRange(const Path& top) {
  T3_LET(snapshot, git::capture(top));
  if (!snapshot.head) {
    return invalid("The repository has no commit to compare its files with. Make the first one.");
  }
  return git::Range{*snapshot.head, snapshot.commit};
}

/// From where `head` left the base.
Result<git::Range> committedRange(const Path& top, const git::Base& base, const std::string& head) {
  T3_LET(branches, git::listBranches(top));
  if (findBy(branches.all, base.ref, &git::Branch::name) != nullptr) {
    T3_LET(start, git::mergeBase(top, head, {base.ref, base.commit}));
    return git::Range{start, head};
  }
  T3_LET(isBehind, git::isAncestor(top, base.commit, head));
  if (!isBehind) {
    return invalid("{} is no branch, and HEAD does not descend from it. Name a branch.", base.ref);
  }
  return git::Range{base.commit, head};
}

Result<> addPatch(DiffSource& source, const Path& top, git::Range range, bool ignoreWhitespace) {
  range.ignoreWhitespace = ignoreWhitespace;
  T3_LET(patch, range.from == range.to ? git::Patch{} : git::patch(top, range, maxPreviewBytes));
  source.id = source.kind;
  source.diff = std::move(patch.text);
  source.diffHash = toHex(sha256(source.diff));
  source.truncated = patch.truncated;
  return {};
}

Result<std::vector<DiffSource>> diffSources(const Path& folder, const GetDiffPreview::Args& args) {
  T3_LET(checkout, git::locate(folder));
  if (!checkout) {
    return std::vector<DiffSource>();
  }
  const Path& top = checkout->top;
  T3_LET(uncommitted, uncommittedRange(top));
  DiffSource files{.kind = DiffKind::WorkingTree, .title = "Uncommitted changes", .baseRef = "HEAD"};
  T3_TRY(addPatch(files, top, uncommitted, args.ignoreWhitespace));

  // A repository need not have a default branch.
  const auto base = git::resolveBase(top, {args.baseRef});
  if (!base && args.baseRef) {
    return std::unexpected(base.error());
  }
  const std::string& head = uncommitted.from;
  T3_LET(committed, base ? committedRange(top, *base, head) : git::Range{head, head});
  DiffSource commits{
      .kind = DiffKind::BranchRange, .title = "Commits", .headRef = checkout->branch.value_or(head)};
  if (base) {
    commits.title += " since " + base->ref;
    commits.baseRef = base->ref;
  }
  T3_TRY(addPatch(commits, top, committed, args.ignoreWhitespace));
  return std::vector{std::move(files), std::move(commits)};
}

Result<git::Range> rangeOfSource(const Path& top, const GetDiffContents::Args& args) {
  if (args.sourceKind == DiffKind::WorkingTree) {
    return uncommittedRange(top);
  }
  T3_LET(base, git::resolveBase(top, {args.baseRef}));
  T3_LET(head, git::resolveBase(top, {args.headRef.value_or("HEAD")}));
  return committedRange(top, base, head.commit);
}

Result<std::string> textAtCommit(const Path& top, const std::string& commit, const std::string& path) {
  T3_LET(content, git::contentAt(top, commit, path));
  if (content && (content->size() > maxContentBytes || content->contains('\0'))) {
    return invalid("{} is binary, or larger than 2 MiB. Open it in the checkout.", ellipsize(path, 200));
  }
  return cleanUtf8(content.value_or(""));
}

/// Both sides come from git's objects, so no link is followed and no ignored file is read.
Result<GetDiffContents::Result> diffContents(const Path& folder, const GetDiffContents::Args& args) {
  T3_LET(checkout, git::locate(folder));
  if (!checkout) {
    return invalid("The folder is in no git repository, so it has no diff.");
  }
  const Path& top = checkout->top;
  T3_LET(range, rangeOfSource(top, args));
  T3_LET(changed, git::changedFiles(top, range));
  const auto side = [&](const std::string& commit, const std::string& path) -> Result<std::string> {
    const auto isIt = [&](const git::ChangedFile& file) { return file.path == path || file.oldPath == path; };
    if (std::ranges::none_of(changed, isIt)) {
      return invalid("{} is not in that diff. Read the diff again.", ellipsize(oneLine(path), 200));
    }
    return textAtCommit(top, commit, path);
  };
  T3_LET(before, args.changeType == FileChangeType::New ? std::string() : side(range.from, args.oldPath));
  T3_LET(after, args.changeType == FileChangeType::Deleted ? std::string() : side(range.to, args.newPath));
  return GetDiffContents::Result{std::move(before), std::move(after)};
}

Result<Json> branchCommits(const Path& folder, const std::optional<std::string>& baseRef) {
  constexpr std::size_t most = 200;
  T3_LET(head, git::resolveBase(folder, {"HEAD"}));
  T3_LET(base, git::resolveBase(folder, {baseRef}));
  T3_LET(commits, git::commitsIn(folder, {base.commit, head.commit}, most + 1));
  Json result = objectWith("commits", Json::array());
  result["truncated"] = commits.size() > most;
  for (const git::LoggedCommit& commit : commits | std::views::take(most)) {
    Json& record = result["commits"].emplace_back(objectWith("sha", commit.id));
    record["subject"] = commit.subject;
    record["committedAt"] = commit.time;
  }
  return result;
}

Reply<GetBranchCommits> getBranchCommits(Call& call, const GetDiffPreview::Args& args) {
  T3_CO_LET(folder, co_await folderOfProject(call.engine, args.cwd));
  co_return co_await call.engine.loop().runGit(engine::GitPool::Lookups, folder,
                                               [&] { return branchCommits(folder, args.baseRef); });
}

Reply<GetDiffPreview> getDiffPreview(Call& call, const GetDiffPreview::Args& args) {
  T3_CO_LET(folder, co_await folderOfProject(call.engine, args.cwd));
  T3_CO_LET(sources, co_await call.engine.loop().runGit(engine::GitPool::Files, folder,
                                                        [&] { return diffSources(folder, args); }));
  co_return GetDiffPreview::Result{args.cwd, currentTime(), std::move(sources)};
}

Reply<GetDiffContents> getDiffContents(Call& call, const GetDiffContents::Args& args) {
  T3_CO_LET(folder, co_await folderOfProject(call.engine, args.cwd));
  co_return co_await call.engine.loop().runGit(engine::GitPool::Files, folder,
                                               [&] { return diffContents(folder, args); });
}

} // namespace

Handlers reviewMethods() {
  return {serve<GetDiffPreview, getDiffPreview>(), serve<GetDiffContents, getDiffContents>(),
          serve<GetBranchCommits, getBranchCommits>()};
}

} // namespace t3::t3compat
