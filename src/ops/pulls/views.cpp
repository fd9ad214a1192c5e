#include "views.hpp"

#include "../shape.hpp"

#include "t3/base/codec.hpp"

#include <algorithm>

namespace t3::ops {
namespace {

using namespace core;
using PullRequestLinks = std::vector<PullRequestLink>;

bool restsOn(const PullRequestLink& upper, const PullRequestLink& lower) {
  return upper.facts && lower.facts && upper.isOpen() && lower.isOpen() && upper.id != lower.id &&
         upper.id.host == lower.id.host && upper.id.repository == lower.id.repository &&
         upper.facts->baseBranch == lower.facts->headBranch;
}

/// Runs of pull requests that are each based on the one before, from the bottom up.
std::vector<std::vector<PullRequestId>> stacksOf(const PullRequestLinks& links) {
  std::vector<std::vector<PullRequestId>> stacks;
  for (const PullRequestLink& bottom : links) {
    if (std::ranges::any_of(links, [&](const PullRequestLink& other) { return restsOn(bottom, other); })) {
      continue;
    }
    std::vector<PullRequestId> stack;
    for (const PullRequestLink* top = &bottom; top != nullptr && std::ranges::count(stack, top->id) == 0;) {
      stack.push_back(top->id);
      const auto upper =
          std::ranges::find_if(links, [&](const PullRequestLink& other) { return restsOn(other, *top); });
      top = upper == links.end() ? nullptr : &*upper;
    }
    if (stack.size() > 1) {
      stacks.push_back(std::move(stack));
    }
  }
  return stacks;
}

Json linkView(const PullRequestLink& link) {
  Json view = identityView(link.id);
  view.update(link.facts ? encode(*link.facts)
                         : Json{{"state", nullptr},
                                {"title", nullptr},
                                {"headBranch", nullptr},
                                {"baseBranch", nullptr},
                                {"isDraft", nullptr}});
  view.update({{"source", nameOf(link.source)},
               {"watching", link.watch.has_value()},
               {"until", link.watch ? encode(link.watch->until) : Json()},
               {"checksState", link.watch && link.facts ? encode(link.watch->head.checks) : Json()},
               {"stack", nullptr}});
  return view;
}

} // namespace

Json identityView(const PullRequestId& id) {
  Json view = encode(id);
  view["url"] = id.url();
  return view;
}

Json linksView(const PullRequestLinks& shown, const PullRequestLinks& all) {
  const auto stacks = stacksOf(all);
  Json view = {{"pullRequests", Json::array()}, {"chains", Json::array()}};
  for (const auto& stack : stacks) {
    view["chains"].push_back({{"kind", "derived"}, {"numbers", groupedView(stack)[0]["numbers"]}});
  }
  for (const PullRequestLink& link : shown) {
    Json& entry = view["pullRequests"].emplace_back(linkView(link));
    for (const auto& stack : stacks) {
      if (const auto place = std::ranges::find(stack, link.id); place != stack.end()) {
        entry["stack"] = {
            {"kind", "derived"}, {"position", place - stack.begin() + 1}, {"size", stack.size()}};
      }
    }
  }
  return view;
}

Json groupedView(const std::vector<PullRequestId>& ids) {
  std::map<std::pair<std::string, std::string>, std::vector<std::int64_t>> groups;
  for (const PullRequestId& id : ids) {
    groups[{id.host, id.repository}].push_back(id.number);
  }
  Json view = Json::array();
  for (const auto& [place, numbers] : groups) {
    view.push_back({{"host", place.first}, {"repository", place.second}, {"numbers", numbers}});
  }
  return view;
}

void addPullRequests(Json& summary, const Thread& thread) {
  const PullRequestDigest digest = thread.linkedPullRequests.value_or(PullRequestDigest{});
  summary.update(
      {{"linkedPullRequest",
        digest.count == 0 ? Json()
                          : identityView(digest.open.empty() ? digest.latest : digest.open.front().id)},
       {"pullRequests", Json::array()},
       {"pullRequestCount", digest.count},
       {"openPullRequestCount", digest.openCount}});
  for (const PullRequestBrief& brief : digest.open) {
    summary["pullRequests"].emplace_back(identityView(brief.id))["watching"] = brief.watching;
  }
}

Json pullRequestResultSchema(std::string_view operation) {
  const Json text = schema::anyText();
  const Json flag = schema::boolean();
  const Json whole = {{"type", "integer"}};
  const Json numbers = schema::array(whole);
  const Json groups =
      schema::array(Shape().has(text, {"host", "repository"}).has(numbers, {"numbers"}).done());
  const Json chains = schema::array(Shape().has(text, {"kind"}).has(numbers, {"numbers"}).done());
  const Shape identity = Shape().has(text, {"host", "repository", "url"}).has(whole, {"number"});
  const Json links = schema::array(
      Shape(identity)
          .has(text, {"source"})
          .has(flag, {"watching"})
          .hasOrNull(text, {"state", "title", "headBranch", "baseBranch", "until", "checksState"})
          .hasOrNull(flag, {"isDraft"})
          .hasOrNull(Shape().done(), {"stack"})
          .done());
  const Shape watch =
      Shape(identity).has(flag, {"watching", "wasWatching"}).mayHave(text, {"state", "checksState", "next"});
  const std::map<std::string_view, Shape> shapes{
      {"link_pull_request", Shape(identity).has(flag, {"alreadyLinked"}).mayHave(text, {"next"})},
      {"link_pull_requests", Shape()
                                 .has(groups, {"linked", "alreadyLinked"})
                                 .has(whole, {"linkedCount"})
                                 .mayHave(schema::array(text), {"invalidUrls"})},
      {"unlink_pull_request", Shape(identity).has(flag, {"wasLinked"})},
      {"unlink_pull_requests", Shape().has(groups, {"unlinked"}).has(whole, {"unlinkedCount", "remaining"})},
      {"list_thread_pull_requests",
       Shape().has(links, {"pullRequests"}).has(chains, {"chains"}).hasOrNull(whole, {"nextCursor"})},
      {"watch_pull_request", watch},
      {"unwatch_pull_request", watch},
  };
  const auto found = shapes.find(operation);
  return found == shapes.end() ? Json() : found->second.done();
}

} // namespace t3::ops
