#include "remote.hpp"

#include "names.hpp"
#include "program.hpp"

namespace t3::git {

Result<bool> Remote::fetch(const std::string& branch) const {
  const std::string ref = branchPrefix + branch;
  if (!isValidRef(ref)) {
    return false;
  }
  // Without the empty refmap, a mirror's configuration would overwrite its local branch too.
  T3_LET(finished,
         runGit(repository,
                {"fetch", "--quiet", "--refmap=", "--no-tags", "--no-prune", "--no-recurse-submodules",
                 "--no-write-fetch-head", "--no-auto-gc", "--", name, "+" + ref + ":" + trackingRef(branch)},
                timeout));
  if (finished.status.succeeded() || finished.errors.contains("couldn't find remote ref")) {
    return finished.status.succeeded();
  }
  return gitFailure(finished);
}

Result<OptionalName> Remote::defaultBranch() const {
  T3_LET(listing, gitOutput(repository, {"ls-remote", "--symref", "--", name, "HEAD"}, timeout));
  for (const std::string& line : splitLines(listing)) {
    if (const auto target = after("ref: " + branchPrefix, line); target && target->ends_with("\tHEAD")) {
      return target->substr(0, target->find('\t'));
    }
  }
  return std::nullopt;
}

} // namespace t3::git
