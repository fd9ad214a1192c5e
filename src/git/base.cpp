#include "base.hpp"

#include "names.hpp"
#include "remote.hpp"
#include "runner.hpp"

#include "t3/base/ranges.hpp"
#include "t3/base/text.hpp"

#include <algorithm>

namespace t3::git {
namespace {

using OptionalBase = std::optional<Base>;

Names withUsualDefaults(const OptionalName& first) {
  return first ? Names{*first, "main", "master"} : Names{"main", "master"};
}

/// The most likely to be the project's home first.
Result<std::vector<Remote>> remotesOf(const Repository& repository, Duration timeout) {
  T3_LET(names, repository.ask(&Backend::remotes));
  std::ranges::sort(names, {}, [](const std::string& name) {
    return std::tuple(name != "origin", name != "upstream", name);
  });
  return mapped(names, [&](const std::string& name) {
    return Remote{.repository = repository.checkout(), .name = name, .timeout = timeout};
  });
}

/// The remote that a branch's setting names, by its name or by its URL. Null if there is none.
Result<const Remote*> remoteCalled(const std::vector<Remote>& remotes, const OptionalName& name) {
  if (!name || name == ".") {
    return nullptr;
  }
  if (const Remote* remote = findBy(remotes, *name, &Remote::name)) {
    return remote;
  }
  for (const Remote& remote : remotes) {
    T3_LET(url, Runner{.folder = remote.repository.top}.lookUp({"config", "remote." + remote.name + ".url"}));
    if (url == name) {
      return &remote;
    }
  }
  return nullptr;
}

/// The remote and the branch there that a local branch tracks, if that is not the first remote, as in a fork.
Result<std::optional<std::pair<const Remote*, std::string>>>
otherUpstreamOf(const std::vector<Remote>& remotes, const std::string& branch) {
  if (remotes.size() < 2 || !isValidRef(branch)) {
    return std::nullopt;
  }
  const Runner git{.folder = remotes.front().repository.top};
  T3_LET(name, git.lookUp({"config", "branch." + branch + ".remote"}));
  T3_LET(remote, remoteCalled(remotes, name));
  if (remote == nullptr || remote == &remotes.front()) {
    return std::nullopt;
  }
  T3_LET(merged, git.lookUp({"config", "branch." + branch + ".merge"}));
  return std::pair(remote, after(branchPrefix, merged).value_or(branch));
}

class Resolver {
public:
  Resolver(const Repository& repository, std::vector<Remote> remotes)
      : repository_(&repository), remotes_(std::move(remotes)) {}

  [[nodiscard]] Result<Base> resolveDefault(bool fromOrigin) const {
    if (!fromOrigin || remotes_.empty()) {
      return localDefault();
    }
    T3_LET(usual, defaultNames());
    T3_LET(own, firstLocal(usual));
    T3_LET(upstream, own ? otherUpstreamOf(remotes_, own->ref) : std::nullopt);
    const Remote& remote = upstream ? *upstream->first : remotes_.front();
    auto fresh = upstream ? fetch(remote, upstream->second) : OptionalBase();
    if (fresh && !*fresh) {
      fresh = fetchDefault(remote);
    }
    if (fresh && *fresh) {
      T3_LET(warning, upstream ? OptionalName() : doubtAbout(**fresh, own));
      (*fresh)->warning = warning;
      return **fresh;
    }
    const Names branches = upstream ? Names{upstream->second} : usual;
    T3_LET(known, firstOf(branches, [&](const std::string& branch) { return tracked(remote, branch); }));
    T3_LET(base, known ? Result<Base>(*known) : localDefault());
    base.warning = fresh ? fmt::format("{} has no default branch, so {} was used.", remote.name, base.ref)
                         : fmt::format("Fetching from {} failed, so {} may be out of date: {}", remote.name,
                                       base.ref, fresh.error().message);
    return base;
  }

