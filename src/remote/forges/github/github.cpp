#include "../forge.hpp"
#include "replies.hpp"
#include "tokens.hpp"

#include "t3/base/ranges.hpp"
#include "t3/base/text.hpp"
#include "t3/remote/code_host.hpp"

#include <algorithm>
#include <ranges>
#include <set>
#include <thread>

namespace t3::remote {
namespace {

using namespace core;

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
class GitHubRead {
public:
  GitHubRead(Rest& rest, const Access& access, const PullRequestId& id)
      : rest_(rest), access_(access), id_(id) {}

  Result<PullRequestReading> facts() {
    T3_LET(pull, rest_.get(access_, fmt::format("/repos/{}/pulls/{}", id_.repository, id_.number),
                           replies::pullRequest));
    isBlocked_ = flagAt(pull, "blocked");
    return readingOf(pull, id_.host);
  }

  Result<PullRequestActivity> activity(const PullRequestReading& reading) {
    PullRequestActivity found;
    T3_TRY(addChecks(percentEncode(reading.headCommit), found.checks));
    // Workflows do not have the names that are required.
    T3_TRY(readsChecks_ ? markRequired(percentEncode(reading.facts.baseBranch), found.checks) : Result<>());
    T3_TRY(addRemarks(found));
    T3_LET(removals,
           emptyIfForbidden(list(fmt::format("issues/{}/events?", id_.number), replies::queueRemovals)));
    for (const Json& time : removals) {
      found.lastQueueRemoval = std::max(found.lastQueueRemoval, timeOf(time));
    }
    return found;
  }

private:
  Result<Json> list(const std::string& path, Rest::Digest digest) {
    return rest_.get(access_, fmt::format("/repos/{}/{}per_page=100", id_.repository, path), digest);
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
    for (int logs = 0; const Json& entry : newestOfEach(entries)) {
      const auto job = integerAt(entry, "job");
      const bool hasLog = job && resultOfEntry(entry) == CheckResult::Failed && ++logs <= maxJobLogs;
      checks.push_back({.name = textAt(entry, "name"),
                        .attempt = dumpJson(entry["attempt"]),
                        .result = resultOfEntry(entry),
                        .url = textAt(entry, "url"),
                        .logTail = hasLog
                                       ? rest_.logTail(access_, fmt::format("/repos/{}/actions/jobs/{}/logs",
                                                                            id_.repository, *job))
                                       : ""});
    }
    readsChecks_ = !byWorkflow;
    return {};
  }

