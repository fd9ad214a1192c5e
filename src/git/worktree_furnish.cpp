#include "agent_rules.hpp"
#include "included.hpp"
#include "names.hpp"
#include "submodules.hpp"

#include "t3/git/hooks.hpp"

namespace t3::git {

Result<std::vector<std::string>> furnishWorktree(const Path& source, const Path& worktree,
                                                 Submodules submodules) {
  constexpr std::size_t maxWarnings = 20;
  T3_LET(repository, Repository::open(source));
  const Path& from = repository.checkout().top;
  const Path to = realPath(worktree);
  T3_LET(failures, checkOutSubmodules(repository, to, submodules));
  if (!failures.empty()) {
    return fail(ErrorCode::OperationFailed,
                "{} Or set worktreeSubmodules to none. Then send a message to try again.", failures.front());
  }
  // A bare repository has no files to give.
  if (from == repository.checkout().commonDir) {
    return Names();
  }
  T3_LET(warnings, copyIncludedFiles(from, to));
  T3_TRY(provideHooks(from, to));
  T3_TRY(provideAgentRules(from, source, to));
  warnings.resize(std::min(warnings.size(), maxWarnings));
  return std::move(warnings);
}

} // namespace t3::git
