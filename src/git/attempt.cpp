#include "attempt.hpp"

#include "names.hpp"

#include "t3/base/hash.hpp"

#include <unistd.h>

#include <algorithm>

namespace t3::git {
namespace {

namespace fs = std::filesystem;

std::string idOf(const Path& worktree) {
  return toHex(sha256(worktree.string())).substr(0, 24);
}

Path noteOf(const Repository& repository, const Path& worktree) {
  return repository.checkout().commonDir / ("t3-unfinished-" + idOf(worktree));
}

std::string reflogMessage(const Path& worktree) {
  return "t3: created for worktree " + idOf(worktree);
}

Result<> removeAll(const Path& path) {
  std::error_code problem;
  fs::remove_all(path, problem);
  if (problem) {
    return fail(ErrorCode::Internal, "Cannot remove {}: {}. Remove it and try again.", path.string(),
                problem.message());
  }
  return {};
}

} // namespace

Attempt::Attempt(const Repository& repository, WorktreeRequest request)
    : repository_(&repository), request_(std::move(request)) {}

std::optional<Attempt> Attempt::unfinished(const Repository& repository, const Path& path) {
  const Names note = splitLines(readFile(noteOf(repository, path), 8192).value_or(""));
  if (note.size() != 2) {
    return std::nullopt;
  }
  return Attempt(repository, {.path = path, .branch = note[0], .commit = note[1]});
}

Result<> Attempt::run(const Backend& backend) const {
  const auto& [path, branch, commit] = request_;
  T3_TRY(replaceFile(noteOf(*repository_, path), branch + "\n" + commit + "\n"));
  // Made from a commit and not from a ref, so it tracks nothing.
  T3_TRY(backend.createRef(branchPrefix + branch, commit, reflogMessage(path)));
  T3_TRY(backend.addWorktree(path, branch));
  return keep();
}

Result<bool> Attempt::hasCommits() const {
  T3_LET(tip, ownTip());
  return tip && tip != request_.commit;
}

Result<> Attempt::keep() const {
  return removeAll(noteOf(*repository_, request_.path));
}

Result<> Attempt::undo() const {
  T3_TRY(removeWorktree());
  T3_TRY(removeBranch());
  return keep();
}

Result<OptionalName> Attempt::ownTip() const {
  const std::string ref = branchPrefix + request_.branch;
  T3_LET(tip, repository_->ask(&Backend::commitOf, ref));
  T3_LET(messages, tip ? repository_->ask(&Backend::reflogMessages, ref) : Names());
  return std::ranges::count(messages, reflogMessage(request_.path)) > 0 ? tip : std::nullopt;
}

Result<> Attempt::removeWorktree() const {
  const Path& commonDir = repository_->checkout().commonDir;
  if (pathExists(request_.path)) {
    T3_TRY(removeAll(request_.path));
  }
  for (const WorktreeEntry& entry : worktreeEntries(commonDir)) {
    // An entry gets its link before its HEAD, so one with neither holds nothing.
    const bool barelyBegun = !entry.worktree && !pathExists(entry.folder / "HEAD") &&
                             entryStem(entry.folder).starts_with(entryStem(request_.path));
    if (barelyBegun || entry.worktree == request_.path) {
      T3_TRY(removeAll(entry.folder));
    }
  }
  rmdir((commonDir / "worktrees").c_str());
  return {};
}

Result<> Attempt::removeBranch() const {
  T3_LET(tip, ownTip());
  const auto hasIt = [&](const Checkout& checkout) { return checkout.branch == request_.branch; };
  if (tip != request_.commit || std::ranges::any_of(repository_->checkouts(), hasIt)) {
    return {};
  }
  return repository_->ask(&Backend::deleteRef, branchPrefix + request_.branch, request_.commit);
}

} // namespace t3::git
