#include "vcs_views.hpp"

#include "t3/base/codec.hpp"
#include "t3/base/text.hpp"
#include "t3/git/branches.hpp"

#include <algorithm>
#include <cstdint>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace t3::ops {
namespace {

constexpr std::int64_t usualRefs = 100;
constexpr std::int64_t maxRefs = 200;
constexpr std::size_t maxFiles = 5000;

std::vector<git::Branch> matching(std::vector<git::Branch> branches, const Json& query) {
  std::set<std::string> local;
  for (const git::Branch& branch : branches) {
    if (!branch.remote && !flagAt(query, "includeMatchingRemoteRefs")) {
      local.insert(branch.name);
    }
  }
  const std::string& kind = textAt(query, "refKind");
  const std::string part = foldCase(textAt(query, "query"));
  std::erase_if(branches, [&](const git::Branch& branch) {
    const bool repeatsLocal =
        branch.remote == "origin" && local.contains(branch.name.substr(branch.name.find('/') + 1));
    return repeatsLocal || kind == (branch.remote ? "local" : "remote") ||
           !foldCase(branch.name).contains(part);
  });
  return branches;
}

Json refView(const git::Branch& branch) {
  Json view = {{"name", branch.name},
               {"isRemote", branch.remote.has_value()},
               {"current", branch.current},
               {"isDefault", branch.isDefault},
               {"worktreePath", encode(branch.worktreePath)}};
  if (branch.remote) {
    view["remoteName"] = *branch.remote;
  }
  return view;
}

/// The totals count the files that are past the limit too.
Json workingTreeView(const std::vector<git::ChangedFile>& changes) {
  Json files = Json::array();
  std::int64_t insertions = 0;
  std::int64_t deletions = 0;
  for (const git::ChangedFile& file : changes) {
    insertions += file.additions;
    deletions += file.deletions;
    if (files.size() < maxFiles) {
      files.push_back({{"path", file.path},
                       {"kind", nameOf(file.kind)},
                       {"insertions", file.additions},
                       {"deletions", file.deletions}});
    }
  }
  return {{"files", std::move(files)}, {"insertions", insertions}, {"deletions", deletions}};
}

} // namespace

Result<Json> refsView(const Path& folder, const Json& query) {
  T3_LET(checkout, git::locate(folder));
  T3_LET(branches, checkout ? git::listBranches(folder) : git::Branches{});
  const std::vector<git::Branch> found = matching(std::move(branches.all), query);
  const std::int64_t total = std::ssize(found);
  const std::int64_t first = std::min(integerAt(query, "cursor").value_or(0), total);
  const std::int64_t end =
      std::min(first + std::min(integerAt(query, "limit").value_or(usualRefs), maxRefs), total);
  Json refs = Json::array();
  std::for_each(found.begin() + first, found.begin() + end,
                [&](const git::Branch& branch) { refs.push_back(refView(branch)); });
  return Json{{"refs", std::move(refs)},
              {"isRepo", checkout.has_value()},
              {"hasPrimaryRemote", branches.hasRemote},
              {"nextCursor", end < total ? Json(end) : Json()},
              {"totalCount", total}};
}

Json StatusView::whole() const {
  Json view = local;
  view.update(remote);
  return view;
}

Result<StatusView> statusView(const Path& folder) {
  T3_LET(checkout, git::locate(folder));
  T3_LET(status, checkout ? git::status(folder) : git::Status{});
  return StatusView{.local = {{"isRepo", checkout.has_value()},
                              {"hasPrimaryRemote", status.hasRemote},
                              {"isDefaultRef", status.isDefault},
                              {"refName", encode(status.branch)},
                              {"hasWorkingTreeChanges", !status.files.empty()},
                              {"workingTree", workingTreeView(status.files)}},
                    .remote = {{"hasUpstream", status.hasUpstream},
                               {"aheadCount", status.ahead},
                               {"behindCount", status.behind},
                               {"pr", nullptr}},
                    .top = checkout ? checkout->top : folder};
}

} // namespace t3::ops
