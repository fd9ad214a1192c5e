#include "replies.hpp"
#include "rest.hpp"

#include "t3/base/codec.hpp"
#include "t3/base/text.hpp"
#include "t3/remote/code_host.hpp"

#include <algorithm>
#include <ranges>
#include <set>

namespace t3::remote {
namespace {

using namespace core;

std::optional<Time> timeOf(const Json& text) {
  return decode<std::optional<Time>>(text).value_or(std::nullopt);
}

bool isForbidden(const Result<Json>& reply) {
  return !reply && reply.error().code == ErrorCode::PullRequestNotFound;
}

/// For what an older server lacks, or a narrow token may not read, and a watch can do without.
Result<Json> emptyIfForbidden(Result<Json> reply) {
  return isForbidden(reply) ? Json::array() : std::move(reply);
}

std::vector<Json> newestOfEach(const Json& checks) {
  std::map<Json, Json> newest;
  for (const Json& check : checks) {
    Json& kept = newest[Json::array({check["name"], check["source"]})];
    kept = member(kept, "attempt") < check["attempt"] ? check : kept;
  }
  std::vector<Json> found;
  std::ranges::move(std::views::values(newest), std::back_inserter(found));
  return found;
}

CheckResult resultOfEntry(const Json& entry) {
  return entry["result"].get<CheckResult>();
}

/// Whether a workflow run or a suite says what its checks do not. A job has no check until it is about to
/// run, and a workflow that is invalid has none at all.
bool addsToItsChecks(const Json& whole, const Json& checks) {
  if (resultOfEntry(whole) != CheckResult::Failed) {
    return resultOfEntry(whole) != CheckResult::Passed;
  }
  return std::none_of(checks.begin(), checks.end(), [&](const Json& check) {
    return check["suite"] == whole["suite"] && resultOfEntry(check) != CheckResult::Passed;
  });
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
    // Workflows do not have the names that are required.
    T3_TRY(readsChecks_ ? markRequired(percentEncode(reading.facts.baseBranch), found.checks) : Result<>());
    T3_TRY(addRemarks(found.remarks));
    T3_LET(removals,
           emptyIfForbidden(list(fmt::format("issues/{}/events?", id_.number), replies::queueRemovals)));
    for (const Json& time : removals) {
      found.lastQueueRemoval = std::max(found.lastQueueRemoval, timeOf(time));
    }
    return found;
  }

private:
  Result<Json> list(const std::string& path, GitHubRest::Digest digest) {
    return rest_.get(settings_, id_.host, fmt::format("/repos/{}/{}per_page=100", id_.repository, path),
                     digest);
  }

  Result<> addChecks(const std::string& commit, std::vector<HostCheck>& checks) {
    auto runs = list(fmt::format("commits/{}/check-runs?", commit), replies::checkRuns);
    auto workflows = list(fmt::format("actions/runs?head_sha={}&", commit), replies::workflowRuns);
    // A fine-grained token cannot read checks, but may read the workflows that make them.
    const bool byWorkflow = isForbidden(runs);
    if (byWorkflow && isForbidden(workflows)) {
      return fail(ErrorCode::PullRequestWatch,
                  "The token for {} may read neither checks nor Actions. Give it read access to one of them.",
                  id_.host);
    }
    T3_LET(listed, emptyIfForbidden(std::move(runs)));
    T3_LET(latest, emptyIfForbidden(std::move(workflows)));
    T3_LET(statuses, list(fmt::format("commits/{}/status?", commit), replies::statuses));
    T3_LET(suites, byWorkflow ? Result<Json>(Json::array())
                              : emptyIfForbidden(list(fmt::format("commits/{}/check-suites?", commit),
                                                      replies::checkSuites)));
    std::map<Json, Json> sourceOfSuite;
    for (const Json& workflow : latest) {
      sourceOfSuite[workflow["suite"]] = workflow["source"];
    }
    std::vector<Json> wholes = newestOfEach(latest);
    std::set<Json> currentSuites;
    for (const Json& workflow : wholes) {
      currentSuites.insert(workflow["suite"]);
    }
    // GitHub lists the checks of a workflow's run beside those of the run that replaced it.
    Json entries = Json::array();
    for (Json& entry : listed) {
      if (const auto source = sourceOfSuite.find(entry["suite"]); source == sourceOfSuite.end()) {
        entries.push_back(std::move(entry));
      } else if (currentSuites.contains(entry["suite"])) {
        entry["source"] = source->second;
        entries.push_back(std::move(entry));
      }
    }
    std::copy_if(suites.begin(), suites.end(), std::back_inserter(wholes),
                 [&](const Json& suite) { return !sourceOfSuite.contains(suite["suite"]); });
    std::erase_if(wholes, [&](const Json& whole) { return !byWorkflow && !addsToItsChecks(whole, entries); });
    for (Json& whole : wholes) {
      // It may have the name of one of its jobs, and must not replace that.
      whole["source"] = Json::array({"whole", whole["source"]});
      entries.push_back(std::move(whole));
    }
    entries.insert(entries.end(), statuses.begin(), statuses.end());
    for (const Json& entry : newestOfEach(entries)) {
      checks.push_back({.name = textAt(entry, "name"),
                        .attempt = dumpJson(entry["attempt"]),
                        .result = resultOfEntry(entry),
                        .url = textAt(entry, "url")});
    }
    readsChecks_ = !byWorkflow;
    return {};
  }

  Result<> markRequired(const std::string& branch, std::vector<HostCheck>& checks) {
    T3_LET(names, emptyIfForbidden(rest_.get(settings_, id_.host,
                                             fmt::format("/repos/{}/branches/{}", id_.repository, branch),
                                             replies::branchRequirements)));
    T3_LET(ruled,
           emptyIfForbidden(list(fmt::format("rules/branches/{}?", branch), replies::ruleRequirements)));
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
    T3_LET(self, emptyIfForbidden(rest_.get(settings_, id_.host, "/user", replies::login)));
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
  bool readsChecks_ = true;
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

  [[nodiscard]] bool endsPullRequest(std::string_view command, const PullRequestId& id) const override {
    const std::size_t start = std::min(command.find("gh pr merge"), command.find("gh pr close"));
    if (start == std::string_view::npos || command.contains("--auto")) {
      return false;
    }
    // With no number it is that of the branch.
    const std::string words = oneLine(command.substr(start, command.find_first_of(";&|", start) - start));
    return std::ranges::none_of(split(words, ' '), [&](std::string_view word) {
      const std::string_view last = word.substr(word.find_last_of("/#") + 1);
      return !last.empty() && last.find_first_not_of("0123456789") == std::string_view::npos &&
             last != std::to_string(id.number);
    });
  }

private:
  GitHubRest rest_;
};

} // namespace

std::unique_ptr<CodeHost> gitHub() {
  return std::make_unique<GitHub>();
}

} // namespace t3::remote
