// The RPC and MCP doors on an empty store, for a caller who may only read, so that no input has an effect.

#include "targets.hpp"

#include "t3/api/router.hpp"
#include "t3/base/log.hpp"
#include "t3/t3compat/methods.hpp"

#include <unistd.h>

namespace t3::fuzz {
namespace {

class Site final : public workflows::Daemon {
public:
  static Site& get() {
    static Site site;
    return site;
  }

  ~Site() override {
    loop.abandonWork();
    std::error_code ignored;
    std::filesystem::remove_all(layout_.base, ignored);
  }

  [[nodiscard]] std::string origin() const override { return "http://127.0.0.1:1"; }
  [[nodiscard]] std::optional<std::string> networkOrigin() const override { return {}; }
  [[nodiscard]] std::optional<std::string> hooksOrigin() const override { return {}; }
  [[nodiscard]] std::uint16_t port() const override { return 1; }
  [[nodiscard]] const Path& cwd() const override { return layout_.base; }
  void stop(bool /*keepAgents*/) override { std::abort(); }
  Result<> restart() override { std::abort(); }

  /// Runs the loop for one round, and then while `busy` holds, but not through a call that only waits.
  void pump(const std::function<bool()>& busy) {
    const auto limit = std::chrono::steady_clock::now() + std::chrono::milliseconds(20);
    do {
      loop.post([this] { loop.stop(); });
      loop.run();
    } while (busy() && std::chrono::steady_clock::now() < limit);
  }

  engine::Loop loop;
  std::unique_ptr<engine::Engine> engine;
  std::optional<ops::Services> services;
  std::string socketToken;
  std::string mcpToken;

private:
  Site() {
    log::setLevel(log::Level::None);
    // No agent of this machine may be found and asked for its models.
    std::ignore = layout_.create();
    setenv("HOME", layout_.base.c_str(), 1);
    setenv("PATH", layout_.base.c_str(), 1);
    std::ignore =
        replaceFile(layout_.settings(),
                    R"({"providerInstances": {"claudeAgent": {"enabled": false}, "codex": {"enabled": false},
      "opencode": {"enabled": false}, "gemini": {"enabled": false}, "scripted": {"enabled": false}}})");
    engine = engine::Engine::open(loop, layout_).value();
    services.emplace(*engine, "owner", *this, t3compat::table());
    socketToken = issue({.scopes = {auth::Scope::Read}});
    mcpToken = issue(auth::mcpGrant(auth::readOnlyAccess));
  }

  std::string issue(auth::Grant grant) {
    std::string token;
    spawn(services->authority.issue(auth::Caller::owner(), std::move(grant)),
          [&](const Result<auth::Issued>& issued) {
            token = "Bearer " + issued.value().secret;
            loop.stop();
          });
    loop.run();
    return token;
  }

  config::Layout layout_{std::filesystem::temp_directory_path() / fmt::format("t3-fuzz-{}", getpid())};
};

class Sink final : public net::WebSocket {
public:
  void write(std::string /*piece*/, bool /*last*/, Callback<bool> written) override {
    Site::get().loop.post([written = std::move(written)]() mutable { written(true); });
  }
  void close(std::uint16_t /*code*/, std::string /*reason*/) override {}
  void pauseReading(bool /*paused*/) override {}
};

class Exchange final : public net::Exchange {
public:
  explicit Exchange(net::Request request) : request_(std::move(request)) {
    request_.headers.emplace_back("host", "127.0.0.1");
  }

  [[nodiscard]] const net::Request& request() const override { return request_; }
  [[nodiscard]] bool wantsWebSocket() const override { return true; }
  [[nodiscard]] bool isAwaited() const override { return status == 0; }

  void respond(net::Response response) override {
    status = response.status;
    // The first would be an exception that the door caught, and the second a target that tests nothing.
    if (status == 500 || status == 401) {
      std::abort();
    }
  }

  std::shared_ptr<net::Writer> respondInPieces(net::Response head) override {
    respond(std::move(head));
    return std::make_shared<Sink>();
  }

  std::shared_ptr<net::WebSocket> upgrade(std::shared_ptr<net::WebSocketListener> given) override {
    listener = std::move(given);
    return std::make_shared<Sink>();
  }

  int status = 0;
  std::shared_ptr<net::WebSocketListener> listener;

private:
  net::Request request_;
};

} // namespace

void fuzzRpc(std::string_view input) {
  Site& site = Site::get();
  const auto exchange = std::make_shared<Exchange>(
      net::Request{"GET", "/ws", {{"orchestrationProtocol", "2"}}, {{"authorization", site.socketToken}}});
  api::route(*site.services, exchange);
  exchange->listener->onMessage(std::string(input));
  site.pump([] { return false; });
  exchange->listener->onClose();
  site.pump([] { return false; });
}

void fuzzMcp(std::string_view input) {
  Site& site = Site::get();
  const Pairs headers{{"authorization", site.mcpToken},
                      {"content-type", "application/json"},
                      {"accept", "application/json, text/event-stream"}};
  const auto exchange =
      std::make_shared<Exchange>(net::Request{"POST", "/mcp", {}, headers, std::string(input)});
  api::route(*site.services, exchange);
  site.pump([&] { return exchange->isAwaited(); });
}

} // namespace t3::fuzz
