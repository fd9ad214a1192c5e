// The least that any server must do, as the benchmarks' floor. docs/performance.md explains the methods.
//   floor relay PROGRAM...                      passes a program's lines to one WebSocket client, and back
//   floor list STORE                            answers each message with the records of all threads
//   floor commit STORE COPY COUNT PER_COMMIT    writes the rows of its last threads again; prints them per
//   second

#include <boost/asio/ip/tcp.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/websocket/stream.hpp>
#include <poll.h>
#include <sqlite3.h>
#include <unistd.h>

#include <chrono>
#include <filesystem>
#include <iostream>
#include <span>

namespace {

namespace asio = boost::asio;
using Socket = boost::beast::websocket::stream<asio::ip::tcp::socket, false>;

Socket acceptClient(asio::io_context& io) {
  asio::ip::tcp::acceptor acceptor(io, {asio::ip::address_v4::loopback(), 0});
  std::cout << acceptor.local_endpoint().port() << '\n' << std::flush;
  Socket socket(acceptor.accept());
  socket.next_layer().set_option(asio::ip::tcp::no_delay(true));
  socket.auto_fragment(false);
  socket.accept();
  return socket;
}

void relay(char** program) {
  std::array<int, 2> ends{};
  socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data());
  const auto [ours, theirs] = ends;
  if (fork() == 0) {
    close(ours);
    dup2(theirs, STDIN_FILENO);
    dup2(theirs, STDOUT_FILENO);
    execv(*program, program);
    _exit(127);
  }
  asio::io_context io;
  Socket socket = acceptClient(io);
  std::string lines;
  std::vector<char> piece(64U << 10U);
  for (;;) {
    std::array ready{pollfd{socket.next_layer().native_handle(), POLLIN, 0}, pollfd{ours, POLLIN, 0}};
    poll(ready.data(), ready.size(), -1);
    if (ready.front().revents != 0) {
      boost::beast::flat_buffer message;
      socket.read(message);
      std::ignore = write(ours, message.data().data(), message.size());
    }
    if (ready.back().revents != 0) {
      const ssize_t count = read(ours, piece.data(), piece.size());
      if (count <= 0) {
        return;
      }
      lines.append(piece.data(), static_cast<std::size_t>(count));
      if (const std::size_t whole = lines.rfind('\n') + 1; whole > 0) {
        socket.write(asio::buffer(lines, whole));
        lines.erase(0, whole);
      }
    }
  }
}

using Statement = std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)>;
using Row = std::vector<std::unique_ptr<sqlite3_value, decltype(&sqlite3_value_free)>>;

class Database {
public:
  explicit Database(const char* file) { check(sqlite3_open(file, &handle_) == SQLITE_OK); }
  Database(const Database&) = delete;
  ~Database() { sqlite3_close_v2(handle_); }

  void script(const std::string& sql) {
    check(sqlite3_exec(handle_, sql.c_str(), nullptr, nullptr, nullptr) == SQLITE_OK);
  }

  Statement prepare(const std::string& sql) {
    sqlite3_stmt* statement = nullptr;
    check(sqlite3_prepare_v2(handle_, sql.c_str(), -1, &statement, nullptr) == SQLITE_OK);
    return {statement, sqlite3_finalize};
  }

  std::vector<Row> rows(const std::string& sql) {
    std::vector<Row> all;
    for (const Statement select = prepare(sql); sqlite3_step(select.get()) == SQLITE_ROW;) {
      Row& row = all.emplace_back();
      for (int column = 0; column < sqlite3_column_count(select.get()); ++column) {
        row.emplace_back(sqlite3_value_dup(sqlite3_column_value(select.get(), column)), sqlite3_value_free);
      }
    }
    return all;
  }

  void run(const Statement& statement, const Row& row) {
    for (int number = 0; const auto& value : row) {
      sqlite3_bind_value(statement.get(), ++number, value.get());
    }
    check(sqlite3_step(statement.get()) == SQLITE_DONE);
    sqlite3_reset(statement.get());
  }

private:
  void check(bool succeeded) {
    if (!succeeded) {
      throw std::runtime_error(sqlite3_errmsg(handle_));
    }
  }

  sqlite3* handle_ = nullptr;
};

void list(const char* store) {
  Database database(store);
  const Statement select = database.prepare("SELECT record FROM threads");
  asio::io_context io;
  Socket socket = acceptClient(io);
  for (boost::beast::flat_buffer request; socket.read(request) > 0; request.clear()) {
    std::string piece;
    while (sqlite3_step(select.get()) == SQLITE_ROW) {
      piece.append(reinterpret_cast<const char*>(sqlite3_column_text(select.get(), 0))).push_back(',');
      if (piece.size() > 256U << 10U) {
        socket.write_some(false, asio::buffer(piece));
        piece.clear();
      }
    }
    sqlite3_reset(select.get());
    socket.write_some(true, asio::buffer(piece));
  }
}

/// The copy has the store's schema, and grows with each call as the store does.
void commit(const char* store, const char* copyFile, std::size_t count, std::size_t perCommit) {
  const bool isNew = !std::filesystem::exists(copyFile);
  Database source(store);
  Database copy(copyFile);
  copy.script("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL");
  if (isNew) {
    for (const Row& row :
         source.rows("SELECT sql FROM sqlite_schema WHERE sql NOTNULL AND name NOT GLOB '*_search_*'")) {
      copy.script(reinterpret_cast<const char*>(sqlite3_value_text(row.front().get())));
    }
  }
  std::vector<std::pair<Statement, std::vector<Row>>> tables;
  for (const std::string table : {"threads", "title_search", "events", "receipts"}) {
    auto rows = source.rows("SELECT * FROM " + table + " ORDER BY rowid DESC LIMIT " + std::to_string(count));
    std::ranges::reverse(rows);
    std::string insert = "INSERT INTO " + table + " VALUES (?";
    for (std::size_t column = 1; column < rows.at(count - 1).size(); ++column) {
      insert += ", ?";
    }
    tables.emplace_back(copy.prepare(insert + ")"), std::move(rows));
  }
  const auto start = std::chrono::steady_clock::now();
  for (std::size_t first = 0; first < count; first += perCommit) {
    copy.script("BEGIN IMMEDIATE");
    for (std::size_t at = first; at < std::min(first + perCommit, count); ++at) {
      for (const auto& [insert, rows] : tables) {
        copy.run(insert, rows[at]);
      }
    }
    copy.script("COMMIT");
  }
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  std::cout << static_cast<double>(count) / elapsed.count() << '\n';
}

} // namespace

int main(int argc, char** argv) try {
  const std::span arguments(argv, static_cast<std::size_t>(argc));
  const std::string_view mode = argc > 2 ? arguments[1] : "";
  if (mode == "relay") {
    relay(&arguments[2]);
  } else if (mode == "list") {
    list(arguments[2]);
  } else if (mode == "commit" && argc == 6) {
    commit(arguments[2], arguments[3], std::stoul(arguments[4]), std::stoul(arguments[5]));
  } else {
    throw std::invalid_argument("Run scripts/bench, which starts this.");
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
