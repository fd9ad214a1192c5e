// The daemon's end of a terminal's keeper, which tells each new connection all that it knows.

#include "keeper_folder.hpp"
#include "keeper_records.hpp"
#include "terminal_keeper.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/steady_timer.hpp>
#include <unistd.h>

#include <csignal>

namespace t3::process {
namespace {

constexpr Duration terminalRetryInterval{100};

class TerminalConnection final : public TerminalLink,
                                 public std::enable_shared_from_this<TerminalConnection> {
public:
  TerminalConnection(boost::asio::io_context& io, Path folder, std::function<void()> changed)
      : socket_(io), timer_(io), folder_(std::move(folder)), changed_(std::move(changed)) {}
  TerminalConnection(const TerminalConnection&) = delete;
  ~TerminalConnection() override { disconnect(); }

  void connect() {
    Descriptor connection = connectToKeeper(folder_);
    boost::system::error_code error;
    if (!connection || socket_.assign(connection.get(), error)) {
      checkAfter(keeperAlive(folder_) ? terminalRetryInterval : Duration(0));
      return;
    }
    connection.release();
    socket_.async_wait(Wire::wait_read, handler(&TerminalConnection::read));
    flush();
  }

  [[nodiscard]] const TerminalState& state() const override { return state_; }

  Result<> write(std::string_view keys) override {
    if (outbox_.size() > maxUnreadKeys) {
      return fail(ErrorCode::TooLarge, "The terminal's program is not reading its input. Wait, or close it.");
    }
    send({FrameKind::Input, 0, keys});
    return {};
  }

  void resize(WindowSize size) override { sendIfRoom(resizeFrame(size)); }

  void clear() override {
    if (state_.exit) {
      state_.output.clear();
      std::ignore = saveEndedTerminal(folder_, state_);
      checkAfter(Duration(0));
    } else {
      sendIfRoom({FrameKind::Clear});
    }
  }

  void hangUp() override { signalKeeper(folder_, SIGTERM); }

private:
  using Wire = boost::asio::posix::stream_descriptor;

  std::function<void(boost::system::error_code)> handler(void (TerminalConnection::*step)()) {
    return [weak = weak_from_this(), step](boost::system::error_code error) {
      if (const auto self = weak.lock(); self && !error) {
        (*self.*step)();
      }
    };
  }

  void checkAfter(Duration delay) {
    timer_.expires_after(delay);
    timer_.async_wait(handler(&TerminalConnection::checkKeeper));
  }

  void checkKeeper() {
    if (keeperAlive(folder_)) {
      connect();
      return;
    }
    const auto record = readExitRecord(folder_);
    state_ = {.isKnown = true, .isGone = !record};
    if (record) {
      state_.exit = record->exit.status.value_or(ExitStatus{});
      state_.output.append(record->output.memoryBegin, record->output.memory.view());
    }
    changed_();
  }

  void disconnect() {
    if (socket_.is_open()) {
      // A child that is being spawned may share the socket, and then closing it would not unregister it.
      close(socket_.release());
    }
    inbox_.clear();
    outbox_.clear();
    awaitsRoom_ = false;
  }

  void sendIfRoom(const Frame& frame) {
    if (outbox_.size() < 2 * maxUnreadKeys) {
      send(frame);
    }
  }

  void send(const Frame& frame) {
    appendFrame(outbox_, frame);
    if (!awaitsRoom_) {
      flush();
    }
  }

  void flush() {
    awaitsRoom_ = socket_.is_open() && sendSome(socket_.native_handle(), outbox_) && !outbox_.empty();
    if (awaitsRoom_) {
      socket_.async_wait(Wire::wait_write, handler(&TerminalConnection::flush));
    }
  }

  /// One read for each turn of the loop, so that a flood delays nobody else.
  void read() {
    std::array<char, pieceBytes> buffer;
    const ssize_t count = ::read(socket_.native_handle(), buffer.data(), buffer.size());
    if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR)) {
      disconnect();
      checkAfter(keeperAlive(folder_) ? terminalRetryInterval : Duration(0));
      return;
    }
    inbox_.append({buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0))});
    while (const auto frame = firstFrame(inbox_.view())) {
      if (frame->kind == FrameKind::AgentPid) {
        state_.pid = static_cast<int>(frame->number);
      } else if (frame->kind == FrameKind::Work) {
        state_.work = frame->bytes;
      } else if (frame->kind == FrameKind::Output) {
        state_.output.append(frame->number, frame->bytes);
        state_.isKnown = true;
      }
      inbox_.drop(frame->encodedSize());
    }
    socket_.async_wait(Wire::wait_read, handler(&TerminalConnection::read));
    changed_();
  }

  Wire socket_;
  boost::asio::steady_timer timer_;
  Path folder_;
  std::function<void()> changed_;
  TerminalState state_;
  ByteQueue inbox_;
  ByteQueue outbox_ = startFrames();
  bool awaitsRoom_ = false;
};

} // namespace

std::shared_ptr<TerminalLink> TerminalLink::attach(boost::asio::io_context& io, const Path& folder,
                                                   std::function<void()> changed) {
  auto connection = std::make_shared<TerminalConnection>(io, folder, std::move(changed));
  connection->connect();
  return connection;
}

Result<> startTerminal(const Path& folder, Command shell, WindowSize size) {
  ByteQueue frames;
  appendFrame(frames, resizeFrame(size));
  shell.preamble = frames.view();
  T3_TRY(
      replaceFile(folder / terminalFile, Path(shell.argv.front()).filename().string(), Durability::Unsynced));
  return startKeeper(folder, ownProgram(), shell);
}

} // namespace t3::process
