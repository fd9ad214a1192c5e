#pragma once

#include "support/helpers.hpp"

#include <sqlite3.h>

namespace t3::test {

/// Runs SQL as another program would, and gives the first column of the last row.
inline std::string sql(const std::filesystem::path& file, const std::string& statements) {
  sqlite3* connection = nullptr;
  sqlite3_open(file.c_str(), &connection);
  sqlite3_busy_timeout(connection, 5000);
  std::string last;
  const auto keep = [](void* into, int /*count*/, char** columns, char** /*names*/) {
    *static_cast<std::string*>(into) = columns[0] != nullptr ? columns[0] : "";
    return 0;
  };
  const int status = sqlite3_exec(connection, statements.c_str(), keep, &last, nullptr);
  INFO(sqlite3_errmsg(connection));
  sqlite3_close(connection);
  REQUIRE(status == SQLITE_OK);
  return last;
}

} // namespace t3::test
