#include "t3/ops/checkouts.hpp"

#include "file_search.hpp"
#include "handlers.hpp"

#include "t3/base/text.hpp"
#include "t3/git/branches.hpp"
#include "t3/workflows/workspace.hpp"

#include <algorithm>
#include <set>

namespace t3::ops {
namespace {

using engine::GitPool;

constexpr std::size_t maxStatusFiles = 5000;

std::vector<git::Branch> matching(std::vector<git::Branch> branches, const RefQuery& query) {
  std::set<std::string> local;
  for (const git::Branch& branch : branches) {
    if (!branch.remote && !query.includeMatchingRemoteRefs) {
      local.insert(branch.name);
    }
  }
  const std::string part = foldCase(query.query);
  std::erase_if(branches, [&](const git::Branch& branch) {
    const bool repeatsLocal =
        branch.remote == "origin" && local.contains(branch.name.substr(branch.name.find('/') + 1));
    return repeatsLocal || query.refKind == (branch.remote ? RefKind::Local : RefKind::Remote) ||
           !foldCase(branch.name).contains(part);
  });
  return branches;
}

Result<RefList::Result> refsView(const Path& folder, const RefQuery& query) {
  T3_LET(checkout, git::locate(folder));
  T3_LET(branches, checkout ? git::listBranches(folder) : git::Branches{});
  const std::vector<git::Branch> found = matching(std::move(branches.all), query);
  const Int total = std::ssize(found);
  const Int first = std::min(query.cursor.value_or(0), total);
  const Int end = std::min(first + query.limit, total);
  const auto view = [](const git::Branch& branch) {
    return RefView{branch.name,      branch.remote.has_value(), branch.current,
                   branch.isDefault, branch.worktreePath,       branch.remote};
  };
  return RefList::Result{mapped(std::span(found.begin() + first, found.begin() + end), view),
                         checkout.has_value(), branches.hasRemote, onlyIf(end < total, end), total};
}

Result<CheckoutStatus> statusView(const Path& folder) {
  T3_LET(checkout, git::locate(folder));
  T3_LET(status, checkout ? git::status(folder) : git::Status{});
  WorkingTree tree;
  for (const git::ChangedFile& file : status.files) {
    tree.insertions += file.additions;
    tree.deletions += file.deletions;
    if (tree.files.size() < maxStatusFiles) {
      tree.files.push_back({file.path, std::string(nameOf(file.kind)), file.additions, file.deletions});
    }
  }
  LocalStatus local{checkout.has_value(), status.hasRemote,      status.isDefault,
                    status.branch,        !status.files.empty(), std::move(tree)};
  return CheckoutStatus{{std::move(local), {status.hasUpstream, status.ahead, status.behind}},
                        checkout ? checkout->top : folder};
}

Result<Path> folderNamed(const Call& call) {
  if (!call.given.threadId && call.given.projectId) {
    T3_LET(project, call.project());
    return project.workspaceRoot;
  }
  T3_LET(record, call.thread());
  return folderOfThread(call.engine, record);
}

Reply<RefList> listRefs(Call& call, const RefList::Args& args) {
  T3_CO_LET(folder, folderNamed(call));
  co_return co_await readRefs(call.engine, folder, args.filter);
}

Reply<VcsStatus> vcsStatus(Call& call) {
  T3_CO_LET(folder, folderNamed(call));
  co_return co_await refreshStatus(call.engine, folder);
}

Reply<FileSearchIn> findFiles(Call& call, const FileSearchIn::Args& args) {
  T3_CO_LET(folder, folderNamed(call));
  T3_CO_LET(files, co_await call.engine.loop().runGit(GitPool::Lookups, folder, [&] {
    return searchFiles(folder, args.query, args.limit);
  }));
  co_return FileSearchIn::Result{std::move(files)};
}

} // namespace

Reply<RefList> readRefs(engine::Engine& engine, Path folder, RefQuery query) {
  co_return co_await engine.loop().runGit(GitPool::Lookups, folder, [&] { return refsView(folder, query); });
}

Async<Result<CheckoutStatus>> readStatus(engine::Engine& engine, Path folder) {
  co_return co_await engine.loop().runGit(GitPool::Files, folder, [&] { return statusView(folder); });
}

Reply<VcsStatus> refreshStatus(engine::Engine& engine, Path folder) {
  T3_CO_LET(read, co_await readStatus(engine, std::move(folder)));
  engine.feed().publishCheckout(read.top);
  co_return std::move(read.status);
}

Handlers checkoutHandlers() {
  return {serve<FileSearchIn, findFiles>(), serve<RefList, listRefs>(), serve<VcsStatus, vcsStatus>()};
}

} // namespace t3::ops
