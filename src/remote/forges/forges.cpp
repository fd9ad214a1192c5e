// Which kind of forge a host is.

#include "forge.hpp"

#include "t3/base/ranges.hpp"
#include "t3/base/text.hpp"

#include <algorithm>

namespace t3::remote {
namespace {

/// A host that nothing names is taken for the first, since `gh` may know it.
std::array<const ForgeKind*, 3> forgeKinds() {
  return {&gitHubKind(), &gitLabKind(), &giteaKind()};
}

/// The variable may hold a URL.
std::string hostOfToken(const ForgeKind& kind) {
  const std::string given = lowerAscii(trim(ownVariable(kind.hostVariable)));
  const std::size_t start = given.contains("://") ? given.find("://") + 3 : 0;
  return given.empty() ? std::string(kind.usualHost) : given.substr(start, given.find('/', start) - start);
}

const ForgeKind* knownKind(const config::Settings& settings, const std::string& host) {
  for (const ForgeKind* kind : forgeKinds()) {
    if ((settings.*kind->hosts).contains(host)) {
      return kind;
    }
  }
  for (const ForgeKind* kind : forgeKinds()) {
    if (std::ranges::count(kind->publicHosts, host) > 0 || host == hostOfToken(*kind)) {
      return kind;
    }
  }
  return nullptr;
}

const ForgeKind& kindOf(const config::Settings& settings, const std::string& host) {
  const ForgeKind* kind = knownKind(settings, host);
  return kind != nullptr ? *kind : *forgeKinds().front();
}

/// An address for ssh lacks the port of the forge's web server.
std::string hostWithPort(const config::Settings& settings, const std::string& host) {
  std::vector<std::string> found;
  for (const ForgeKind* kind : forgeKinds()) {
    for (const auto& [name, entry] : settings.*kind->hosts) {
      if (name.starts_with(host + ":")) {
        found.push_back(name);
      }
    }
  }
  return found.size() == 1 && knownKind(settings, host) == nullptr ? found.front() : host;
}

/// Where its pages are. An `apiUrl` on the host itself shows the scheme, and any path in front.
std::string webRootOf(const config::Settings& settings, const std::string& host) {
  const ForgeKind& kind = kindOf(settings, host);
  const std::string api =
      lowerAscii(valueIn(settings.*kind.hosts, host).value_or(config::ForgeHost{}).apiUrl.value_or(""));
  return api.contains("://" + host + "/") && api.ends_with(kind.apiPath)
             ? api.substr(0, api.size() - kind.apiPath.size())
             : "https://" + host;
}

class Forges final : public CodeHost {
public:
  Forges() {
    for (const ForgeKind* kind : forgeKinds()) {
      forges_[kind] = kind->make();
    }
  }

  Result<core::PullRequestReading> read(const config::Settings& settings, const core::PullRequestId& id,
                                        Depth depth) override {
    T3_LET(forge, forgeOf(settings, id.host));
    return forge->read(settings, id, depth);
  }

  Result<std::vector<std::int64_t>> findOpen(const config::Settings& settings, const RepositoryId& base,
                                             const RepositoryId& head, const std::string& branch) override {
    T3_LET(forge, forgeOf(settings, base.host));
    return forge->findOpen(settings, base, head, branch);
  }

  Result<std::int64_t> open(const config::Settings& settings, const PullRequestDraft& draft) override {
    T3_LET(forge, forgeOf(settings, draft.base.host));
    return forge->open(settings, draft);
  }

  Result<MergeOutcome> merge(const config::Settings& settings, const MergeOrder& order) override {
    T3_LET(forge, forgeOf(settings, order.id.host));
    return forge->merge(settings, order);
  }

  Result<std::vector<Issue>> openIssues(const config::Settings& settings, const RepositoryId& repository,
                                        const std::string& label) override {
    if (std::ranges::any_of(split(label, ','), [](std::string_view name) { return trim(name).empty(); })) {
      return invalid("The label is blank. Name the one that the issues have.");
    }
    T3_LET(forge, forgeOf(settings, repository.host));
    return forge->openIssues(settings, repository, label);
  }

