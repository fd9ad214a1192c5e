#include "file_swap.hpp"
#include "snapshot_message.hpp"

#include "t3/git/snapshots.hpp"

#include <algorithm>
#include <iterator>
#include <set>

namespace t3::git {
namespace {

struct Change {
  std::string path;
  bool wasThere = false;
  bool isWanted = false;
};

using Changes = std::vector<Change>;
using PathSet = std::set<std::string>;

Result<Changes> changesBetween(const Workbench& bench, const std::string& from, const std::string& to) {
  T3_LET(output, bench.git({"diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none",
                            "--end-of-options", from + "^{tree}", to + "^{tree}", "--"}));
  const Names fields = splitAtNul(output);
  Changes changes;
  for (std::size_t at = 0; at + 1 < fields.size(); at += 2) {
    // A submodule stays at the commit that it has.
    if (const std::string& modes = fields[at]; !modes.starts_with(":160000 160000")) {
      changes.push_back(
          {.path = fields[at + 1], .wasThere = !modes.ends_with('A'), .isWanted = !modes.ends_with('D')});
    }
  }
  return changes;
}

/// Writes files of the bench's index under `folder`, through the repository's filters.
Result<> writeFiles(const Workbench& bench, const Names& paths, const Path& folder) {
  if (!paths.empty()) {
    T3_TRY(bench.git({"checkout-index", "--prefix=" + folder.string() + "/", "-z", "--stdin"},
                     joinWithNul(paths)));
  }
  return {};
}

/// Which of the paths are ignored, going by the .gitignore files under `folder`.
Result<PathSet> ignoredUnder(const Workbench& bench, const Path& folder, const Names& paths) {
  GitCall call = bench.call();
  call.variables.insert({{"GIT_DIR", bench.gitDir.string()}, {"GIT_WORK_TREE", folder.string()}});
  for (const std::string& path : paths) {
    // A colon at the start would mean something to git.
    call.run.input += "./" + path + '\0';
  }
  T3_LET(finished, runGitWith(folder, {"check-ignore", "--no-index", "-z", "--stdin"}, call));
  if (finished.status.signal != 0 || finished.status.code > 1) {
    return gitFailure(finished);
  }
  PathSet ignored;
  for (const std::string& path : splitAtNul(finished.output)) {
    ignored.insert(path.substr(2));
  }
  return ignored;
}

/// The unwanted files that the wanted snapshot's rules ignore and today's do not. They may have been there
/// all along, as a .env is.
Result<PathSet> onceIgnored(const Workbench& bench, const FileSwap& swap, const Changes& changes) {
  Names unwanted;
  bool rulesChange = false;
  for (const Change& change : changes) {
    rulesChange = rulesChange || isNamed(change.path, ".gitignore");
    if (!change.isWanted && swap.has(change.path)) {
      unwanted.push_back(change.path);
    }
  }
  if (!rulesChange || unwanted.empty()) {
    return {};
  }
  const Path rules = bench.scratch.path() / "rules";
  T3_TRY(makePrivateFolder(rules));
  T3_LET(files, bench.git({"ls-files", "-z", "--", ":(glob)**/.gitignore"}));
  T3_TRY(writeFiles(bench, splitAtNul(files), rules));
  T3_LET(then, ignoredUnder(bench, rules, unwanted));
  T3_LET(now, ignoredUnder(bench, bench.top, unwanted));
  std::erase_if(then, [&](const std::string& path) { return now.contains(path); });
  return std::move(then);
}

/// Drops the changes to files that a sparse checkout leaves out, unless the snapshot holds an edit to them.
Result<> skipAbsent(const Workbench& bench, const FileSwap& swap, const std::string& wanted,
                    Changes& changes) {
  const auto isAbsent = [&](const Change& change) { return change.wasThere && !swap.has(change.path); };
  if (std::ranges::none_of(changes, isAbsent)) {
    return {};
  }
  T3_LET(output, bench.git({"diff-tree", "-r", "-z", "--root", "--name-only", "--no-commit-id",
                            "--end-of-options", wanted, "--"}));
  const Names names = splitAtNul(output);
  const PathSet edited(names.begin(), names.end());
  std::erase_if(changes,
                [&](const Change& change) { return !edited.contains(change.path) && isAbsent(change); });
  return {};
}

Result<> apply(const Workbench& bench, FileSwap& swap, const Changes& changes) {
  Names written;
  for (const Change& change : changes) {
    if (change.isWanted) {
      written.push_back(change.path);
    }
  }
  // Filters are what is slow and may fail, so they run before anything moves.
  T3_TRY(writeFiles(bench, written, swap.staging()));
  for (const Change& change : changes) {
    if (change.wasThere) {
      T3_TRY(swap.remove(change.path));
    }
  }
  for (const std::string& path : written) {
    T3_TRY(swap.place(path));
  }
  return {};
}

/// git takes attributes from the working files, so those go first, with whatever may be in their way.
Result<> applyAttributesFirst(const Workbench& bench, FileSwap& swap, const Changes& changes) {
  const auto isAttributes = [](const Change& change) { return isNamed(change.path, ".gitattributes"); };
  if (std::ranges::none_of(changes, isAttributes)) {
    return apply(bench, swap, changes);
  }
  Changes first;
  Changes rest;
  std::ranges::partition_copy(changes, std::back_inserter(first), std::back_inserter(rest),
                              [&](const Change& change) { return isAttributes(change) || !change.isWanted; });
  T3_TRY(apply(bench, swap, first));
  return apply(bench, swap, rest);
}

} // namespace

Result<> restoreFiles(const Path& top, const std::string& saved, const std::string& wanted) {
  T3_LET(bench, Workbench::open(top));
  T3_LET(changes, changesBetween(bench, saved, wanted));
  if (changes.empty()) {
    return {};
  }
  // This also refuses paths that would lead out of the checkout or into .git.
  T3_TRY(bench.git({"read-tree", "--no-recurse-submodules", "--end-of-options", wanted}));
  T3_LET(commit, bench.git({"cat-file", "-p", "--end-of-options", wanted}));
  const LeftOutPaths leftOut(commit);
  T3_LET(swap, FileSwap::begin(bench.top));
  T3_LET(ignored, onceIgnored(bench, swap, changes));
  std::erase_if(changes, [&](const Change& change) {
    return !change.isWanted && (ignored.contains(change.path) || leftOut.cover(change.path));
  });
  T3_TRY(skipAbsent(bench, swap, wanted, changes));
  if (const auto applied = applyAttributesFirst(bench, swap, changes); !applied) {
    return std::unexpected(swap.undo(applied.error()));
  }
  swap.finish();
  return {};
}

} // namespace t3::git
