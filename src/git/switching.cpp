#include "t3/git/switching.hpp"

#include "names.hpp"
#include "remote.hpp"
#include "repository.hpp"
#include "runner.hpp"
#include "sandbox/commands.hpp"

#include "t3/base/ranges.hpp"
#include "t3/base/text.hpp"
#include "t3/git/branches.hpp"
#include "t3/git/landing.hpp"

namespace t3::git {
namespace {

Result<> runSwitch(const Path& top, const std::string& branch, Names arguments) {
  const Runner git{.folder = top};
  T3_LET(before, git.commitOf("HEAD"));
  const bool leavesHead = arguments.back() != branch || arguments.size() == 1;
  T3_LET(holder, before && leavesHead ? git.text({"for-each-ref", "--count=1", "--contains=" + *before,
                                                  "refs/heads", "refs/remotes", "refs/tags"})
                                      : branch);
  if (holder.empty()) {
    return invalid("{} has commits that are on no branch. Make one for them first.", top.string());
  }
  // The hook may be among the files of that branch, so it runs only in a sandbox.
  const HookGuard hooks(true, HookGuard::sandbox() != nullptr ? std::optional(*HookGuard::sandbox())
                                                              : std::nullopt);
  arguments.insert(arguments.begin(), {"switch", "--quiet", "--no-guess", "--no-overwrite-ignore"});
  if (const auto switched = patiently([&] { return git.run(arguments); }); !switched) {
    return invalid("Switching to {} failed: {}", shown(branch), switched.error().message);
  }
  T3_LET(now, git.commitOf("HEAD"));
  // The switch is made, whatever this says.
  std::ignore = before && now ? runHookInSandbox(top, "post-checkout", {*before, *now, "1"}) : Result<>();
  return {};
}

} // namespace

Result<> createBranch(const Path& top, const std::string& name, bool switchesToIt) {
  T3_TRY(checkNewBranch(top, name));
  return switchesToIt ? runSwitch(top, name, {"--no-track", "--create", name})
                      : Runner{.folder = top}.run({"branch", "--no-track", "--", name, "HEAD"});
}

Result<std::string> switchBranch(const Path& top, const std::string& name) {
  T3_LET(branches, listBranches(top));
  const Branch* named = findBy(branches.all, name, &Branch::name);
  std::string own = named != nullptr && named->remote ? name.substr(named->remote->size() + 1) : name;
  const Branch* local = findBy(branches.all, own, &Branch::name);
  if (named == nullptr || own.starts_with('-')) {
    return invalid("There is no branch {}. `git branch --all` lists them.", shown(name));
  }
  if (local == nullptr) {
    T3_TRY(runSwitch(top, own, {"--track", "--create", own, "refs/remotes/" + name}));
  } else if (!local->current) {
    T3_TRY(runSwitch(top, own, {own}));
  }
  return own;
}

Result<> switchToCommit(const Path& top, const std::string& branch, const std::string& commit) {
  T3_LET(tip, localTip(top, branch));
  if (!tip) {
    T3_TRY(checkNewBranch(top, branch));
    return runSwitch(top, branch, {"--no-track", "--create", branch, commit});
  }
  T3_TRY(switchBranch(top, branch));
  return advanceBranch(top, branch, commit);
}

Result<Upstream> fetchUpstream(const Path& top) {
  T3_LET(repository, Repository::open(top));
  const OptionalName& branch = repository.checkout().branch;
  const Runner git{.folder = top};
  T3_LET(listed, branch ? git.text({"for-each-ref",
                                    "--format=%(upstream)%0a%(upstream:short)%0a%(upstream:remotename)%0a%("
                                    "upstream:remoteref)",
                                    branchPrefix + *branch})
                        : std::string());
  const Names parts = splitLines(listed);
  if (parts.size() != 4 || parts[0].empty()) {
    return invalid("{} is on no branch that tracks another, so there is nothing to pull. Push it first.",
                   top.string());
  }
  const std::string& name = parts[1];
  const Remote remote{repository.checkout(), parts[2], std::chrono::minutes(2)};
  const auto exists = remote.name == "." ? true : remote.fetchRef(parts[3], parts[0]);
  if (exists != true) {
    return invalid("Fetching {} failed: {} Check the remote and your access.", shown(name),
                   exists ? "It is gone." : exists.error().message);
  }
  T3_LET(commit, git.text({"rev-parse", "--verify", parts[0] + "^{commit}"}));
  T3_LET(isContained, git.isAncestor(commit, "HEAD"));
  T3_LET(isAhead, isContained ? false : git.isAncestor("HEAD", commit));
  if (!isContained && !isAhead) {
    return invalid(
        "{} and {} have diverged: each has commits that the other lacks. Merge or rebase with git.",
        shown(*branch), shown(name));
  }
  return Upstream{*branch, cleanUtf8(name), commit, isAhead};
}

Result<> advanceBranch(const Path& top, const std::string& branch, const std::string& commit) {
  T3_LET(repository, Repository::open(top));
  if (repository.checkout().branch != branch) {
    return invalid("{} has just left the branch {}. Try again.", top.string(), shown(branch));
  }
  const auto merged = patiently([&] {
    return Runner{.folder = top}.run(
        {"merge", "--quiet", "--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore", commit});
  });
  return merged ? merged : invalid("Updating {} failed: {}", shown(branch), merged.error().message);
}

Result<std::vector<LoggedCommit>> commitsIn(const Path& top, const Range& range, std::size_t limit) {
  T3_LET(lines,
         Runner{.folder = top}.fields({"log", "-z", "--no-show-signature", "--format=%H %cI %<(500,trunc)%s",
                                       fmt::format("--max-count={}", limit), "--end-of-options",
                                       range.from + ".." + range.to, "--"}));
  return mapped(lines, [](const std::string& line) {
    const std::size_t first = line.find(' ');
    const std::size_t second = line.find(' ', first + 1);
    return LoggedCommit{line.substr(0, first), line.substr(first + 1, second - first - 1),
                        oneLine(cleanUtf8(line.substr(second)))};
  });
}

Result<Uncommitted> uncommittedChange(const Path& top, const std::optional<Names>& only) {
  // A snapshot alone would also have the edits that git was told to overlook.
  T3_LET(listed, git::status(top));
  T3_LET(snapshot, capture(top));
  std::set<std::string> known;
  for (const ChangedFile& file : listed.files) {
    known.insert(file.path);
  }
  Uncommitted found{.paths = only.value_or(Names(known.begin(), known.end()))};
  for (const std::string& path : found.paths) {
    if (!known.contains(path)) {
      return invalid("{} has no uncommitted change. Look at the files again.", shown(path));
    }
  }
  std::set<std::string> paths(found.paths.begin(), found.paths.end());
  for (const std::string& path : snapshot.leftOut) {
    const auto next = paths.lower_bound(path + "/");
    if (paths.contains(path) || (next != paths.end() && next->starts_with(path + "/"))) {
      found.leftOut.push_back(cleanUtf8(path));
    }
  }
  if (!snapshot.head) {
    found.change = {{snapshot.commit, snapshot.commit}, true};
    return paths == known
               ? Result<Uncommitted>(found)
               : invalid("A repository's first commit takes all its files. Make it with git instead.");
  }
  T3_LET(changed, changedFiles(top, {*snapshot.head, snapshot.commit}));
  for (const ChangedFile& file : changed) {
    // `status` lists a staged rename under its new name alone.
    if (!file.oldPath.empty() && paths.contains(file.path) && !known.contains(file.oldPath)) {
      paths.insert(file.oldPath);
    }
  }
  T3_LET(without, withFilesOf(top, snapshot.commit, *snapshot.head, paths));
  found.change.range = {without, snapshot.commit};
  return found;
}

} // namespace t3::git
