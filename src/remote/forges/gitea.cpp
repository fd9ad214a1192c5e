// Gitea, and Forgejo, which has its API.

#include "forge.hpp"

#include "t3/base/ranges.hpp"
#include "t3/base/text.hpp"

#include <fnmatch.h>

#include <algorithm>

namespace t3::remote::gitea {
namespace {

using namespace core;

/// Gitea calls a pull request unmergeable also while it is finding out.
constexpr Duration conflictDelay = 30s;
/// Each review's comments take a request.
constexpr std::size_t maxReviewsRead = 30;

Json pullDigest(const Json& reply) {
  const Json& base = member(reply, "base");
  const bool isDraft = flagAt(reply, "draft");
  const bool mayConflict =
      member(reply, "mergeable") == false && !isDraft && textAt(reply, "merge_base") != textAt(base, "sha");
  return {{"state", flagAt(reply, "merged") ? "merged" : textAt(reply, "state")},
          {"title", textAt(reply, "title")},
          {"headBranch", textAt(member(reply, "head"), "label")},
          {"baseBranch", textAt(base, "ref")},
          {"isDraft", isDraft},
          {"mergeCommit", textAt(reply, "merge_commit_sha")},
          {"headCommit", textAt(member(reply, "head"), "sha")},
          {"conflicting", mayConflict},
          {"baseCommit", textAt(base, "sha")},
          {"endedAt", textAt(reply, "closed_at")}};
}

Json headsDigest(const Json& reply) {
  return mapped(reply, [](const Json& pull) {
    const Json& head = member(pull, "head");
    return Json{{"number", member(pull, "number")},
                {"branch", textAt(head, "ref")},
                {"repository", lowerAscii(textAt(member(head, "repo"), "full_name"))}};
  });
}

Json statusesDigest(const Json& reply) {
  return mapped(arrayAt(reply, "statuses"), [](const Json& each) {
    return Json{{"id", member(each, "id")},
                {"name", textAt(each, "context")},
                {"status", textAt(each, "status")},
                {"url", textAt(each, "target_url")}};
  });
}

Json rulesDigest(const Json& branch) {
  return {{"approvals", integerAt(branch, "required_approvals").value_or(0)},
          {"checks",
           flagAt(branch, "enable_status_check") ? arrayAt(branch, "status_check_contexts") : Json::array()}};
}

Json commentsDigest(const Json& reply) {
  return mapped(reply, [](const Json& each) {
    // A comment on a line that was taken out has only the second.
    const auto line = std::max(integerAt(each, "position"), integerAt(each, "original_position"));
    return remarkDigest({member(each, "id"), textAt(member(each, "user"), "login"), textAt(each, "path"),
                         textAt(each, "body"), textAt(each, "html_url"), textAt(each, "updated_at"), line});
  });
}

Json reviewsDigest(const Json& reply) {
  Json found = Json::array();
  for (const Json& each : reply) {
    const std::string& verdict = textAt(each, "state");
    const bool isVerdict = verdict == "APPROVED" || verdict == "REQUEST_CHANGES";
    if (!isVerdict && verdict != "COMMENT") {
      continue;
    }
    Json& review = found.emplace_back(
        remarkDigest({member(each, "id"), textAt(member(each, "user"), "login"), lowerAscii(verdict),
                      textAt(each, "body"), textAt(each, "html_url"), textAt(each, "submitted_at")}));
    review.update({{"review", member(each, "id")},
                   {"comments", member(each, "comments_count")},
                   {"official", flagAt(each, "official")},
                   {"verdict", !isVerdict                  ? ""
                               : flagAt(each, "dismissed") ? "DISMISSED"
                                                           : verdict}});
    if (!isVerdict && textAt(each, "body").empty()) {
      review.erase("text");
    }
  }
  return found;
}

Json loginsDigest(const Json& reply) {
  return mapped(reply, [](const Json& user) { return textAt(user, "login"); });
}

Json runsDigest(const Json& reply) {
  return mapped(arrayAt(reply, "workflow_runs"),
                [](const Json& run) { return integerAt(run, "id").value_or(0); });
}

Json runJobsDigest(const Json& reply) {
  return mapped(arrayAt(reply, "jobs"), [](const Json& job) {
    return Json{{"id", member(job, "id")}, {"url", textAt(job, "html_url")}};
  });
}

Json issueListDigest(const Json& reply) {
  return mapped(reply, [](const Json& issue) {
    return issueDigest(
        {integerAt(issue, "number").value_or(0), textAt(issue, "title"), textAt(issue, "body"),
         textAt(issue, "html_url")},
        mapped(arrayAt(issue, "labels"), [](const Json& label) { return textAt(label, "name"); }));
  });
}

/// What has happened on one open pull request.
class ActivityRead {
public:
  ActivityRead(Rest& rest, const Access& access, const PullRequestId& id)
      : rest_(rest), access_(access), id_(id) {}

