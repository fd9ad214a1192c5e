// The daemon's end of a keeper. While the keeper runs, everything comes over its socket. Once it has
// gone, for whatever reason and however long ago, the rest comes from its folder.

#include "frames.hpp"
#include "keeper_folder.hpp"
#include "keeper_records.hpp"
#include "spawn.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <unistd.h>

namespace t3::process {
namespace {

namespace asio = boost::asio;
using Socket = asio::posix::stream_descriptor;

/// Each acknowledgement wakes the keeper, so small ones are saved up. At most `pieceBytes`.
constexpr std::uint64_t acknowledgeEvery = 16U << 10U;

constexpr Duration retryInterval{20};
constexpr int maxTriesToReach = 250;
constexpr int maxSweeps = 50;

/// Lives until its last handler has run, which may be after its link has been destroyed.
class Connection : public std::enable_shared_from_this<Connection> {
public:
  Connection(asio::io_context& io, Path folder, std::uint64_t offset, KeeperListener& listener)
      : socket_(io), timer_(io), folder_(std::move(folder)), listener_(&listener), offset_(offset),
        acknowledged_(offset) {
    appendFrame(outbox_, {FrameKind::Resume, offset});
  }

  void launch(const Path& keeperProgram, const Command& command) {
    if (const auto started = startKeeper(folder_, keeperProgram, command); !started) {
      record_.exit.spawnError = started.error().message;
      soon(&Connection::finish);
      return;
    }
    launchedProgram_ = keeperProgram;
    attach();
  }

  void attach() {
    if (!connect()) {
      soon(&Connection::awaitKeeper);
    }
  }

  void detach() {
    if (listener_ != nullptr && stopping_ && !outbox_.empty()) {
      signalKeeper(folder_, SIGTERM);
    }
    listener_ = nullptr;
    disconnect();
    timer_.cancel();
  }

  void send(const Frame& frame) {
    if (listener_ != nullptr) {
      appendFrame(outbox_, frame);
      flush();
    }
  }

  void acknowledge(std::uint64_t offset) {
    if (offset >= acknowledged_ + acknowledgeEvery) {
      acknowledged_ = offset;
      send({FrameKind::Acknowledge, offset});
    }
  }

  void pace(Duration interval) {
    if (std::exchange(pace_, interval) != interval) {
      send({FrameKind::Pace, static_cast<std::uint64_t>(interval.count())});
    }
  }

  void pause(bool paused) {
    paused_ = paused;
    if (!paused && afterPause_ != nullptr) {
      soon(std::exchange(afterPause_, nullptr));
    }
  }

  void stop() {
    if (!std::exchange(stopping_, true)) {
      send({FrameKind::Stop});
    }
  }

  [[nodiscard]] const ExitRecord& known() const { return record_; }

private:
  using Step = void (Connection::*)();

  auto handler(Step step) {
    return [self = shared_from_this(), step](boost::system::error_code error = {}) {
      if (!error && self->listener_ != nullptr) {
        (*self.*step)();
      }
    };
  }

  void soon(Step step) { asio::post(timer_.get_executor(), handler(step)); }

  void later(Step step) {
    timer_.expires_after(retryInterval);
    timer_.async_wait(handler(step));
  }

  bool connect() {
    Descriptor connection = connectToKeeper(folder_);
    boost::system::error_code error;
    if (!connection || socket_.assign(connection.get(), error)) {
      return false;
    }
    connection.release();
    everConnected_ = true;
    socket_.async_wait(Socket::wait_read, handler(&Connection::read));
    flush();
    return true;
  }

  void disconnect() {
    if (socket_.is_open()) {
      // A child that is being spawned may share the socket, and then closing it would not unregister it.
      close(socket_.release());
    }
  }

  void flush() {
    // A failure to send needs no handling: reading comes to the end too.
    if (socket_.is_open() && !awaitingRoom_ && sendSome(socket_.native_handle(), outbox_) &&
        !outbox_.empty()) {
      awaitingRoom_ = true;
      socket_.async_wait(Socket::wait_write, handler(&Connection::flushMore));
    }
  }

  void flushMore() {
    awaitingRoom_ = false;
    flush();
  }

