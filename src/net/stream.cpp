#include "stream.hpp"

#include <boost/asio/post.hpp>

namespace t3::net {
namespace {

constexpr std::chrono::seconds maxLinger{10};

} // namespace

Stream::Stream(Tcp::socket socket)
    : socket_(std::move(socket)), deadline_(socket_.get_executor(), Clock::time_point::max()),
      closed_(socket_.get_executor(), Clock::time_point::max()) {
  Problem ignored;
  closeOnExec(socket_);
  socket_.set_option(Tcp::no_delay(true), ignored);
  // The kernel then finds peers that vanished, with no timer of ours.
  socket_.set_option(Tcp::socket::keep_alive(true), ignored);
}

void Stream::expireAfter(Duration time) {
  deadline_.expires_after(time);
  deadline_.async_wait([weak = weak_from_this()](Problem aborted) {
    const auto self = weak.lock();
    // A wait that was already due cannot be cancelled.
    if (!aborted && self && self->deadline_.expiry() <= Clock::now()) {
      self->close();
    }
  });
}

void Stream::expireNever() {
  deadline_.expires_at(Clock::time_point::max());
}

void Stream::finish(Callback<Problem> done) {
  if (deadline_.expiry() > Clock::now() + maxLinger) {
    expireAfter(maxLinger);
  }
  auto linger = [self = shared_from_this(), done = std::move(done)](Problem, std::size_t) mutable {
    Problem ignored;
    self->socket_.shutdown(Tcp::socket::shutdown_send, ignored);
    self->discardInput(std::move(done));
  };
  if (tls_) {
    tls_->sayGoodbye(std::move(linger));
  } else {
    linger({}, 0);
  }
}

void Stream::discardInput(Callback<Problem> done) {
  // Never read, so the streams of a thread can share it.
  thread_local std::vector<char> sink(64U << 10U);
  socket_.async_read_some(asio::buffer(sink), Transferred([self = shared_from_this(), done = std::move(done)](
                                                              Problem ended, std::size_t) mutable {
                            if (ended) {
                              self->close();
                              done({});
                            } else {
                              self->discardInput(std::move(done));
                            }
                          }));
}

void Stream::close() {
  Problem ignored;
  socket_.close(ignored);
  // Asio leaves the kernel's timer set for a wait that is cancelled, which would wake an idle daemon later.
  // One that is due now has it set anew.
  deadline_.expires_at(Clock::time_point::min());
  deadline_.async_wait([](Problem) {});
  closed_.cancel();
}

void Stream::whenClosed(Callback<> closed) {
  if (socket_.is_open()) {
    closed_.async_wait([closed = std::move(closed)](Problem) mutable { closed(); });
  } else {
    asio::post(get_executor(), std::move(closed));
  }
}

void Stream::read(asio::mutable_buffer into, Transferred done) {
  if (tls_) {
    tls_->read(into, std::move(done));
  } else {
    socket_.async_read_some(into, std::move(done));
  }
}

void Stream::write(const Slices& from, Transferred done) {
  if (tls_) {
    tls_->write(from, std::move(done));
  } else {
    socket_.async_write_some(from, std::move(done));
  }
}

} // namespace t3::net
