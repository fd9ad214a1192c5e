#include "agent_rules.hpp"
#include "included.hpp"
#include "sandbox/commands.hpp"
#include "submodules.hpp"

#include "t3/git/confinement.hpp"
#include "t3/git/hooks.hpp"

namespace t3::git {

Result<std::vector<std::string>> populateWorktree(const Path& source, const Path& worktree,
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
  const bool isBare = from == repository.checkout().commonDir;
  T3_LET(warnings, isBare ? Names() : copyIncludedFiles(from, to));
  T3_TRY(isBare ? Result<>() : provideHooks(from, to));
  T3_TRY(isBare ? Result<>() : provideAgentRules(from, source, to));
  T3_LET(head, HookGuard::sandbox() != nullptr ? Runner{.folder = to}.text({"rev-parse", "HEAD"}) : "");
  if (const auto ran = runHookInSandbox(to, "post-checkout", {std::string(head.size(), '0'), head, "1"});
      !ran) {
    return fail(ran.error().code,
                "The project's post-checkout hook failed: {} Fix that, then send a message to try again.",
                ran.error().message);
  }
  warnings.resize(std::min(warnings.size(), maxWarnings));
  return std::move(warnings);
}

} // namespace t3::git
