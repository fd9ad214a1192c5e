#include "session_database.hpp"

#include <sqlite3.h>

#include <memory>
#include <vector>

namespace t3::sandbox {
namespace {

/// Gives the statements that make the tables, fill them, and then make all else.
constexpr const char* planOfCopy = R"sql(
  WITH objects AS (SELECT * FROM source.sqlite_schema WHERE sql IS NOT NULL AND name NOT LIKE 'sqlite%')
  SELECT sql, iif(type = 'table', 1, 3) AS step FROM objects
  UNION ALL
  SELECT printf('INSERT INTO main."%w" SELECT * FROM source."%w" %s', objects.name, objects.name, coalesce(
           (SELECT printf('WHERE "%w" = ?1', columns.name) FROM pragma_table_info(objects.name, 'source') AS columns
            WHERE columns.name IN ('session_id', 'aggregate_id') OR (objects.name = 'session' AND columns.name = 'id')),
           '')), 2
  FROM objects WHERE type = 'table'
  ORDER BY step)sql";

/// Gives the first column of each row.
Result<std::vector<std::string>> runStatement(sqlite3* database, const std::string& sql,
                                              const std::string& value = {}) {
  sqlite3_stmt* made = nullptr;
  int code = sqlite3_prepare_v2(database, sql.c_str(), -1, &made, nullptr);
  const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> statement(made, sqlite3_finalize);
  std::vector<std::string> rows;
  if (code == SQLITE_OK) {
    sqlite3_bind_text(made, 1, value.c_str(), -1, SQLITE_STATIC);
    while ((code = sqlite3_step(made)) == SQLITE_ROW) {
      rows.emplace_back(reinterpret_cast<const char*>(sqlite3_column_text(made, 0)));
    }
  }
  if (code != SQLITE_DONE) {
    return fail(ErrorCode::OperationFailed, "SQLite said \"{}\".", sqlite3_errmsg(database));
  }
  return rows;
}

} // namespace

Result<> copyOneSession(const Path& source, const Path& copy, const std::string& sessionId) {
  sqlite3* opened = nullptr;
  sqlite3_open(copy.c_str(), &opened);
  const std::unique_ptr<sqlite3, decltype(&sqlite3_close)> database(opened, sqlite3_close);
  sqlite3_busy_timeout(opened, 5000);
  T3_TRY(runStatement(opened, "PRAGMA synchronous = OFF"));
  T3_TRY(runStatement(opened, "ATTACH ?1 AS source", source));
  T3_TRY(runStatement(opened, "BEGIN"));
  T3_LET(statements, runStatement(opened, planOfCopy));
  for (const std::string& sql : statements) {
    T3_TRY(runStatement(opened, sql, sessionId));
  }
  T3_TRY(runStatement(opened, "COMMIT"));
  return {};
}

} // namespace t3::sandbox