  [[nodiscard]] std::string repositoryOfHook(const Pairs& headers, std::string_view body) const override {
    for (const auto& [kind, forge] : forges_) {
      if (std::string name = forge->repositoryOfHook(headers, body); !name.empty()) {
        return name;
      }
    }
    return {};
  }

  [[nodiscard]] bool endsPullRequest(std::string_view command, const core::PullRequestId& id) const override {
    return std::ranges::any_of(forges_,
                               [&](const auto& each) { return each.second->endsPullRequest(command, id); });
  }

private:
  Result<CodeHost*> forgeOf(const config::Settings& settings, const std::string& host) {
    if (std::ranges::count_if(forgeKinds(), [&](const ForgeKind* kind) {
          return (settings.*kind->hosts).contains(host);
        }) > 1) {
      return fail(ErrorCode::PullRequestWatch,
                  "settings.json has {} under more than one of github, gitlab and gitea. Keep only one.",
                  host);
    }
    return forges_.at(&kindOf(settings, host)).get();
  }

  std::map<const ForgeKind*, std::unique_ptr<CodeHost>> forges_;
};

} // namespace

CodeHost& codeHosts() {
  static Forges forges;
  return forges;
}

Result<Access> usualAccess(const ForgeKind& kind, const config::Settings& settings, const std::string& host) {
  const config::ForgeHost given = valueIn(settings.*kind.hosts, host).value_or(config::ForgeHost{});
  const std::string token = given.token.value_or(
      host == hostOfToken(kind) ? std::string(trim(ownVariable(kind.tokenVariable))) : "");
  if (token.empty() || std::ranges::any_of(token, [](char letter) { return letter <= ' '; })) {
    return fail(ErrorCode::PullRequestWatch,
                "t3d has no token for {}. Set its token under {} in settings.json.", host, kind.name);
  }
  return Access{host,
                given.apiUrl.value_or(fmt::format("https://{}{}", host, kind.apiPath)),
                token,
                {{"Accept", "application/json"}}};
}

std::optional<RepositoryId> locate(const config::Settings& settings, const RepositoryId& repository) {
  RepositoryId found{hostWithPort(settings, repository.host), repository.name};
  const std::string root = webRootOf(settings, found.host);
  const std::size_t pathStart = root.find('/', root.find("://") + 3);
  const std::string front = pathStart == std::string::npos ? "" : root.substr(pathStart + 1) + "/";
  if (found.name.starts_with(front) && found.name.find('/', front.size()) != std::string::npos) {
    found.name.erase(0, front.size());
  }
  return onlyIf(kindOf(settings, found.host).nestsGroups || std::ranges::count(found.name, '/') == 1, found);
}

Result<core::PullRequestId> locate(const config::Settings& settings, const core::PullRequestId& id) {
  const auto repository = locate(settings, RepositoryId{id.host, id.repository});
  if (!repository) {
    return fail(ErrorCode::PullRequestTarget,
                "A repository on {} is written owner/name. If that is a GitLab, name it under gitlab in "
                "settings.json.",
                id.host);
  }
  core::PullRequestId found{repository->host, repository->name, id.number};
  const ForgeKind* kind = knownKind(settings, found.host);
  const std::string page = kind == nullptr ? id.url()
                                           : fmt::format("{}/{}{}{}", webRootOf(settings, found.host),
                                                         found.repository, kind->pullPath, id.number);
  found.page = onlyIf(page != found.url(), page);
  return found;
}

std::optional<RepositoryId> repositoryAt(const config::Settings& settings,
                                         const std::vector<std::string>& urls) {
  std::optional<RepositoryId> unknown;
  for (const std::string& url : urls) {
    const auto written = parseRemoteUrl(url);
    auto found = written ? locate(settings, *written) : std::nullopt;
    if (found && knownKind(settings, found->host) != nullptr) {
      return found;
    }
    unknown = unknown ? unknown : found;
  }
  return unknown;
}

} // namespace t3::remote
