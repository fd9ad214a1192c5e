#pragma once

#include "database.hpp"

#include "t3/store/reader.hpp"

namespace t3::store {

using namespace core;

/// Takes an item from the columns `record, text`, and adds the chunks of one that is streaming.
core::TurnItem readItem(Database& db, const core::ThreadId& threadId, const Rows& row,
                        bool withoutOutput = false);

/// Takes a thread from the columns `record, id, project_id, title`. A damaged one is still listed.
core::Thread readListedThread(const Rows& row);

/// An id is its column's text, and anything else the record in the first column, unless this is specialised.
template <class T>
T rowAs(const Rows& row) {
  if constexpr (codec::isA<T, Id>) {
    return {row.text(0)};
  } else if constexpr (std::is_same_v<T, ThreadRecord>) {
    return {row.record<core::Thread>(0), row.record<core::Control>(1)};
  } else {
    return row.record<T>(0);
  }
}

template <class T, class... Args>
Result<std::vector<T>> all(Reader& reader, std::string_view sql, const Args&... args) {
  return guarded([&]() -> Result<std::vector<T>> {
    std::vector<T> found;
    for (Rows rows = reader.database().query(sql, args...); rows.next();) {
      found.push_back(rowAs<T>(rows));
    }
    return found;
  });
}

template <class T, class... Args>
Result<std::optional<T>> first(Reader& reader, std::string_view sql, const Args&... args) {
  return guarded([&]() -> Result<std::optional<T>> {
    Rows rows = reader.database().query(sql, args...);
    return rows.next() ? std::optional(rowAs<T>(rows)) : std::nullopt;
  });
}

/// The first column of the first row, or 0.
template <class... Args>
Result<std::int64_t> count(Reader& reader, std::string_view sql, const Args&... args) {
  return guarded([&]() -> Result<std::int64_t> { return reader.database().number(sql, args...); });
}

} // namespace t3::store
