#include "t3/workflows/folder_git.hpp"

#include "forge/site.hpp"
#include "landing/steps.hpp"

#include "t3/base/hash.hpp"
#include "t3/base/log.hpp"
#include "t3/base/random.hpp"
#include "t3/base/text.hpp"
#include "t3/engine/checkouts.hpp"
#include "t3/engine/sandbox.hpp"
#include "t3/git/hooks.hpp"
#include "t3/git/pull_requests.hpp"
#include "t3/git/switching.hpp"
#include "t3/git/worktrees.hpp"
#include "t3/store/thread_lists.hpp"
#include "t3/store/workspaces.hpp"
#include "t3/workflows/projects.hpp"

namespace t3::workflows {
namespace {

constexpr const char* commitRecordPrefix = "folder-commit-";

/// Those in this worktree or on its branch, and the latest that have worked in the folders of these projects.
Result<std::vector<core::Thread>> threadsInCheckout(store::Reader& reader, const git::Checkout& checkout,
                                                    const std::vector<core::ProjectId>& projects) {
  T3_LET(threads, store::threadsAtPath(reader, checkout.top.string(), std::nullopt));
  T3_LET(makers, store::threadsOnBranch(reader, checkout.branch.value_or(""), std::nullopt));
  std::ranges::copy_if(makers, std::back_inserter(threads), [&](const core::Thread& each) {
    return std::ranges::count(projects, each.projectId) > 0;
  });
  for (const core::ProjectId& project : projects) {
    T3_LET(page, reader.threads({.projectId = project, .archived = std::nullopt, .limit = 200}));
    for (core::Thread& thread : page.threads) {
      if (!thread.worktreePath && thread.latestRunStartedAt) {
        T3_LET(record, reader.thread(thread.id));
        threads.insert(threads.end(), record.control.worktree ? 0 : 1, thread);
      }
    }
  }
  return std::move(threads);
}

Path worktreesFolderOf(engine::Engine& engine) {
  return engine.settings()->worktreesDirectory.value_or(engine.layout().worktrees());
}

Result<std::optional<git::Checkout>> listedWorktree(const Path& repository, const Path& top) {
  T3_LET(checkouts, git::listCheckouts(repository));
  const git::Checkout* found = findBy(checkouts, top, &git::Checkout::top);
  return found != nullptr && found->linked ? std::optional(*found) : std::nullopt;
}

/// Its uncommitted work becomes a branch, and its ignored files go to a folder beside it.
Result<> removeUnowned(const git::Checkout& worktree) {
  const Path& top = worktree.top;
  T3_LET(head, git::resolveBase(top, {"HEAD"}));
  // An earlier worktree in this place may have left files.
  Path sideFolder = top.parent_path() / (".saved-" + top.filename().string());
  sideFolder += pathExists(sideFolder) ? "-" + toHex(randomBytes(4)) : "";
  const git::OwnWorktree own{.repository = worktree.commonDir,
                             .path = top,
                             .branch = worktree.branch.value_or(top.filename().string()),
                             .baseCommit = head.commit,
                             .savedRef = fmt::format("refs/t3/{}/worktree", derivedId(top.string())),
                             .sideFolder = sideFolder,
                             .keepsBranch = true};
  const auto saved = git::saveWorktree(own, false);
  if (auto removed = saved ? git::removeWorktree(own, *saved) : std::unexpected(saved.error()); !removed) {
    std::ignore = git::resumeRemoval(own);
    return removed;
  }
  T3_TRY(git::retireWorktree(own));
  return {};
}

} // namespace

std::string uniqueName(std::string_view text) {
  constexpr std::size_t longest = 32;
  std::string name;
  for (const char letter : lowerAscii(text)) {
    if ((letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9')) {
      name += letter;
    } else if (name.size() > longest / 4 * 3) {
      break;
    } else if (!name.empty() && !name.ends_with('-')) {
      name += '-';
    }
  }
  name.resize(std::min(name.size(), longest));
  return name + (name.empty() || name.ends_with('-') ? "" : "-") + toHex(randomBytes(4));
}

Async<Result<FolderSite>> folderSiteOf(engine::Engine& engine, std::string cwd) {
  T3_CO_LET(folder, co_await folderOfProject(engine, std::move(cwd)));
  T3_CO_LET(checkout, co_await engine.loop().runGit(engine::GitPool::Lookups, folder,
                                                    [&] { return git::locate(folder); }));
  if (!checkout || checkout->top == checkout->commonDir) {
    co_return invalid("{} is in no checkout of a git repository. Run `git init` there first.",
                      folder.string());
  }
  FolderSite site{*checkout};
  std::vector<core::ProjectId> projects;
  for (const core::Project& project : engine.projects()) {
    projects.insert(projects.end(), liesIn(project.workspaceRoot, checkout->top) ? 1 : 0, project.id);
  }
  T3_CO_LET(threads, co_await engine.read([&](store::Reader& reader) {
    return threadsInCheckout(reader, *checkout, projects);
  }));
  T3_CO_LET(owner, store::ownerOfWorktree(engine.lookup(), checkout->top.string()));
  if (owner) {
    threads.insert(threads.begin(), owner->thread);
    site.owner = onlyIf(!owner->thread.deletedAt && !owner->thread.companionOf, owner->thread);
    if (const auto worker = engine.lookup().thread(owner->thread.companionOf.value_or(core::ThreadId{}))) {
      threads.insert(threads.begin(), worker->thread);
      site.companionOf = worker->thread.id;
    }
  }
  site.isAttached =
      std::ranges::any_of(threads, [](const core::Thread& each) { return each.attachedAt.has_value(); });
  if (const auto confined = std::ranges::find_if(threads, engine::confinesCommands);
      confined != threads.end()) {
    site.hookSandbox = hookSandboxFor(engine, *confined);
  } else if (!owner && checkout->linked && liesIn(checkout->top, realPath(worktreesFolderOf(engine)))) {
    // It may have been made from an agent's branch, or a stranger's.
    const core::Project* project = projectAt(engine, checkout->commonDir.parent_path().native());
    site.hookSandbox =
        hookSandboxFor(engine, {.id = {derivedId(checkout->top.string())},
                                .projectId = project != nullptr ? project->id : core::ProjectId{},
                                .sandbox = core::Sandbox::Workspace});
  }
  co_return site;
}

Async<Result<>> changeFolder(engine::Engine& engine, const FolderSite& site, std::function<Result<>()> work) {
  const Path& top = site.checkout.top;
  if (site.owner && site.owner->state == core::WorkState::Landing) {
    co_return invalid("Its thread is being landed. Wait, or cancel that with `t3 land cancel`.");
  }
  if (site.isAttached) {
    co_return invalid("An agent is open in a terminal in that checkout. Leave it first.");
  }
  if (site.owner) {
    T3_CO_TRY(co_await engine::awaitCheckpoints(engine, site.owner->id));
  }
  T3_CO_LET(hold, engine.holdCheckout(site.companionOf.value_or(core::ThreadId{randomUuid()}), top.string()));
  const Result<> done = co_await engine.loop().runGit(engine::GitPool::Files, top, top.string(), [&] {
    const git::HookGuard hooks(false, site.hookSandbox);
    return work();
  });
  hold.reset();
  engine.feed().publishCheckout(top);
  co_return done;
}

Async<Result<>> exchangeFrom(engine::Engine& engine, const FolderSite& site, std::function<Result<>()> work) {
  const Path& top = site.checkout.top;
  const Result<> done = co_await engine.loop().runGit(engine::GitPool::Network, top, top.string(), [&] {
    const git::HookGuard hooks(false, site.hookSandbox);
    return work();
  });
  engine.feed().publishCheckout(top);
  co_return done;
}

Async<Result<FolderCommit>> commitFolder(engine::Engine& engine, const FolderSite& site, std::string message,
                                         std::optional<std::vector<std::string>> paths) {
  const Path& top = site.checkout.top;
  const Path record = engine.layout().intents() / (commitRecordPrefix + derivedId(top.string()));
  FolderCommit made;
  T3_CO_TRY(co_await changeFolder(engine, site, [&]() -> Result<> {
    T3_TRY(makePrivateFolder(record.parent_path()));
    // For one that could not be finished at the start.
    T3_TRY(git::finishCommit(record));
    T3_LET(files, git::uncommittedChange(top, paths));
    const auto commit =
        git::commitChange({.top = top, .change = files.change, .message = message, .record = record});
    T3_TRY(git::finishCommit(record));
    T3_TRY(commit);
    made = {*commit, std::move(files.leftOut)};
    return {};
  }));
  co_return made;
}

void finishFolderCommits(const config::Layout& layout) {
  for (const Path& record : listFolder(layout.intents())) {
    const auto finished =
        record.filename().string().starts_with(commitRecordPrefix) ? git::finishCommit(record) : Result<>();
    if (!finished) {
      log::warning("A commit that was cut short cannot be finished. {}", finished.error().message);
    }
  }
}

Async<Result<Path>> addWorktree(engine::Engine& engine, const FolderSite& site,
                                git::WorktreeRequest request) {
  const Path& top = site.checkout.top;
  const Path given = worktreesFolderOf(engine);
  co_return co_await engine.loop().runGit(engine::GitPool::Files, top, [&]() -> Result<Path> {
    const Path folder = realPath(given);
    request.path =
        realPath(request.path.empty() ? folder / top.filename() / uniqueName(request.branch) : request.path);
    if (!liesIn(request.path.parent_path(), folder)) {
      return invalid("t3d makes worktrees only in {}. Leave the path out.", folder.string());
    }
    // No thread's sandbox is there yet for the hooks of a branch that anyone may have written.
    const git::HookGuard hooks(true);
    T3_TRY(git::createWorktree(top, request));
    T3_TRY(git::populateWorktree(top, request.path, git::Submodules::Recursive));
    return request.path;
  });
}

Async<Result<>> removeWorktreeAt(engine::Engine& engine, const FolderSite& site, std::string path) {
  const Path given = worktreesFolderOf(engine);
  std::optional<git::Checkout> worktree;
  bool isInOwnFolder = false;
  T3_CO_TRY(co_await engine.loop().runGit(engine::GitPool::Lookups, site.checkout.top, [&]() -> Result<> {
    T3_LET(listed, listedWorktree(site.checkout.top, realPath(path)));
    worktree = listed;
    isInOwnFolder = liesIn(realPath(path), realPath(given));
    return listed || (Path(path).is_absolute() && !pathExists(path))
               ? Result<>()
               : invalid("{} is not a worktree of that repository. `git worktree list` shows them.", path);
  }));
  if (!worktree) {
    co_return Result<>();
  }
  T3_CO_LET(owner, store::ownerOfWorktree(engine.lookup(), worktree->top.string()));
  if (owner) {
    T3_CO_TRY(co_await engine::removeWorktree(engine, std::move(*owner), {}));
    co_return Result<>();
  }
  if (!isInOwnFolder) {
    co_return invalid("t3d did not make that worktree, and removes no other. Use `git worktree remove`.");
  }
  T3_CO_LET(user, store::otherThreadIn(engine.lookup(), worktree->top.string(), {}));
  if (user) {
    co_return invalid("Thread {} works in that worktree. Archive or delete it first.", user->value);
  }
  const FolderSite own{*worktree};
  co_return co_await changeFolder(engine, own, [&] {
    const git::HookGuard hooks(true);
    return removeUnowned(*worktree);
  });
}

Async<Result<OpenedPullRequest>> openPullRequestOf(engine::Engine& engine, const FolderSite& site) {
  const Path& top = site.checkout.top;
  const std::string branch = site.checkout.branch.value_or("");
  std::string target;
  std::vector<git::LoggedCommit> commits;
  T3_CO_TRY(co_await exchangeFrom(engine, site, [&]() -> Result<> {
    T3_LET(usual, git::targetBranch(top, std::nullopt));
    target = usual;
    T3_LET(tip, git::fetchTarget(top, target));
    T3_LET(own, git::commitsIn(top, {tip, "HEAD"}, 100));
    commits = std::move(own);
    return branch == target || commits.empty()
               ? invalid("There is no commit that {} lacks, so there is nothing to open a pull request for.",
                         target)
               : Result<>();
  }));
  T3_CO_LET(draft, co_await planPullRequest(engine, top, target, branch));
  T3_CO_LET(found, co_await findPullRequest(engine, draft));
  if (found) {
    co_return OpenedPullRequest{found->id};
  }
  draft.title = ellipsize(commits.back().subject.empty() ? branch : commits.back().subject, 240);
  for (const git::LoggedCommit& commit : commits) {
    draft.body.insert(0, fmt::format("- {}\n", withoutMentions(commit.subject)));
  }
  T3_CO_LET(opened, co_await openPullRequest(engine, draft));
  co_return OpenedPullRequest{opened.id, opened.isNew};
}

Async<Result<git::Checkout>> checkOutPullRequest(engine::Engine& engine, FolderSite site, std::int64_t number,
                                                 core::PullRequestFacts facts, bool inWorktree) {
  const Path top = site.checkout.top;
  git::WorktreeRequest request{.use = git::BranchUse::Advanced};
  std::optional<git::Checkout> holder;
  T3_CO_TRY(co_await exchangeFrom(engine, site, [&]() -> Result<> {
    T3_LET(usual, git::targetBranch(top, std::nullopt));
    T3_LET(pull, git::fetchPullRequest(top, number, usual, facts.baseBranch, facts.headBranch));
    request.branch = pull.branch.value_or(fmt::format("pr/{}", number));
    request.commit = pull.commit;
    T3_LET(checkouts, git::listCheckouts(top));
    if (const git::Checkout* found =
            findBy(checkouts, std::optional(request.branch), &git::Checkout::branch)) {
      holder = *found;
    }
    T3_LET(tip, git::localTip(top, request.branch));
    return !tip || git::isAncestor(top, *tip, pull.commit) == true ||
                   git::isAncestor(top, pull.commit, *tip) == true
               ? Result<>()
               : invalid(
                     "The local branch {} and the pull request have diverged. Rename it with git branch -m.",
                     request.branch);
  }));
  if (holder && (holder->top == top) == inWorktree) {
    co_return invalid("The branch {} is checked out in {}. Work there, or switch that to another branch.",
                      request.branch, holder->top.string());
  }
  if (inWorktree && !holder) {
    T3_CO_LET(made, co_await addWorktree(engine, site, request));
    co_return git::Checkout{.top = made, .branch = request.branch};
  }
  if (inWorktree) {
    T3_CO_LET(other, co_await folderSiteOf(engine, holder->top.string()));
    site = std::move(other);
  }
  T3_CO_TRY(co_await changeFolder(engine, site, [&] {
    // A hook may be among the pull request's own files.
    const git::HookGuard hooks(true, site.hookSandbox);
    return git::switchToCommit(site.checkout.top, request.branch, request.commit);
  }));
  co_return git::Checkout{.top = site.checkout.top, .branch = request.branch};
}

} // namespace t3::workflows
