// The real index never gets a sandbox's file, only its entries, which git checks as it adds them.

#include "../folders.hpp"
#include "../names.hpp"
#include "private_folder.hpp"

#include "t3/base/text.hpp"

#include <algorithm>

namespace t3::git {
namespace {

using process::stampOf;

/// By path, its entries as "<tag> <mode> <id> <stage>". A conflict has several.
using IndexListing = std::map<std::string, Names>;

Result<IndexListing> listIndex(const Runner& git, const Path& file) {
  T3_LET(fields, pathExists(file) ? git.onIndex(file).fields({"ls-files", "--stage", "-t", "-z"}) : Names());
  IndexListing listing;
  for (const std::string& field : fields) {
    const std::size_t tab = field.find('\t');
    listing[field.substr(tab + 1)].push_back(field.substr(0, tab));
  }
  return listing;
}

bool hasSubmodule(const Names& entries) {
  return std::ranges::any_of(entries,
                             [](const std::string& entry) { return entry.substr(2).starts_with("160000"); });
}

Result<> takeInEntries(const PrivateFolder& folder, const SyncState& state, const IndexListing& agreed,
                       const IndexListing& inside) {
  std::string removed;
  std::string added;
  Names blobs;
  Names skipped;
  const auto remove = [&](const std::string& path, const Names& entries) {
    removed +=
        fmt::format("0 {}\t{}", std::string(split(entries.front(), ' ').at(2).size(), '0'), path) + '\0';
  };
  for (const auto& [path, entries] : agreed) {
    if (!inside.contains(path)) {
      remove(path, entries);
    }
  }
  for (const auto& [path, entries] : inside) {
    const auto before = agreed.find(path);
    if (before != agreed.end() && before->second == entries) {
      continue;
    }
    // `git status` would obey the configuration of the repository there.
    if (hasSubmodule(entries) && (before == agreed.end() || !hasSubmodule(before->second))) {
      folder.note(fmt::format("{} is not staged, since a sandbox cannot add a submodule.", shown(path)));
      continue;
    }
    remove(path, entries);
    for (const std::string& entry : entries) {
      added += fmt::format("{}\t{}", entry.substr(2), path) + '\0';
      if (!hasSubmodule({entry})) {
        blobs.emplace_back(split(entry, ' ').at(2));
      }
    }
    if (entries.front().starts_with('S')) {
      skipped.push_back(path);
    }
  }
  if (removed.empty()) {
    return {};
  }
  T3_TRY(takeInObjects(folder, state, blobs));
  const Runner& git = folder.git;
  T3_TRY(patiently(
      [&] { return git.run({"update-index", "--replace", "-z", "--index-info"}, removed + added); }));
  T3_TRY(skipped.empty()
             ? Result<>()
             : git.run({"update-index", "--skip-worktree", "-z", "--stdin"}, joinWithNul(skipped)));
  // Only so that the next look need not read those files.
  std::ignore = git.run({"update-index", "-q", "--ignore-submodules", "--refresh"});
  return {};
}

/// Gives what the private index lists. Nothing if it is missing or damaged.
Result<std::optional<IndexListing>> takeInIndex(const PrivateFolder& folder, SyncState& state) {
  const std::string stamp = stampOf(folder.inside.top() / "index");
  const Descriptor file = folder.inside.open("index");
  if (!file) {
    state.privateIndex = stamp;
    return std::nullopt;
  }
  T3_LET(agreed, listIndex(folder.git, folder.agreedIndex()));
  if (stamp == state.privateIndex) {
    return std::move(agreed);
  }
  const ScratchFile copy(folder.home / "private-index");
  T3_TRY(process::copyOpenFile(file, copy.path()));
  auto inside = listIndex(folder.git, copy.path());
  T3_TRY(inside ? takeInEntries(folder, state, agreed, *inside) : Result<>());
  T3_TRY(inside ? movePath(copy.path(), folder.agreedIndex()) : Result<>());
  state.privateIndex = stamp;
  return inside ? std::optional(std::move(*inside)) : std::nullopt;
}

Result<> copySharedIndexes(const PrivateFolder& folder) {
  T3_LET(children, childrenOf(folder.own));
  for (const Path& child : children) {
    if (child.filename().string().starts_with("sharedindex.")) {
      T3_TRY(folder.inside.copyIn(child, child.filename()));
    }
  }
  return {};
}

} // namespace

Result<> syncIndex(const PrivateFolder& folder, SyncState& state) {
  const Path real = folder.own / "index";
  const Path inside = folder.inside.top() / "index";
  if (stampOf(real) == state.realIndex && stampOf(inside) == state.privateIndex) {
    return {};
  }
  T3_LET(listing, takeInIndex(folder, state));
  const std::string stamp = stampOf(real);
  const bool needsNothing = stamp.empty() || (listing && stamp == state.realIndex);
  T3_LET(entries, listing && !needsNothing ? listIndex(folder.git, real) : IndexListing());
  if (needsNothing || (listing && *listing == entries)) {
    state.realIndex = stamp;
    return {};
  }
  // Otherwise git is at work in the sandbox, and the next sync takes that in first.
  if (!folder.inside.lock("index")) {
    return {};
  }
  const auto giveOut = [&]() -> Result<> {
    T3_TRY(removeTree(folder.agreedIndex()));
    T3_TRY(copyFile(real, folder.agreedIndex()));
    T3_TRY(copySharedIndexes(folder));
    T3_TRY(folder.inside.copyIn(folder.agreedIndex(), "index"));
    state.realIndex = stamp;
    state.privateIndex = stampOf(inside);
    return {};
  };
  const auto given = stampOf(inside) == state.privateIndex ? giveOut() : Result<>();
  folder.inside.remove("index.lock");
  return given;
}

// A rebase's files name commands, so they only go in. Of a merge, the commits come out too.
Result<> syncOperations(const PrivateFolder& folder, SyncState& state) {
  for (const std::string name : operationFiles) {
    const std::string real = stampOf(folder.own / name);
    const bool isInside = !stampOf(folder.inside.top() / name).empty();
    if (real != entryIn(state.operations, name)) {
      folder.inside.remove(name);
      T3_TRY(copyTreeIn(folder, folder.own / name, name));
    } else if (!real.empty() && !isInside) {
      T3_TRY(removeTree(folder.own / name));
    } else if (real.empty() && isInside && name == "MERGE_HEAD") {
      const std::string text = folder.inside.read(name, 4096).value_or("");
      if (const Names ids = splitLines(text); !ids.empty() && std::ranges::all_of(ids, isObjectId)) {
        T3_TRY(takeInObjects(folder, state, ids));
        T3_TRY(replaceFile(folder.own / name, text));
      }
    }
    state.operations[name] = stampOf(folder.own / name);
    if (state.operations[name].empty()) {
      state.operations.erase(name);
    }
  }
  return {};
}

} // namespace t3::git
