#include "database.hpp"

#include "words.hpp"

#include "t3/base/text.hpp"

#include <sqlite3.h>

namespace t3::store {
namespace {

constexpr int busyMilliseconds = 5000;

void check(sqlite3* connection, int status) {
  if (status != SQLITE_OK && status != SQLITE_ROW && status != SQLITE_DONE) {
    const int cause =
        status == SQLITE_CANTOPEN || status == SQLITE_IOERR ? sqlite3_system_errno(connection) : 0;
    throw StoreError(fmt::format("The database failed: {}{}. {}", sqlite3_errmsg(connection),
                                 cause == 0 ? "" : " (" + std::generic_category().message(cause) + ")",
                                 cause == EMFILE || cause == ENFILE
                                     ? "Close some clients, or raise the daemon's limit."
                                     : "Check its disk's free space and permissions."));
  }
}

// SQLite's own lower() knows only ASCII.
void foldCaseInSql(sqlite3_context* context, int /*count*/, sqlite3_value** arguments) {
  const auto* text = reinterpret_cast<const char*>(sqlite3_value_text(arguments[0]));
  const std::string folded = foldCase(text != nullptr ? text : "");
  sqlite3_result_text64(context, folded.data(), folded.size(), SQLITE_TRANSIENT, SQLITE_UTF8);
}

void searchWordsInSql(sqlite3_context* context, int /*count*/, sqlite3_value** arguments) {
  const auto* text = static_cast<const char*>(sqlite3_value_blob(arguments[0]));
  const std::string words =
      searchWords({text, static_cast<std::size_t>(sqlite3_value_bytes(arguments[0]))}).text;
  sqlite3_result_text64(context, words.data(), words.size(), SQLITE_TRANSIENT, SQLITE_UTF8);
}

} // namespace

Rows::~Rows() {
  if (statement_ != nullptr) {
    sqlite3_reset(statement_);
    sqlite3_clear_bindings(statement_);
  }
}

bool Rows::next() {
  const int status = sqlite3_step(statement_);
  check(sqlite3_db_handle(statement_), status);
  return status == SQLITE_ROW;
}

std::int64_t Rows::integer(int column) const {
  return sqlite3_column_int64(statement_, column);
}

std::string_view Rows::view(int column) const {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return {bytes, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
}

void Rows::bind(int index, std::int64_t value) {
  check(sqlite3_db_handle(statement_), sqlite3_bind_int64(statement_, index, value));
}

void Rows::bind(int index, std::string_view value) {
  check(sqlite3_db_handle(statement_),
        sqlite3_bind_text64(statement_, index, value.empty() ? "" : value.data(), value.size(),
                            SQLITE_TRANSIENT, SQLITE_UTF8));
}

void Database::Close::operator()(sqlite3* connection) const {
  sqlite3_close_v2(connection);
}

void Database::Close::operator()(sqlite3_stmt* statement) const {
  sqlite3_finalize(statement);
}

Database::Database(const Path& file, Access access) {
  sqlite3* opened = nullptr;
  const int mode = access == Access::Read ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE;
  const int status = sqlite3_open_v2(file.c_str(), &opened, mode | SQLITE_OPEN_NOMUTEX, nullptr);
  connection_.reset(opened);
  check(opened, status);
  sqlite3_busy_timeout(opened, busyMilliseconds);
  check(opened, sqlite3_create_function(opened, "fold_case", 1, SQLITE_UTF8 | SQLITE_DETERMINISTIC, nullptr,
                                        foldCaseInSql, nullptr, nullptr));
  check(opened, sqlite3_create_function(opened, "search_words", 1, SQLITE_UTF8 | SQLITE_DETERMINISTIC,
                                        nullptr, searchWordsInSql, nullptr, nullptr));
}

void Database::script(const std::string& sql) {
  check(connection_.get(), sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

void Database::rollBack() noexcept {
  if (sqlite3_get_autocommit(connection_.get()) == 0) {
    sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
  }
}

void Database::copyTo(const Path& file) {
  if (const auto made = replaceFile(file, ""); !made) {
    throw StoreError(made.error().message);
  }
  Database copy(file, Access::Write);
  if (sqlite3_backup* job = sqlite3_backup_init(copy.connection_.get(), "main", connection_.get(), "main")) {
    const int status = sqlite3_backup_step(job, -1);
    sqlite3_backup_finish(job);
    check(copy.connection_.get(), status);
  }
  check(copy.connection_.get(), sqlite3_errcode(copy.connection_.get()));
  copy.script("PRAGMA journal_mode = DELETE");
}

void Database::leaveUntouched() {
  sqlite3_db_config(connection_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
}

sqlite3_stmt* Database::prepared(std::string_view sql) {
  auto found = statements_.find(sql);
  if (found == statements_.end()) {
    sqlite3_stmt* statement = nullptr;
    check(connection_.get(), sqlite3_prepare_v3(connection_.get(), sql.data(), static_cast<int>(sql.size()),
                                                SQLITE_PREPARE_PERSISTENT, &statement, nullptr));
    found = statements_.emplace(sql, std::unique_ptr<sqlite3_stmt, Close>(statement)).first;
  }
  return found->second.get();
}

} // namespace t3::store
