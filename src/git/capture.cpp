// A snapshot is the index with the working files laid over it. git lists the untracked files and stores those
// that may have changed, so its ignore rules and filters apply. It does that in an index of those files
// alone, which keeps the cost of a large repository to one look at each file.

#include "commit_writer.hpp"
#include "hidden_refs.hpp"
#include "snapshot_message.hpp"
#include "tracked_files.hpp"
#include "untracked_files.hpp"

#include "t3/base/hash.hpp"
#include "t3/git/snapshots.hpp"
#include "t3/process/platform.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <future>
#include <iterator>

namespace t3::git {
namespace {

constexpr std::size_t maxIndexBytes = 1U << 30U;

/// git gives up on a file that vanishes or shrinks just as it reads it.
constexpr int maxAttempts = 3;

struct IndexCopy {
  std::string bytes;
  timespec writtenAt{};
};

/// Puts the user's index on the bench. A repository in which nothing was ever added has none.
Result<IndexCopy> copyIndex(const Workbench& bench, std::size_t idBytes) {
  IndexCopy copy;
  const Path source = bench.gitDir / "index";
  const Descriptor file(open(source.c_str(), O_RDONLY | O_CLOEXEC));
  if (struct stat status{}; file && fstat(file.get(), &status) == 0) {
    T3_LET(bytes, readAll(file.get(), maxIndexBytes));
    copy = {.bytes = std::move(bytes), .writtenAt = process::modifiedAt(status)};
  } else if (errno == ENOENT) {
    copy.bytes = formatIndex({}, idBytes);
  } else {
    return systemFailure("Cannot read " + source.string());
  }
  T3_TRY(replaceFile(bench.indexFile(), copy.bytes, Durability::Unsynced));
  return copy;
}

Result<IndexEntries> entriesOnBench(const Workbench& bench, std::size_t idBytes) {
  T3_LET(bytes, readFile(bench.indexFile(), maxIndexBytes));
  T3_LET(index, parseIndex(bytes, idBytes));
  if (index.abridged) {
    return fail(ErrorCode::OperationFailed, "git did not expand the split or sparse index. Update git.");
  }
  return std::move(index.entries);
}

Result<IndexEntries> entriesOf(const Workbench& bench, const IndexCopy& copy, std::size_t idBytes) {
  T3_LET(index, parseIndex(copy.bytes, idBytes));
  if (!index.abridged) {
    return std::move(index.entries);
  }
  T3_TRY(bench.git({"update-index", "--no-split-index", "--force-write-index"}));
  return entriesOnBench(bench, idBytes);
}

/// Has git store the suspect and the untracked files, and gives their entries.
Result<IndexEntries> store(const Workbench& bench, const IndexEntries& tracked, const TrackedChanges& changes,
                           Names paths, std::size_t idBytes) {
  // git consults a file's old entry for its line ends and its mode, and the index for absent attributes.
  IndexEntries known;
  for (const std::size_t at : changes.suspect) {
    paths.push_back(known.emplace_back(tracked[at]).path);
  }
  if (paths.empty()) {
    return known;
  }
  for (const std::size_t at : changes.skipped) {
    if (isNamed(tracked[at].path, ".gitattributes")) {
      known.push_back(tracked[at]);
    }
  }
  std::ranges::sort(known, {}, &IndexEntry::path);
  std::ranges::sort(paths);
  T3_TRY(replaceFile(bench.indexFile(), formatIndex(known, idBytes), Durability::Unsynced));
  T3_TRY(bench.git({"update-index", "--add", "--remove", "--replace", "-z", "--stdin"}, joinWithNul(paths)));
  return entriesOnBench(bench, idBytes);
}

Names newBlobs(const IndexEntries& tracked, const IndexEntries& stored, std::size_t idBytes) {
  Names ids;
  for (const IndexEntry& entry : stored) {
    const auto old = firstFrom(tracked, entry.path);
    if (old == tracked.end() || old->id != entry.id) {
      ids.push_back(toHex({entry.id.data(), idBytes}));
    }
  }
  return ids;
}

IndexEntries overlay(IndexEntries tracked, const TrackedChanges& changes, IndexEntries stored) {
  std::vector<char> gone(tracked.size());
  for (const auto* positions : {&changes.suspect, &changes.deleted}) {
    for (const std::size_t at : *positions) {
      gone[at] = 1;
    }
  }
  // No path may be both a file and a folder, even if it changed from one to the other a moment ago.
  for (const IndexEntry& entry : stored) {
    Names displaced = foldersAbove(entry.path);
    displaced.push_back(entry.path);
    for (const std::string& path : displaced) {
      if (const auto at = firstFrom(tracked, path); at != tracked.end() && at->path == path) {
        gone[at - tracked.cbegin()] = 1;
      }
    }
    const std::string inside = entry.path + "/";
    for (auto at = firstFrom(tracked, inside); at != tracked.end() && at->path.starts_with(inside); ++at) {
      gone[at - tracked.cbegin()] = 1;
    }
  }
  IndexEntries merged;
  merged.reserve(tracked.size() + stored.size());
  auto next = stored.begin();
  for (std::size_t at = 0; at < tracked.size(); ++at) {
    for (; next != stored.end() && next->path.compare(tracked[at].path) < 0; ++next) {
      merged.push_back(std::move(*next));
    }
    if (gone[at] == 0) {
      merged.push_back(std::move(tracked[at]));
    }
  }
  std::move(next, stored.end(), std::back_inserter(merged));
  return merged;
}

Result<Snapshot> takeSnapshot(const Workbench& bench, const CommitWriter& writer) {
  const std::size_t idBytes = writer.idBytes();
  T3_LET(copy, copyIndex(bench, idBytes));
  auto listing = std::async(std::launch::async | std::launch::deferred,
                            [&] { return bench.git({"ls-files", "-z", "--others", "--exclude-standard"}); });
  T3_LET(tracked, entriesOf(bench, copy, idBytes));
  T3_LET(changes, compareWithIndex(bench.top, tracked, copy.writtenAt));
  T3_LET(listed, listing.get());
  UntrackedFiles untracked = chooseUntracked(bench.top, tracked, splitAtNul(listed));
  T3_LET(stored, store(bench, tracked, changes, untracked.taken, idBytes));

  Names leftOut = std::move(untracked.leftOut);
  leftOut.insert(leftOut.end(), changes.nestedRepositories.begin(), changes.nestedRepositories.end());
  // git passes over names that it forbids, such as .GIT.
  std::ranges::copy_if(untracked.taken, std::back_inserter(leftOut), [&](const std::string& path) {
    return !hasPath(stored, path) && pathExists(bench.top / path);
  });
  std::ranges::sort(leftOut);
  leftOut.erase(std::ranges::unique(leftOut).begin(), leftOut.end());

  Names blobs = newBlobs(tracked, stored, idBytes);
  T3_LET(commit, writer.write(overlay(std::move(tracked), changes, std::move(stored)),
                              snapshotMessage(leftOut), std::move(blobs)));
  return Snapshot{.commit = std::move(commit), .leftOut = std::move(leftOut)};
}

} // namespace

Result<Snapshot> capture(const Path& top, const std::string& ref) {
  T3_TRY(checkHiddenRef(ref));
  T3_LET(bench, Workbench::open(top));
  T3_LET(writer, CommitWriter::open(bench));
  auto snapshot = takeSnapshot(bench, writer);
  for (int attempt = 1;
       attempt < maxAttempts && !snapshot && snapshot.error().message.starts_with("git said"); ++attempt) {
    snapshot = takeSnapshot(bench, writer);
  }
  if (snapshot) {
    T3_TRY(setHiddenRef(bench, ref, snapshot->commit));
  }
  return snapshot;
}

} // namespace t3::git
