#include "t3/store/thread_lists.hpp"

#include "rows.hpp"
#include "schema.hpp"
#include "words.hpp"

namespace t3::store {
namespace {

constexpr std::string_view listedColumns = "record, id, project_id, t.title, number";

/// One damaged record must not fail the query.
std::string recordField(std::string_view path) {
  return fmt::format("iif(json_valid(record), record ->> '$.{}', NULL)", path);
}

/// When it last did anything. Settling, pinning and reading it do not count.
std::string lastWorkTime() {
  return fmt::format("max({}, coalesce({}, ''), coalesce({}, ''), coalesce({}, ''))",
                     recordField("createdAt"), recordField("latestRunStartedAt"),
                     recordField("latestRunCompletedAt"), recordField("landing.since"));
}

/// Only those that are needed, so that the plain list is answered from an index.
std::string conditionsOf(const ThreadFilter& filter, bool withDeleted) {
  std::string where = withDeleted        ? "TRUE"
                      : !filter.archived ? "place < 2"
                      : *filter.archived ? "place = 1"
                                         : "place = 0";
  const auto add = [&](bool isNeeded, std::string_view condition) {
    where += isNeeded ? fmt::format(" AND {}", condition) : "";
  };
  add(filter.projectId.has_value(), "project_id = ?1");
  add(!filter.statuses.empty(), "status IN (SELECT value FROM json_each(?2))");
  add(filter.titleContains.has_value(), "instr(fold_case(title), fold_case(?3))");
  add(!filter.withDelegated, "NOT delegated");
  add(filter.settled.has_value(), "settled = ?4");
  add(filter.snoozed.has_value(), "(snoozed_until > ?5) = ?6");
  add(filter.reach.has_value(), "(project_id = ?7 OR id = ?8 OR launched_by = ?8)");
  add(!filter.states.empty(), recordField("state") + " IN (SELECT value FROM json_each(?9))");
  add(filter.since.has_value(),
      fmt::format("({} >= ?10 OR {} IN ('queued', 'working', 'checking', 'needs_you', 'limited', 'landing'))",
                  lastWorkTime(), recordField("state")));
  add(filter.batchId.has_value(), recordField("batch.batchId") + " = ?11");
  add(!filter.labels.empty(),
      "NOT EXISTS (SELECT 1 FROM json_each(?12) AS wanted WHERE NOT EXISTS (SELECT 1 FROM "
      "json_each(iif(json_valid(record), record, '{}'), '$.labels') AS own WHERE own.key = wanted.key AND "
      "wanted.value IN ('', own.value)))");
  return where;
}

struct RowSpan {
  std::int64_t limit = -1;
  std::int64_t offset = 0;
  /// For `?13`.
  std::int64_t belowNumber = INT64_MAX;
  bool withDeleted = false;
};

Rows selectThreads(Database& db, const ThreadFilter& filter, std::string_view columns, std::string_view rest,
                   RowSpan span) {
  const Reach reach = filter.reach.value_or(Reach{});
  return db.query(fmt::format("SELECT {} FROM threads AS t WHERE {} {} LIMIT ?14 OFFSET ?15", columns,
                              conditionsOf(filter, span.withDeleted), rest),
                  filter.projectId, encodeText(filter.statuses), filter.titleContains, filter.settled,
                  filter.now, filter.snoozed, reach.projectId, reach.threadId, encodeText(filter.states),
                  filter.since.transform(formatTime), filter.batchId, encodeText(filter.labels),
                  span.belowNumber, span.limit, span.offset);
}

Rows selectWork(Database& db, const ThreadFilter& filter, RowSpan span) {
  return selectThreads(db, filter, listedColumns,
                       fmt::format("AND delegated < 2 AND number < ?13 AND {} IS NULL ORDER BY number DESC",
                                   recordField("reviewOf")),
                       span);
}

/// `source` has the table as `t`, and ends in a condition on `?1`. The first of `tiers` that has any counts.
Result<std::vector<Thread>> namedThreads(Reader& reader, std::string_view source,
                                         std::initializer_list<std::string_view> tiers,
                                         const std::string& name, const std::optional<Reach>& reach,
                                         std::int64_t limit = 4) {
  return guarded([&]() -> Result<std::vector<Thread>> {
    const Reach within = reach.value_or(Reach{});
    std::vector<Thread> found;
    for (const auto* tier = tiers.begin(); tier != tiers.end() && found.empty(); ++tier) {
      Rows rows = reader.database().query(
          fmt::format("SELECT {} FROM {} {} AND {} LIMIT ?4", listedColumns, source,
                      reach ? "AND (+project_id = ?2 OR +id = ?3 OR +launched_by = ?3)" : "", *tier),
          name, within.projectId, within.threadId, limit);
      while (rows.next()) {
        found.push_back(readListedThread(rows));
      }
    }
    return found;
  });
}

Result<std::vector<Thread>> threadsOfWorktree(Reader& reader, std::string_view column,
                                              const std::string& value, const std::optional<Reach>& reach) {
  return namedThreads(reader, fmt::format("threads AS t WHERE {} = ?1", column),
                      {"+place = 0 AND +owns_worktree", "+place = 0", "+place = 1"}, value, reach);
}

} // namespace

Result<ThreadPage> Reader::threads(const ThreadFilter& filter) {
  return guarded([&]() -> Result<ThreadPage> {
    ThreadPage page;
    for (Rows rows = selectThreads(*database_, filter, listedColumns,
                                   "AND delegated < 2 ORDER BY number DESC", {filter.limit, filter.offset});
         rows.next();) {
      page.threads.push_back(readListedThread(rows));
    }
    const auto count = [&](std::string_view rest) {
      Rows row = selectThreads(*database_, filter, "count(*)", rest, {});
      return row.next() ? row.integer(0) : 0;
    };
    page.total = count("") - count("AND delegated = 2");
    return page;
  });
}

Result<ThreadsFound> findThreads(Reader& reader, const ThreadFilter& filter,
                                 std::optional<std::int64_t> cursor) {
  return guarded([&]() -> Result<ThreadsFound> {
    ThreadsFound found;
    for (Rows rows = selectWork(reader.database(), filter, {.belowNumber = cursor.value_or(INT64_MAX)});
         rows.next();) {
      if (std::ssize(found.threads) == filter.limit) {
        found.nextCursor = rows.integer(4) + 1;
        break;
      }
      found.threads.push_back(readListedThread(rows));
    }
    return found;
  });
}

Result<> visitThreads(Reader& reader, const ThreadFilter& filter,
                      const std::function<void(const Thread&)>& visit) {
  return guarded([&]() -> Result<> {
    for (Rows rows = selectWork(reader.database(), filter, {.withDeleted = true}); rows.next();) {
      visit(readListedThread(rows));
    }
    return {};
  });
}

Result<std::map<ThreadId, Usage>> usageBefore(Reader& reader, Time since) {
  return guarded([&]() -> Result<std::map<ThreadId, Usage>> {
    const std::string usage = "iif(json_valid(record), record -> 'usage', NULL)";
    const std::string endedBefore = recordField("completedAt") + " < ?1";
    Rows rows = reader.database().query(
        fmt::format(
            "WITH older AS MATERIALIZED (SELECT id FROM threads WHERE NOT delegated AND {0} < ?1 AND (active "
            "OR "
            "attention NOT NULL OR landing OR resume_at NOT NULL OR {1} >= ?1 OR {6} IN ('needs_you', "
            "'limited'))) "
            "SELECT thread_id, {2} FROM runs WHERE thread_id IN older AND {3} UNION ALL "
            "SELECT parent_thread_id, {2} FROM tasks WHERE parent_thread_id IN older AND {3} UNION ALL "
            "SELECT {4}, {2} FROM threads WHERE {4} IN older AND {5} < ?1",
            recordField("createdAt"), lastWorkTime(), usage, endedBefore, recordField("reviewOf"),
            recordField("latestRunCompletedAt"), recordField("state")),
        formatTime(since));
    std::map<ThreadId, Usage> earlier;
    while (rows.next()) {
      earlier[ThreadId{rows.text(0)}] += decodeText<Usage>(rows.view(1)).value_or(Usage{});
    }
    return earlier;
  });
}

Result<std::vector<Thread>> threadsLaunchedBy(Reader& reader, const ThreadId& id, std::int64_t limit) {
  return namedThreads(reader, "threads AS t WHERE launched_by = ?1",
                      {"+place < 2 AND NOT delegated ORDER BY number"}, id.value, {}, limit);
}

Result<std::vector<Thread>> newestThread(Reader& reader, const std::optional<Reach>& reach) {
  return namedThreads(
      reader, "threads AS t WHERE ?1 = ''",
      {"place = 0 AND NOT delegated AND " + recordField("reviewOf") + " IS NULL ORDER BY number DESC"}, "",
      reach, 1);
}

Result<std::vector<Thread>> threadsOnBranch(Reader& reader, const std::string& branch,
                                            const std::optional<Reach>& reach) {
  return threadsOfWorktree(reader, "worktree_branch", branch, reach);
}

Result<std::vector<Thread>> threadsAtPath(Reader& reader, const std::string& top,
                                          const std::optional<Reach>& reach) {
  return threadsOfWorktree(reader, "worktree_path", top, reach);
}

Result<std::vector<Thread>> threadsTitled(Reader& reader, std::string_view words,
                                          const std::optional<Reach>& reach) {
  const std::string expression = matchExpression(phrasesOf(words));
  if (expression.empty()) {
    return {};
  }
  // A review's title repeats that of the thread that it is of.
  const std::string isWork =
      "NOT delegated AND " + recordField("reviewOf") + " IS NULL ORDER BY s.rowid DESC";
  return namedThreads(
      reader, "title_search AS s CROSS JOIN threads AS t ON t.number = s.rowid WHERE title_search MATCH ?1",
      {"+place = 0 AND " + isWork, "+place = 1 AND " + isWork}, expression, reach);
}

} // namespace t3::store
