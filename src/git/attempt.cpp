#include "attempt.hpp"

#include "checkout.hpp"
#include "folders.hpp"
#include "names.hpp"

#include <algorithm>

namespace t3::git {
namespace {

Path noteOf(const Repository& repository, const Path& worktree) {
  return repository.checkout().commonDir / ("t3-unfinished-" + idOf(worktree));
}

std::string reflogMessage(const Path& worktree) {
  return "t3: created for worktree " + idOf(worktree);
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

Result<> Attempt::run() const {
  const auto& [path, branch, commit, use] = request_;
  T3_TRY(replaceFile(noteOf(*repository_, path), branch + "\n" + commit + "\n"));
  // Made from a commit and not from a ref, so it tracks nothing. The message is logged even where reflogs
  // are off.
  T3_TRY(use != BranchUse::New ? Result<>()
                               : runnerFor(path, repository_->checkout().top)
                                     .run({"update-ref", "--create-reflog", "-m", reflogMessage(path),
                                           branchPrefix + branch, commit, ""}));
  T3_TRY(addWorktree(*repository_, path, {branch}, Files::CheckOut));
  return keep();
}

Result<bool> Attempt::hasCommits() const {
  T3_LET(tip, ownTip());
  return tip && tip != request_.commit;
}

Result<> Attempt::keep() const {
  return removeTree(noteOf(*repository_, request_.path));
}

Result<> Attempt::undo() const {
  T3_TRY(clearUnfinished(*repository_, request_.path));
  T3_TRY(removeBranch());
  return keep();
}

Result<OptionalName> Attempt::ownTip() const {
  const std::string ref = branchPrefix + request_.branch;
  T3_LET(tip, repository_->ask(&Backend::commitOf, ref));
  T3_LET(messages, tip ? repository_->ask(&Backend::reflogMessages, ref) : Names());
  return std::ranges::count(messages, reflogMessage(request_.path)) > 0 ? tip : std::nullopt;
}

Result<> Attempt::removeBranch() const {
  T3_LET(tip, ownTip());
  const auto hasIt = [&](const Checkout& checkout) { return checkout.branch == request_.branch; };
  if (tip != request_.commit || std::ranges::any_of(repository_->checkouts(), hasIt)) {
    return {};
  }
  const Runner git = runnerFor(request_.path, repository_->checkout().top);
  return patiently(
      [&] { return git.run({"update-ref", "-d", branchPrefix + request_.branch, request_.commit}); });
}

} // namespace t3::git
