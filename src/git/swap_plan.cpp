#include "swap_plan.hpp"

#include "folders.hpp"
#include "names.hpp"
#include "workbench.hpp"

#include <algorithm>
#include <cstdlib>
#include <span>

namespace t3::git {
namespace {

/// Raw blobs pass through memory, so many at a time.
constexpr std::size_t blobsPerRead = 64;

/// This also refuses paths that would lead out of the checkout or into .git.
Result<Workbench> benchWith(const Path& top, const std::string& commit) {
  T3_LET(bench, Workbench::open(top));
  T3_TRY(bench.git({"read-tree", "--no-recurse-submodules", "--end-of-options", commit}));
  return std::move(bench);
}

/// Runs git as if the working files were in `folder`.
Runner withFilesIn(const Workbench& bench, const Path& folder) {
  Runner git = bench.runner();
  git.folder = folder;
  git.variables.insert({{"GIT_DIR", bench.gitDir.string()}, {"GIT_WORK_TREE", folder.string()}});
  return git;
}

/// Which of the paths are ignored, going by the .gitignore files under `folder`.
Result<std::set<std::string>> ignoredUnder(const Workbench& bench, const Path& folder, const Names& paths) {
  std::string input;
  for (const std::string& path : paths) {
    // A colon at the start would mean something to git.
    input += "./" + path + '\0';
  }
  T3_LET(finished,
         withFilesIn(bench, folder).finish({"check-ignore", "--no-index", "-z", "--stdin"}, input, 1));
  std::set<std::string> ignored;
  for (const std::string& path : splitAtNul(finished.output)) {
    ignored.insert(path.substr(2));
  }
  return ignored;
}

bool isSubmoduleIn(const StoredFiles& stored, const std::string& path) {
  const StoredFile* file = fileAt(stored.files, path);
  return file != nullptr && file->isSubmodule();
}

/// A snapshot that records no permissions asks for no change of them.
bool needsWriting(const StoredFile* now, const StoredFile& wanted) {
  return !sameContent(now, &wanted) || (wanted.permissions && wanted.permissions != now->permissions);
}

Result<> planSection(const Path& top, const std::string& prefix, const std::string& nowCommit,
                     const std::string& wantedCommit, SwapPlan& plan) {
  T3_LET(now, readFiles(top, nowCommit));
  T3_LET(wanted, readFiles(top, wantedCommit));
  T3_LET(committed, readFiles(top, wanted.head));
  const SnapshotNotes notes{.leftOut = wanted.leftOut};
  SwapSection section{.top = top, .prefix = prefix, .wantedCommit = wantedCommit};
  for (const auto& [path, bits] : wanted.folders) {
    plan.folderPermissions[prefix + path] = bits;
  }
  // A snapshot from before permissions were recorded says nothing of the files in submodules either.
  const bool knowsSubmodules =
      wanted.head == wantedCommit ||
      std::ranges::any_of(wanted.files, [](const auto& each) { return each.second.permissions.has_value(); });
  bool changesRules = false;
  for (const std::string& path : differingPaths(now.files, wanted.files)) {
    const StoredFile* before = fileAt(now.files, path);
    const StoredFile* after = fileAt(wanted.files, path);
    if (const auto inner = knowsSubmodules && isSubmoduleIn(now, path) && isSubmoduleIn(wanted, path)
                               ? submoduleAt(top, path)
                               : std::nullopt) {
      T3_TRY(planSection(*inner, prefix + path + "/", before->inside(), after->inside(), plan));
      if (before->id != after->id) {
        plan.headMoves.push_back({prefix + path, before->id, after->id});
      }
    }
    // A sparse checkout stays so, unless the snapshot holds an edit to a file that it leaves out.
    const bool staysAbsent =
        before != nullptr && !isPresentBelow(top, path) && sameContent(fileAt(committed.files, path), after);
    if (isSubmoduleIn(wanted, path) || (isSubmoduleIn(now, path) && after == nullptr) || staysAbsent) {
      continue;
    }
    if (after == nullptr && !notes.leavesOut(path)) {
      section.removed.push_back(path);
    } else if (after != nullptr && needsWriting(before, *after)) {
      StoredFile& written = section.written[path] = *after;
      if (!written.permissions && written.isRegular() && before != nullptr && before->permissions) {
        written.permissions = before->mode == after->mode ? *before->permissions
                                                          : permissionsFor(after->mode, *before->permissions);
      }
    } else {
      continue;
    }
    if (before != nullptr) {
      plan.known.insert(prefix + path);
    }
    changesRules = changesRules || isNamed(path, ".gitignore");
    section.changesAttributes = section.changesAttributes || isNamed(path, ".gitattributes");
  }
  std::erase_if(section.removed, [&](const std::string& path) { return !isPresentBelow(top, path); });
  T3_LET(spared, changesRules && !section.removed.empty() ? onceIgnored(top, wantedCommit, section.removed)
                                                          : Names());
  std::erase_if(section.removed,
                [&](const std::string& path) { return std::ranges::binary_search(spared, path); });
  plan.sections.push_back(std::move(section));
  return {};
}

Result<> stageRaw(const SwapSection& section, std::span<const std::string> paths, const Path& folder) {
  std::string blobs;
  for (const std::string& path : paths) {
    blobs += section.written.at(path).raw + "\n";
  }
  T3_LET(output, quietlyIn(section.top).bytes({"cat-file", "--batch=%(objectsize)"}, blobs));
  std::string_view rest = output;
  for (const std::string& path : paths) {
    const std::string_view heading = rest.substr(0, rest.find('\n'));
    if (heading.ends_with("missing")) {
      return fail(ErrorCode::OperationFailed, "git no longer has the saved bytes of {}.", shown(path));
    }
    const std::size_t size = std::strtoull(std::string(heading).c_str(), nullptr, 10);
    T3_TRY(makeParents(folder, path));
    T3_TRY(replaceFile(folder / path, rest.substr(heading.size() + 1, size), Durability::Unsynced));
    rest.remove_prefix(std::min(heading.size() + size + 2, rest.size()));
  }
  return {};
}

} // namespace

Result<Names> onceIgnored(const Path& top, const std::string& commit, const Names& paths) {
  T3_LET(bench, benchWith(top, commit));
  const Path rules = bench.scratch.path() / "rules";
  T3_TRY(makePrivateFolder(rules));
  T3_LET(files, bench.git({"ls-files", "-z", "--", ":(glob)**/.gitignore"}));
  T3_TRY(bench.git({"checkout-index", "--prefix=" + rules.string() + "/", "-z", "--stdin"}, files));
  T3_LET(then, ignoredUnder(bench, rules, paths));
  T3_LET(now, ignoredUnder(bench, bench.top, paths));
  Names once;
  std::ranges::set_difference(then, now, std::back_inserter(once));
  return once;
}

Result<SwapPlan> planSwap(const Path& top, const std::string& now, const std::string& wanted) {
  SwapPlan plan;
  T3_TRY(planSection(top, "", now, wanted, plan));
  return plan;
}

Result<std::set<std::string>> pathsBetween(const Path& top, const std::string& from, const std::string& to) {
  T3_LET(before, readFiles(top, from));
  T3_LET(after, readFiles(top, to));
  std::set<std::string> paths;
  for (const std::string& path : differingPaths(before.files, after.files)) {
    const auto inner =
        isSubmoduleIn(before, path) && isSubmoduleIn(after, path) ? submoduleAt(top, path) : std::nullopt;
    T3_LET(inside, inner ? pathsBetween(*inner, before.files.at(path).inside(), after.files.at(path).inside())
                         : std::set<std::string>());
    paths.insert(path);
    for (const std::string& each : inside) {
      paths.insert(path + "/" + each);
    }
  }
  return paths;
}

Result<> stageFiles(const SwapSection& section, const Path& folder) {
  T3_LET(bench, section.index ? Workbench::open(section.top) : benchWith(section.top, section.wantedCommit));
  T3_TRY(makePrivateFolder(folder));
  Names filtered;
  Names raw;
  for (const auto& [path, file] : section.written) {
    (file.raw.empty() ? filtered : raw).push_back(path);
  }
  // git takes attributes from the working files if it can, and filters may be scripts among those.
  Runner git = withFilesIn(bench, section.changesAttributes ? folder : section.top);
  git.variables[stagingMark] = folder.parent_path().string();
  git.variables["GIT_INDEX_FILE"] = section.index.value_or(bench.indexFile()).string();
  T3_TRY(git.run({"checkout-index", "--prefix=" + folder.string() + "/", "-z", "--stdin"},
                 joinWithNul(filtered)));
  for (std::size_t at = 0; at < raw.size(); at += blobsPerRead) {
    T3_TRY(stageRaw(section, std::span(raw).subspan(at, std::min(blobsPerRead, raw.size() - at)), folder));
  }
  return {};
}

} // namespace t3::git