  [[nodiscard]] Result<Base> resolveNamed(const std::string& ref, bool fromOrigin) const {
    T3_LET(upstream, fromOrigin ? otherUpstreamOf(remotes_, ref) : std::nullopt);
    const auto [remote, branch] = upstream ? *upstream : onRemote(ref);
    const bool fetches = fromOrigin && remote != nullptr;
    if (fetches) {
      const auto fresh = branch == "HEAD" ? fetchDefault(*remote) : fetch(*remote, branch);
      if (!fresh) {
        return fail(
            ErrorCode::OperationFailed,
            "Fetching {} from {} failed: {} Check the remote and your access, or start without fetching.",
            shown(branch), remote->name, fresh.error().message);
      }
      if (*fresh) {
        return **fresh;
      }
    }
    T3_LET(own, localBranchOrTag(ref));
    if (own) {
      return *own;
    }
    T3_LET(known, remote == nullptr ? OptionalBase() : tracked(*remote, branch));
    if (known && fetches) {
      known->warning =
          fmt::format("{} no longer has {}, so it was used as last fetched.", remote->name, branch);
    }
    T3_LET(base, known ? known : at(ref, ref));
    if (base) {
      return *base;
    }
    T3_TRY(localDefault());
    return invalid("There is no branch, tag or commit {} in {}. Check the name with git branch --all{}.",
                   shown(ref), repository_->checkout().top.string(),
                   fetches || remote == nullptr ? "" : ", or fetch first");
  }

  [[nodiscard]] Result<Names> defaultRefs() const {
    Names refs;
    T3_LET(branches, defaultNames());
    T3_LET(here, firstLocal(branches));
    T3_LET(there, firstOf(remotes_.empty() ? Names() : branches,
                          [&](const std::string& branch) { return tracked(remotes_.front(), branch); }));
    if (here) {
      refs.push_back(branchPrefix + here->ref);
    }
    if (there) {
      refs.push_back("refs/remotes/" + there->ref);
    }
    if (const auto main =
            refs.empty() ? locate(repository_->checkout().commonDir).value_or(std::nullopt) : std::nullopt;
        main && main->branch) {
      refs.push_back(branchPrefix + *main->branch);
    }
    return refs;
  }

