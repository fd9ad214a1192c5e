#pragma once

// What a kind of forge is made of. To add one, write a `ForgeKind` in a file of its own, and list it in
// forges.cpp.

#include "rest.hpp"

#include "t3/remote/code_host.hpp"

#include <span>

namespace t3::remote {

struct ForgeKind {
  /// Its key in the settings.
  std::string_view name;
  std::map<std::string, config::ForgeHost> config::Settings::* hosts;
  /// Those that need no setting.
  std::vector<std::string_view> publicHosts;
  /// A token, and the variable that names its host.
  const char* tokenVariable;
  const char* hostVariable;
  /// The host of that token if the variable names none.
  std::string_view usualHost;
  std::string_view apiPath;
  /// Between a repository and a number, in the URL of a pull request.
  std::string_view pullPath;
  bool nestsGroups = false;
  std::unique_ptr<CodeHost> (*make)();
};

const ForgeKind& gitHubKind();
const ForgeKind& gitLabKind();
const ForgeKind& giteaKind();

/// From the settings or the environment. A token goes only to the host that its owner gave it for.
Result<Access> usualAccess(const ForgeKind& kind, const config::Settings& settings, const std::string& host);

// The parts that all kinds share.

std::optional<Time> timeOf(const Json& text);
bool isForbidden(const Result<Json>& reply);
/// For what an older server lacks, or a narrow token may not read, and a watch can do without.
Result<Json> emptyIfForbidden(Result<Json> reply);

/// From a digest with the members of `PullRequestFacts`, headCommit, endedAt, conflicting and needsRebase.
Result<core::PullRequestReading> readingOf(const Json& digest, const std::string& host);

struct RemarkSource {
  Json id;
  std::string author;
  /// A verdict, or the file that it is about.
  std::string heading;
  std::string body;
  std::string url;
  std::string changedAt;
  std::optional<std::int64_t> line;
};

Json remarkDigest(const RemarkSource& remark);
/// Adds the digests of others' remarks. Ids are unique within a `kind`.
void addOthersRemarks(const Json& digests, const Json& self, std::string_view kind,
                      std::vector<core::Remark>& remarks);
/// Sets `byMember`, from the list of those who may write to the repository.
Result<> markMembers(Rest& rest, const Access& access, const std::string& path, Rest::Digest logins,
                     std::vector<core::Remark>& remarks);

Json issueDigest(const Issue& issue, const std::vector<std::string>& labels);
/// Lists and digests them. Hosts differ on what a label that nothing has matches, so they are filtered again.
Result<std::vector<Issue>> readIssues(Rest& rest, const Access& access, const std::string& path,
                                      Rest::Digest digest, const std::string& label);

/// The logs of so many failed jobs are read for one pull request.
inline constexpr int maxJobLogs = 5;

/// The member `key` of the answer to a request that opens a pull request.
Result<std::int64_t> numberOfOpened(const Access& access, const Answer& answer, std::string_view key);
/// A refusal that `mayPass` is Unavailable.
std::unexpected<Error> mergeRefusal(const Access& access, const Answer& answer, bool mayPass);
/// A message's first line, and the rest.
std::pair<std::string, std::string> subjectAndBody(std::string_view message);

/// A webhook's JSON, also if it came in a form.
Json hookEvent(std::string_view body);
/// Whether the shell command has one of these, for this pull request or for that of the branch.
bool runsOneOf(std::string_view command, std::initializer_list<std::string_view> starts, std::int64_t number);

} // namespace t3::remote
