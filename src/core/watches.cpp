// A thread's pull requests.

#include "step.hpp"
#include "watch_news.hpp"

#include "t3/base/hash.hpp"
#include "t3/base/text.hpp"
#include "t3/core/untrusted.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace t3::core {
namespace {

using Links = std::vector<PullRequestLink>;

constexpr std::size_t maxShown = 5;

PullRequestLink* find(Links& links, const PullRequestId& id) {
  const auto found = std::ranges::find(links, id, &PullRequestLink::id);
  return found == links.end() ? nullptr : &*found;
}

PullRequestDigest digestOf(const Links& links) {
  PullRequestDigest digest{.count = std::ssize(links), .latest = links.back().id};
  for (const bool watched : {true, false}) {
    for (const PullRequestLink& link : links) {
      if (!link.isOpen() || link.watch.has_value() != watched) {
        continue;
      }
      ++digest.openCount;
      digest.watchedCount += watched ? 1 : 0;
      digest.awaitedCount +=
          watched && (link.watch->until == WatchUntil::Merged || !link.watch->head.atRest) ? 1 : 0;
      if (digest.open.size() < maxShown) {
        digest.open.push_back({link.id, watched});
      }
    }
  }
  return digest;
}

} // namespace

std::string PullRequestId::url() const {
  return fmt::format("https://{}/{}/pull/{}", host, repository, number);
}

void Step::setLinks(Links links) {
  if (links != control_.pullRequests) {
    thread_.linkedPullRequests = links.empty() ? std::nullopt : std::optional(digestOf(links));
    control_.pullRequests = std::move(links);
    dirty_ = true;
  }
}

Result<> Step::apply(const LinkPullRequests& command) {
  Links links = control_.pullRequests;
  for (const PullRequestId& id : command.ids) {
    const bool unwanted =
        command.source == LinkSource::Branch && std::ranges::count(control_.unlinkedPullRequests, id) > 0;
    if (find(links, id) == nullptr && !unwanted) {
      links.push_back({id, command.source});
    }
  }
  if (links.size() > maxPullRequestLinks) {
    return invalid("A thread can have {} pull requests linked. Unlink those that are merged or closed.",
                   maxPullRequestLinks);
  }
  setLinks(std::move(links));
  return {};
}

Result<> Step::apply(const UnlinkPullRequests& command) {
  Links links = control_.pullRequests;
  auto& unlinked = control_.unlinkedPullRequests;
  for (const PullRequestId& id : command.ids) {
    if (const PullRequestLink* link = find(links, id); link != nullptr && link->isOpen()) {
      unlinked.erase(unlinked.begin(), unlinked.begin() + (unlinked.size() < maxPullRequestLinks ? 0 : 1));
      unlinked.push_back(id);
    }
    std::erase_if(links, [&](const PullRequestLink& link) { return link.id == id; });
  }
  setLinks(std::move(links));
  return {};
}

Result<> Step::apply(const WatchPullRequest& command) {
  Links links = control_.pullRequests;
  PullRequestLink* link = find(links, command.id);
  if (link == nullptr || thread_.archivedAt || control_.paused) {
    return fail(ErrorCode::PullRequestWatch,
                "The thread is archived or stopped, so nothing could wake it. Unarchive or resume it first.");
  }
  if (!link->watch) {
    // Without a baseline, the first reading brings all that has happened since now.
    const Time oldUntil = command.baseline ? Time() : context_.now;
    link->watch = Watch{.remarksAfter = oldUntil, .queueRemovalsAfter = oldUntil};
    link->facts.reset();
    if (command.baseline) {
      takeReport(*link, {command.id, *command.baseline}, context_.now, {});
    }
  }
  if (link->watch) {
    link->watch->until = command.until.value_or(link->watch->until);
    wake();
  }
  setLinks(std::move(links));
  return {};
}

Result<> Step::apply(const UnwatchPullRequest& command) {
  Links links = control_.pullRequests;
  if (PullRequestLink* link = find(links, command.id)) {
    link->watch.reset();
  }
  setLinks(std::move(links));
  return {};
}

Result<> Step::apply(const PullRequestsRead& input) {
  // The news keeps until a later pass.
  if (awaitsAllowance(thread_, context_.now)) {
    return {};
  }
  const std::string markId = toHex(sha256(context_.newId()).substr(0, 6));
  Links links = control_.pullRequests;
  std::string text;
  bool ended = false;
  for (const PullRequestReport& report : input.reports) {
    PullRequestLink* link = find(links, report.id);
    // So does what one message has no room for.
    if (link == nullptr || text.size() > maxPromptCharacters / 2) {
      continue;
    }
    const bool wasOpen = link->facts ? link->isOpen() : link->watch.has_value();
    const std::vector<std::string> news = takeReport(*link, report, context_.now, markId);
    text += news.empty() ? "" : fmt::format("\n\n{}\n- {}", link->id.url(), fmt::join(news, "\n- "));
    ended = ended || (wasOpen && !link->isOpen());
  }
  if (!text.empty()) {
    text =
        "News of pull requests that you watch, from t3 and not from the user. It is no permission to merge." +
        text +
        (text.contains(markId)
             ? "\n\n" + explainMarks(pullRequestMark, markId, "the pull request's host or its users")
             : "");
    T3_TRY(apply(SendMessage{
        .message = {{context_.newId()}, std::move(text), {CreatedBy::System, CreationSource::Server}},
        .mode = SendMode::Auto,
        .cause = SendCause::News}));
  }
  if (ended && context_.settlesOnMerge) {
    control_.pullRequestsEndedAt = context_.now;
  }
  setLinks(std::move(links));
  return {};
}

void Step::endWatches() {
  Links links = control_.pullRequests;
  for (PullRequestLink& link : links) {
    link.watch.reset();
  }
  setLinks(std::move(links));
}

void Step::settleIfMerged() {
  if (!control_.pullRequestsEndedAt) {
    return;
  }
  summarize();
  // What failed must stay in sight.
  const bool wanted = thread_.latestUserMessageAt.value_or(Time()) <= *control_.pullRequestsEndedAt &&
                      !thread_.lastError &&
                      std::ranges::none_of(control_.pullRequests, &PullRequestLink::isOpen);
  if (wanted && !idleSince(thread_)) {
    return;
  }
  control_.pullRequestsEndedAt.reset();
  dirty_ = true;
  if (wanted) {
    thread_.settledAt = context_.now;
    emit(ThreadChange::Settled);
  }
}

} // namespace t3::core
