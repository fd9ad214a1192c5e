// Committing a thread's change, and pushing its branch.

#include "table.hpp"
#include "vcs_stream.hpp"
#include "workspace.hpp"

#include "t3/engine/changes.hpp"
#include "t3/engine/checkouts.hpp"
#include "t3/engine/intents.hpp"
#include "t3/engine/sandbox.hpp"
#include "t3/git/branches.hpp"
#include "t3/git/confinement.hpp"
#include "t3/git/hooks.hpp"

namespace t3::ops {
namespace {

using engine::Pool;

struct CommitSite {
  store::ThreadRecord record;
  git::Checkout checkout;
};

Task<Result<CommitSite>> commitSiteOf(Call& call) {
  T3_CO_LET(id, call.threadId());
  T3_CO_TRY(co_await engine::awaitCheckpoints(call.engine, id));
  T3_CO_LET(record, call.engine.lookup().thread(id));
  T3_CO_LET(folder, folderOfThread(call.engine, record));
  T3_CO_LET(checkout,
            co_await call.engine.loop().offload(Pool::Git, {}, [&] { return git::locate(folder); }));
  // A worktree that lost its .git file must not pass for part of a repository further up.
  if (!checkout || (record.thread.worktreePath && !liesIn(checkout->top, *record.thread.worktreePath) &&
                    record.control.worktree)) {
    co_return invalid("{} is not in a git repository. Run `git init` there first.", folder.string());
  }
  if (checkout->top == checkout->commonDir) {
    co_return invalid("{} is a bare repository, with no files of its own. Use one of its worktrees.",
                      folder.string());
  }
  if (const core::Project* project = call.engine.findProject(record.thread.projectId);
      project != nullptr && record.control.worktree) {
    // Hooks may have been installed since the worktree was made.
    const Path root = project->workspaceRoot;
    T3_CO_TRY(co_await call.engine.loop().offload(Pool::Git, checkout->top.string(), [&]() -> Result<> {
      T3_LET(source, git::locate(root));
      return source ? git::provideHooks(source->top, checkout->top) : Result<>();
    }));
  }
  co_return CommitSite{std::move(record), std::move(*checkout)};
}

Task<Result<>> checkMayPush(Call& call, core::Thread thread) {
  T3_CO_LET(runs, co_await call.engine.read(
                      [&](store::Reader& reader) { return reader.recentRuns(thread.id, thread.runCount); }));
  const auto checked =
      std::ranges::find_if(runs, [](const core::Run& run) { return run.verification && !run.rollBack; });
  if (checked != runs.end() && checked->verification->status == core::Verdict::Failed &&
      !call.flag("force")) {
    co_return invalid(
        "The thread's check failed, so it is not pushed. Have the agent fix that, or add --force.");
  }
  co_return Result<>();
}

std::optional<git::SandboxEntry> hookSandboxFor(const Call& call, const core::Thread& thread) {
  return engine::hookSandboxOf(
      {call.engine.layout(), *call.engine.settings(), call.engine.projects(), thread});
}

Task<Result<Json>> pushFrom(Call& call, const CommitSite& site) {
  const Path& top = site.checkout.top;
  const auto& plan = site.record.control.worktree;
  const bool mayJoin = !plan || call.flag("force") ||
                       ("/" + plan->baseRef.value_or("")).ends_with("/" + site.checkout.branch.value_or(""));
  const auto newSince = mayJoin ? std::nullopt : plan->baseCommit;
  const auto sandbox = hookSandboxFor(call, site.record.thread);
  T3_CO_LET(pushed, co_await call.engine.loop().offload(Pool::Network, top.string(), [&] {
    const git::HookGuard hooks(false, sandbox);
    return git::push(top, newSince);
  }));
  refreshVcsStreams(top);
  co_return Json{{"remote", pushed.remote}, {"branch", pushed.branch}, {"commit", pushed.commit}};
}

/// Blocks. Fills in the commit, and what it leaves out.
Result<> commitReviewed(const Call& call, const engine::ChangeSource& source, git::CommitRequest request,
                        Json& answer) {
  const auto expected = call.get<std::string>("expectedChange");
  // A thread that has had no turn in this checkout has changed nothing in it.
  if (!source.worktree && (!source.last || source.last->checkout != request.top) && !expected) {
    return {};
  }
  T3_LET(current, engine::readChange(source));
  T3_LET(id, git::changeId(current.folder, current.change));
  if (current.folder != request.top || (expected && !id.starts_with(*expected))) {
    return invalid("The thread's change has moved since it was reviewed, so nothing was committed. Look at "
                   "its diff again.");
  }
  if (current.doubt && !expected && !request.force) {
    return invalid("{} Look at its diff, then add --force.", *current.doubt);
  }
  request.change = current.change;
  T3_LET(made, git::commitChange(request));
  answer.update({{"commit", encode(made)}, {"change", id}, {"leftOut", current.leftOut}});
  return {};
}

Reply threadCommit(Call& call) {
  T3_CO_LET(site, co_await commitSiteOf(call));
  const core::Thread& thread = site.record.thread;
  const Path& top = site.checkout.top;
  if (call.flag("push")) {
    T3_CO_TRY(co_await checkMayPush(call, thread));
  }
  T3_CO_LET(hold, call.engine.holdCheckout(thread.id, top.string()));
  T3_CO_LET(record, call.engine.lookup().thread(thread.id));
  T3_CO_LET(source, co_await call.engine.read(
                        [&](store::Reader& reader) { return engine::changeSourceOf(reader, record); }));
  Json answer = {{"threadId", thread.id.value},
                 {"commit", nullptr},
                 {"branch", encode(site.checkout.branch)},
                 {"pushed", nullptr},
                 {"leftOut", Json::array()},
                 {"change", nullptr},
                 {"warnings", source.neighbours.warnings}};
  const auto sandbox = hookSandboxFor(call, thread);
  const engine::IntentWork work = [&](const core::Intent&, const Path& file) -> Result<engine::Command> {
    const git::HookGuard hooks(false, sandbox);
    const std::string message = call.get<std::string>("message").value_or(thread.title);
    T3_TRY(commitReviewed(
        call, source, {.top = top, .message = message, .force = call.flag("force"), .record = file}, answer));
    return engine::Command{};
  };
  const core::Intent intent{.kind = core::IntentKind::Commit,
                            .checkout = top.string(),
                            .repository = site.checkout.commonDir.string()};
  T3_CO_TRY(co_await engine::carryOutIntent(call.engine, thread.id, intent, work));
  hold.reset();
  refreshVcsStreams(top);
  if (call.flag("push")) {
    auto pushed = co_await pushFrom(call, site);
    if (!pushed) {
      co_return fail(pushed.error().code, "{}{}", answer["commit"].is_null() ? "" : "The commit is made. ",
                     pushed.error().message);
    }
    answer["pushed"] = std::move(*pushed);
  }
  co_return answer;
}

Reply threadPush(Call& call) {
  T3_CO_LET(site, co_await commitSiteOf(call));
  T3_CO_TRY(co_await checkMayPush(call, site.record.thread));
  T3_CO_LET(pushed, co_await pushFrom(call, site));
  pushed["threadId"] = site.record.thread.id.value;
  co_return pushed;
}

Json commitArguments() {
  using namespace schema;
  Json changeId = text(64);
  changeId["minLength"] = 7;
  return object(
      {threadId(), optional("message", text(10'000), "The thread's title by default."),
       optional("expectedChange", changeId, "A diff's `change`. Nothing is committed if that has moved."),
       optional("push", boolean(), "Then push the branch."),
       optional(
           "force", boolean(),
           "Also if the change is mixed with someone else's edits, or the check failed before a push.")});
}

} // namespace

Operations commitOperations() {
  using namespace schema;
  return {
      {"thread_commit", "Commits the change of a thread that is not working, as its diff shows it.",
       Right::Operate, commitArguments, threadCommit},
      {"thread_push", "Pushes the branch of a thread's checkout, never over other commits.", Right::Operate,
       [] {
         return object(
             {threadId(),
              optional("force", boolean(),
                       "Also if the thread's check failed, or the remote has another branch of that name.")});
       },
       threadPush},
  };
}

} // namespace t3::ops
