// GitLab, whose pull requests are merge requests.

#include "forge.hpp"

#include "t3/base/ranges.hpp"
#include "t3/base/text.hpp"

#include <algorithm>

namespace t3::remote::gitlab {
namespace {

using namespace core;

std::string projectPath(const std::string& name) {
  return "/projects/" + percentEncode(name);
}

std::string requestPath(const PullRequestId& id) {
  return fmt::format("{}/merge_requests/{}", projectPath(id.repository), id.number);
}

CheckResult resultOfStatus(const std::string& status) {
  return status == "success" || status == "skipped"   ? CheckResult::Passed
         : status == "failed" || status == "canceled" ? CheckResult::Failed
         : status == "manual"                         ? CheckResult::AwaitingApproval
                                                      : CheckResult::Pending;
}

Json picked(const Json& reply, std::initializer_list<const char*> keys) {
  Json kept = Json::object();
  for (const char* key : keys) {
    kept[key] = member(reply, key);
  }
  return kept;
}

Json requestDigest(const Json& reply) {
  const std::string& state = textAt(reply, "state");
  const std::string& status = textAt(reply, "detailed_merge_status");
  // A fast-forward makes no merge commit.
  const std::string merged =
      optionalTextAt(reply, "merge_commit_sha")
          .value_or(optionalTextAt(reply, "squash_commit_sha").value_or(textAt(reply, "sha")));
  constexpr std::array<std::string_view, 6> reviews{
      "not_approved",      "requested_changes",       "discussions_not_resolved",
      "approvals_syncing", "status_checks_must_pass", "merge_request_blocked"};
  return {
      {"state", state == "opened" || state == "locked" ? "open" : state},
      {"title", textAt(reply, "title")},
      {"headBranch", textAt(reply, "source_branch")},
      {"baseBranch", textAt(reply, "target_branch")},
      {"isDraft", flagAt(reply, "draft")},
      {"mergeCommit", merged},
      {"headCommit", textAt(reply, "sha")},
      {"conflicting", flagAt(reply, "has_conflicts")},
      {"needsRebase", status == "need_rebase"},
      {"endedAt", textAt(reply, state == "merged" ? "merged_at" : "closed_at")},
      {"awaitsReview", std::ranges::count(reviews, status) > 0},
      {"pipeline", picked(member(reply, "head_pipeline"), {"id", "project_id", "sha", "status", "web_url"})}};
}

Json requestsDigest(const Json& reply) {
  return mapped(reply, [](const Json& each) {
    return picked(each, {"iid", "source_project_id", "target_project_id"});
  });
}

Json jobsDigest(const Json& reply) {
  return mapped(reply, [](const Json& each) {
    return picked(each, {"id", "name", "status", "allow_failure", "web_url"});
  });
}

Json notesDigest(const Json& reply) {
  Json found = Json::array();
  for (const Json& note : reply) {
    const Json& position = member(note, "position");
    const auto line = integerAt(position, "new_line");
    if (!flagAt(note, "system")) {
      found.push_back(remarkDigest({member(note, "id"), textAt(member(note, "author"), "username"),
                                    textAt(position, "new_path"), textAt(note, "body"),
                                    "#note_" + dumpJson(member(note, "id")), textAt(note, "updated_at"),
                                    line ? line : integerAt(position, "old_line")}));
    }
  }
  return found;
}

Json developersDigest(const Json& reply) {
  constexpr std::int64_t developerLevel = 30;
  Json found = Json::array();
  for (const Json& each : reply) {
    if (integerAt(each, "access_level") >= developerLevel) {
      found.push_back(textAt(each, "username"));
    }
  }
  return found;
}

Json issuesDigest(const Json& reply) {
  return mapped(reply, [](const Json& issue) {
    return issueDigest({integerAt(issue, "iid").value_or(0), textAt(issue, "title"),
                        textAt(issue, "description"), textAt(issue, "web_url")},
                       mapped(arrayAt(issue, "labels"), [](const Json& label) {
                         return label.is_string() ? label.get<std::string>() : "";
                       }));
  });
}

/// GitLab carries out a line such as "/merge" in a description, unless it is indented.
std::string withoutQuickActions(const std::string& text) {
  return replaced("\n" + replaced(text, "\r", ""), "\n/", "\n /").substr(1);
}

class GitLab final : public CodeHost {
public:
  Result<PullRequestReading> read(const config::Settings& settings, const PullRequestId& id,
                                  Depth depth) override {
    T3_LET(access, usualAccess(gitLabKind(), settings, id.host));
    T3_LET(request, rest_.get(access, requestPath(id), requestDigest));
    T3_LET(reading, readingOf(request, id.host));
    if (depth == Depth::Facts || reading.facts.state != PullRequestState::Open) {
      return reading;
    }
    PullRequestActivity& activity = reading.activity.emplace();
    activity.awaitsReview = flagAt(request, "awaitsReview");
    T3_TRY(addChecks(access, member(request, "pipeline"), reading.headCommit, activity.checks));
    T3_LET(self, emptyIfForbidden(
                     rest_.get(access, "/user", [](const Json& user) { return member(user, "username"); })));
    T3_LET(notes, rest_.get(access, requestPath(id) + "/notes?per_page=100", notesDigest));
    addOthersRemarks(notes, self, "note", activity.remarks);
    T3_TRY(markMembers(rest_, access, projectPath(id.repository) + "/members/all?per_page=100",
                       developersDigest, activity.remarks));
    for (Remark& remark : activity.remarks) {
      remark.url.insert(remark.url.find('#'), id.url());
    }
    return reading;
  }

