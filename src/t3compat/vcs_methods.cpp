
#include "records.hpp"
#include "subscription.hpp"

#include "t3/base/text.hpp"
#include "t3/git/pull_requests.hpp"
#include "t3/git/switching.hpp"
#include "t3/ops/checkouts.hpp"
#include "t3/process/command.hpp"
#include "t3/store/thread_lists.hpp"
#include "t3/workflows/folder_git.hpp"
#include "t3/workflows/forge.hpp"
#include "t3/workflows/projects.hpp"

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>

namespace t3::t3compat {
namespace {

using core::ThreadChange;

T3_RECORD(OneFolder,
  (string, cwd, trimmed().about("A folder of a project, or of a checkout of its repository.")));

struct ListRefs {
  static constexpr Spec spec{.name = "vcs.listRefs",
                             .summary = "Lists a folder's branches.",
                             .right = Right::Read,
                             .form = Form::Method};
  T3_RECORD(Args, (OneFolder, folder, inlined) (RefQuery, filter, inlined));
  using Result = RefList::Result;
};

struct RefreshStatus {
  static constexpr Spec spec{.name = "vcs.refreshStatus",
                             .summary = "Reads a folder's git status.",
                             .right = Right::Read,
                             .form = Form::Method};
  using Args = OneFolder;
  using Result = Json;
};

struct SubscribeStatus {
  static constexpr Spec spec{.name = "subscribeVcsStatus",
                             .summary = "Follows a folder's git status.",
                             .right = Right::Read,
                             .form = Form::Subscription};
  using Args = OneFolder;
  using Result = Json;
};

struct ResolvePullRequest {
  // It reads with the owner's token, as linking one does.
  static constexpr Spec spec{.name = "git.resolvePullRequest",
                             .summary =
                                 "Reads a pull request, by its URL or its number in a folder's repository.",
                             .right = Right::Operate,
                             .form = Form::Method};
  T3_RECORD(Args, (OneFolder, folder, inlined) (string, reference, trimmed(2048)));
  using Result = Json;
};

enum class PullRequestPlace { Local, Worktree };
T3_ENUM_NAMES(PullRequestPlace, "local", "worktree")

T3_RECORD(PullRequestOrder, (ResolvePullRequest::Args, named, inlined) (PullRequestPlace, mode));

struct PreparePullRequest : JsonMethod<PullRequestOrder> {
  static constexpr Spec spec =
      method("git.preparePullRequestThread", "Checks a pull request out.", Right::WriteSource);
};

struct CloneRepository {
  static constexpr Spec spec{.name = "sourceControl.cloneRepository",
                             .summary = "Clones a repository by its URL.",
                             .right = Right::Operate,
                             .form = Form::Method};
  T3_RECORD(Args, (optional<string>, remoteUrl, trimmed()) (string, destinationPath, trimmed()));
  using Result = Json;
};

struct DiscoverSourceControl {
  static constexpr Spec spec{.name = "server.discoverSourceControl",
                             .summary = "Says which git there is.",
                             .right = Right::Read,
                             .form = Form::Method};
  using Args = Nothing;
  using Result = Json;
};

bool endsRun(const store::Transaction& transaction, const core::ThreadId& id) {
  return std::ranges::any_of(transaction.events, [&](const core::Event& event) {
    const auto* change = std::get_if<core::RunEvent>(&event.change);
    return change != nullptr && event.threadId == id && core::isTerminal(change->run.status);
  });
}

Json localRecord(LocalStatus local) {
  for (UncommittedFile& file : local.workingTree.files) {
    file.path = trim(file.path).empty() ? "(blank)" : file.path;
  }
  return encode(local);
}

/// That of the branch, as a thread in this worktree last read it.
Json pullRequestOfBranch(engine::Engine& engine, const Path& top, const std::string& branch) {
  Json found;
  for (const Thread& thread :
       store::threadsAtPath(engine.lookup(), top.string(), {}).value_or(std::vector<Thread>())) {
    const auto record = engine.lookup().thread(thread.id);
    for (const PullRequestLink& link :
         record ? record->control.pullRequests : std::vector<PullRequestLink>()) {
      if (link.facts && link.facts->headBranch == branch && textAt(found, "state") != "open") {
        found["number"] = link.id.number;
        found["url"] = link.id.url();
        found["title"] = named(link.facts->title, "(untitled)");
        found["baseRef"] = named(link.facts->baseBranch, "(unknown)");
        found["headRef"] = branch;
        found["state"] = nameOf(link.facts->state);
      }
    }
  }
  return found;
}

/// With what a client needs to offer a pull request, or to show the one that there is.
Async<Json> remoteRecord(engine::Engine& engine, const CheckoutStatus& read) {
  Json record = encode(read.status.remote);
  if (const LocalStatus& local = read.status.local;
      local.hasPrimaryRemote && local.refName && !local.isDefaultRef) {
    const auto commits = co_await engine.loop().runGit(
        engine::GitPool::Lookups, read.top, [&]() -> Result<std::vector<git::LoggedCommit>> {
          T3_LET(base, git::resolveBase(read.top, {}));
          return git::commitsIn(read.top, {base.commit, "HEAD"}, 1000);
        });
    record["aheadOfDefaultCount"] = commits ? commits->size() : 0;
    record["pr"] = pullRequestOfBranch(engine, read.top, *local.refName);
  }
  co_return record;
}

/// It runs git only when told of a change.
class StatusStream final : public Subscription {
public:
  StatusStream(const Call& call, std::string cwd) : Subscription(call, std::nullopt), cwd_(std::move(cwd)) {}

