#include "site.hpp"

#include "t3/base/secrets.hpp"
#include "t3/base/text.hpp"
#include "t3/git/pull_requests.hpp"
#include "t3/workflows/landing.hpp"
#include "t3/workflows/rights.hpp"

namespace t3::workflows {
namespace {

constexpr std::size_t quotedReplyCharacters = 6000;

Result<remote::RepositoryId> forgeAt(const config::Settings& settings, const std::vector<std::string>& urls) {
  const auto found = remote::repositoryAt(settings, urls);
  if (!found) {
    return invalid("The remote {} is no repository on GitHub, GitLab or Gitea. If its host is one of those, "
                   "name it under "
                   "github, gitlab or gitea in settings.json.",
                   urls.empty() ? "" : oneLine(cleanUtf8(urls.back())));
  }
  return *found;
}

Async<Result<FoundPullRequest>> readNumber(engine::Engine& engine, remote::RepositoryId base,
                                           std::int64_t number) {
  T3_CO_LET(id, remote::locate(*engine.settings(), core::PullRequestId{base.host, base.name, number}));
  T3_CO_LET(reading, co_await readPullRequest(engine, id, ReadDepth::Activity));
  co_return FoundPullRequest{std::move(id), std::move(reading)};
}

std::string prefixLines(std::string_view text, std::string_view prefix) {
  return std::string(prefix) + replaced(replaced(trim(text), "\r", ""), "\n", "\n" + std::string(prefix));
}

} // namespace

Async<Result<core::PullRequestReading>> readPullRequest(engine::Engine& engine, core::PullRequestId id,
                                                        ReadDepth depth) {
  co_return co_await askHost(engine, id.url(), [&](const config::Settings& settings) {
    return remote::codeHosts().read(settings, id, depth);
  });
}

Async<Result<std::vector<remote::Issue>>> openIssuesOf(Services& services, Path projectRoot,
                                                       std::string label) {
  engine::Engine& engine = services.engine;
  T3_CO_LET(route, co_await engine.loop().runGit(engine::GitPool::Lookups, projectRoot, [&] {
    const auto target = git::targetBranch(projectRoot, std::nullopt);
    return git::routeOf(projectRoot, target ? std::optional(*target) : std::nullopt, std::nullopt);
  }));
  T3_CO_LET(repository, forgeAt(*engine.settings(), route.base));
  co_return co_await askHost(engine, "", [&](const config::Settings& settings) {
    return remote::codeHosts().openIssues(settings, repository, label);
  });
}

Result<> checkMayPublish(const Context& context, const core::Thread& thread, bool force) {
  T3_TRY(checkMayChange(context.engine, context.caller, thread));
  const auto own = context.ownThread();
  if (mayLandUnasked(context.caller, own ? std::optional(*own) : std::nullopt,
                     {.byPullRequest = true, .force = force}, std::nullopt)) {
    return {};
  }
  return fail(ErrorCode::CapabilityDenied, "{} Call thread_land with pullRequest, which asks the user.",
              force ? "Only a person may force that." : "Your launch did not allow you to push or merge.");
}

Async<Result<remote::PullRequestDraft>> planPullRequest(engine::Engine& engine, Path folder,
                                                        std::string target, std::string branch) {
  T3_CO_LET(route, co_await engine.loop().runGit(engine::GitPool::Lookups, folder,
                                                 [&] { return git::routeOf(folder, target, branch); }));
  T3_CO_LET(base, forgeAt(*engine.settings(), route.base));
  T3_CO_LET(head, forgeAt(*engine.settings(), route.head));
  if (base.host != head.host) {
    co_return invalid(
        "{} is pushed to {}, but {} comes from {}. Set remote.pushDefault to a remote on the same host.",
        branch, head.host, target, base.host);
  }
  co_return remote::PullRequestDraft{std::move(base), std::move(target), std::move(head), std::move(branch)};
}

Async<Result<std::optional<FoundPullRequest>>> findPullRequest(engine::Engine& engine,
                                                               remote::PullRequestDraft draft) {
  T3_CO_LET(numbers, co_await askHost(engine, "", [&](const config::Settings& settings) {
              return remote::codeHosts().findOpen(settings, draft.base, draft.head, draft.branch);
            }));
  std::optional<FoundPullRequest> best;
  for (const std::int64_t number : numbers) {
    T3_CO_LET(found, co_await readNumber(engine, draft.base, number));
    if (found.reading.activity && (!best || found.reading.facts.baseBranch == draft.target)) {
      best = std::move(found);
    }
  }
  co_return best;
}

Async<Result<FoundPullRequest>> openPullRequest(engine::Engine& engine, remote::PullRequestDraft draft) {
  const auto number = co_await askHost(engine, "", [&](const config::Settings& settings) {
    return remote::codeHosts().open(settings, draft);
  });
  if (!number) {
    // Its answer may have been lost, or another call have been quicker.
    const auto found = co_await findPullRequest(engine, draft);
    if (found && *found && checkTarget(*found, draft.target)) {
      co_return **found;
    }
    co_return fail(number.error().code, "{} is pushed. {}", draft.branch, number.error().message);
  }
  T3_CO_LET(opened, co_await readNumber(engine, draft.base, *number));
  opened.isNew = true;
  co_return std::move(opened);
}

Result<> checkTarget(const std::optional<FoundPullRequest>& found, const std::string& target) {
  return found && found->reading.facts.baseBranch != target
             ? invalid("Its branch has {} open, which goes into {} and not {}. Close that, or name its base "
                       "with --into.",
                       found->id.url(), found->reading.facts.baseBranch, target)
             : Result<>();
}

Result<> checkBaseIsPushed(const Path& folder, const std::string& base, const std::string& tip,
                           const std::string& target) {
  T3_LET(isPushed, git::isAncestor(folder, base, tip));
  return isPushed ? Result<>()
                  : fail(ErrorCode::NeedsForce,
                         "The thread started from commits of {0} that its remote lacks, and a pull request "
                         "would have those too. "
                         "Push {0} first, or add --force.",
                         target);
}

std::string describePullRequest(engine::Engine& engine, const store::ThreadRecord& record) {
  std::string reply;
  if (const auto page = engine.lookup().items(
          {.threadId = record.thread.id, .keepNewest = true, .messagesOnly = true, .limit = 20})) {
    for (const core::TurnItem& item : page->items) {
      reply = std::holds_alternative<core::AssistantMessage>(item.detail) && !trim(item.text).empty()
                  ? item.text
                  : reply;
    }
  }
  // As a quotation, so that it is not taken for the words of the token's owner, and notifies nobody.
  std::string body =
      reply.empty()
          ? ""
          : prefixLines(withoutMentions(ellipsize(withoutSecrets(reply), quotedReplyCharacters)), "> ") +
                "\n\n";
  const auto& [thread, control] = record;
  if (!control.check || !thread.checkVerdict) {
    return body + "No check was run on this change.";
  }
  const std::string command = withoutSecrets(control.check->command);
  body += thread.checkVerdict == core::Verdict::Failed ? "Its check failed" : "Its check passed";
  return body + (trim(command).empty() ? "." : ":\n\n" + prefixLines(ellipsize(command, 2000), "    "));
}

core::WatchPullRequest watchFromNow(FoundPullRequest found) {
  if (found.reading.activity) {
    found.reading.activity->checks.clear();
  }
  return {std::move(found.id), std::nullopt, std::move(found.reading)};
}

} // namespace t3::workflows