  Result<PullRequestActivity> run(const PullRequestReading& reading) {
    T3_LET(rules, emptyIfForbidden(get("branches/" + percentEncode(reading.facts.baseBranch), rulesDigest)));
    T3_TRY(addChecks(percentEncode(reading.headCommit), arrayAt(rules, "checks")));
    addLogs(percentEncode(reading.headCommit));
    T3_TRY(addRemarks(integerAt(rules, "approvals").value_or(0)));
    return std::move(found_);
  }

private:
  Result<Json> get(const std::string& path, Rest::Digest digest) {
    return rest_.get(access_, fmt::format("/repos/{}/{}", id_.repository, path), digest);
  }

  Result<> addChecks(const std::string& commit, const Json& patterns) {
    T3_LET(statuses, get(fmt::format("commits/{}/status?limit=50", commit), statusesDigest));
    for (const Json& each : statuses) {
      const std::string& status = textAt(each, "status");
      found_.checks.push_back({.name = textAt(each, "name"),
                               .attempt = dumpJson(member(each, "id")),
                               .result = status == "success" || status == "skipped" ? CheckResult::Passed
                                         : status == "pending"                      ? CheckResult::Pending
                                                                                    : CheckResult::Failed,
                               .url = textAt(each, "url")});
    }
    for (const Json& entry : patterns) {
      const std::string pattern = entry.is_string() ? entry.get<std::string>() : "";
      bool hasReported = false;
      for (HostCheck& check : found_.checks) {
        const bool matches = check.name == pattern || fnmatch(pattern.c_str(), check.name.c_str(), 0) == 0;
        check.required = check.required || matches;
        hasReported = hasReported || matches;
      }
      if (!hasReported) {
        found_.checks.push_back({.name = pattern, .required = true});
      }
    }
    return {};
  }

  /// A status of Actions has its job's page as its URL. Older servers have no API for jobs.
  void addLogs(const std::string& commit) {
    const auto wantsLog = [](const HostCheck& check) {
      return check.result == CheckResult::Failed && check.url.contains("/actions/runs/");
    };
    if (std::ranges::none_of(found_.checks, wantsLog)) {
      return;
    }
    int logs = 0;
    for (const Json& run :
         get("actions/runs?limit=50&head_sha=" + commit, runsDigest).value_or(Json::array())) {
      for (const Json& job :
           get(fmt::format("actions/runs/{}/jobs?limit=50&status=failure", dumpJson(run)), runJobsDigest)
               .value_or(Json::array())) {
        for (HostCheck& check : found_.checks) {
          if (wantsLog(check) && textAt(job, "url").ends_with(check.url) && ++logs <= maxJobLogs) {
            // A job keeps its id when it runs again.
            check.logTail = rest_.logTail(access_,
                                          fmt::format("/repos/{}/actions/jobs/{}/logs", id_.repository,
                                                      integerAt(job, "id").value_or(0)),
                                          check.attempt);
          }
        }
      }
    }
  }

  Result<> addRemarks(std::int64_t requiredApprovals) {
    T3_LET(self, emptyIfForbidden(
                     rest_.get(access_, "/user", [](const Json& user) { return member(user, "login"); })));
    T3_LET(comments, get(fmt::format("issues/{}/comments", id_.number), commentsDigest));
    addOthersRemarks(comments, self, "comment", found_.remarks);
    T3_LET(reviews, get(fmt::format("pulls/{}/reviews?limit=50", id_.number), reviewsDigest));
    addOthersRemarks(reviews, self, "review", found_.remarks);
    std::map<std::string, Json> verdicts;
    for (std::size_t left = reviews.size(); const Json& review : reviews) {
      if (--left < maxReviewsRead && integerAt(review, "comments") > 0 && member(review, "author") != self) {
        T3_LET(onLines, emptyIfForbidden(get(fmt::format("pulls/{}/reviews/{}/comments", id_.number,
                                                         integerAt(review, "review").value_or(0)),
                                             commentsDigest)));
        addOthersRemarks(onLines, self, "comment", found_.remarks);
      }
      if (!textAt(review, "verdict").empty()) {
        verdicts[textAt(review, "author")] = review;
      }
    }
    for (const auto& [author, review] : verdicts) {
      found_.awaitsReview = found_.awaitsReview || textAt(review, "verdict") == "REQUEST_CHANGES";
      requiredApprovals -= textAt(review, "verdict") == "APPROVED" && flagAt(review, "official") ? 1 : 0;
    }
    found_.awaitsReview = found_.awaitsReview || requiredApprovals > 0;
    return markMembers(rest_, access_, fmt::format("/repos/{}/assignees", id_.repository), loginsDigest,
                       found_.remarks);
  }

