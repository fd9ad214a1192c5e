#include "runner.hpp"

#include "names.hpp"

#include <algorithm>

namespace t3::git {
namespace {

constexpr unsigned maxWorkers = 8;

std::string withoutLineEnd(std::string text) {
  if (text.ends_with('\n')) {
    text.pop_back();
  }
  return text;
}

} // namespace

Result<> Runner::run(const Names& arguments, const std::string& input) const {
  T3_TRY(bytes(arguments, input));
  return {};
}

Result<std::string> Runner::text(const Names& arguments, const std::string& input) const {
  T3_LET(output, bytes(arguments, input));
  return withoutLineEnd(std::move(output));
}

Result<std::string> Runner::bytes(const Names& arguments, const std::string& input) const {
  T3_LET(finished, finish(arguments, input, 0));
  return std::move(finished.output);
}

Result<Names> Runner::fields(const Names& arguments, const std::string& input) const {
  T3_LET(output, bytes(arguments, input));
  return splitAtNul(output);
}

Result<OptionalName> Runner::lookUp(const Names& arguments, const std::string& input) const {
  T3_LET(finished, finish(arguments, input, 1));
  return finished.status.succeeded() ? OptionalName(withoutLineEnd(std::move(finished.output)))
                                     : std::nullopt;
}

Result<OptionalName> Runner::commitOf(const std::string& revision) const {
  T3_LET(commit, lookUp({"rev-parse", "--verify", "--quiet", "--end-of-options", revision + "^{commit}"}));
  // "^main" passes for one revision.
  return commit && commit->starts_with('^') ? std::nullopt : commit;
}

Result<bool> Runner::isAncestor(const std::string& older, const std::string& newer) const {
  T3_LET(answer, lookUp({"merge-base", "--is-ancestor", older, newer}));
  return answer.has_value();
}

Result<Path> Runner::gitDir() const {
  return text({"rev-parse", "--absolute-git-dir"});
}

Runner Runner::with(const Names& more) const {
  Runner git = *this;
  git.settings.insert(git.settings.end(), more.begin(), more.end());
  return git;
}

Runner Runner::quiet() const {
  return with({"core.hooksPath=/dev/null", "core.fsmonitor=false", "core.logAllRefUpdates=false"});
}

Runner Runner::onIndex(const Path& index) const {
  Runner git = with({"core.sparseCheckout=false", "index.sparse=false", "core.splitIndex=false",
                     "core.untrackedCache=false", "core.fsmonitor=false", "core.ignoreStat=false",
                     "core.hooksPath=/dev/null", "submodule.recurse=false"});
  git.variables["GIT_INDEX_FILE"] = index.string();
  return git;
}

Runner Runner::synced() const {
  return with({"core.fsync=committed,reference"});
}

Runner Runner::inParallel() const {
  if (lookUp({"config", "checkout.workers"}).value_or(std::nullopt)) {
    return *this;
  }
  return with(
      {fmt::format("checkout.workers={}", std::clamp(std::thread::hardware_concurrency(), 1U, maxWorkers))});
}

Result<std::string> commitTree(Runner git, const std::string& tree, const Names& parents,
                               const std::string& message) {
  // The user may have no identity.
  for (const std::string role : {"GIT_AUTHOR_", "GIT_COMMITTER_"}) {
    git.variables[role + "NAME"] = "t3";
    git.variables[role + "EMAIL"] = "t3@localhost";
    git.variables[role + "DATE"] = "";
  }
  Names arguments{"commit-tree", "--no-gpg-sign", tree};
  for (const std::string& parent : parents) {
    arguments.insert(arguments.end(), {"-p", parent});
  }
  return git.with({"i18n.commitEncoding=UTF-8"})
      .text(arguments, message.ends_with('\n') ? message : message + "\n");
}

} // namespace t3::git
