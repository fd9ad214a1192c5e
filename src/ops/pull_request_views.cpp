#include "pull_request_views.hpp"

#include "t3/base/codec.hpp"

#include <algorithm>

namespace t3::ops {
namespace {

using namespace contract;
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

PullRequestView linkView(const PullRequestLink& link) {
  PullRequestView view{.name = nameView(link.id), .source = link.source, .watching = link.watch.has_value()};
  if (const auto& facts = link.facts) {
    view.state = facts->state;
    view.title = facts->title;
    view.headBranch = facts->headBranch;
    view.baseBranch = facts->baseBranch;
    view.isDraft = facts->isDraft;
  }
  if (link.watch) {
    view.until = link.watch->until;
    view.checksState = onlyIf(link.facts.has_value(), link.watch->head.checks);
  }
  return view;
}

} // namespace

PullRequestName nameView(const PullRequestId& id) {
  return {id, id.url()};
}

PullRequestList::Result listView(const PullRequestLinks& shown, const PullRequestLinks& all) {
  const auto stacks = stacksOf(all);
  PullRequestList::Result view;
  for (const auto& stack : stacks) {
    view.chains.push_back({.numbers = groupedView(stack).front().numbers});
  }
  for (const PullRequestLink& link : shown) {
    PullRequestView& entry = view.pullRequests.emplace_back(linkView(link));
    for (const auto& stack : stacks) {
      if (const auto place = std::ranges::find(stack, link.id); place != stack.end()) {
        entry.stack = StackPlace{.position = place - stack.begin() + 1, .size = std::ssize(stack)};
      }
    }
  }
  return view;
}

std::vector<PullRequestGroup> groupedView(const std::vector<PullRequestId>& ids) {
  std::map<std::pair<std::string, std::string>, std::vector<std::int64_t>> groups;
  for (const PullRequestId& id : ids) {
    groups[{id.host, id.repository}].push_back(id.number);
  }
  return mapped(groups, [](const auto& group) {
    return PullRequestGroup{group.first.first, group.first.second, group.second};
  });
}

} // namespace t3::ops
