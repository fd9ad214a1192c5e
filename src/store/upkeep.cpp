#include "t3/store/upkeep.hpp"

#include "rows.hpp"
#include "schema.hpp"

#include "t3/base/random.hpp"
#include "t3/base/text.hpp"

namespace t3::store {
namespace {

constexpr std::size_t maxFileBytes = 64U << 20U;

std::optional<std::string> damageIn(Database& database) {
  try {
    Rows rows = database.query("PRAGMA integrity_check(1)");
    return rows.next() && rows.view(0) == "ok" ? std::nullopt : std::optional(rows.text(0));
  } catch (const StoreError& error) {
    return error.what();
  }
}

Result<> addFiles(const Path& draft, const Path& folder, const std::vector<Path>& files) {
  Database copy(draft, Database::Access::Write);
  if (const auto damage = damageIn(copy)) {
    return invalid("The database is damaged ({}), so no backup was written. Run `t3 doctor`.",
                   oneLine(*damage));
  }
  copy.script("BEGIN; CREATE TABLE backup_files (path TEXT NOT NULL, bytes BLOB NOT NULL)");
  for (const Path& file : files) {
    // One may have been removed since it was listed.
    if (const auto bytes = readFile(file, maxFileBytes); bytes || pathExists(file)) {
      T3_TRY(bytes);
      copy.run("INSERT INTO backup_files VALUES (?, CAST(? AS BLOB))",
               file.lexically_relative(folder).native(), *bytes);
    }
  }
  copy.script("COMMIT");
  return {};
}

} // namespace

Result<Health> examine(const Path& database) {
  return guarded([&]() -> Result<Health> {
    checkHeader(database);
    Database opened(database, Database::Access::Read);
    Health health{damageIn(opened)};
    if (health.damage) {
      return health;
    }
    health.bytes = opened.number("PRAGMA page_size") * opened.number("PRAGMA page_count");
    health.freeBytes = opened.number("PRAGMA page_size") * opened.number("PRAGMA freelist_count");
    for (Rows rows =
             opened.query("SELECT atom FROM (SELECT record FROM items UNION ALL SELECT record FROM runs "
                          "UNION ALL SELECT control FROM threads), json_tree(record) "
                          "WHERE (instr(record, '\"attachments\":[{') OR instr(record, '\"render\":{')) "
                          "AND key = 'id'");
         rows.next();) {
      health.attachmentIds.insert(rows.text(0));
    }
    return health;
  });
}

Result<> compact(const Path& database) {
  return guarded([&]() -> Result<> {
    openMigrated(database)->script("INSERT INTO message_search (message_search) VALUES ('optimize'); PRAGMA "
                                   "incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE)");
    return {};
  });
}

Result<> writeBackup(const Path& database, const std::vector<Path>& files, const Path& backup) {
  const Path draft = fmt::format("{}.{:.8}.part", backup.string(), randomUuid());
  auto written = guarded([&]() -> Result<> {
    checkHeader(database);
    Database(database, Database::Access::Read).copyTo(draft);
    T3_TRY(addFiles(draft, database.parent_path(), files));
    return rename(draft.c_str(), backup.c_str()) == 0 ? Result<>()
                                                      : systemFailure("Cannot write " + backup.string());
  });
  removeAll(draft);
  return written;
}

Result<> unpackBackup(const Path& backup, const Path& database) {
  return guarded([&]() -> Result<> {
    checkHeader(backup, "Use another backup.");
    Database packed(backup, Database::Access::Read);
    if (damageIn(packed)) {
      return invalid("{} is damaged. Use another backup.", backup.string());
    }
    if (packed.number("SELECT count(*) FROM sqlite_schema WHERE name = 'backup_files'") == 0) {
      return invalid("{} is a bare database, not a file of `t3 backup`. To use it, move "
                     "userdata/statev2.sqlite* away, and copy it there.",
                     backup.string());
    }
    const Path folder = database.parent_path();
    for (Rows rows = packed.query("SELECT path, bytes FROM backup_files"); rows.next();) {
      const Path file = (folder / rows.text(0)).lexically_normal();
      if (!liesIn(file, folder) || file.native().starts_with(database.native())) {
        return invalid("{} holds a file that belongs elsewhere. Use another backup.", backup.string());
      }
      T3_TRY(makePrivateFolder(file.parent_path()));
      T3_TRY(replaceFile(file, rows.view(1)));
    }
    packed.copyTo(database);
    Database(database, Database::Access::Write).script("DROP TABLE backup_files; PRAGMA incremental_vacuum");
    return {};
  });
}

Result<std::vector<core::ThreadId>> archivedBefore(Reader& reader, Time time, std::int64_t limit) {
  return all<core::ThreadId>(reader,
                             "SELECT id FROM threads WHERE place = ? AND json_valid(record) AND record ->> "
                             "'archivedAt' < ? LIMIT ?",
                             inArchive, formatTime(time), limit);
}

} // namespace t3::store
