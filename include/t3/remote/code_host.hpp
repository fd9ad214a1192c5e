#pragma once

// Where pull requests live. All of it blocks, so none is for the event loop; any thread may call it.

#include "t3/base/form.hpp"
#include "t3/config/settings.hpp"
#include "t3/core/pull_request.hpp"

#include <memory>

namespace t3::remote {

struct RepositoryId {
  std::string host;
  /// `owner/name`.
  std::string name;
  bool operator==(const RepositoryId&) const = default;
};

/// Errors are PullRequestNotFound, PullRequestWatch when there is no credential for the host, RateLimited
/// while the host has asked to be left alone, and otherwise Unavailable.
class CodeHost {
public:
  virtual ~CodeHost() = default;

  enum class Depth { Facts, Activity };

  virtual Result<core::PullRequestReading> read(const config::Settings& settings,
                                                const core::PullRequestId& id, Depth depth) = 0;
  /// The open ones in `base` that come from this branch of `head`.
  virtual Result<std::vector<core::PullRequestId>> findOpen(const config::Settings& settings,
                                                            const RepositoryId& base,
                                                            const RepositoryId& head,
                                                            const std::string& branch) = 0;
  /// The `owner/name` that a webhook request of this host is about, or "".
  [[nodiscard]] virtual std::string repositoryOfHook(const Pairs& headers, std::string_view body) const = 0;
  /// Whether this shell command merges or closes this pull request at once.
  [[nodiscard]] virtual bool endsPullRequest(std::string_view command,
                                             const core::PullRequestId& id) const = 0;
};

/// github.com and GitHub Enterprise.
std::unique_ptr<CodeHost> gitHub();

// These only read text, and do not block.

Result<core::PullRequestId> pullRequestId(std::string_view host, std::string_view repository,
                                          std::int64_t number);
Result<core::PullRequestId> parsePullRequestUrl(std::string_view url);
std::optional<RepositoryId> parseRemoteUrl(std::string_view url);

} // namespace t3::remote
