#include "../checkout.hpp"
#include "../folders.hpp"
#include "../included.hpp"
#include "../names.hpp"
#include "../processes.hpp"
#include "../stored_files.hpp"
#include "../workbench.hpp"

#include "t3/base/hash.hpp"
#include "t3/git/landing.hpp"

namespace t3::git {
namespace {

/// Beside `worktrees` in the shared git folder, so that git neither lists a candidate nor prunes it.
constexpr const char* candidateEntries = "t3-candidates";
constexpr std::size_t maxSetupRecordBytes = 64U << 20U;

std::optional<Path> entryOfCandidate(const Path& candidate) {
  const auto folders = gitFoldersOf(candidate);
  return folders && folders->own.parent_path().filename() == candidateEntries ? std::optional(folders->own)
                                                                              : std::nullopt;
}

/// The three members of its `CandidateSetup`, and then the untracked paths that the setup made.
Names setupRecordOf(const Path& candidate) {
  const auto entry = entryOfCandidate(candidate);
  return splitAtNul(entry ? readFile(*entry / "t3-setup", maxSetupRecordBytes).value_or("") : "");
}

Runner candidateRunner(const Path& candidate) {
  Runner git = quietlyIn(candidate);
  git.variables.merge(runnerFor(candidate, candidate).variables);
  return git;
}

Result<Names> untrackedPaths(const Path& candidate) {
  return candidateRunner(candidate).fields({"ls-files", "-z", "--others", "--exclude-standard"});
}

Result<Names> editedPaths(const Path& candidate) {
  return candidateRunner(candidate).fields(
      {"diff", "-z", "--name-only", "--ignore-submodules=all", "HEAD", "--"});
}

Result<> makeCandidate(const Path& source, const Path& candidate, const std::string& commit) {
  T3_LET(repository, Repository::open(source));
  const Path entry = repository.checkout().commonDir / candidateEntries / idOf(candidate);
  T3_TRY(clearUnfinished(repository, candidate));
  T3_TRY(removeTree(entry));
  T3_TRY(patiently([&] { return addWorktree(repository, candidate, {"--detach", commit}, Files::None); }));
  const auto listed = entryOf(repository, candidate);
  T3_TRY(makePrivateFolder(entry.parent_path()));
  T3_TRY(listed ? movePath(*listed, entry) : fail(ErrorCode::Internal, "git made no worktree."));
  T3_TRY(forgetUnfinished(repository, candidate));
  return replaceFile(candidate / ".git", fmt::format("gitdir: {}\n", entry.string()));
}

Result<> resetCandidate(const Path& candidate, const Path& entry, const std::string& commit) {
  // A daemon that was killed may have left a git or a check running there.
  T3_TRY(endProcessesFor(candidate));
  T3_TRY(endMarkedProcesses("T3CODE_WORKTREE_PATH", candidate.string()));
  removeAll(entry / "index.lock");
  // What a sandbox did to its own copy of the git folder must not come back over this.
  T3_TRY(Repository::open(candidate));
  T3_TRY(candidateRunner(candidate).inParallel().run(
      {"checkout", "--quiet", "--force", "--detach", "--no-recurse-submodules", commit, "--"}));
  const Names record = setupRecordOf(candidate);
  const std::set<std::string> kept(record.begin(), record.end());
  T3_LET(untracked, untrackedPaths(candidate));
  for (const std::string& path : untracked) {
    T3_TRY(kept.contains(path) ? Result<>() : removeTree(candidate / path));
  }
  // Its age says when it was last used.
  std::error_code ignored;
  fs::last_write_time(candidate, fs::file_time_type::clock::now(), ignored);
  return {};
}

} // namespace

Result<> checkOutCandidate(const Path& repository, const Path& candidate, const std::string& commit) {
  if (const auto entry = entryOfCandidate(candidate); entry && resetCandidate(candidate, *entry, commit)) {
    return {};
  }
  T3_TRY(makeCandidate(repository, candidate, commit));
  return resetCandidate(candidate, entryOfCandidate(candidate).value_or(candidate), commit);
}

std::optional<CandidateSetup> setupOfCandidate(const Path& candidate) {
  const Names record = setupRecordOf(candidate);
  return record.size() < 3 ? std::nullopt
                           : std::optional(CandidateSetup{record[0], record[1], record[2] == "/edits"});
}

Result<> recordSetup(const Path& candidate, const std::optional<CandidateSetup>& setup) {
  const Path file = entryOfCandidate(candidate).value_or(candidate) / "t3-setup";
  if (!setup) {
    return removeTree(file);
  }
  T3_LET(made, untrackedPaths(candidate));
  T3_LET(edited, editedPaths(candidate));
  return replaceFile(file, joinWithNul({setup->commit, setup->digest, edited.empty() ? "/clean" : "/edits"}) +
                               joinWithNul(made));
}

Result<std::vector<std::string>> editedByCheck(const Path& candidate) {
  const auto setup = setupOfCandidate(candidate);

  return setup && !setup->editsTrackedFiles ? editedPaths(candidate) : Names();
}

Result<std::string> stampOfIncluded(const Path& source, const Path& worktree) {
  T3_LET(repository, Repository::open(source));
  const Checkout& checkout = repository.checkout();
  T3_LET(paths, checkout.top == checkout.commonDir ? Names() : includedPaths(checkout.top, worktree));
  std::string stamps;
  for (const std::string& path : paths) {
    std::error_code ignored;
    stamps += fmt::format("{} {}\n", path,
                          fs::last_write_time(checkout.top / path, ignored).time_since_epoch().count());
  }
  return toHex(sha256(stamps));
}

Result<> removeCandidate(const Path& candidate) {
  const auto entry = entryOfCandidate(candidate);
  T3_TRY(entry ? removeTree(*entry) : Result<>());
  return removeTree(candidate);
}

} // namespace t3::git