  Result<std::vector<std::int64_t>> findOpen(const config::Settings& settings, const RepositoryId& base,
                                             const RepositoryId& head, const std::string& branch) override {
    T3_LET(access, usualAccess(gitLabKind(), settings, base.host));
    T3_LET(requests, rest_.get(access,
                               fmt::format("{}/merge_requests?state=opened&source_branch={}&per_page=100",
                                           projectPath(base.name), percentEncode(branch)),
                               requestsDigest));
    // Any fork may have a branch of this name.
    T3_LET(fork, base == head || requests.empty() ? Result<Json>() : projectId(access, head));
    std::vector<std::int64_t> found;
    for (const Json& request : requests) {
      if (member(request, "source_project_id") ==
          (base == head ? member(request, "target_project_id") : fork)) {
        found.push_back(integerAt(request, "iid").value_or(0));
      }
    }
    return found;
  }

  Result<std::int64_t> open(const config::Settings& settings, const PullRequestDraft& draft) override {
    T3_LET(access, usualAccess(gitLabKind(), settings, draft.base.host));
    Json request{{"source_branch", draft.branch},
                 {"target_branch", draft.target},
                 {"title", (draft.isDraft ? "Draft: " : "") + draft.title},
                 {"description", withoutQuickActions(draft.body)}};
    if (draft.base != draft.head) {
      T3_LET(target, projectId(access, draft.base));
      request["target_project_id"] = target;
    }
    T3_LET(answer, rest_.write(access, "POST", projectPath(draft.head.name) + "/merge_requests", request));
    return numberOfOpened(access, answer, "iid");
  }

  Result<MergeOutcome> merge(const config::Settings& settings, const MergeOrder& order) override {
    T3_LET(access, usualAccess(gitLabKind(), settings, order.id.host));
    // Whether there is a merge commit is a setting of the project.
    Json request{{"sha", order.headCommit}, {"squash", order.strategy == LandStrategy::Squash}};
    if (order.message && order.strategy == LandStrategy::Squash) {
      request["squash_commit_message"] = *order.message;
    }
    T3_LET(answer, rest_.write(access, "PUT", requestPath(order.id) + "/merge", request));
    if (answer.status != 200) {
      // It answers so also while it has yet to work out whether the request can be merged.
      return mergeRefusal(access, answer,
                          answer.status == 405 || answer.status == 409 || answer.status == 422);
    }
    return textAt(answer.body, "state") == "merged" ? MergeOutcome::Merged : MergeOutcome::Queued;
  }

