#include "t3/store/restore.hpp"

#include "schema.hpp"

#include "t3/base/text.hpp"

#include <map>
#include <set>

namespace t3::store {
namespace {

/// Both databases may be of any format, so only what all formats have is read.
constexpr std::string_view hookAccessQuery =
    "SELECT id, record ->> 'token', coalesce(record ->> 'secretFile', ''), record ->> 'enabled', record ->> "
    "'title' FROM schedules WHERE iif(json_valid(record), record ->> 'token', '') <> ''";

struct HookAccess {
  std::string token;
  std::string secretFile;
  bool enabled = false;
  std::string title;
};

struct GrantedAccess {
  std::set<std::string> credentialIds;
  std::map<std::string, HookAccess> hooks;
};

GrantedAccess accessIn(Database& database) {
  GrantedAccess access;
  for (Rows rows = database.query("SELECT id FROM credentials"); rows.next();) {
    access.credentialIds.insert(rows.text(0));
  }
  for (Rows rows = database.query(hookAccessQuery); rows.next();) {
    access.hooks[rows.text(0)] = {rows.text(1), rows.text(2), rows.integer(3) != 0, rows.text(4)};
  }
  return access;
}

Path restoreNoteOf(const Path& database) {
  return database.parent_path() / "restored-at";
}

} // namespace

Result<Revocations> keepRevocations(const Path& restored, const Path& current) {
  const GrantedAccess granted = guarded([&]() -> Result<GrantedAccess> {
                                  checkHeader(current);
                                  Database database(current, Database::Access::Read);
                                  return accessIn(database);
                                }).value_or(GrantedAccess{});
  return guarded([&]() -> Result<Revocations> {
    Database database(restored, Database::Access::Write);
    const GrantedAccess saved = accessIn(database);
    Revocations revoked;
    database.script("BEGIN");
    for (const std::string& id : saved.credentialIds) {
      if (!granted.credentialIds.contains(id)) {
        revoked.endedSessions += database.number(
            "SELECT count(*) FROM credentials WHERE id = ? AND record ->> 'kind' <> 'one-time-token'", id);
        database.run("DELETE FROM credentials WHERE id = ?", id);
      }
    }
    for (const auto& [id, hook] : saved.hooks) {
      const auto now = granted.hooks.find(id);
      if (now != granted.hooks.end()) {
        database.run("UPDATE schedules SET record = json_set(record, '$.token', ?) WHERE id = ?",
                     now->second.token, id);
      }
      if (hook.enabled &&
          (now == granted.hooks.end() || !now->second.enabled || now->second.secretFile != hook.secretFile)) {
        database.run(
            "UPDATE schedules SET awaits_approval = 0, record = json_set(record, '$.enabled', "
            "json('false'), '$.pausedReason', 'It came out of a backup, so its URL or signing secret "
            "may be one that was given up. If so, replace that before you resume it.') WHERE id = ?",
            id);
        revoked.pausedHooks.push_back(hook.title);
      }
    }
    database.script("COMMIT");
    return revoked;
  });
}

Result<> noteRestore(const Path& database, Time time) {
  return replaceFile(restoreNoteOf(database), formatTime(time));
}

Time lastRestore(const Path& database) {
  return parseTime(trim(readFile(restoreNoteOf(database), 64).value_or(""))).value_or(Time{});
}

} // namespace t3::store
