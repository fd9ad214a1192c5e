// A snapshot is the index with the working files laid over it. git lists the untracked files and stores those
// that may have changed, so its ignore rules and filters apply. It does that in an index of those files
// alone, which keeps the cost of a large repository to one look at each file.

#include "commit_writer.hpp"
#include "names.hpp"
#include "raw_files.hpp"
#include "sandbox/private_folder.hpp"
#include "stored_files.hpp"
#include "tracked_files.hpp"
#include "untracked_files.hpp"

#include "t3/base/hash.hpp"
#include "t3/git/snapshots.hpp"
#include "t3/process/platform.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <ctime>
#include <future>
#include <iterator>

namespace t3::git {
namespace {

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
  T3_LET(stored, entriesOnBench(bench, idBytes));
  for (IndexEntry& entry : stored) {
    if (struct stat file{}; lstat((bench.top / entry.path).c_str(), &file) == 0) {
      entry.permissions = permissionsOf(file);
    }
  }
  return std::move(stored);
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

/// The working files as entries. `snapshot` gets what they leave out.
Result<IndexEntries> readWorkingFiles(const Workbench& bench, std::size_t idBytes, Snapshot& snapshot,
                                      Names& blobs) {
  T3_LET(copy, copyIndex(bench, idBytes));
  auto listing = std::async(std::launch::async | std::launch::deferred,
                            [&] { return bench.git({"ls-files", "-z", "--others", "--exclude-standard"}); });
  T3_LET(tracked, entriesOf(bench, copy, idBytes));
  T3_LET(changes, compareWithIndex(bench.top, tracked, copy.writtenAt));
  T3_LET(listed, listing.get());
  UntrackedFiles untracked = chooseUntracked(bench.top, tracked, splitAtNul(listed));
  T3_LET(stored, store(bench, tracked, changes, untracked.taken, idBytes));

  Names& leftOut = snapshot.leftOut = std::move(untracked.leftOut);
  leftOut.insert(leftOut.end(), changes.nestedRepositories.begin(), changes.nestedRepositories.end());
  // git passes over names that it forbids, such as .GIT.
  std::ranges::copy_if(untracked.taken, std::back_inserter(leftOut), [&](const std::string& path) {
    return !hasPath(stored, path) && pathExists(bench.top / path);
  });
  for (const IndexEntry& entry : tracked) {
    if (entry.conflicted) {
      snapshot.unmerged.push_back(entry.path);
    }
  }
  blobs = newBlobs(tracked, stored, idBytes);
  return overlay(std::move(tracked), changes, std::move(stored));
}

/// The permissions of the folders that differ from most, so that a private one comes back
/// private.
std::map<std::string, std::uint32_t> unusualFolders(const Path& top, const IndexEntries& entries) {
  std::map<std::string, std::uint32_t> all;
  std::map<std::uint32_t, std::size_t> counts;
  std::string_view last;
  for (const IndexEntry& entry : entries) {
    const std::string_view parent = std::string_view(entry.path).substr(0, entry.path.rfind('/') + 1);
    if (std::exchange(last, parent) == parent) {
      continue;
    }
    for (const std::string& folder : foldersAbove(entry.path)) {
      if (struct stat status{}; !all.contains(folder) && lstat((top / folder).c_str(), &status) == 0) {
        ++counts[all[folder] = status.st_mode & ALLPERMS];
      }
    }
  }
  const auto most = std::ranges::max_element(counts, {}, [](const auto& each) { return each.second; });
  // Where all are private, the umask may still not be.
  std::erase_if(all,
                [&](const auto& each) { return each.second == most->first && (each.second & S_IRWXG) != 0; });
  return all;
}

/// What is known of a checkout from before.
struct Earlier {
  std::string commit;
  SnapshotCommit content;
};

Result<Snapshot> captureCheckout(const Path& top, const std::optional<Earlier>& earlier);

/// A submodule whose files are those of its commit needs no snapshot, so that commit is the earlier one.
Result<> captureSubmodule(const Path& top, const std::string& path, const std::string& commit,
                          const std::optional<Earlier>& outer, Snapshot& snapshot, SnapshotNotes& notes) {
  const auto folder = submoduleAt(top, path);
  if (!folder) {
    if (pathExists(top / path / ".git")) {
      snapshot.leftOut.push_back(path);
    }
    return {};
  }
  const bool hadEdits = outer && outer->content.notes.submodules.contains(path);
  std::string known = hadEdits ? outer->content.notes.submodules.at(path) : commit;
  auto content = readSnapshot(*folder, known);
  if (!content) {
    content = readSnapshot(*folder, known = commit);
  }
  T3_TRY(content);
  content->time = outer && (!hadEdits || known != commit) ? outer->content.time : 0;
  T3_LET(inner, captureCheckout(*folder, Earlier{known, std::move(*content)}));
  if (inner.commit != commit) {
    notes.submodules[path] = inner.commit;
  }
  addBelow(path, inner.leftOut, snapshot.leftOut);
  addBelow(path, inner.unmerged, snapshot.unmerged);
  return {};
}

/// An ordinary commit records no permissions, and stands for files whose permissions are all alike.
bool notesStillHold(const Earlier& earlier, SnapshotNotes now) {
  if (earlier.content.head == earlier.commit) {
    now.usualPermissions.clear();
    now.folders.clear();
  }
  return now == earlier.content.notes;
}

Result<Snapshot> takeSnapshot(const Workbench& bench, const CommitWriter& writer,
                              const std::optional<Earlier>& earlier) {
  CommitWriter::Draft draft{.time = std::time(nullptr)};
  Snapshot snapshot{.head = writer.head()};
  Names blobs;
  T3_LET(entries, readWorkingFiles(bench, writer.idBytes(), snapshot, blobs));
  T3_LET(raw, storeRawFiles(bench, entries, writer.idBytes(), earlier ? &earlier->content : nullptr));

  SnapshotNotes notes{.folders = unusualFolders(bench.top, entries), .raw = std::move(raw)};
  std::vector<std::tuple<const std::string*, std::uint32_t, std::uint32_t>> permissions;
  for (const IndexEntry& entry : entries) {
    if (entry.mode == submoduleMode) {
      T3_TRY(captureSubmodule(bench.top, entry.path, toHex({entry.id.data(), writer.idBytes()}), earlier,
                              snapshot, notes));
    } else if (entry.permissions) {
      permissions.emplace_back(&entry.path, entry.mode, *entry.permissions);
    }
  }
  notes.setPermissions(permissions);
  Names& leftOut = snapshot.leftOut;
  std::ranges::sort(leftOut);
  leftOut.erase(std::ranges::unique(leftOut).begin(), leftOut.end());
  std::ranges::transform(leftOut, std::inserter(notes.leftOut, notes.leftOut.end()), leftOutName);

  if (earlier && earlier->content.head == snapshot.head && notesStillHold(*earlier, notes)) {
    draft.unlessTree = earlier->content.tree;
  }
  T3_LET(holder, holdRawBlobs(quietlyIn(bench.top), notes));
  draft.secondParent = holder;
  draft.message = notes.message();
  T3_LET(commit, writer.write(entries, draft, std::move(blobs)));
  snapshot.commit = commit ? *commit : earlier->commit;
  return snapshot;
}

Result<Snapshot> captureCheckout(const Path& top, const std::optional<Earlier>& earlier) {
  syncPrivateFolder(top);
  T3_LET(bench, Workbench::open(top));
  T3_LET(writer, CommitWriter::open(bench));
  auto snapshot = takeSnapshot(bench, writer, earlier);
  for (int attempt = 1; attempt < maxAttempts && !snapshot && isFault(snapshot.error(), Fault::Explained);
       ++attempt) {
    snapshot = takeSnapshot(bench, writer, earlier);
  }
  return snapshot;
}

} // namespace

Result<Snapshot> capture(const Path& top, const std::optional<std::string>& previous) {
  // Someone may have deleted it.
  auto content = previous ? readSnapshot(top, *previous) : invalid("There is none.");
  // One from before permissions were recorded knows nothing of raw files either.
  const bool isOfUse = content && !content->notes.usualPermissions.empty();
  return captureCheckout(top, isOfUse ? std::optional(Earlier{*previous, *content}) : std::nullopt);
}

} // namespace t3::git
