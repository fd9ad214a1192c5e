// Which branch a change is for, where that is, and whether the change can go there.

#include "../base.hpp"
#include "../hidden_refs.hpp"
#include "../names.hpp"
#include "../push.hpp"
#include "../remote.hpp"
#include "../stored_files.hpp"
#include "mark.hpp"

#include "t3/base/ranges.hpp"
#include "t3/base/text.hpp"
#include "t3/git/landing.hpp"

namespace t3::git {
namespace {

constexpr Duration fetchTimeout = std::chrono::minutes(2);
constexpr const char* markerPattern = "^(<{7}|>{7})( |$)";

Result<OptionalName> trackedTip(const Repository& repository, const std::string& branch) {
  T3_LET(ref, trackingRefOf(repository, branch));
  return ref ? repository.ask(&Backend::commitOf, *ref) : OptionalName();
}

Result<OptionalName> tipIn(const Repository& repository, const std::string& branch) {
  if (!isValidRef(branch) || branch.starts_with('-') || branch == "HEAD") {
    return std::nullopt;
  }
  T3_LET(local, repository.ask(&Backend::commitOf, branchPrefix + branch));
  return local ? local : trackedTip(repository, branch);
}

/// The local name of the branch that "main", "origin/main" or a full ref means.
Result<OptionalName> branchMeantBy(const Repository& repository, const std::string& ref) {
  const std::string name = after(branchPrefix, ref).value_or(after("refs/remotes/", ref).value_or(ref));
  T3_LET(forked, name.contains('/') ? forkedDefault(repository) : std::nullopt);
  if (forked && name == forked->remote + "/" + forked->branch) {
    return forked->local;
  }
  T3_LET(remotes, repository.ask(&Backend::remotes));
  Names candidates{name};
  for (const std::string& remote : remotes) {
    if (auto local = after(remote + "/", name)) {
      candidates.push_back(std::move(*local));
    }
  }
  for (const std::string& candidate : candidates) {
    T3_LET(tip, tipIn(repository, candidate));
    if (tip) {
      return candidate;
    }
  }
  return std::nullopt;
}

std::unexpected<Error> noSuchBranch(const std::string& name) {
  return invalid("There is no branch {} to land on. `git branch --all` lists them; name one with --into.",
                 shown(name));
}

Result<OptionalName> fetchTip(const Repository& repository, const std::string& branch) {
  T3_LET(name, remoteToPush(repository, {.folder = repository.checkout().top}, branch));
  const Remote remote{repository.checkout(), name, fetchTimeout};
  T3_LET(theirs, nameOnRemote(repository, name, branch));
  const auto exists = remote.fetch(theirs);
  if (!exists) {
    return fail(exists.error().code, "Fetching {} from {} failed: {} Check the remote and your access.",
                shown(theirs), name, exists.error().message);
  }
  return *exists ? repository.ask(&Backend::commitOf, remote.trackingRef(theirs)) : OptionalName();
}

} // namespace

Result<std::string> targetBranch(const Path& repository, const OptionalName& baseRef) {
  T3_LET(opened, Repository::open(repository));
  T3_LET(own, baseRef ? branchMeantBy(opened, *baseRef) : OptionalName());
  T3_LET(defaults, own ? Names() : defaultRefs(opened));
  T3_LET(target, defaults.empty() ? own : branchMeantBy(opened, defaults.front()));
  return target ? Result<std::string>(*target) : noSuchBranch(baseRef.value_or("main"));
}

Result<std::string> namedBranch(const Path& repository, const std::string& name) {
  T3_LET(opened, Repository::open(repository));
  T3_LET(branch, branchMeantBy(opened, name));
  return branch ? Result<std::string>(*branch) : noSuchBranch(name);
}

Result<std::string> tipOf(const Path& repository, const std::string& branch) {
  T3_LET(opened, Repository::open(repository));
  T3_LET(tip, tipIn(opened, branch));
  return tip ? Result<std::string>(*tip) : noSuchBranch(branch);
}

Result<OptionalName> localTip(const Path& repository, const std::string& branch) {
  T3_LET(opened, Repository::open(repository));
  return opened.ask(&Backend::commitOf, branchPrefix + branch);
}

Result<bool> isAncestor(const Path& repository, const std::string& older, const std::string& newer) {
  return older == newer ? true : Runner{.folder = repository}.isAncestor(older, newer);
}

Result<OptionalName> fileOnBranch(const Path& folder, const std::string& branch, const std::string& name) {
  T3_LET(repository, Repository::open(folder));
  T3_LET(tip, tipIn(repository, branch));
  const Path& top = repository.checkout().top;
  const std::string path = (realPath(folder).lexically_relative(top) / name).lexically_normal().string();
  // Every launch asks, and most repositories have no such file. Then no process need be started.
  const RepositoryHandle library = tip ? openIfLibraryCanRead(top) : nullptr;
  const TreeHandle tree = library ? treeOf(library.get(), *tip) : nullptr;
  Handle<git_tree_entry, git_tree_entry_free> entry;
  if (!tip || (tree && git_tree_entry_bypath(Into(entry), tree.get(), path.c_str()) == GIT_ENOTFOUND)) {
    return std::nullopt;
  }
  return contentAt(top, *tip, path);
}

Result<> checkRelated(const Path& repository, const std::string& branch, const std::string& base) {
  T3_LET(tip, tipOf(repository, branch));
  T3_LET(common, tip == base ? base : Runner{.folder = repository}.lookUp({"merge-base", tip, base}));
  return common ? Result<>()
                : invalid("The thread's history and that of {} have no commit in common. Name another branch "
                          "with --into.",
                          shown(branch));
}

Result<> checkHasRemote(const Path& repository, const std::string& branch) {
  T3_LET(opened, Repository::open(repository));
  T3_TRY(remoteToPush(opened, {.folder = opened.checkout().top}, branch));
  return {};
}

Result<std::string> headOfSnapshot(const Path& folder, const std::string& snapshot) {
  T3_LET(read, readSnapshot(folder, snapshot));
  return read.head.value_or(snapshot);
}

Result<Names> filesWithMarkers(const Path& folder, const Range& range) {
  const Runner git = quietlyIn(folder);
  T3_LET(touched,
         git.fields({"diff-tree", "-r", "-z", "-M", "--name-only", "--diff-filter=d", "--no-textconv",
                     "--text", "--pickaxe-regex", std::string("-S") + markerPattern, range.from, range.to}));
  Names marked;
  // The change may as well have taken markers out.
  for (const std::string& path : touched) {
    T3_LET(found, git.lookUp({"--literal-pathspecs", "grep", "--text", "--quiet", "--extended-regexp", "-e",
                              markerPattern, range.to, "--", path}));
    if (found) {
      marked.push_back(cleanUtf8(path));
    }
  }
  return marked;
}

Result<> checkSubmodulesArePublished(const Path& folder, const std::string& snapshot,
                                     const std::vector<ChangedFile>& files) {
  const auto refuse = [](const std::string& path) {
    return invalid(
        "The change has work in the submodule {} that no remote has. Commit and push it there, then "
        "land again.",
        shown(path));
  };
  T3_LET(read, readSnapshot(folder, snapshot));
  if (!read.notes.submodules.empty()) {
    return refuse(read.notes.submodules.begin()->first);
  }
  for (const ChangedFile& file : files) {
    const auto commit = after("160000 ", file.version);
    if (const auto inner = commit ? submoduleAt(folder, file.path) : std::nullopt) {
      T3_LET(holder,
             quietlyIn(*inner).text({"for-each-ref", "--count=1", "--contains", *commit, "refs/remotes/"}));
      if (holder.empty()) {
        return refuse(file.path);
      }
    }
  }
  return {};
}

Result<> keepCommit(const Path& repository, const std::string& commit, const std::string& ref) {
  T3_TRY(checkHiddenRef(ref));
  return patiently(
      [&] { return Runner{.folder = repository}.quiet().synced().run({"update-ref", ref, commit}); });
}

Result<Tips> readTips(const Path& repository, const std::string& branch, Reach reach, const Names& bases) {
  T3_LET(opened, Repository::open(repository));
  const Path& top = opened.checkout().top;
  T3_LET(remote, reach == Reach::Remote ? fetchTip(opened, branch) : trackedTip(opened, branch));
  T3_LET(local, opened.ask(&Backend::commitOf, branchPrefix + branch));
  if (!local && !remote) {
    return noSuchBranch(branch);
  }
  if (!local || !remote || local == remote) {
    return Tips{local, local ? *local : *remote};
  }
  T3_LET(isBehind, isAncestor(top, *local, *remote));
  if (reach == Reach::Local) {
    const auto needsMore = [&](const std::string& base) {
      return !isAncestor(top, base, *local).value_or(true);
    };
    return Tips{local, isBehind && std::ranges::any_of(bases, needsMore) ? *remote : *local};
  }
  T3_LET(isAhead, isBehind ? false : isAncestor(top, *remote, *local));
  if (!isBehind && !isAhead) {
    return invalid(
        "{0} and its remote have diverged: each has commits that the other lacks. Run git pull on {0}, "
        "then land again.",
        shown(branch));
  }
  return Tips{local, isBehind ? *remote : *local};
}

Result<bool> branchHas(const BranchMove& move, Reach reach) {
  T3_LET(opened, Repository::open(move.repository));
  T3_LET(tip, reach == Reach::Remote ? fetchTip(opened, move.branch)
                                     : opened.ask(&Backend::commitOf, branchPrefix + move.branch));
  return tip && tip != move.from ? isAncestor(opened.checkout().top, move.to, *tip) : false;
}

Result<bool> pushTip(const BranchMove& move, const std::optional<Path>& hooksIn) {
  T3_LET(opened, Repository::open(move.repository));
  const Runner git{.folder = opened.checkout().top,
                   .variables = {{landingMark, move.record.string()}},
                   .timeout = std::chrono::minutes(10)};
  T3_LET(remote, remoteToPush(opened, git, move.branch));
  T3_LET(theirs, nameOnRemote(opened, remote, move.branch));
  auto pushed = preparePush(git, opened.checkout().commonDir, {remote, theirs, move.to}, hooksIn);
  if (pushed) {
    pushed = git.with({"advice.pushUpdateRejected=false"})
                 .run({"push", "--quiet", "--no-verify", "--no-follow-tags", "--recurse-submodules=no", "--",
                       remote, move.to + ":" + branchPrefix + theirs});
  }
  if (pushed) {
    return true;
  }
  // Only the remote can say whether it took the commit, has moved on, or has refused.
  const auto tip = fetchTip(opened, move.branch).value_or(std::nullopt);
  if (tip && isAncestor(git.folder, move.to, *tip).value_or(false)) {
    return true;
  }
  if (tip && !isAncestor(git.folder, *tip, move.to).value_or(true)) {
    return false;
  }
  return invalid("Pushing {} to {} failed: {} If the branch is protected, land with --pr.",
                 shown(move.branch), remote, pushed.error().message);
}

} // namespace t3::git
