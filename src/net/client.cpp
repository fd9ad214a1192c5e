#include "t3/net/client.hpp"

#include "transfer.hpp"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>

#include <atomic>
#include <map>

namespace t3::net {

namespace asio = boost::asio;

namespace {

std::atomic<bool> fetchesCancelled = false;

/// A descriptor that libcurl owns, and what it wants to hear of.
struct CurlSocket {
  explicit CurlSocket(asio::io_context& io) : descriptor(io) {}
  CurlSocket(const CurlSocket&) = delete;
  CurlSocket& operator=(const CurlSocket&) = delete;
  ~CurlSocket() { descriptor.release(); }

  asio::posix::stream_descriptor descriptor;
  // Of CURL_POLL_IN and CURL_POLL_OUT.
  int wanted = 0;
  int awaited = 0;
};

} // namespace

/// libcurl's multi handle. It says which sockets and which time to wait for, and the loop waits.
class Client::Multi : public std::enable_shared_from_this<Multi> {
public:
  Multi(asio::io_context& io, const Curl& curl)
      : io_(io), curl_(curl), handle_(curl.multiInit()), timer_(io) {
    curl_.multiSetopt(handle_, CURLMOPT_SOCKETFUNCTION, &Multi::onSocket);
    curl_.multiSetopt(handle_, CURLMOPT_SOCKETDATA, this);
    curl_.multiSetopt(handle_, CURLMOPT_TIMERFUNCTION, &Multi::onTimer);
    curl_.multiSetopt(handle_, CURLMOPT_TIMERDATA, this);
  }
  Multi(const Multi&) = delete;
  Multi& operator=(const Multi&) = delete;

  ~Multi() {
    for (const auto& [handle, running] : running_) {
      curl_.multiRemoveHandle(handle_, handle);
    }
    running_.clear();
    sockets_.clear();
    curl_.multiCleanup(handle_);
  }

  void start(std::unique_ptr<Transfer> transfer, Callback<Result<Response>> done) {
    CURL* handle = transfer->handle();
    running_.emplace(handle, Running{std::move(transfer), std::move(done)});
    if (curl_.multiAddHandle(handle_, handle) != CURLM_OK) {
      asio::post(io_, [weak = weak_from_this(), handle] {
        if (const auto self = weak.lock()) {
          self->finish(handle, CURLE_FAILED_INIT);
        }
      });
    }
  }

private:
  struct Running {
    std::unique_ptr<Transfer> transfer;
    Callback<Result<Response>> done;
  };

  static int onSocket(CURL* /*transfer*/, curl_socket_t fd, int what, void* self, void* /*own*/) {
    static_cast<Multi*>(self)->watch(fd, what);
    return 0;
  }

  static int onTimer(CURLM* /*multi*/, long milliseconds, void* self) {
    static_cast<Multi*>(self)->setTimer(milliseconds);
    return 0;
  }

  void watch(curl_socket_t fd, int what) {
    if (what == CURL_POLL_REMOVE) {
      sockets_.erase(fd);
      return;
    }
    auto& socket = sockets_[fd];
    if (!socket) {
      socket = std::make_shared<CurlSocket>(io_);
      // If this fails so does each wait, which fails the transfer.
      boost::system::error_code ignored;
      socket->descriptor.assign(fd, ignored);
    }
    socket->wanted = what;
    awaitSocket(fd);
  }

  void awaitSocket(curl_socket_t fd) {
    using Waited = asio::posix::stream_descriptor;
    const auto found = sockets_.find(fd);
    if (found == sockets_.end()) {
      return;
    }
    CurlSocket& socket = *found->second;
    for (const int event : {CURL_POLL_IN, CURL_POLL_OUT}) {
      if ((socket.wanted & ~socket.awaited & event) == 0) {
        continue;
      }
      socket.awaited |= event;
      socket.descriptor.async_wait(event == CURL_POLL_IN ? Waited::wait_read : Waited::wait_write,
                                   [weak = weak_from_this(), watched = std::weak_ptr(found->second), fd,
                                    event](boost::system::error_code problem) {
                                     if (const auto self = weak.lock(); self && !watched.expired()) {
                                       self->onReady(fd, event, problem.failed());
                                     }
                                   });
    }
  }

  void onReady(curl_socket_t fd, int event, bool failed) {
    sockets_.at(fd)->awaited &= ~event;
    act(fd, failed ? CURL_CSELECT_ERR : event == CURL_POLL_IN ? CURL_CSELECT_IN : CURL_CSELECT_OUT);
    awaitSocket(fd);
  }

  // With no time to wait for, it is made due now: a wait that is only cancelled would wake an idle daemon
  // later.
  void setTimer(long milliseconds) {
    timer_.expires_after(Duration(std::max(milliseconds, 0L)));
    timer_.async_wait([weak = weak_from_this(), milliseconds](boost::system::error_code aborted) {
      if (const auto self = weak.lock(); self && !aborted && milliseconds >= 0) {
        self->act(CURL_SOCKET_TIMEOUT, 0);
      }
    });
  }

  void act(curl_socket_t fd, int events) {
    int count = 0;
    curl_.multiSocketAction(handle_, fd, events, &count);
    while (const CURLMsg* message = curl_.multiInfoRead(handle_, &count)) {
      if (message->msg == CURLMSG_DONE) {
        finish(message->easy_handle, message->data.result);
      }
    }
  }

  void finish(CURL* handle, CURLcode code) {
    curl_.multiRemoveHandle(handle_, handle);
    Running ended = std::move(running_.extract(handle).mapped());
    ended.done(std::exchange(ended.transfer, nullptr)->finish(code));
  }

  asio::io_context& io_;
  const Curl& curl_;
  CURLM* handle_;
  asio::steady_timer timer_;
  std::map<curl_socket_t, std::shared_ptr<CurlSocket>> sockets_;
  std::map<CURL*, Running> running_;
};

Client::Client(asio::io_context& io) : io_(io) {}

Client::~Client() = default;

Async<Result<Response>> Client::fetch(ClientRequest request) {
  T3_CO_LET(curl, loadCurl());
  auto transfer = std::make_unique<Transfer>(*curl, std::move(request));
  T3_CO_TRY(transfer->prepare());
  if (!multi_) {
    multi_ = std::make_shared<Multi>(io_, *curl);
  }
  co_return co_await Completion<Result<Response>>(
      [&](Callback<Result<Response>> done) { multi_->start(std::move(transfer), std::move(done)); });
}

void cancelFetches() {
  fetchesCancelled = true;
}

Result<Response> fetch(ClientRequest request) {
  constexpr Duration cancelCheck{250};
  try {
    std::optional<Result<Response>> answer;
    asio::io_context io{1};
    // The reactor is made here, where a lack of descriptors can be caught.
    const asio::steady_timer needsReactor(io);
    const auto work = asio::make_work_guard(io);
    Client client(io);
    spawn(client.fetch(std::move(request)), [&](Result<Response> result) { answer = std::move(result); });
    while (!answer && !fetchesCancelled) {
      io.run_one_for(cancelCheck);
    }
    return std::move(answer).value_or(fail(ErrorCode::Unavailable, "The daemon is stopping. Try again."));
  } catch (const std::runtime_error& error) {
    return fail(ErrorCode::Unavailable, "No request can be made: {}.", error.what());
  }
}

} // namespace t3::net
