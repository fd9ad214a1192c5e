#include "t3/store/workspaces.hpp"

#include "rows.hpp"
#include "schema.hpp"

#include "t3/base/text.hpp"

namespace t3::store {
namespace {

/// It goes on with further conditions.
constexpr std::string_view turnsInCheckout =
    "SELECT c.record, r.record FROM threads t CROSS JOIN checkpoints c ON c.thread_id = t.id "
    "CROSS JOIN runs r ON r.thread_id = t.id AND r.ordinal = c.turn "
    "WHERE c.record ->> 'checkout' = ? AND r.record ->> 'rollBack' IS NULL";

} // namespace

template <>
TurnEdits rowAs(const Rows& row) {
  return {row.record<Checkpoint>(0), row.record<Run>(1)};
}

Result<std::optional<Checkpoint>> checkpointOf(Reader& reader, const ThreadId& threadId, std::int64_t turn) {
  return first<Checkpoint>(reader, "SELECT record FROM checkpoints WHERE thread_id = ? AND turn = ?",
                           threadId, turn);
}

Result<std::optional<Checkpoint>> checkpointUpTo(Reader& reader, const ThreadId& threadId,
                                                 std::int64_t turn) {
  return first<Checkpoint>(reader,
                           "SELECT c.record FROM checkpoints c LEFT JOIN runs r ON r.thread_id = "
                           "c.thread_id AND r.ordinal = c.turn "
                           "WHERE c.thread_id = ? AND c.turn <= ? AND c.record ->> 'error' IS NULL AND "
                           "r.record ->> 'rollBack' IS NULL ORDER BY c.turn DESC LIMIT 1",
                           threadId, turn);
}

Result<std::vector<Checkpoint>> checkpointsFrom(Reader& reader, const ThreadId& threadId,
                                                std::int64_t firstTurn) {
  return all<Checkpoint>(
      reader, "SELECT record FROM checkpoints WHERE thread_id = ? AND (turn = 0 OR turn >= ?) ORDER BY turn",
      threadId, firstTurn);
}

Result<std::vector<TurnEdits>> turnsOf(Reader& reader, const ThreadId& threadId, const std::string& checkout,
                                       std::int64_t afterTurn) {
  return all<TurnEdits>(reader,
                        fmt::format("{} AND t.id = ? AND c.turn > ? ORDER BY c.turn", turnsInCheckout),
                        checkout, threadId, afterTurn);
}

Result<std::vector<TurnEdits>> turnsBeside(Reader& reader, const Thread& thread, const std::string& checkout,
                                           Time since) {
  const std::string from = formatTime(since);
  return all<TurnEdits>(
      reader,
      fmt::format(
          "{} AND t.project_id = ? AND t.id != ? AND t.worktree_path IS ? AND "
          "iif(json_valid(t.record), t.record ->> 'updatedAt', '') >= ? AND c.record ->> 'capturedAt' >= ? "
          "AND json_array_length(c.record, '$.files') > 0 LIMIT 10000",
          turnsInCheckout),
      checkout, thread.projectId, thread.id, thread.worktreePath.optional(), from, from);
}

Result<std::int64_t> visibleItemsFrom(Reader& reader, const ThreadId& threadId, std::int64_t ordinal) {
  return count(reader,
               "SELECT count(*) FROM items WHERE thread_id = ? AND ordinal >= ? AND hidden_by IS NULL",
               threadId, ordinal);
}

Result<OwnerPage> worktreeOwners(Reader& reader, const std::optional<ProjectId>& projectId,
                                 std::int64_t cursor, std::int64_t limit) {
  return guarded([&]() -> Result<OwnerPage> {
    Rows rows = reader.database().query(
        "SELECT record, id, project_id, title, control, number FROM threads INDEXED BY threads_owning "
        "WHERE owns_worktree AND number >= ?1 AND (?2 IS NULL OR project_id = ?2) ORDER BY number",
        cursor, projectId);
    OwnerPage page;
    while (!page.nextCursor && rows.next()) {
      if (std::ssize(page.owners) == limit) {
        page.nextCursor = rows.integer(5);
      } else if (auto control = decodeText<Control>(rows.view(4)); control && control->worktree) {
        page.owners.push_back({readListedThread(rows), std::move(*control)});
      }
    }
    return page;
  });
}

Result<std::optional<ThreadRecord>> worktreeOwner(Reader& reader, const std::string& prefix) {
  return guarded([&]() -> Result<std::optional<ThreadRecord>> {
    Rows rows = reader.database().query(
        "SELECT record, control FROM threads WHERE id >= ? AND id < ? AND +owns_worktree ORDER BY id LIMIT 2",
        prefix, prefix + "\xFF");
    if (!rows.next()) {
      return std::nullopt;
    }
    auto owner = rowAs<ThreadRecord>(rows);
    if (owner.thread.id.value != prefix && rows.next()) {
      return invalid("Several threads start with \"{}\". Give more of the id.", ellipsize(prefix, 80));
    }
    return owner;
  });
}

Result<std::optional<ThreadId>> otherThreadIn(Reader& reader, const std::string& worktreePath,
                                              const ThreadId& owner) {
  return first<ThreadId>(
      reader,
      "SELECT id FROM threads WHERE worktree_path = ? AND id != ? AND +place = ? AND NOT delegated LIMIT 1",
      worktreePath, owner, inUse);
}

Result<std::vector<ThreadId>> sharersOf(Reader& reader, const std::string& worktreePath,
                                        const ThreadId& owner) {
  return all<ThreadId>(reader,
                       "SELECT id FROM threads WHERE worktree_path = ? AND id != ? AND +place != ? AND NOT "
                       "delegated",
                       worktreePath, owner, inBin);
}

Result<std::optional<ThreadRecord>> ownerOfWorktree(Reader& reader, const std::string& worktreePath) {
  return first<ThreadRecord>(reader,
                             "SELECT record, control FROM threads WHERE worktree_path = ? AND "
                             "+owns_worktree AND NOT control ->> '$.worktree.retired'",
                             worktreePath);
}

Result<std::optional<ThreadRecord>> lastToWorkIn(Reader& reader, const std::string& worktreePath) {
  return first<ThreadRecord>(
      reader,
      "SELECT record, control FROM threads WHERE worktree_path = ?1 AND json_valid(control) AND "
      "control ->> '$.lastCheckpoint.checkout' = ?1 ORDER BY control ->> '$.lastCheckpoint.capturedAt' "
      "DESC",
      worktreePath);
}

Result<std::vector<ThreadRecord>> threadsWithPaths(Reader& reader, const ProjectId& projectId) {
  return guarded([&]() -> Result<std::vector<ThreadRecord>> {
    std::vector<ThreadRecord> records;
    for (Rows rows = reader.database().query(
             "SELECT record, control FROM threads WHERE project_id = ? AND (place != ? OR owns_worktree OR "
             "active OR iif(json_valid(control), control ->> '$.missingRepositories[0]', NULL) NOT NULL) AND "
             "(delegated < 2 OR owns_worktree) ORDER BY number",
             projectId, inBin);
         rows.next();) {
      // A damaged one cannot be loaded, and must not keep the others from moving.
      auto thread = decodeText<Thread>(rows.view(0));
      auto control = decodeText<Control>(rows.view(1));
      if (thread && control) {
        records.push_back({std::move(*thread), std::move(*control)});
      }
    }
    return records;
  });
}

} // namespace t3::store
