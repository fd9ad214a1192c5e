#pragma once

#include "t3/base/callback.hpp"
#include "t3/base/time.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>

#include <array>
#include <memory>

namespace t3::net {

namespace asio = boost::asio;
using Tcp = asio::ip::tcp;
using Problem = boost::system::error_code;
using Transferred = Callback<Problem, std::size_t>;

/// Enough for a frame's head and its payload to go out in one system call.
using Slices = std::array<asio::const_buffer, 8>;

/// Encrypts a stream's socket. An interface, so that only tls.cpp compiles Asio's TLS.
class TlsLayer {
public:
  virtual ~TlsLayer() = default;

  virtual void handshake(Transferred done) = 0;
  virtual void read(asio::mutable_buffer into, Transferred done) = 0;
  virtual void write(const Slices& from, Transferred done) = 0;
  /// Tells the peer that nothing more follows, without waiting for its answer.
  virtual void sayGoodbye(Transferred done) = 0;
};

template <class Socket>
void closeOnExec(Socket& socket) {
  fcntl(socket.native_handle(), F_SETFD, FD_CLOEXEC);
}

/// A connection that is plain TCP or TLS at run time, so that Beast's templates are compiled for
/// one type. It lives in a shared_ptr, which each operation's handler must keep.
class Stream : public std::enable_shared_from_this<Stream> {
public:
  /// The socket is open.
  explicit Stream(Tcp::socket socket);

  Tcp::socket& socket() { return socket_; }
  void encryptWith(std::unique_ptr<TlsLayer> tls) { tls_ = std::move(tls); }
  /// Null on a plain connection.
  TlsLayer* tls() { return tls_.get(); }

  /// Closes the stream after this time, unless the deadline is set anew or cleared.
  void expireAfter(Duration time);
  void expireNever();

  /// Stops sending, discards what the peer still sends, and closes. Closing at once would reset the
  /// connection, and the peer could lose our last words.
  void finish(Callback<Problem> done);
  void close();
  /// Called later, on the loop, which owns the callback until then.
  void whenClosed(Callback<> closed);

  // What Asio and Beast ask of a stream. The buffers may lie inside the handler, so they are read
  // before it is moved.

  using executor_type = Tcp::socket::executor_type;
  executor_type get_executor() noexcept { return socket_.get_executor(); }

  template <class Buffers, class Done>
  void async_read_some(const Buffers& buffers, Done&& done) {
    const auto into = firstFilled<asio::mutable_buffer, 1>(buffers);
    read(into.front(), std::forward<Done>(done));
  }

  template <class Buffers, class Done>
  void async_write_some(const Buffers& buffers, Done&& done) {
    const auto from = firstFilled<asio::const_buffer, std::tuple_size_v<Slices>>(buffers);
    write(from, std::forward<Done>(done));
  }

private:
  template <class Buffer, std::size_t Count, class Buffers>
  static std::array<Buffer, Count> firstFilled(const Buffers& buffers) {
    std::array<Buffer, Count> filled;
    std::size_t count = 0;
    const auto end = asio::buffer_sequence_end(buffers);
    for (auto at = asio::buffer_sequence_begin(buffers); at != end && count < Count; ++at) {
      filled[count] = *at;
      count += filled[count].size() > 0 ? 1 : 0;
    }
    return filled;
  }

  void read(asio::mutable_buffer into, Transferred done);
  void write(const Slices& from, Transferred done);
  void discardInput(Callback<Problem> done);

  Tcp::socket socket_;
  std::unique_ptr<TlsLayer> tls_;
  asio::steady_timer deadline_;
  /// Never expires; closing cancels it.
  asio::steady_timer closed_;
};

} // namespace t3::net