  Async<Result<std::optional<Piece>>> next() override {
    Values values;
    while (values.empty() && !cancelled_) {
      if (!std::exchange(stale_, false)) {
        co_await sleep();
        continue;
      }
      if (!sent_) {
        T3_CO_LET(folder, co_await folderOfProject(engine_, cwd_));
        cwd_ = folder.string();
      }
      auto now = co_await readStatus(engine_, cwd_);
      if (now) {
        Json remote = co_await remoteRecord(engine_, *now);
        addNews(std::move(*now), std::move(remote), values);
      } else if (!sent_) {
        // Later the stream outlasts a failure: a worktree that was removed may come back.
        co_return std::unexpected(std::move(now.error()));
      }
    }
    co_return cancelled_ ? std::nullopt : std::optional(values.take());
  }

private:
  void onCheckout(const Path& folder) override {
    if (concerns(folder)) {
      stale_ = true;
      wake();
    }
  }

  [[nodiscard]] bool concerns(const Path& folder) const {
    return !sent_ || liesIn(folder, sent_->top) || liesIn(sent_->top, folder);
  }

  void onCommit(const engine::SharedTransaction& transaction) override {
    for (const core::Event& event : transaction->events) {
      const auto* change = std::get_if<core::ThreadEvent>(&event.change);
      if (change == nullptr || change->change == ThreadChange::Visited) {
        continue;
      }
      const core::Thread& thread = change->thread;
      const core::Project* project = engine_.findProject(thread.projectId);
      const bool midTurn =
          change->change == ThreadChange::Summary && thread.activeRunId && !endsRun(*transaction, thread.id);
      stale_ = stale_ || (!midTurn && project != nullptr &&
                          concerns(thread.worktreePath.value_or(project->workspaceRoot)));
    }
    if (stale_) {
      wake();
    }
  }

  void addNews(CheckoutStatus now, Json remote, Values& values) {
    const Json local = localRecord(now.status.local);

    if (!sent_) {
      values.add({{"_tag", "snapshot"}, {"local", local}, {"remote", remote}});
    }
    if (sent_ && localRecord(sent_->status.local) != local) {
      values.add({{"_tag", "localUpdated"}, {"local", local}});
    }
    if (sent_ && sentRemote_ != remote) {
      values.add({{"_tag", "remoteUpdated"}, {"remote", remote}});
    }
    sent_ = std::move(now);
    sentRemote_ = std::move(remote);
  }

