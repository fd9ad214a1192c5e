#pragma once

// A thread with worktrees of several repositories has one change, which is made of one part for each.

#include "t3/engine/changes.hpp"
#include "t3/engine/engine.hpp"

namespace t3::engine {

/// The threads that hold them, deleted or not. None for a thread that is itself a companion.
Result<std::vector<store::ThreadRecord>> companionRecords(store::Reader& reader, const core::Thread& thread);

/// The other threads that work in its worktree, or in one of those.
Result<std::vector<core::ThreadId>> sharersOfAll(store::Reader& reader, const store::ThreadRecord& owner);

/// The same for one worktree. Those who work in a companion are at home in the one that it is beside.
Result<std::vector<core::ThreadId>> usersOf(store::Reader& reader, const core::Thread& owner);

/// `Engine::holdCheckout` for each of them.
Result<std::vector<std::shared_ptr<void>>> holdCompanions(Engine& engine, const core::Thread& thread);

/// What goes before the paths of that companion, like "../api/".
std::string prefixOf(const core::Thread& thread, std::size_t companion);

/// Refuses what is only for the thread that a companion is for.
Result<> checkIsNoCompanion(const core::Thread& thread);

void addPrefixed(std::vector<std::string>& paths, const std::string& prefix,
                 const std::vector<std::string>& more);
void addPrefixed(std::vector<core::FileStat>& files, const std::string& prefix,
                 std::vector<core::FileStat> more);

/// The part that has this path, which then is from that part's top.
CurrentChange partWith(const CurrentChange& whole, std::string& path);

/// The id of a whole, from those of its parts.
std::string jointId(const std::vector<std::string>& ids);

// These block, and cover all parts.

Result<std::string> idOf(const CurrentChange& change);
Result<std::vector<core::FileStat>> filesOf(const CurrentChange& change);
Result<git::Patch> patchOf(const CurrentChange& change, std::size_t maxBytes);
/// Removes the folders that held a thread's worktree and its companions, as far as they are empty.
void removeEmptyParents(const core::Thread& thread);

} // namespace t3::engine
