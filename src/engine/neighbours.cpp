// Snapshots cannot say who wrote a file, so turns that ran at the same time are told apart by their tool
// calls.

#include "t3/base/text.hpp"
#include "t3/engine/changes.hpp"
#include "t3/store/workspaces.hpp"

#include <algorithm>

namespace t3::engine {
namespace {

using namespace core;
using store::TurnEdits;

bool overlap(const TurnEdits& one, Time from, Time to) {
  return one.run.startedAt < to && from < one.checkpoint.capturedAt;
}

/// What a turn's tool calls show.
struct ToolUse {
  std::vector<std::string> editedFiles;
  /// During the other turn, it used a tool that may write anything.
  bool ranCommand = false;

  [[nodiscard]] bool names(const std::string& path) const {
    return std::ranges::any_of(editedFiles,
                               [&](const std::string& name) { return ("/" + name).ends_with("/" + path); });
  }
};

Result<ToolUse> toolUseOf(store::Reader& reader, const TurnEdits& turn, const TurnEdits& other) {
  T3_LET(page, reader.items({.threadId = turn.run.threadId,
                             .first = turn.run.firstItem.value_or(0),
                             .last = turn.run.lastItem.value_or(INT64_MAX),
                             .withoutOutput = true,
                             .limit = 2000}));
  ToolUse use{.ranCommand = page.cut};
  for (const TurnItem& item : page.items) {
    if (const auto* edit = std::get_if<FileChange>(&item.detail)) {
      use.editedFiles.push_back(edit->fileName);
    } else if (item.is<CommandExecution>() || item.is<DynamicTool>() || item.is<Subagent>()) {
      use.ranCommand = use.ranCommand || overlap(other, item.startedAt, item.updatedAt);
    }
  }
  return use;
}

/// Whether `id` is that of a task below `top`.
bool isTaskOf(store::Reader& reader, const ThreadId& id, const ThreadId& top) {
  auto record = reader.thread(id);
  while (record && isDelegated(record->thread) && record->thread.lineage.parentThreadId.optional() != top) {
    record = reader.thread(record->thread.lineage.parentThreadId.value_or(ThreadId{}));
  }
  return record && isDelegated(record->thread);
}

std::set<std::string> pathsOf(const TurnEdits& turn) {
  std::set<std::string> paths;
  std::ranges::transform(turn.checkpoint.files, std::inserter(paths, paths.end()), &FileStat::path);
  return paths;
}

Result<std::set<std::string>> contestedIn(store::Reader& reader, const TurnEdits& own,
                                          const TurnEdits& other) {
  const std::set<std::string> mine = pathsOf(own);
  std::set<std::string> paths = pathsOf(other);
  std::erase_if(paths, [&](const std::string& path) { return !mine.contains(path); });
  if (paths.empty()) {
    return paths;
  }
  T3_LET(ours, toolUseOf(reader, own, other));
  T3_LET(theirs, toolUseOf(reader, other, own));
  std::erase_if(paths, [&](const std::string& path) {
    return !theirs.names(path) && (ours.names(path) || !theirs.ranCommand);
  });
  return paths;
}

} // namespace

Result<Neighbours> neighboursOf(store::Reader& reader, const Thread& thread, const std::string& checkout,
                                std::int64_t afterTurn) {
  T3_LET(own, store::turnsOf(reader, thread.id, checkout, afterTurn));
  T3_LET(others, own.empty() ? std::vector<TurnEdits>()
                             : store::turnsBeside(reader, thread, checkout, own.front().run.requestedAt));
  Neighbours found;
  std::set<std::string> threads;
  std::set<std::string> tasks;
  for (const TurnEdits& other : others) {
    const ThreadId& id = other.run.threadId;
    if (isTaskOf(reader, id, thread.id)) {
      const auto covers = [&](const TurnEdits& turn) {
        return turn.run.startedAt <= other.run.startedAt &&
               other.checkpoint.capturedAt <= turn.checkpoint.capturedAt;
      };
      if (std::ranges::none_of(own, covers)) {
        tasks.insert(id.value);
      }
      continue;
    }
    for (const TurnEdits& turn : own) {
      const bool isBeside = overlap(other, turn.run.startedAt.value_or(Time{}), turn.checkpoint.capturedAt) &&
                            !isTaskOf(reader, thread.id, id);
      T3_LET(paths, isBeside ? contestedIn(reader, turn, other) : std::set<std::string>());
      if (!paths.empty()) {
        threads.insert(id.value);
        found.contested.merge(paths);
      }
    }
  }
  if (!threads.empty()) {
    found.warnings.push_back(fmt::format("These changed while another thread worked in the checkout too "
                                         "({}). They may be its work, and are left "
                                         "alone: {}.",
                                         listOfNames({threads.begin(), threads.end()}),
                                         listOfNames({found.contested.begin(), found.contested.end()})));
  }
  if (!tasks.empty()) {
    found.warnings.push_back(fmt::format("What its tasks changed between its turns is their own change. "
                                         "Diff, commit or revert their threads: {}.",
                                         listOfNames({tasks.begin(), tasks.end()})));
  }
  return found;
}

} // namespace t3::engine