  Result<std::vector<Issue>> openIssues(const config::Settings& settings, const RepositoryId& repository,
                                        const std::string& label) override {
    T3_LET(access, usualAccess(gitLabKind(), settings, repository.host));
    return readIssues(rest_, access, projectPath(repository.name) + "/issues?state=opened&per_page=100",
                      issuesDigest, label);
  }

  [[nodiscard]] std::string repositoryOfHook(const Pairs& headers, std::string_view body) const override {
    return valueOf(headers, "x-gitlab-event")
               ? lowerAscii(textAt(member(hookEvent(body), "project"), "path_with_namespace"))
               : "";
  }

  [[nodiscard]] bool endsPullRequest(std::string_view command, const PullRequestId& id) const override {
    return runsOneOf(command, {"glab mr merge", "glab mr close"}, id.number);
  }

private:
  Result<Json> projectId(const Access& access, const RepositoryId& repository) {
    return rest_.get(access, projectPath(repository.name),
                     [](const Json& project) { return member(project, "id"); });
  }

  /// Just after a push, the head pipeline is still that of the commit before. One for merged results has a
  /// commit of its own, on top of the head.
  Result<bool> isFor(const Access& access, const std::string& project, const std::string& commit,
                     const std::string& head) {
    if (commit == head) {
      return true;
    }
    T3_LET(parents, emptyIfForbidden(rest_.get(
                        access, fmt::format("{}/repository/commits/{}", project, percentEncode(commit)),
                        [](const Json& reply) { return arrayAt(reply, "parent_ids"); })));
    return parents.size() == 2 && parents[1] == head;
  }

  Result<> addChecks(const Access& access, const Json& pipeline, const std::string& head,
                     std::vector<HostCheck>& checks) {
    const auto number = integerAt(pipeline, "id");
    const std::string project = fmt::format("/projects/{}", integerAt(pipeline, "project_id").value_or(0));
    T3_LET(isCurrent, number ? isFor(access, project, textAt(pipeline, "sha"), head) : false);
    if (!isCurrent) {
      return {};
    }
    T3_LET(jobs,
           emptyIfForbidden(rest_.get(
               access, fmt::format("{}/pipelines/{}/jobs?per_page=100", project, *number), jobsDigest)));
    bool hasFailedJob = false;
    for (int logs = 0; const Json& job : jobs) {
      const std::string id = std::to_string(integerAt(job, "id").value_or(0));
      HostCheck check{textAt(job, "name"), id, resultOfStatus(textAt(job, "status")),
                      !flagAt(job, "allow_failure"), textAt(job, "web_url")};
      if (check.result == CheckResult::Failed && ++logs <= maxJobLogs) {
        check.logTail = rest_.logTail(access, fmt::format("{}/jobs/{}/trace", project, id));
      }
      hasFailedJob = hasFailedJob || (check.required && check.result == CheckResult::Failed);
      // Nothing waits for a manual job that may fail.
      if (check.required || check.result != CheckResult::AwaitingApproval) {
        checks.push_back(std::move(check));
      }
    }
    // It also stands for child pipelines and outside statuses, which are no jobs.
    const CheckResult whole = resultOfStatus(textAt(pipeline, "status"));
    if (whole != CheckResult::Failed || !hasFailedJob) {
      checks.push_back({"pipeline", std::to_string(*number), whole, true, textAt(pipeline, "web_url")});
    }
    return {};
  }

  Rest rest_;
};

} // namespace
} // namespace t3::remote::gitlab

namespace t3::remote {

const ForgeKind& gitLabKind() {
  static const ForgeKind kind{
      .name = "gitlab",
      .hosts = &config::Settings::gitlab,
      .publicHosts = {"gitlab.com"},
      .tokenVariable = "GITLAB_TOKEN",
      .hostVariable = "GITLAB_HOST",
      .usualHost = "gitlab.com",
      .apiPath = "/api/v4",
      .pullPath = "/-/merge_requests/",
      .nestsGroups = true,
      .make = []() -> std::unique_ptr<CodeHost> { return std::make_unique<gitlab::GitLab>(); }};
  return kind;
}

} // namespace t3::remote
