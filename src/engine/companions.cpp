#include "t3/engine/companions.hpp"

#include "t3/base/hash.hpp"
#include "t3/base/ranges.hpp"
#include "t3/store/workspaces.hpp"

#include <unistd.h>

namespace t3::engine {

Result<std::vector<store::ThreadRecord>> companionRecords(store::Reader& reader, const core::Thread& thread) {
  std::vector<store::ThreadRecord> records;
  for (const core::Companion& companion :
       thread.companionOf ? std::span<const core::Companion>() : companionsOf(thread)) {
    T3_LET(stored, reader.loadThread(companion.threadId));
    if (!stored || !stored->state.control.worktree) {
      return invalid("The worktree {} is gone for good. Start another thread.", companion.place);
    }
    records.push_back({std::move(stored->state.thread), std::move(stored->state.control)});
  }
  return records;
}

Result<std::vector<core::ThreadId>> sharersOfAll(store::Reader& reader, const store::ThreadRecord& owner) {
  T3_LET(all, companionRecords(reader, owner.thread));
  all.push_back(owner);
  std::vector<core::ThreadId> sharers;
  for (const auto& [thread, control] : all) {
    T3_LET(more, store::sharersOf(reader, control.worktree.value().path, thread.id));
    sharers.insert(sharers.end(), more.begin(), more.end());
  }
  return sharers;
}

Result<std::vector<core::ThreadId>> usersOf(store::Reader& reader, const core::Thread& owner) {
  T3_LET(users, store::sharersOf(reader, owner.worktreePath.value_or(""), owner.id));
  if (owner.companionOf && owner.worktreePath) {
    T3_LET(more, store::sharersOf(reader, companionFolders(owner).front(), *owner.companionOf));
    users.insert(users.end(), more.begin(), more.end());
  }
  return std::move(users);
}

Result<std::vector<std::shared_ptr<void>>> holdCompanions(Engine& engine, const core::Thread& thread) {
  T3_LET(records, companionRecords(engine.lookup(), thread));
  std::vector<std::shared_ptr<void>> holds;
  for (const store::ThreadRecord& record : records) {
    T3_LET(hold, engine.holdCheckout(record.thread.id, record.control.worktree->path));
    holds.push_back(std::move(hold));
  }
  return holds;
}

Result<> checkIsNoCompanion(const core::Thread& thread) {
  return thread.companionOf
             ? invalid("That only holds a worktree for thread {}. Name that one.", thread.companionOf->value)
             : Result<>();
}

std::string prefixOf(const core::Thread& thread, std::size_t companion) {
  return thread.companions.value().at(companion).place + "/";
}

void addPrefixed(std::vector<std::string>& paths, const std::string& prefix,
                 const std::vector<std::string>& more) {
  for (const std::string& path : more) {
    paths.push_back(prefix + path);
  }
}

void addPrefixed(std::vector<core::FileStat>& files, const std::string& prefix,
                 std::vector<core::FileStat> more) {
  for (core::FileStat& file : more) {
    file.path.insert(0, prefix);
    files.push_back(std::move(file));
  }
}

CurrentChange partWith(const CurrentChange& whole, std::string& path) {
  for (const CurrentChange& part : whole.companions) {
    if ((path + "/").starts_with(part.prefix)) {
      path.erase(0, part.prefix.size());
      return part;
    }
  }
  return whole;
}

std::string jointId(const std::vector<std::string>& ids) {
  return ids.size() == 1 ? ids.front() : toHex(sha256(joined(ids, " ", std::identity()))).substr(0, 40);
}

Result<std::string> idOf(const CurrentChange& change) {
  T3_LET(own, git::changeId(change.folder, change.change));
  std::vector ids{own};
  for (const CurrentChange& part : change.companions) {
    T3_LET(id, git::changeId(part.folder, part.change));
    ids.push_back(std::move(id));
  }
  return jointId(ids);
}

Result<std::vector<core::FileStat>> filesOf(const CurrentChange& change) {
  std::vector<core::FileStat> files;
  for (std::size_t at = 0; at <= change.companions.size(); ++at) {
    const CurrentChange& part = at == 0 ? change : change.companions[at - 1];
    T3_LET(more, changesBetween(part.folder, part.change.range));
    addPrefixed(files, part.prefix, std::move(more));
  }
  return files;
}

Result<git::Patch> patchOf(const CurrentChange& change, std::size_t maxBytes) {
  const std::size_t parts = change.companions.size() + 1;
  git::Patch whole;
  for (std::size_t at = 0; at < parts; ++at) {
    const CurrentChange& part = at == 0 ? change : change.companions[at - 1];
    T3_LET(patch, git::patch(part.folder, part.change.range, (maxBytes - whole.text.size()) / (parts - at),
                             part.prefix));
    whole.text += patch.text;
    whole.truncated = whole.truncated || patch.truncated;
  }
  return whole;
}

void removeEmptyParents(const core::Thread& thread) {
  for (const core::Companion& companion : companionsOf(thread)) {
    Path folder = thread.worktreePath.value_or("");
    for (const Path& step : Path(companion.place)) {
      if (step == "..") {
        folder = folder.parent_path();
        rmdir(folder.c_str());
      }
    }
  }
}

} // namespace t3::engine