  /// One read for each turn of the loop, so that a flood delays nobody else.
  void read() {
    std::array<char, pieceBytes> buffer;
    const ssize_t count = ::read(socket_.native_handle(), buffer.data(), buffer.size());
    if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR)) {
      disconnect();
      awaitKeeper();
      return;
    }
    inbox_.append({buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0))});
    receiveFrames();
  }

  void receiveFrames() {
    for (auto frame = firstFrame(inbox_.view()); frame && listener_ != nullptr && !paused_;
         frame = firstFrame(inbox_.view())) {
      receive(*frame);
      inbox_.drop(frame->encodedSize());
    }
    if (paused_) {
      afterPause_ = &Connection::receiveFrames;
      return;
    }
    // Last, since it is a system call that the client need not wait for.
    if (listener_ != nullptr) {
      socket_.async_wait(Socket::wait_read, handler(&Connection::read));
    }
  }

  void receive(const Frame& frame) {
    if (tooNew_) {
      return;
    }
    if (frame.kind == FrameKind::Version && frame.number > protocolVersion) {
      refuseNewerKeeper();
    } else if (frame.kind == FrameKind::AgentPid) {
      record_.agentPid = static_cast<int>(frame.number);
    } else if (frame.kind == FrameKind::ErrorTail) {
      record_.exit.errorTail = frame.bytes;
      listener_->onErrors();
    } else if (frame.kind == FrameKind::InputTaken) {
      record_.lastInput = frame.number;
      listener_->onInputTaken(frame.number);
    } else if (frame.kind == FrameKind::OutputTime) {
      record_.exit.lastOutputAt = timeIn(frame);
    } else if (frame.kind == FrameKind::Output) {
      deliver(frame.bytes);
    }
  }

  void deliver(std::string_view output) {
    offset_ += output.size();
    listener_->onOutput(output);
  }

  void refuseNewerKeeper() {
    tooNew_ = true;
    explain("A newer version of t3 started this agent, so it was stopped.");
    stop();
  }

  /// A connection is never made twice: inputs that the first one lost would be skipped.
  void awaitKeeper() {
    if (!keeperAlive(folder_)) {
      readFolder();
    } else if (++triesToReach_ > maxTriesToReach) {
      explain("The agent's keeper could not be reached, so it was ended.");
      signalKeeper(folder_, SIGKILL);
      sweep();
    } else if (everConnected_ || !connect()) {
      later(&Connection::awaitKeeper);
    }
  }

  void readFolder() {
    auto record = readExitRecord(folder_);
    if (!record) {
      if (!launchedProgram_.empty() && record_.agentPid == 0 && !readIdentity(folder_)) {
        record_.exit.spawnError = fmt::format("`{} keep` ended before it started the agent. Check that the "
                                              "program runs, and that {} can be written.",
                                              launchedProgram_.string(), folder_.string());
      }
      sweep();
      return;
    }
    const bool tookMore = record->lastInput > record_.lastInput;
    record_ = std::move(*record);
    saved_.emplace(folder_ / spillFile, std::move(record_.output));
    soon(&Connection::replay);
    if (tookMore) {
      listener_->onInputTaken(record_.lastInput);
    }
  }

  void replay() {
    if (paused_) {
      afterPause_ = &Connection::replay;
      return;
    }
    if (const std::string piece = saved_->pieceAt(offset_); !piece.empty()) {
      soon(&Connection::replay);
      deliver(piece);
      return;
    }
    if (offset_ != saved_->end()) {
      explain(fmt::format("The agent's output from byte {} is lost.", offset_));
      record_.exit.status.reset();
    }
    finish();
  }

  void sweep() {
    if (killStrays(folder_) && ++sweeps_ < maxSweeps) {
      later(&Connection::sweep);
    } else {
      finish();
    }
  }

  void explain(std::string_view sentence) {
    appendToTail(record_.exit.errorTail, fmt::format("\n{}\n", sentence), errorTailBytes);
  }

  void finish() {
    outbox_.clear();
    saved_.reset();
    std::exchange(listener_, nullptr)->onExit(record_.exit);
  }

  Socket socket_;
  asio::steady_timer timer_;
  Path folder_;
  /// Null once the link is destroyed or the exit is reported.
  KeeperListener* listener_;
  /// Empty if the keeper was attached to.
  Path launchedProgram_;

  ByteQueue inbox_;
  ByteQueue outbox_ = startFrames();
  bool everConnected_ = false;
  bool awaitingRoom_ = false;
  bool stopping_ = false;
  bool tooNew_ = false;
  bool paused_ = false;
  Step afterPause_ = nullptr;
  int triesToReach_ = 0;
  int sweeps_ = 0;

  std::uint64_t offset_;
  std::uint64_t acknowledged_;
  Duration pace_{0};
  /// What the keeper has told so far, until its own record replaces it.
  ExitRecord record_;
  std::optional<OutputLog> saved_;
};

class Link final : public KeeperLink {
public:
  explicit Link(std::shared_ptr<Connection> connection) : connection_(std::move(connection)) {}
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  ~Link() override { connection_->detach(); }

  void send(std::uint64_t number, std::string bytes) override {
    connection_->send({FrameKind::Input, number, bytes});
  }
  void acknowledge(std::uint64_t offset) override { connection_->acknowledge(offset); }
  void pace(Duration interval) override { connection_->pace(interval); }
  void pause(bool paused) override { connection_->pause(paused); }
  void stop() override { connection_->stop(); }
  [[nodiscard]] int agentPid() const override { return connection_->known().agentPid; }
  [[nodiscard]] std::string errorTail() const override { return connection_->known().exit.errorTail; }
  [[nodiscard]] std::optional<Time> lastOutputAt() const override {
    return connection_->known().exit.lastOutputAt;
  }

private:
  std::shared_ptr<Connection> connection_;
};

} // namespace

std::unique_ptr<KeeperLink> KeeperLink::launch(asio::io_context& io, const Path& folder,
                                               const Path& keeperProgram, const Command& command,
                                               KeeperListener& listener) {
  auto connection = std::make_shared<Connection>(io, folder, 0, listener);
  connection->launch(keeperProgram, command);
  return std::make_unique<Link>(std::move(connection));
}

std::unique_ptr<KeeperLink> KeeperLink::attach(asio::io_context& io, const Path& folder, std::uint64_t offset,
                                               KeeperListener& listener) {
  auto connection = std::make_shared<Connection>(io, folder, offset, listener);
  connection->attach();
  return std::make_unique<Link>(std::move(connection));
}

} // namespace t3::process
