#include "replies.hpp"

#include "../forge.hpp"

#include "t3/base/ranges.hpp"
#include "t3/base/text.hpp"
#include "t3/core/pull_request.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace t3::remote::replies {
namespace {

using core::CheckResult;

Json check(const Json& source, std::string_view nameKey, CheckResult result, std::string_view urlKey) {
  return {{"name", textAt(source, nameKey)},
          {"source", nameKey},
          {"suite", nullptr},
          {"attempt", Json::array({member(source, "id"), member(source, "run_attempt")})},
          {"result", std::to_underlying(result)},
          {"url", textAt(source, urlKey)}};
}

CheckResult resultOfRun(const Json& run) {
  const std::string& conclusion = textAt(run, "conclusion");
  if (conclusion == "action_required" || textAt(run, "status") == "action_required" ||
      textAt(run, "status") == "waiting") {
    return CheckResult::AwaitingApproval;
  }
  if (textAt(run, "status") != "completed") {
    return CheckResult::Pending;
  }
  return conclusion == "success" || conclusion == "neutral" || conclusion == "skipped" ? CheckResult::Passed
                                                                                       : CheckResult::Failed;
}

} // namespace

Json pullRequest(const Json& reply) {
  const bool merged = flagAt(reply, "merged") || member(reply, "merged_at").is_string();
  const std::string& mergeState = textAt(reply, "mergeable_state");
  const bool conflicts = member(reply, "mergeable") == false || mergeState == "dirty";
  return {{"state", merged ? "merged" : textAt(reply, "state")},
          {"title", textAt(reply, "title")},
          {"headBranch", textAt(member(reply, "head"), "ref")},
          {"baseBranch", textAt(member(reply, "base"), "ref")},
          {"isDraft", flagAt(reply, "draft")},
          {"mergeCommit", textAt(reply, "merge_commit_sha")},
          {"headCommit", textAt(member(reply, "head"), "sha")},
          {"conflicting", conflicts},
          {"needsRebase", !conflicts && mergeState == "behind"},
          {"blocked", mergeState == "blocked"},
          {"endedAt", textAt(reply, "closed_at")}};
}

Json issues(const Json& reply) {
  Json found = Json::array();
  for (const Json& issue : reply) {
    if (member(issue, "pull_request").is_null()) {
      found.push_back(issueDigest({integerAt(issue, "number").value_or(0), textAt(issue, "title"),
                                   textAt(issue, "body"), textAt(issue, "html_url")},
                                  mapped(arrayAt(issue, "labels"), [](const Json& label) {
                                    return label.is_string() ? label.get<std::string>()
                                                             : textAt(label, "name");
                                  })));
    }
  }
  return found;
}

Json mergeProgress(const Json& reply) {
  return {{"status", textAt(reply, "status")}, {"message", textAt(member(reply, "details"), "message")}};
}

Json numbers(const Json& reply) {
  return mapped(reply, [](const Json& each) { return integerAt(each, "number").value_or(0); });
}

Json login(const Json& reply) {
  return textAt(reply, "login");
}

Json checkRuns(const Json& reply) {
  Json found = Json::array();
  for (const Json& run : arrayAt(reply, "check_runs")) {
    found.emplace_back(check(run, "name", resultOfRun(run), "html_url"))
        .update(
            {{"suite", member(member(run, "check_suite"), "id")},
             {"source", member(member(run, "app"), "id")},
             {"job", textAt(member(run, "app"), "slug") == "github-actions" ? member(run, "id") : Json()}});
  }
  return found;
}

Json statuses(const Json& reply) {
  Json found = Json::array();
  for (const Json& status : arrayAt(reply, "statuses")) {
    const std::string& state = textAt(status, "state");
    found.push_back(check(status, "context",
                          state == "success"   ? CheckResult::Passed
                          : state == "pending" ? CheckResult::Pending
                                               : CheckResult::Failed,
                          "target_url"));
  }
  return found;
}

Json workflowRuns(const Json& reply) {
  Json found = Json::array();
  for (const Json& run : arrayAt(reply, "workflow_runs")) {
    const Json source = Json::array({member(run, "workflow_id"), member(run, "event")});
    found.emplace_back(check(run, "name", resultOfRun(run), "html_url"))
        .update({{"suite", member(run, "check_suite_id")}, {"source", source}});
  }
  return found;
}

Json checkSuites(const Json& reply) {
  Json found = Json::array();
  for (const Json& suite : arrayAt(reply, "check_suites")) {
    const Json& app = member(suite, "app");
    const std::string& conclusion = textAt(suite, "conclusion");
    // Every installed app gets a suite, which stays queued for ever if the app runs nothing.
    const bool isUnused = textAt(suite, "status") == "queued" && textAt(app, "slug") != "github-actions" &&
                          integerAt(suite, "latest_check_runs_count").value_or(0) == 0;
    // Another may have replaced a cancelled one, which only its workflow run would show.
    const bool isGivenUp = textAt(suite, "status") == "completed" &&
                           (conclusion.empty() || conclusion == "stale" || conclusion == "cancelled");
    if (!isUnused && !isGivenUp) {
      found.emplace_back(check(suite, "name", resultOfRun(suite), "html_url"))
          .update({{"name", textAt(app, "name")},
                   {"suite", member(suite, "id")},
                   {"source", Json::array({member(suite, "id")})}});
    }
  }
  return found;
}

Json branchRequirements(const Json& reply) {
  return arrayAt(member(member(reply, "protection"), "required_status_checks"), "contexts");
}

Json ruleRequirements(const Json& reply) {
  Json found = Json::array();
  for (const Json& rule : reply) {
    for (const Json& required : arrayAt(member(rule, "parameters"), "required_status_checks")) {
      found.push_back(textAt(required, "context"));
    }
  }
  return found;
}

Json remarks(const Json& reply) {
  constexpr std::array<std::string_view, 3> members{"OWNER", "MEMBER", "COLLABORATOR"};
  Json found = Json::array();
  for (const Json& each : reply) {
    const std::string& body = textAt(each, "body");
    const std::string& verdict = textAt(each, "state");
    // The first is a draft, and the second only holds comments that are listed on their own.
    if (verdict == "PENDING" || (verdict == "COMMENTED" && body.empty())) {
      continue;
    }
    const std::string heading = verdict.empty() ? textAt(each, "path") : lowerAscii(verdict);
    // Only an app that the repository has installed can write as a bot.
    const bool byMember = std::ranges::count(members, textAt(each, "author_association")) > 0 ||
                          textAt(member(each, "user"), "type") == "Bot";
    found
        .emplace_back(remarkDigest({member(each, "id"), textAt(member(each, "user"), "login"), heading, body,
                                    textAt(each, "html_url"),
                                    textAt(each, verdict.empty() ? "updated_at" : "submitted_at"),
                                    integerAt(each, "line")}))
        .update({{"verdict", verdict}, {"byMember", byMember}});
  }
  return found;
}

Json queueRemovals(const Json& reply) {
  Json found = Json::array();
  for (const Json& event : reply) {
    if (textAt(event, "event") == "removed_from_merge_queue") {
      found.push_back(textAt(event, "created_at"));
    }
  }
  return found;
}

} // namespace t3::remote::replies
