#pragma once

// Where pull requests live. All of it blocks, so none is for the event loop; any thread may call it.

#include "t3/base/form.hpp"
#include "t3/config/settings.hpp"
#include "t3/core/landing.hpp"
#include "t3/core/pull_request.hpp"

#include <memory>

namespace t3::remote {

struct RepositoryId {
  std::string host;
  /// `owner/name`. On GitLab the owner may be groups within groups.
  std::string name;
  bool operator==(const RepositoryId&) const = default;
};

/// All but its number are other people's text.
struct Issue {
  std::int64_t number = 0;
  std::string title;
  std::string body;
  std::string url;
};

struct PullRequestDraft {
  RepositoryId base;
  std::string target;
  RepositoryId head;
  std::string branch;
  std::string title;
  std::string body;
  bool isDraft = false;
};

struct MergeOrder {
  core::PullRequestId id;
  /// Nothing is merged unless this is still its head.
  std::string headCommit;
  core::LandStrategy strategy = core::LandStrategy::Squash;
  /// For a squashed commit. The host's own by default.
  std::optional<std::string> message;
};

enum class MergeOutcome { Merged, Queued };

/// Errors are PullRequestNotFound, PullRequestWatch when there is no credential for the host, RateLimited
/// while the host has asked to be left alone, InvalidRequest when it refuses a change, and otherwise
/// Unavailable.
class CodeHost {
public:
  virtual ~CodeHost() = default;

  enum class Depth { Facts, Activity };

  virtual Result<core::PullRequestReading> read(const config::Settings& settings,
                                                const core::PullRequestId& id, Depth depth) = 0;
  /// The numbers of the open ones in `base` that come from this branch of `head`.
  virtual Result<std::vector<std::int64_t>> findOpen(const config::Settings& settings,
                                                     const RepositoryId& base, const RepositoryId& head,
                                                     const std::string& branch) = 0;
  /// Gives its number.
  virtual Result<std::int64_t> open(const config::Settings& settings, const PullRequestDraft& draft) = 0;
  /// Unavailable if the host cannot do that just now.
  virtual Result<MergeOutcome> merge(const config::Settings& settings, const MergeOrder& order) = 0;
  /// Oldest first, and without pull requests. With commas in `label`, those that have each. TooLarge if there
  /// are thousands.
  virtual Result<std::vector<Issue>> openIssues(const config::Settings& settings,
                                                const RepositoryId& repository, const std::string& label) = 0;
  /// The `owner/name` that a webhook request of this host is about, or "".
  [[nodiscard]] virtual std::string repositoryOfHook(const Pairs& headers, std::string_view body) const = 0;
  /// Whether this shell command merges or closes this pull request at once.
  [[nodiscard]] virtual bool endsPullRequest(std::string_view command,
                                             const core::PullRequestId& id) const = 0;
};

/// All kinds of forge, each chosen by its host. There is one, since it remembers rate limits.
CodeHost& codeHosts();

// These only read text, and do not block.

Result<core::PullRequestId> pullRequestId(std::string_view host, std::string_view repository,
                                          std::int64_t number);
Result<core::PullRequestId> parsePullRequestUrl(std::string_view url);
std::optional<RepositoryId> parseRemoteUrl(std::string_view url);

// The settings say on which port and under which path a forge is, and what its URLs look like.

Result<core::PullRequestId> locate(const config::Settings& settings, const core::PullRequestId& id);
std::optional<RepositoryId> locate(const config::Settings& settings, const RepositoryId& repository);
/// The repository that a git remote with these URLs is. One on a host that is known comes first.
std::optional<RepositoryId> repositoryAt(const config::Settings& settings,
                                         const std::vector<std::string>& urls);

} // namespace t3::remote