  std::string cwd_;
  std::optional<CheckoutStatus> sent_;
  Json sentRemote_;
  bool stale_ = true;
};

Reply<ListRefs> listRefs(Call& call, const ListRefs::Args& args) {
  // Clients ask once more for a worktree that they have just removed.
  if (const Path cwd = Path(args.folder.cwd).lexically_normal();
      liesIn(cwd, call.engine.settings()->worktreesDirectory.value_or(call.engine.layout().worktrees())) &&
      !pathExists(cwd)) {
    co_return RefList::Result{};
  }
  T3_CO_LET(folder, co_await folderOfProject(call.engine, args.folder.cwd));
  co_return co_await readRefs(call.engine, folder, args.filter);
}

Reply<RefreshStatus> refresh(Call& call, const OneFolder& args) {
  T3_CO_LET(folder, co_await folderOfProject(call.engine, args.cwd));
  T3_CO_LET(read, co_await readStatus(call.engine, folder));
  call.engine.feed().publishCheckout(read.top);
  Json status = co_await remoteRecord(call.engine, read);
  status.update(localRecord(read.status.local));
  co_return status;
}

Async<Result<PullRequestId>> pullRequestNamed(engine::Engine& engine, Path folder, std::string reference) {
  const auto number = asNumber<Int>(std::string_view(reference).substr(reference.starts_with('#') ? 1 : 0));
  if (!number) {
    co_return remote::parsePullRequestUrl(reference);
  }
  T3_CO_LET(route, co_await engine.loop().runGit(engine::GitPool::Lookups, folder, [&] {
    return git::routeOf(folder, std::nullopt, std::nullopt);
  }));
  const auto repository = remote::repositoryAt(*engine.settings(), route.base);
  if (!repository) {
    co_return invalid("The folder's remote is on no forge that t3d knows. Give the pull request's URL.");
  }
  co_return remote::pullRequestId(repository->host, repository->name, *number);
}

Reply<ResolvePullRequest> resolvePullRequest(Call& call, const ResolvePullRequest::Args& args) {
  T3_CO_LET(folder, co_await folderOfProject(call.engine, args.folder.cwd));
  T3_CO_LET(written, co_await pullRequestNamed(call.engine, folder, args.reference));
  T3_CO_LET(id, remote::locate(*call.engine.settings(), written));
  T3_CO_LET(reading, co_await readPullRequest(call.engine, id, remote::CodeHost::Depth::Facts));
  const PullRequestFacts& facts = reading.facts;
  co_return Json{{"pullRequest",
                  {{"number", id.number},
                   {"url", id.url()},
                   {"title", named(facts.title, "(untitled)")},
                   {"baseBranch", named(facts.baseBranch, "(unknown)")},
                   {"headBranch", named(facts.headBranch, "(unknown)")},
                   {"state", nameOf(facts.state)}}}};
}

Reply<PreparePullRequest> preparePullRequest(Call& call, const PullRequestOrder& args) {
  T3_CO_LET(site, co_await folderSiteOf(call.engine, args.named.folder.cwd));
  T3_CO_LET(result, co_await resolvePullRequest(call, args.named));
  const Json& found = result["pullRequest"];
  const Int number = integerAt(found, "number").value();
  // A URL may be another repository's, whose numbers mean other pull requests here.
  T3_CO_LET(here, co_await pullRequestNamed(call.engine, site.checkout.top, std::to_string(number)));
  T3_CO_LET(located, remote::locate(*call.engine.settings(), here));
  if (lowerAscii(located.url()) != lowerAscii(textAt(found, "url"))) {
    co_return invalid("That pull request is not one of {}. Open it in a clone of its own repository.",
                      here.repository);
  }
  PullRequestFacts facts;
  facts.baseBranch = textAt(found, "baseBranch");
  facts.headBranch = textAt(found, "headBranch");
  const bool inWorktree = args.mode == PullRequestPlace::Worktree;
  T3_CO_LET(checkout,
            co_await checkOutPullRequest(call.engine, std::move(site), number, std::move(facts), inWorktree));
  result["branch"] = checkout.branch.value();
  result["worktreePath"] = inWorktree ? Json(checkout.top.string()) : Json();
  co_return std::move(result);
}

Reply<CloneRepository> cloneRepository(Call& call, const CloneRepository::Args& args) {
  if (!args.remoteUrl) {
    co_return invalid("t3d does not look repositories up by name. Give the repository's URL.");
  }
  T3_CO_LET(cloned, co_await OperationCaller(call).run("t3_project_clone", encode(args)));
  cloned["repository"] = nullptr;
  co_return std::move(cloned);
}

// Forges are left out, since a client takes one that is listed for a place to look repositories up in.
Reply<DiscoverSourceControl> discoverSourceControl(Call& call) {
  const auto ran = co_await call.engine.loop().offload(engine::Pool::Chores, {}, [] {
    return process::run({{"git", "--version"}, "/", process::currentEnvironment()});
  });
  const std::string version = ran ? oneLine(cleanUtf8(ran->output)) : "";
  Json result = parseJson(R"({"sourceControlProviders": [], "versionControlSystems": [{"kind": "git",
    "implemented": true, "label": "Git", "executable": "git", "status": "missing", "version": {"_tag": "None"},
    "installHint": "Install git on the daemon's machine.", "detail": {"_tag": "None"}}]})")
                    .value();
  if (Json& git = result["versionControlSystems"][0]; !version.empty()) {
    git["status"] = "available";
    git["version"]["_tag"] = "Some";
    git["version"]["value"] = version;
  }
  co_return result;
}

Opened subscribeStatus(const Call& call, const OneFolder& args, const Backlog& /*backlog*/) {
  return std::make_shared<StatusStream>(call, args.cwd);
}

} // namespace

Handlers vcsMethods() {
  return {serve<ListRefs, listRefs>(),
          serve<RefreshStatus, refresh>(),
          serveStream<SubscribeStatus, subscribeStatus>(),
          serve<ResolvePullRequest, resolvePullRequest>(),
          serve<PreparePullRequest, preparePullRequest>(),
          serve<CloneRepository, cloneRepository>(),
          serve<DiscoverSourceControl, discoverSourceControl>()};
}

} // namespace t3::t3compat