  Result<> markRequired(const std::string& branch, std::vector<HostCheck>& checks) {
    T3_LET(names,
           emptyIfForbidden(rest_.get(access_, fmt::format("/repos/{}/branches/{}", id_.repository, branch),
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

  Result<> addRemarks(PullRequestActivity& activity) {
    std::map<std::string, bool> wantsChanges;
    T3_LET(self, emptyIfForbidden(rest_.get(access_, "/user", replies::login)));
    for (const std::string_view kind : {"issues/{}/comments?", "pulls/{}/comments?", "pulls/{}/reviews?"}) {
      T3_LET(entries, list(fmt::format(fmt::runtime(kind), id_.number), replies::remarks));
      addOthersRemarks(entries, self, kind, activity.remarks);
      for (const Json& entry : entries) {
        if (const std::string& verdict = textAt(entry, "verdict");
            !verdict.empty() && verdict != "COMMENTED") {
          wantsChanges[textAt(entry, "author")] = verdict == "CHANGES_REQUESTED";
        }
      }
    }
    activity.awaitsReview =
        isBlocked_ || std::ranges::any_of(wantsChanges, [](const auto& each) { return each.second; });
    return {};
  }

  Rest& rest_;
  const Access& access_;
  const PullRequestId& id_;
  bool readsChecks_ = true;
  /// By a rule of its base branch, which an administrator's merge would pass over.
  bool isBlocked_ = false;
};

class GitHub final : public CodeHost {
public:
  Result<PullRequestReading> read(const config::Settings& settings, const PullRequestId& id,
                                  Depth depth) override {
    T3_LET(access, tokens_.accessTo(settings, id.host));
    GitHubRead read(rest_, access, id);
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

  Result<std::vector<std::int64_t>> findOpen(const config::Settings& settings, const RepositoryId& base,
                                             const RepositoryId& head, const std::string& branch) override {
    T3_LET(access, tokens_.accessTo(settings, base.host));
    T3_LET(numbers, rest_.get(access,
                              fmt::format("/repos/{}/pulls?state=open&head={}", base.name,
                                          percentEncode(labelOf(head, branch))),
                              replies::numbers));
    return numbers.get<std::vector<std::int64_t>>();
  }

  Result<std::int64_t> open(const config::Settings& settings, const PullRequestDraft& draft) override {
    T3_LET(access, tokens_.accessTo(settings, draft.base.host));
    T3_LET(answer, rest_.write(access, "POST", fmt::format("/repos/{}/pulls", draft.base.name),
                               {{"title", draft.title},
                                {"body", draft.body},
                                {"head", labelOf(draft.head, draft.branch)},
                                {"base", draft.target},
                                {"draft", draft.isDraft}}));
    return numberOfOpened(access, answer, "number");
  }

  Result<MergeOutcome> merge(const config::Settings& settings, const MergeOrder& order) override {
    T3_LET(access, tokens_.accessTo(settings, order.id.host));
    const std::string pull = fmt::format("/repos/{}/pulls/{}", order.id.repository, order.id.number);
    Json request{{"sha", order.headCommit}, {"merge_method", nameOf(order.strategy)}};
    if (order.message && order.strategy == LandStrategy::Squash) {
      const auto [subject, body] = subjectAndBody(*order.message);
      request.update({{"commit_title", subject}, {"commit_message", body}});
    }
    T3_LET(answer, rest_.write(access, "PUT", pull + "/merge", request));
    if (answer.status == 200) {
      return MergeOutcome::Merged;
    }
    // GitHub tells these apart only in words.
    const std::string said = lowerAscii(answer.complaint());
    if (answer.status == 405 && said.contains("merge queue")) {
      return enqueue(access, pull, order.headCommit);
    }
    return mergeRefusal(access, answer,
                        answer.status == 409 || said.contains("was modified") ||
                            said.contains("not mergeable"));
  }

  Result<std::vector<Issue>> openIssues(const config::Settings& settings, const RepositoryId& repository,
                                        const std::string& label) override {
    T3_LET(access, tokens_.accessTo(settings, repository.host));
    return readIssues(rest_, access, fmt::format("/repos/{}/issues?state=open&per_page=100", repository.name),
                      replies::issues, label);
  }

  [[nodiscard]] std::string repositoryOfHook(const Pairs& headers, std::string_view body) const override {
    return valueOf(headers, "x-github-event")
               ? lowerAscii(textAt(member(hookEvent(body), "repository"), "full_name"))
               : "";
  }

  [[nodiscard]] bool endsPullRequest(std::string_view command, const PullRequestId& id) const override {
    return runsOneOf(command, {"gh pr merge", "gh pr close"}, id.number);
  }

private:
  static std::string labelOf(const RepositoryId& head, const std::string& branch) {
    return fmt::format("{}:{}", split(head.name, '/').front(), branch);
  }

  Result<MergeOutcome> enqueue(const Access& access, const std::string& pull, const std::string& head) {
    constexpr int maxLooks = 5;
    T3_LET(answer, rest_.write(access, "PUT", pull + "/merge-async",
                               {{"sha", head}, {"merge_action", "merge_queue"}}));
    const std::string request = percentEncode(textAt(member(answer.body, "details"), "uuid"));
    Answer progress{answer.status,
                    answer.body.contains("status") ? replies::mergeProgress(answer.body) : answer.body};
    for (int looks = 0; looks < maxLooks && textAt(progress.body, "status") == "pending"; ++looks) {
      std::this_thread::sleep_for(looks * 500ms);
      T3_LET(now,
             rest_.getOnce(access, fmt::format("{}/merge-async/{}", pull, request), replies::mergeProgress));
      progress.body = std::move(now);
    }
    const std::string& status = textAt(progress.body, "status");
    if (status != "merged" && status != "enqueued") {
      return mergeRefusal(access, progress, status == "pending");
    }
    return status == "merged" ? MergeOutcome::Merged : MergeOutcome::Queued;
  }

  GitHubTokens tokens_;
  Rest rest_;
};

} // namespace

const ForgeKind& gitHubKind() {
  static const ForgeKind kind{
      .name = "github",
      .hosts = &config::Settings::github,
      .publicHosts = {"github.com"},
      .tokenVariable = "GH_TOKEN",
      .hostVariable = "GH_HOST",
      .usualHost = "github.com",
      .apiPath = "/api/v3",
      .pullPath = "/pull/",
      .make = []() -> std::unique_ptr<CodeHost> { return std::make_unique<GitHub>(); }};
  return kind;
}

} // namespace t3::remote
