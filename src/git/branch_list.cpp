#include "base.hpp"
#include "names.hpp"
#include "runner.hpp"

#include "t3/base/text.hpp"
#include "t3/git/branches.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace t3::git {
namespace {

/// The longest, since a remote's name may hold a slash.
OptionalName remoteOf(const std::string& name, const Names& remotes) {
  OptionalName best;
  for (const std::string& remote : remotes) {
    if (name.starts_with(remote + "/") && remote.size() > best.value_or("").size()) {
      best = remote;
    }
  }
  return best ? best : name.substr(0, name.find('/'));
}

} // namespace

Result<Branches> listBranches(const Path& checkout) {
  T3_LET(repository, Repository::open(checkout));
  const Checkout& here = repository.checkout();
  T3_LET(remotes, repository.ask(&Backend::remotes));
  T3_LET(defaults, defaultRefs(repository));
  T3_LET(listing, Runner{.folder = here.top}.text({"for-each-ref", "--sort=-committerdate",
                                                   "--format=%(if)%(symref)%(then)%(else)%(refname)%(end)",
                                                   branchPrefix, "refs/remotes/"}));
  std::map<OptionalName, std::string> places;
  for (const Checkout& each : repository.checkouts()) {
    if (each.branch && each.top != each.commonDir) {
      places.emplace(each.branch, cleanUtf8(each.top.string()));
    }
  }
  // Keeps git's order among equals.
  std::multimap<std::tuple<bool, bool, bool>, Branch> ranked;
  for (const std::string& ref : splitLines(listing)) {
    const auto local = after(branchPrefix, ref);
    const auto name = local ? local : after("refs/remotes/", ref);
    if (!name) {
      continue;
    }
    const Branch branch{.name = cleanUtf8(*name),
                        .remote = local ? std::nullopt : remoteOf(cleanUtf8(*name), remotes),
                        .current = local && local == here.branch,
                        .isDefault = std::ranges::count(defaults, ref) > 0,
                        .worktreePath = places.contains(local) ? OptionalName(places[local]) : std::nullopt};
    ranked.emplace(std::tuple(!local, !branch.current, !branch.isDefault), branch);
  }
  Branches branches{.hasRemote = !remotes.empty()};
  for (auto& [rank, branch] : ranked) {
    branches.all.push_back(std::move(branch));
  }
  return branches;
}

} // namespace t3::git
