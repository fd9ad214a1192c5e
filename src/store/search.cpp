#include "t3/store/search.hpp"

#include "rows.hpp"
#include "schema.hpp"
#include "words.hpp"

#include "t3/base/text.hpp"

#include <algorithm>
#include <cstring>
#include <set>

namespace t3::store {
namespace {

/// The text around the phrase's first place in it.
std::string snippetOf(std::string_view text, const Words& phrase) {
  constexpr std::size_t bytesBefore = 60;
  constexpr std::size_t bytesAfter = 2000;
  constexpr std::size_t characters = 160;
  std::vector<std::size_t> starts;
  const std::string words = searchWords(text, &starts).text + " ";
  const std::string wanted = phrase.text + (phrase.endsWithLoneLetter ? " " : "");
  // Unlike `find`, this takes linear time for every text.
  const auto* found =
      static_cast<const char*>(memmem(words.data(), words.size(), wanted.data(), wanted.size()));
  const std::size_t start =
      found == nullptr ? 0 : starts.at(static_cast<std::size_t>(std::count(words.data(), found, ' ')));
  std::string_view before = lastBytes(text.substr(0, start), bytesBefore);
  const bool isCut = before.size() < start;
  before.remove_prefix(isCut && before.contains(' ') ? before.find(' ') + 1 : 0);
  return ellipsize(
      oneLine(fmt::format("{}{}{}", isCut ? "…" : "", before, firstBytes(text.substr(start), bytesAfter))),
      characters);
}

} // namespace

Result<SearchResult> search(Reader& reader, std::string_view query, const std::optional<ProjectId>& projectId,
                            std::size_t limit) {
  return guarded([&]() -> Result<SearchResult> {
    SearchResult result;
    const std::vector<Words> phrases = phrasesOf(query);
    if (phrases.empty()) {
      return result;
    }
    Database& db = reader.database();
    const std::string expression = matchExpression(phrases);
    std::set<std::string, std::less<>> seen;
    const auto admits = [&](const Rows& row) {
      const bool isNew = seen.insert(row.text(1)).second;
      result.hasMore = seen.size() > limit;
      return isNew && !result.hasMore;
    };

    Rows titles =
        db.query("SELECT t.record, t.id, t.project_id, t.title FROM title_search s CROSS JOIN threads t ON "
                 "t.number = s.rowid WHERE title_search MATCH ?1 AND NOT t.delegated AND t.place <> ?2 AND "
                 "(?3 IS NULL OR t.project_id = ?3) ORDER BY s.rowid DESC",
                 expression, inBin, projectId);
    while (!result.hasMore && titles.next()) {
      if (admits(titles)) {
        result.matches.push_back({readListedThread(titles)});
      }
    }

    Rows messages = db.query(
        "SELECT t.record, t.id, t.project_id, t.title, i.number FROM message_search s "
        "CROSS JOIN items i ON i.number = s.rowid CROSS JOIN threads t ON t.id = i.thread_id "
        "WHERE message_search MATCH ?1 AND i.is_message = 1 AND i.hidden_by IS NULL AND NOT t.delegated "
        "AND t.place <> ?2 AND (?3 IS NULL OR t.project_id = ?3) ORDER BY s.rowid DESC",
        expression, inBin, projectId);
    while (!result.hasMore && messages.next()) {
      if (!admits(messages)) {
        continue;
      }
      Rows message = db.query("SELECT record, text FROM items WHERE number = ?", messages.integer(4));
      message.next();
      const auto item = message.record<TurnItem>(0);
      result.matches.push_back({readListedThread(messages),
                                item.is<UserMessage>() ? Role::User : Role::Assistant,
                                snippetOf(message.view(1), phrases.front()), item.startedAt});
    }
    return result;
  });
}

} // namespace t3::store