  Rest& rest_;
  const Access& access_;
  const PullRequestId& id_;
  PullRequestActivity found_;
};

class Gitea final : public CodeHost {
public:
  Result<PullRequestReading> read(const config::Settings& settings, const PullRequestId& id,
                                  Depth depth) override {
    T3_LET(access, usualAccess(giteaKind(), settings, id.host));
    T3_LET(pull, rest_.get(access, fmt::format("/repos/{}/pulls/{}", id.repository, id.number), pullDigest));
    T3_LET(reading, readingOf(pull, id.host));
    reading.conflicting =
        reading.conflicting && hasLasted(id.url() + reading.headCommit + textAt(pull, "baseCommit"));
    if (depth == Depth::Activity && reading.facts.state == PullRequestState::Open) {
      T3_LET(activity, ActivityRead(rest_, access, id).run(reading));
      reading.activity = std::move(activity);
    }
    return reading;
  }

  Result<std::vector<std::int64_t>> findOpen(const config::Settings& settings, const RepositoryId& base,
                                             const RepositoryId& head, const std::string& branch) override {
    T3_LET(access, usualAccess(giteaKind(), settings, base.host));
    T3_LET(pulls,
           rest_.get(access, fmt::format("/repos/{}/pulls?state=open&limit=50", base.name), headsDigest));
    std::vector<std::int64_t> found;
    for (const Json& pull : pulls) {
      if (textAt(pull, "branch") == branch && textAt(pull, "repository") == head.name) {
        found.push_back(integerAt(pull, "number").value_or(0));
      }
    }
    return found;
  }

  Result<std::int64_t> open(const config::Settings& settings, const PullRequestDraft& draft) override {
    T3_LET(access, usualAccess(giteaKind(), settings, draft.base.host));
    const std::string head = draft.base == draft.head
                                 ? draft.branch
                                 : fmt::format("{}:{}", split(draft.head.name, '/').front(), draft.branch);
    T3_LET(answer, rest_.write(access, "POST", fmt::format("/repos/{}/pulls", draft.base.name),
                               {{"title", (draft.isDraft ? "WIP: " : "") + draft.title},
                                {"body", draft.body},
                                {"head", head},
                                {"base", draft.target}}));
    return numberOfOpened(access, answer, "number");
  }

  Result<MergeOutcome> merge(const config::Settings& settings, const MergeOrder& order) override {
    T3_LET(access, usualAccess(giteaKind(), settings, order.id.host));
    Json request{{"Do", nameOf(order.strategy)}, {"head_commit_id", order.headCommit}};
    if (order.message && order.strategy == LandStrategy::Squash) {
      const auto [subject, body] = subjectAndBody(*order.message);
      request.update({{"MergeTitleField", subject}, {"MergeMessageField", body}});
    }
    T3_LET(answer, rest_.write(access, "POST",
                               fmt::format("/repos/{}/pulls/{}/merge", order.id.repository, order.id.number),
                               request));
    if (answer.status != 200) {
      // Gitea tells these apart only in words.
      const std::string said = lowerAscii(answer.complaint());
      return mergeRefusal(access, answer, said.contains("try again later") || said.contains("out of date"));
    }
    return MergeOutcome::Merged;
  }

  Result<std::vector<Issue>> openIssues(const config::Settings& settings, const RepositoryId& repository,
                                        const std::string& label) override {
    T3_LET(access, usualAccess(giteaKind(), settings, repository.host));
    return readIssues(rest_, access,
                      fmt::format("/repos/{}/issues?state=open&type=issues&limit=50", repository.name),
                      issueListDigest, label);
  }

  [[nodiscard]] std::string repositoryOfHook(const Pairs& headers, std::string_view body) const override {
    return valueOf(headers, "x-gitea-event") || valueOf(headers, "x-forgejo-event")
               ? lowerAscii(textAt(member(hookEvent(body), "repository"), "full_name"))
               : "";
  }

  [[nodiscard]] bool endsPullRequest(std::string_view command, const PullRequestId& id) const override {
    return runsOneOf(command, {"tea pr merge", "tea pr close", "tea pulls merge", "tea pulls close"},
                     id.number);
  }

private:
  /// Whether this state of a pull request was seen a while ago too.
  bool hasLasted(const std::string& state) {
    const std::scoped_lock lock(mutex_);
    const Time now = currentTime();
    std::erase_if(firstSeen_, [&](const auto& each) { return each.second < now - 24h; });
    return firstSeen_.try_emplace(state, now).first->second + conflictDelay <= now;
  }

  Rest rest_;
  std::mutex mutex_;
  std::map<std::string, Time> firstSeen_;
};

} // namespace
} // namespace t3::remote::gitea

namespace t3::remote {

const ForgeKind& giteaKind() {
  static const ForgeKind kind{
      .name = "gitea",
      .hosts = &config::Settings::gitea,
      .publicHosts = {"codeberg.org", "gitea.com"},
      .tokenVariable = "GITEA_TOKEN",
      .hostVariable = "GITEA_HOST",
      .usualHost = "",
      .apiPath = "/api/v1",
      .pullPath = "/pulls/",
      .make = []() -> std::unique_ptr<CodeHost> { return std::make_unique<gitea::Gitea>(); }};
  return kind;
}

} // namespace t3::remote
