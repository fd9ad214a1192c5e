#include "loopback.hpp"

#include <future>

namespace t3::test {
namespace {

using namespace std::string_literals;

/// A client's frame, under a mask of zeros.
std::string frame(char firstByte, std::string_view payload) {
  std::string bytes{firstByte};
  if (payload.size() < 126) {
    bytes += static_cast<char>(0x80U | payload.size());
  } else {
    bytes += '\xFF';
    for (int shift = 56; shift >= 0; shift -= 8) {
      bytes += static_cast<char>(payload.size() >> shift);
    }
  }
  return bytes.append(4, '\0').append(payload);
}

std::string text(std::string_view payload) {
  return frame('\x81', payload);
}

/// Greets in two pieces, and then does as each message says.
struct Peer : net::WebSocketListener {
  std::shared_ptr<net::WebSocket> socket;
  std::vector<std::string> heard;
  std::promise<void> closed;

  void onMessage(std::string message) override {
    heard.push_back(message);
    if (message == "throw") {
      throw std::runtime_error("Thrown by the test.");
    }
    socket->pauseReading(message == "pause");
    socket->write(std::to_string(message.size()), true, [](bool) {});
    if (message == "close") {
      socket->close(4000, "bye");
    }
  }

  void onClose() override {
    socket.reset();
    closed.set_value();
  }
};

struct Connected {
  std::shared_ptr<Peer> peer = std::make_shared<Peer>();
  TestServer server{[this](const std::shared_ptr<net::Exchange>& exchange) {
    if (exchange->wantsWebSocket()) {
      peer->socket = exchange->upgrade(peer);
      peer->socket->write("he", false, [this](bool) { peer->socket->write("llo", true, [](bool) {}); });
    }
  }};
  RawClient client{server};

  Connected() {
    client.send("GET /ws HTTP/1.1\r\nHost: x\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
                "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n\r\n");
    REQUIRE_THAT(client.readThrough("\r\n\r\n"), Catch::Contains("s3pPLMBiTxaQ9kYGzzhZRbK+xOo="));
    expect("\x01\x02he\x80\x03llo");
  }

  ~Connected() {
    server.onLoop([this] { peer->socket.reset(); });
  }

  void expect(const std::string& bytes) { REQUIRE(client.read(bytes.size()) == bytes); }

  int closeCode() {
    const std::string bytes = client.readToEnd();
    REQUIRE(bytes.starts_with('\x88'));
    return static_cast<unsigned char>(bytes.at(2)) * 256 + static_cast<unsigned char>(bytes.at(3));
  }

  void awaitClose() { peer->closed.get_future().get(); }
};

} // namespace

TEST_CASE_METHOD(Connected, "A WebSocket joins fragments, answers pings and closes on request") {
  client.send(frame('\x01', "a") + frame('\x89', "p") + frame('\x80', "b"));
  expect("\x8A\x01p\x81\x01"s + "2");
  client.send(frame('\x88', "\x03\xE8"));
  CHECK(closeCode() == 1000);
  client.hangUp();
  awaitClose();
  CHECK(peer->heard == std::vector{"ab"s});
}

TEST_CASE_METHOD(Connected, "A message at the limit is taken, and a larger one closes with 1009") {
  client.send(text(std::string(net::maxMessageBytes, 'x')));
  expect("\x81\x08"s + "16777216");
  client.send(text(std::string(net::maxMessageBytes + 1, 'x')));
  CHECK(closeCode() == 1009);
  client.hangUp();
  awaitClose();
}

TEST_CASE_METHOD(Connected, "Closing sends what was written, and drops a peer that does not answer") {
  client.send(text("close") + text("late"));
  expect("\x81\x01"s + "5");
  CHECK(closeCode() == 4000);
  awaitClose();
  CHECK(peer->heard == std::vector{"close"s});
}

TEST_CASE_METHOD(Connected, "A listener that throws closes its socket with 1011") {
  client.send(text("throw"));
  CHECK(closeCode() == 1011);
}

TEST_CASE_METHOD(Connected, "A paused socket delivers nothing until it goes on") {
  client.send(text("pause") + text("go"));
  expect("\x81\x01"s + "5");
  std::size_t heard = 0;
  server.onLoop([&] {
    heard = peer->heard.size();
    peer->socket->pauseReading(false);
  });
  CHECK(heard == 1);
  expect("\x81\x01"s + "2");
}

TEST_CASE_METHOD(Connected, "A peer that vanishes closes the socket, and later writes fail") {
  std::shared_ptr<net::WebSocket> socket;
  server.onLoop([&] { socket = peer->socket; });
  client.hangUp();
  awaitClose();
  std::promise<bool> written;
  server.onLoop(
      [&] { std::exchange(socket, nullptr)->write("x", true, [&](bool good) { written.set_value(good); }); });
  CHECK_FALSE(written.get_future().get());
}

TEST_CASE_METHOD(Connected, "Destroying the server closes even a paused socket") {
  client.send(text("pause"));
  expect("\x81\x01"s + "5");
  server.onLoop([&] { server.server().reset(); });
  awaitClose();
  CHECK(client.readToEnd().empty());
}

} // namespace t3::test
