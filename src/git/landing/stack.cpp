// The commits that put a change on a branch, or that branch into a worktree.

#include "stack.hpp"

#include "../names.hpp"
#include "../repository.hpp"
#include "../sandbox/commands.hpp"
#include "../stored_files.hpp"

#include "t3/base/ranges.hpp"
#include "t3/base/text.hpp"
#include "t3/git/changes.hpp"
#include "t3/git/landing.hpp"

namespace t3::git {
namespace {

/// Past this, a rebase takes too long to be worth it.
constexpr std::size_t maxReplayedCommits = 1000;

struct MergedTree {
  /// It has markers in the files that conflict.
  std::string tree;
  Names conflicts;
};

Result<std::string> treeOfCommit(const Runner& git, const std::string& commit) {
  T3_LET(read, readSnapshot(git.folder, commit));
  return read.tree;
}

Result<MergedTree> mergeCommits(const Runner& git, const std::string& ours, const std::string& theirs) {
  T3_LET(finished,
         git.synced().finish(
             {"merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs}, "", 1));
  const Names fields = splitAtNul(finished.output);
  if (fields.empty()) {
    return gitFailure(finished);
  }
  MergedTree merged{
      fields.front(),
      mapped(Names(fields.begin() + 1, std::find(fields.begin(), fields.end(), "")), cleanUtf8)};
  if (!finished.status.succeeded() && merged.conflicts.empty()) {
    merged.conflicts.emplace_back("a folder that was renamed");
  }
  return merged;
}

/// Puts what changed in `change` on `onto`, whatever their history.
Result<MergedTree> applyRange(const Runner& git, const std::string& onto, const Range& change) {
  T3_LET(base, treeOfCommit(git, change.from));
  T3_LET(ours, treeOfCommit(git, onto));
  T3_LET(theirs, treeOfCommit(git, change.to));
  if (base == ours || base == theirs) {
    return MergedTree{base == ours ? theirs : ours};
  }
  // Before git 2.40 the base cannot be named, so the two sides get it as their parent.
  T3_LET(left, commitTree(git, ours, {change.from}, "t3: merge"));
  T3_LET(right, commitTree(git, theirs, {change.from}, "t3: merge"));
  return mergeCommits(git, left, right);
}

Result<std::string> commitAsUser(const Runner& git, const CommitDraft& draft, const Names& parents) {
  T3_LET(signs, git.lookUp({"config", "--type=bool", "commit.gpgSign"}));
  Names arguments{"commit-tree", signs == "true" ? "--gpg-sign" : "--no-gpg-sign", draft.tree};
  for (const std::string& parent : parents) {
    arguments.insert(arguments.end(), {"-p", parent});
  }
  const auto made = git.synced().text(arguments, std::string(trim(draft.message)) + "\n");
  return made ? made : invalid("Committing failed: {} Fix that, then land again.", made.error().message);
}

class Stacker {
public:
  Stacker(const Stacking& stacking, const Path& top) : stacking_(stacking), git_{.folder = top} {}

  [[nodiscard]] Result<Stacked> squash(const std::string& tip, const Range& change) const {
    T3_LET(merged, applyRange(git_, tip, change));
    T3_LET(before, treeOfCommit(git_, tip));
    if (!merged.conflicts.empty() || merged.tree == before) {
      return Stacked{.conflicts = std::move(merged.conflicts)};
    }
    return commit(git_, {merged.tree, stacking_.message + "\n"}, {tip});
  }

  [[nodiscard]] Result<Stacked> rebase(const std::string& tip) const {
    const Range& change = stacking_.change;
    T3_LET(listing,
           git_.text({"rev-list", "--reverse", "--parents", change.from + ".." + stacking_.head, "--"}));
    const Names lines = splitLines(listing);
    std::string last = change.from;
    OptionalName onto = onlyIf(lines.size() <= maxReplayedCommits, tip);
    for (auto line = lines.begin(); onto && line != lines.end(); ++line) {
      const Names ids = splitLines(*line, ' ');
      T3_LET(next, ids.size() == 2 && ids[1] == last ? replay(*onto, {last, ids[0]}) : Stacked{});
      // A later commit may put right what a hook has refused.
      onto = std::move(next.commit);
      last = ids[0];
    }
    T3_LET(rest, onto ? squash(*onto, {last, change.to}) : Stacked{});
    if (!onto || !rest.conflicts.empty()) {
      return squash(tip, change);
    }
    return rest.commit || rest.refusal || onto == tip ? rest : Stacked{onto};
  }

  [[nodiscard]] Result<Stacked> merge(const std::string& tip) const {
    T3_LET(hasBase, isAncestor(git_.folder, stacking_.change.from, tip));
    if (!hasBase) {
      return squash(tip, stacking_.change);
    }
    T3_LET(rest, squash(stacking_.head, {stacking_.head, stacking_.change.to}));
    if (rest.refusal) {
      return rest;
    }
    const std::string work = rest.commit.value_or(stacking_.head);
    T3_LET(merged, mergeCommits(git_, tip, work));
    T3_LET(before, treeOfCommit(git_, tip));
    if (!merged.conflicts.empty() || merged.tree == before) {
      return Stacked{.conflicts = std::move(merged.conflicts)};
    }
    return commit(git_, {merged.tree, "Merge: " + stacking_.message + "\n"}, {tip, work});
  }

private:
  /// The hooks see it as staged on its first parent.
  [[nodiscard]] Result<Stacked> commit(const Runner& git, CommitDraft draft, const Names& parents) const {
    if (const auto& candidate = stacking_.hooksIn) {
      T3_TRY(checkOutCandidate(git_.folder, *candidate, parents.front()));
      T3_TRY(
          quietlyIn(*candidate).run({"read-tree", "--reset", "-u", "--no-recurse-submodules", draft.tree}));
      auto hooked = runCommitHooks(*candidate, draft);
      if (!hooked) {
        return Stacked{.refusal = hooked.error().message};
      }
      draft = std::move(*hooked);
    }
    T3_LET(made, commitAsUser(git, draft, parents));
    return Stacked{made};
  }

  /// One of the change's own commits, with its author and message. No commit if it conflicts.
  [[nodiscard]] Result<Stacked> replay(const std::string& onto, const Range& own) const {
    T3_LET(merged, applyRange(git_, onto, own));
    T3_LET(before, treeOfCommit(git_, onto));
    if (!merged.conflicts.empty() || merged.tree == before) {
      return Stacked{onlyIf(merged.conflicts.empty(), onto)};
    }
    T3_LET(fields, git_.fields({"log", "-1", "-z", "--no-show-signature", "--date=raw",
                                "--format=%an%x00%ae%x00%ad%x00%B", own.to, "--"}));
    fields.resize(4);
    Runner asAuthor = git_;
    asAuthor.variables = {
        {"GIT_AUTHOR_NAME", fields[0]}, {"GIT_AUTHOR_EMAIL", fields[1]}, {"GIT_AUTHOR_DATE", fields[2]}};
    return commit(asAuthor, {merged.tree, fields[3]}, {onto});
  }

  const Stacking& stacking_;
  Runner git_;
};

} // namespace

Result<Names> conflictsOnto(const Runner& git, const std::string& onto, const Range& change) {
  T3_LET(merged, applyRange(git, onto, change));
  return std::move(merged.conflicts);
}

Result<Stacked> stackChange(const Stacking& stacking, const std::string& tip) {
  T3_LET(repository, Repository::open(stacking.repository));
  const Stacker stacker(stacking, repository.checkout().top);
  return stacking.history == History::Rebase  ? stacker.rebase(tip)
         : stacking.history == History::Merge ? stacker.merge(tip)
                                              : stacker.squash(tip, stacking.change);
}

Result<Hooks> hooksOf(const Path& checkout) {
  T3_LET(names, installedHooks(checkout));
  return Hooks{std::ranges::find_first_of(names, commitHooks) != names.end(),
               std::ranges::count(names, "pre-push") > 0};
}

Result<std::string> headWithTip(const Path& top, const std::string& head, const std::string& tip) {
  T3_LET(hasTip, isAncestor(top, tip, head));
  T3_LET(isBehind, hasTip ? false : isAncestor(top, head, tip));
  if (hasTip || isBehind) {
    return hasTip ? head : tip;
  }
  // No commit gets markers: where the two conflict it has the target's side, and the working files the rest.
  const Runner git = quietlyIn(top);
  T3_LET(base, git.text({"merge-base", head, tip}));
  T3_LET(merged, mergeSnapshots(top, base, tip, head, MergeOf::Content));
  T3_LET(tree, treeOfCommit(git, merged.commit));
  return commitAsUser(git, {tree, "Merge the target branch"}, {head, tip});
}

Result<Merge> mergeWithMarkers(const Path& top, const std::string& base, const std::string& ours,
                               const std::string& theirs) {
  T3_LET(merge, mergeSnapshots(top, base, ours, theirs, MergeOf::WorkingFiles));
  if (merge.conflicts.empty()) {
    return std::move(merge);
  }
  const Runner git = quietlyIn(top);
  T3_LET(marked, applyRange(git, ours, {base, theirs}));
  std::set<std::string> paths;
  std::ranges::copy_if(marked.conflicts, std::inserter(paths, paths.end()), [&](const std::string& path) {
    return std::ranges::count(merge.conflicts, path) > 0;
  });
  T3_LET(source, commitTree(git, marked.tree, {}, "t3: merge"));
  T3_LET(files, withFilesOf(top, merge.commit, source, paths));
  merge.commit = std::move(files);
  return std::move(merge);
}

} // namespace t3::git
