#pragma once

// A thin layer over SQLite. It throws StoreError, which `guarded` turns into a Result at the edge
// of the module.

#include "t3/base/codec_text.hpp"
#include "t3/base/files.hpp"

#include <memory>
#include <stdexcept>

struct sqlite3;
struct sqlite3_stmt;

namespace t3::store {

struct StoreError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <class Body>
auto guarded(Body body) -> decltype(body()) {
  try {
    return body();
  } catch (const StoreError& error) {
    return fail(ErrorCode::Internal, "{}", error.what());
  }
}

/// A statement that is running. Parameters are copied.
class Rows {
public:
  explicit Rows(sqlite3_stmt* statement) : statement_(statement) {}
  Rows(Rows&& other) noexcept : statement_(std::exchange(other.statement_, nullptr)) {}
  ~Rows();

  bool next();
  [[nodiscard]] std::int64_t integer(int column) const;
  /// Valid until the next row.
  [[nodiscard]] std::string_view view(int column) const;
  [[nodiscard]] std::string text(int column) const { return std::string(view(column)); }

  template <class T>
  [[nodiscard]] T record(int column) const {
    auto value = decodeText<T>(view(column));
    if (!value) {
      throw StoreError("A stored record is damaged. " + value.error().message);
    }
    return std::move(*value);
  }

  /// The first column of every row.
  template <class T>
  std::vector<T> records() {
    std::vector<T> all;
    while (next()) {
      all.push_back(record<T>(0));
    }
    return all;
  }

  void bind(int index, std::int64_t value);
  void bind(int index, std::string_view value);
  void bind(int index, Time value) { bind(index, value.time_since_epoch().count()); }
  template <std::integral T>
  void bind(int index, T value) {
    bind(index, static_cast<std::int64_t>(value));
  }
  template <class Tag>
  void bind(int index, const Id<Tag>& id) {
    bind(index, id.value);
  }
  template <class T>
  void bind(int index, const std::optional<T>& value) {
    if (value) {
      bind(index, *value);
    }
  }

private:
  sqlite3_stmt* statement_;
};

class Database {
public:
  enum class Access { Read, Write };

  Database(const Path& file, Access access);

  /// Runs any number of statements without parameters.
  void script(const std::string& sql);

  /// Statements are prepared once and kept, so `sql` must come from a fixed set.
  template <class... Args>
  Rows query(std::string_view sql, const Args&... args) {
    Rows rows(prepared(sql));
    [[maybe_unused]] int index = 0;
    (rows.bind(++index, args), ...);
    return rows;
  }

  template <class... Args>
  void run(std::string_view sql, const Args&... args) {
    query(sql, args...).next();
  }

  /// The first column of the first row, or 0.
  template <class... Args>
  std::int64_t number(std::string_view sql, const Args&... args) {
    Rows rows = query(sql, args...);
    return rows.next() ? rows.integer(0) : 0;
  }

  /// Ends the open transaction, if there is one, without keeping it.
  void rollBack() noexcept;

  /// One commit of it, as a new owner-only file that stands alone.
  void copyTo(const Path& file);

  /// Makes closing leave the files exactly as they are.
  void leaveUntouched();

private:
  struct Close {
    void operator()(sqlite3* connection) const;
    void operator()(sqlite3_stmt* statement) const;
  };

  sqlite3_stmt* prepared(std::string_view sql);

  std::unique_ptr<sqlite3, Close> connection_;
  std::map<std::string, std::unique_ptr<sqlite3_stmt, Close>, std::less<>> statements_;
};

} // namespace t3::store
