#include "replies.hpp"
#include "rest.hpp"

#include "t3/base/codec.hpp"
#include "t3/base/text.hpp"
#include "t3/remote/code_host.hpp"

#include <algorithm>

namespace t3::remote {
namespace {

using namespace core;

std::optional<Time> timeOf(const Json& text) {
  return decode<std::optional<Time>>(text).value_or(std::nullopt);
}

/// One read of one pull request.
class Read {
public:
  Read(GitHubRest& rest, const config::Settings& settings, const PullRequestId& id)
      : rest_(rest), settings_(settings), id_(id) {}

  Result<PullRequestReading> facts() {
    T3_LET(pull, rest_.get(settings_, id_.host, fmt::format("/repos/{}/pulls/{}", id_.repository, id_.number),
                           replies::pullRequest));
    const auto facts = decode<PullRequestFacts>(pull);
    if (!facts) {
      return fail(ErrorCode::Unavailable,
                  "What {} sent is no pull request. Check its apiUrl in settings.json.", id_.host);
    }
    return PullRequestReading{*facts, textAt(pull, "headCommit"), textAt(pull, "mergeState") == "dirty",
                              textAt(pull, "mergeState") == "behind", timeOf(pull["endedAt"])};
  }

  Result<PullRequestActivity> activity(const PullRequestReading& reading) {
    PullRequestActivity found;
    T3_TRY(addChecks(percentEncode(reading.headCommit), found.checks));
    T3_TRY(markRequired(percentEncode(reading.facts.baseBranch), found.checks));
    T3_TRY(addRemarks(found.remarks));
    T3_LET(removals, list(fmt::format("issues/{}/events?", id_.number), replies::queueRemovals));
    for (const Json& time : removals) {
      found.lastQueueRemoval = std::max(found.lastQueueRemoval, timeOf(time));
    }
    return found;
  }

private:
  /// What an older server lacks, or a narrow token may not read, is empty.
  Result<Json> getIfAllowed(const std::string& path, GitHubRest::Digest digest) {
    auto reply = rest_.get(settings_, id_.host, path, digest);
    return reply || reply.error().code != ErrorCode::PullRequestNotFound ? std::move(reply) : Json::array();
  }

  Result<Json> list(const std::string& path, GitHubRest::Digest digest) {
    return getIfAllowed(fmt::format("/repos/{}/{}per_page=100", id_.repository, path), digest);
  }

  Result<> addChecks(const std::string& commit, std::vector<HostCheck>& checks) {
    for (const auto& [path, digest] :
         {std::pair{fmt::format("commits/{}/check-runs?", commit), &replies::checkRuns},
          std::pair{fmt::format("commits/{}/status?", commit), &replies::statuses},
          std::pair{fmt::format("actions/runs?head_sha={}&", commit), &replies::runsAwaitingApproval}}) {
      T3_LET(entries, list(path, digest));
      for (const Json& entry : entries) {
        checks.push_back({.name = textAt(entry, "name"),
                          .attempt = textAt(entry, "attempt"),
                          .result = entry["result"].get<CheckResult>(),
                          .url = textAt(entry, "url")});
      }
    }
    return {};
  }

  Result<> markRequired(const std::string& branch, std::vector<HostCheck>& checks) {
    T3_LET(names, getIfAllowed(fmt::format("/repos/{}/branches/{}", id_.repository, branch),
                               replies::branchRequirements));
    T3_LET(ruled, list(fmt::format("rules/branches/{}?", branch), replies::ruleRequirements));
    names.insert(names.end(), ruled.begin(), ruled.end());
    for (const Json& name : names) {
      // One that has yet to report is pending, unless nothing has reported at all.
      if (name.is_string() && !checks.empty() &&
          std::ranges::count(checks, name.get<std::string>(), &HostCheck::name) == 0) {
        checks.push_back({.name = name.get<std::string>()});
      }
      for (HostCheck& check : checks) {
        check.required = check.required || name == check.name;
      }
    }
    return {};
  }

  Result<> addRemarks(std::vector<Remark>& remarks) {
    T3_LET(self, getIfAllowed("/user", replies::login));
    for (const std::string_view kind : {"issues/{}/comments?", "pulls/{}/comments?", "pulls/{}/reviews?"}) {
      T3_LET(entries, list(fmt::format(fmt::runtime(kind), id_.number), replies::remarks));
      for (const Json& entry : entries) {
        if (entry["author"] != self) {
          remarks.push_back({std::string(kind) + textAt(entry, "id"), textAt(entry, "author"),
                             textAt(entry, "text"), textAt(entry, "url"),
                             timeOf(entry["changedAt"]).value_or(Time())});
        }
      }
    }
    return {};
  }

  GitHubRest& rest_;
  const config::Settings& settings_;
  const PullRequestId& id_;
};

class GitHub final : public CodeHost {
public:
  Result<PullRequestReading> read(const config::Settings& settings, const PullRequestId& id,
                                  Depth depth) override {
    Read read(rest_, settings, id);
    T3_LET(reading, read.facts());
    if (depth == Depth::Facts || reading.facts.state != PullRequestState::Open) {
      return reading;
    }
    T3_LET(activity, read.activity(reading));
    // A merge takes it off the queue too, and may have come since the first request.
    T3_LET(latest, activity.lastQueueRemoval ? read.facts() : reading);
    reading.activity = std::move(activity);
    return latest.facts.state == PullRequestState::Open ? reading : latest;
  }

  Result<std::vector<PullRequestId>> findOpen(const config::Settings& settings, const RepositoryId& base,
                                              const RepositoryId& head, const std::string& branch) override {
    const std::string label = fmt::format("{}:{}", split(head.name, '/').front(), branch);
    T3_LET(numbers,
           rest_.get(settings, base.host,
                     fmt::format("/repos/{}/pulls?state=open&head={}", base.name, percentEncode(label)),
                     replies::numbers));
    std::vector<PullRequestId> found;
    for (const Json& number : numbers) {
      T3_LET(id, pullRequestId(base.host, base.name, number.get<std::int64_t>()));
      found.push_back(std::move(id));
    }
    return found;
  }

  [[nodiscard]] std::string repositoryOfHook(const Pairs& headers, std::string_view body) const override {
    if (!valueOf(headers, "x-github-event")) {
      return {};
    }
    const Pairs form = body.starts_with("payload=") ? parseForm(body) : Pairs();
    const Json event = parseJson(valueOf(form, "payload").value_or(body)).value_or(Json());
    return lowerAscii(textAt(member(event, "repository"), "full_name"));
  }

  [[nodiscard]] bool endsPullRequest(std::string_view command) const override {
    return (command.contains("gh pr merge") && !command.contains("--auto")) ||
           command.contains("gh pr close");
  }

private:
  GitHubRest rest_;
};

} // namespace

std::unique_ptr<CodeHost> gitHub() {
  return std::make_unique<GitHub>();
}

} // namespace t3::remote
