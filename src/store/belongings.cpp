#include "t3/store/belongings.hpp"

#include "rows.hpp"
#include "schema.hpp"

namespace t3::store {
namespace {

/// Gives `thread_id` and `atom`, an attachment's id, for each render, and each message, queued run and
/// guest's message with one.
constexpr std::string_view attachmentUses =
    "FROM (SELECT thread_id, record FROM items WHERE is_message UNION ALL SELECT thread_id, record FROM runs "
    "UNION ALL SELECT thread_id, json_object('attachments', json_array(record -> '$.detail.render')) FROM "
    "items "
    "WHERE instr(record, '\"render\":{') AND json_valid(record) "
    "UNION ALL SELECT id, control FROM threads) AS holder, "
    "json_tree(iif(instr(holder.record, '\"attachments\":[{') AND json_valid(holder.record), holder.record, "
    "'null')) AS node WHERE instr(holder.record, '\"attachments\":[{') AND node.key = 'id' AND "
    "node.path GLOB '*.attachments[[]*]'";

} // namespace

Result<core::Belongings> belongingsOf(Reader& reader, const core::ThreadId& id) {
  return guarded([&]() -> Result<core::Belongings> {
    Database& db = reader.database();
    core::Belongings found;
    found.children =
        db.query("SELECT DISTINCT json_quote(t.id) FROM tasks k JOIN threads t ON t.id = "
                 "k.child_thread_id WHERE k.parent_thread_id = ? AND +t.place != ? AND t.delegated",
                 id, inBin)
            .records<core::ThreadId>();
    for (Rows rows = db.query(fmt::format("SELECT DISTINCT atom {} AND thread_id = ?", attachmentUses), id);
         rows.next();) {
      found.attachmentIds.push_back(rows.text(0));
    }
    return found;
  });
}

Result<std::set<std::string>> attachmentsUnused(Reader& reader, std::set<std::string> ids,
                                                const std::set<core::ThreadId>& leaving) {
  return guarded([&]() -> Result<std::set<std::string>> {
    Rows rows = reader.database().query(
        fmt::format(
            "SELECT atom, thread_id {} AND (SELECT place FROM threads WHERE id = holder.thread_id) != ?",
            attachmentUses),
        inBin);
    while (!ids.empty() && rows.next()) {
      if (!leaving.contains({rows.text(1)})) {
        ids.erase(rows.text(0));
      }
    }
    return std::move(ids);
  });
}

Result<std::vector<core::Schedule>> schedulesBoundTo(Reader& reader, const core::ThreadId& id) {
  return all<core::Schedule>(reader, "SELECT record FROM schedules WHERE thread_id = ? ORDER BY number", id);
}

} // namespace t3::store
