#include "t3/store/search.hpp"

#include "rows.hpp"
#include "schema.hpp"

#include "t3/base/text.hpp"

#include <set>

namespace t3::store {
namespace {

using namespace core;

/// Each word is quoted, so that none is read as an operator.
std::string matchExpression(std::string_view query) {
  std::string expression = "\"";
  for (const char letter : oneLine(cleanUtf8(query))) {
    expression += letter == ' ' ? "\"* \"" : letter == '"' ? "\"\"" : std::string(1, letter);
  }
  return expression + "\"*";
}

} // namespace

Result<std::vector<SearchMatch>> search(Reader& reader, std::string_view query,
                                        const std::optional<ProjectId>& projectId, std::size_t limit) {
  return guarded([&]() -> Result<std::vector<SearchMatch>> {
    Database& db = reader.database();
    const std::string expression = matchExpression(query);
    std::vector<SearchMatch> matches;
    std::set<std::string, std::less<>> seen;

    Rows titles =
        db.query("SELECT t.record, t.id, t.project_id, t.title FROM title_search s CROSS JOIN threads t ON "
                 "t.number = s.rowid WHERE title_search MATCH ?1 AND NOT t.delegated AND t.place = ?2 AND "
                 "(?3 IS NULL OR t.project_id = ?3) ORDER BY s.rowid DESC",
                 expression, inUse, projectId);
    while (matches.size() < limit && titles.next()) {
      seen.insert(titles.text(1));
      matches.push_back({readListedThread(titles)});
    }

    Rows messages =
        db.query("SELECT t.record, t.id, t.project_id, t.title, i.record, i.number FROM message_search s "
                 "CROSS JOIN items i ON i.number = s.rowid CROSS JOIN threads t ON t.id = i.thread_id "
                 "WHERE message_search MATCH ?1 AND i.hidden_by IS NULL AND NOT t.delegated AND t.place = ?2 "
                 "AND (?3 IS NULL OR "
                 "t.project_id = ?3) "
                 "ORDER BY s.rowid DESC",
                 expression, inUse, projectId);
    while (matches.size() < limit && messages.next()) {
      if (!seen.insert(messages.text(1)).second) {
        continue;
      }
      const auto item = messages.record<TurnItem>(4);
      Rows snippet = db.query("SELECT snippet(message_search, 0, '', '', '…', 24) FROM message_search "
                              "WHERE message_search MATCH ? AND rowid = ?",
                              expression, messages.integer(5));
      matches.push_back({readListedThread(messages), item.is<UserMessage>() ? Role::User : Role::Assistant,
                         ellipsize(oneLine(snippet.next() ? snippet.view(0) : ""), 240), item.startedAt});
    }
    return matches;
  });
}

} // namespace t3::store