  [[nodiscard]] Result<std::optional<ForkedDefault>> forkedDefault() const {
    T3_LET(names, remotes_.size() > 1 ? defaultNames() : Names());
    T3_LET(own, firstLocal(names));
    T3_LET(upstream, own ? otherUpstreamOf(remotes_, own->ref) : std::nullopt);
    return upstream ? std::optional(ForkedDefault{own->ref, upstream->first->name, upstream->second})
                    : std::nullopt;
  }

private:
  template <class Find>
  static Result<OptionalBase> firstOf(const Names& branches, const Find& find) {
    for (const std::string& branch : branches) {
      if (auto base = find(branch); !base || *base) {
        return base;
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] Result<OptionalBase> at(const std::string& revision, const std::string& name) const {
    T3_LET(commit, repository_->ask(&Backend::commitOf, revision));
    return commit ? OptionalBase({.ref = name, .commit = *commit}) : std::nullopt;
  }

  [[nodiscard]] Result<OptionalBase> local(const std::string& branch) const {
    return isValidRef(branch) ? at(branchPrefix + branch, branch) : std::nullopt;
  }

  [[nodiscard]] Result<OptionalBase> firstLocal(const Names& branches) const {
    return firstOf(branches, [&](const std::string& branch) { return local(branch); });
  }

  [[nodiscard]] Result<OptionalBase> localBranchOrTag(const std::string& name) const {
    T3_LET(branch, local(name));
    return branch || !isValidRef(name) ? branch : at("refs/tags/" + name, name);
  }

  [[nodiscard]] Result<OptionalBase> tracked(const Remote& remote, const std::string& branch) const {
    return isValidRef(branch) ? at(remote.trackingRef(branch), remote.name + "/" + branch) : std::nullopt;
  }

  [[nodiscard]] Result<OptionalBase> fetch(const Remote& remote, const std::string& branch) const {
    T3_LET(exists, remote.fetch(branch));
    T3_LET(base, exists ? tracked(remote, branch) : std::nullopt);
    if (base) {
      base->fetched = true;
    }
    return base;
  }

  /// The remote that a name such as "main" or "origin/main" means, and the branch there.
  [[nodiscard]] std::pair<const Remote*, std::string> onRemote(const std::string& ref) const {
    for (const Remote& remote : remotes_) {
      if (auto branch = after(remote.name + "/", after("refs/remotes/", ref).value_or(ref))) {
        return {&remote, *branch};
      }
    }
    const bool onlyHere = remotes_.empty() || ref == "HEAD" || ref.starts_with("refs/tags/");
    return {onlyHere ? nullptr : &remotes_.front(), after(branchPrefix, ref).value_or(ref)};
  }

  /// The remote's default branch as of the clone. Many repositories have no record of it.
  [[nodiscard]] Result<OptionalName> recordedDefault(const Remote& remote) const {
    T3_LET(target, repository_->ask(&Backend::symbolicTarget, remote.trackingRef("HEAD")));
    return after(remote.trackingRef(""), target);
  }

  [[nodiscard]] Result<Names> likelyDefaults(const Remote& remote) const {
    T3_LET(recorded, recordedDefault(remote));
    return withUsualDefaults(recorded);
  }

  /// As last fetched.
  [[nodiscard]] Result<OptionalBase> trackedDefault(const Remote& remote) const {
    T3_LET(likely, likelyDefaults(remote));
    return firstOf(likely, [&](const std::string& branch) { return tracked(remote, branch); });
  }

  /// The local branch that stands for the default branch of a remote other than the first. Any topic branch
  /// may track that too, and must not become the target of landings, so the name counts as well.
  [[nodiscard]] Result<OptionalName> followerOf(const Remote& remote) const {
    T3_LET(theirs, trackedDefault(remote));
    if (!theirs) {
      return std::nullopt;
    }
    const std::string head = theirs->ref.substr(remote.name.size() + 1);
    for (const std::string& name :
         Names{head, "main", "master", "trunk", "mainline", "default", "develop", "development", "dev"}) {
      T3_LET(own, local(name));
      T3_LET(upstream, own ? otherUpstreamOf(remotes_, name) : std::nullopt);
      if (upstream && upstream->first == &remote && upstream->second == head) {
        return name;
      }
    }
    return std::nullopt;
  }

  /// What the default branch may be called here, the most likely first.
  [[nodiscard]] Result<Names> defaultNames() const {
    T3_LET(recorded, remotes_.empty() ? OptionalName() : recordedDefault(remotes_.front()));
    Names names = withUsualDefaults(recorded);
    if (remotes_.size() < 2) {
      return names;
    }
    T3_LET(own, firstLocal(names));
    T3_LET(upstream, own && own->ref != recorded ? otherUpstreamOf(remotes_, own->ref) : std::nullopt);
    if (own && !upstream) {
      return names;
    }
    for (std::size_t index = 1; index < remotes_.size(); ++index) {
      T3_LET(follower, followerOf(remotes_[index]));
      if (follower) {
        names.insert(names.begin(), *follower);
        break;
      }
    }
    return names;
  }

  /// Why the first remote's default branch may be the stale one of a fork. A URL may hold a secret.
  [[nodiscard]] Result<OptionalName> doubtAbout(const Base& base, const OptionalBase& own) const {
    const Runner git{.folder = repository_->checkout().top};
    T3_LET(named, own ? git.lookUp({"config", "branch." + own->ref + ".remote"}) : OptionalName());
    T3_LET(remote, remoteCalled(remotes_, named));
    if (named && named != "." && remote == nullptr) {
      return fmt::format("{} tracks a URL that no remote has, so {} was used, which may be out of date. To "
                         "start from that URL, add it with git remote add, and fetch it.",
                         own->ref, base.ref);
    }
    const Remote* upstream = findBy(remotes_, std::string("upstream"), &Remote::name);
    T3_LET(theirs,
           upstream != nullptr && upstream != &remotes_.front() ? trackedDefault(*upstream) : OptionalBase());
    if (!theirs || theirs->commit == base.commit || git.isAncestor(base.commit, theirs->commit) != true) {
      return std::nullopt;
    }
    return fmt::format("{0} is behind {1}. To start from that, use --worktree {1}, or let your default "
                       "branch track it with git branch -u.",
                       base.ref, theirs->ref);
  }

  [[nodiscard]] Result<OptionalBase> fetchDefault(const Remote& remote) const {
    T3_LET(recorded, recordedDefault(remote));
    T3_LET(base, recorded ? fetch(remote, *recorded) : std::nullopt);
    if (base) {
      return base;
    }
    T3_LET(named, remote.defaultBranch());
    return firstOf(withUsualDefaults(named),
                   [&](const std::string& branch) { return fetch(remote, branch); });
  }

  [[nodiscard]] Result<Base> localDefault() const {
    const Checkout& checkout = repository_->checkout();
    T3_LET(branches, defaultNames());
    T3_LET(usual, firstLocal(branches));
    T3_LET(base, usual ? usual : at("HEAD", checkout.branch.value_or("HEAD")));
    if (!base) {
      return invalid("{} has no commits on {}. Commit first, name another base, or work without a worktree.",
                     checkout.top.string(), checkout.branch.value_or("HEAD"));
    }
    return *base;
  }

  const Repository* repository_;
  std::vector<Remote> remotes_;
};

} // namespace

Result<Names> defaultRefs(const Repository& repository) {
  T3_LET(remotes, remotesOf(repository, {}));
  return Resolver(repository, std::move(remotes)).defaultRefs();
}

Result<std::optional<ForkedDefault>> forkedDefault(const Repository& repository) {
  T3_LET(remotes, remotesOf(repository, {}));
  return Resolver(repository, std::move(remotes)).forkedDefault();
}

Result<std::string> nameOnRemote(const Repository& repository, const std::string& remote,
                                 const std::string& branch) {
  T3_LET(forked, forkedDefault(repository));
  return forked && forked->local == branch && forked->remote == remote ? forked->branch : branch;
}

Result<OptionalName> homeRemote(const Repository& repository) {
  T3_LET(remotes, remotesOf(repository, {}));
  return remotes.empty() ? OptionalName() : remotes.front().name;
}

Result<OptionalName> trackingRefOf(const Repository& repository, const std::string& branch) {
  T3_LET(remotes, remotesOf(repository, {}));
  T3_LET(upstream, otherUpstreamOf(remotes, branch));
  if (upstream) {
    return upstream->first->trackingRef(upstream->second);
  }
  return remotes.empty() ? OptionalName() : remotes.front().trackingRef(branch);
}

Result<> checkRemotesLack(const Path& repository, const std::string& branch, const Base& base) {
  T3_LET(opened, Repository::open(repository));
  T3_LET(remotes, remotesOf(opened, BaseRequest().fetchTimeout));
  const auto isBase = [&](const Remote& remote) { return base.ref == remote.name + "/" + branch; };
  if (std::ranges::any_of(remotes, isBase)) {
    return {};
  }
  for (const Remote& remote : remotes) {
    T3_LET(known, opened.ask(&Backend::commitOf, remote.trackingRef(branch)));
    const bool asks = base.fetched && base.ref.starts_with(remote.name + "/");
    if (asks ? remote.fetch(branch).value_or(known.has_value()) : known.has_value()) {
      return invalid(
          "{0} already has a branch {1}. Choose another name, or go on with that branch by starting "
          "from {0}/{2}.",
          remote.name, shown(branch), branch);
    }
  }
  return {};
}

Result<Base> resolveBase(const Path& repository, const BaseRequest& request) {
  if (request.ref && (trim(*request.ref).empty() || request.ref->contains('\0'))) {
    return invalid("The base {} is no name. Give a branch, tag or commit.", shown(*request.ref));
  }
  T3_LET(opened, Repository::open(repository));
  T3_LET(remotes, remotesOf(opened, request.fetchTimeout));
  const Resolver resolver(opened, std::move(remotes));
  return request.ref ? resolver.resolveNamed(std::string(trim(*request.ref)), request.fromOrigin)
                     : resolver.resolveDefault(request.fromOrigin);
}

} // namespace t3::git
