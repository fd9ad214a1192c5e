#include "daemon.hpp"

#include "t3/api/router.hpp"
#include "t3/base/log.hpp"
#include "t3/base/random.hpp"
#include "t3/config/server_runtime.hpp"
#include "t3/store/lock.hpp"

#include <nlohmann/json.hpp>
#include <unistd.h>

#include <csignal>

namespace t3::cli {
namespace {

constexpr std::uint16_t preferredPort = 3773;

enum class Ending { Stop, StopKeepingAgents, Restart };

std::string originOf(const std::string& host, std::uint16_t port) {
  const bool everywhere = host == "0.0.0.0" || host == "::";
  return fmt::format("http://{}:{}",
                     everywhere           ? "127.0.0.1"
                     : host.contains(':') ? "[" + host + "]"
                                          : host,
                     port);
}

class Daemon final : public ops::Daemon {
public:
  explicit Daemon(const ServeOptions& options) : options_(options) {}

  ~Daemon() override {
    process::cancelRuns();
    server_.reset();
    loop_.abandonWork();
  }

  Result<Ending> run() {
    const config::Layout& layout = options_.layout;
    // A killed daemon's file would say "ready" too soon.
    unlink(layout.serverRuntime().c_str());
    T3_LET(engine, engine::Engine::open(loop_, layout, engine::Engine::Mode::Daemon));
    engine_ = std::move(engine);
    T3_LET(token, auth::loadOwnerToken(layout));
    router_.emplace(services_.emplace(*engine_, this), std::move(token));
    T3_TRY(listen());
    loop_.onSignals({SIGTERM, SIGINT, SIGHUP},
                    [this](int signal) { end(signal == SIGHUP ? Ending::StopKeepingAgents : Ending::Stop); });
    T3_TRY(engine_->start());

    Result<> announced;
    spawn(announce(), [&](Result<> result) {
      announced = std::move(result);
      if (!announced) {
        end(Ending::StopKeepingAgents);
      }
    });
    loop_.run();

    T3_TRY(announced);
    return *ending_;
  }

  [[nodiscard]] std::string origin() const override { return originOf(host(), server_->port()); }

  void stop(bool keepAgents) override { end(keepAgents ? Ending::StopKeepingAgents : Ending::Stop); }

  Result<> restart() override {
    if (access(process::ownProgram().c_str(), X_OK) != 0) {
      return invalid("{} is gone or cannot be run, so the daemon is left running. Put it back.",
                     process::ownProgram().string());
    }
    end(Ending::Restart);
    return {};
  }

private:
  [[nodiscard]] std::string host() const {
    return options_.host.value_or(options_.lan ? "0.0.0.0" : "127.0.0.1");
  }

  /// Without a port of its own, it takes the one that it had last, so that clients find it again.
  Result<> listen() {
    const std::uint16_t named = options_.port.value_or(0);
    const Path portFile = options_.layout.runtime() / "port";
    const auto last = static_cast<std::uint16_t>(std::atoi(readFile(portFile, 16).value_or("").c_str()));
    const auto tryPort = [&](std::uint16_t number) {
      return net::Server::listen(
          loop_.io(), {.host = host(), .port = number, .privateNetworkOnly = options_.lan && !options_.host},
          [this](const std::shared_ptr<net::Exchange>& exchange) { router_->handle(exchange); });
    };
    auto server = tryPort(named != 0 ? named : last != 0 || options_.port ? last : preferredPort);
    if (!server && named == 0 && server.error().code == ErrorCode::Unavailable) {
      if (last != 0) {
        log::warning("Port {}, which this data directory had last, is taken. Clients must use the new one.",
                     last);
      }
      server = tryPort(0);
    }
    if (!server) {
      return std::unexpected(std::move(server.error()));
    }
    server_ = std::move(*server);
    return server_->port() == last
               ? Result<>()
               : replaceFile(portFile, std::to_string(server_->port()), Durability::Unsynced);
  }

  Task<Result<>> announce() {
    if (options_.registerCwd) {
      Json where = {{"path", options_.cwd.string()}};
      Json project = {{"workspaceRoot", options_.cwd.string()}};
      if (!co_await ops::call(*services_, auth::Caller::owner(), "project_resolve", std::move(where))) {
        T3_CO_TRY(
            co_await ops::call(*services_, auth::Caller::owner(), "t3_project_create", std::move(project)));
      }
    }
    log::info("t3d {} serves {} at {} (pid {}).", T3_VERSION, options_.layout.base.string(), origin(),
              getpid());
    co_return config::writeServerRuntime(
        options_.layout.serverRuntime(),
        {.pid = getpid(),
         .port = server_->port(),
         .origin = origin(),
         .startedAt = currentTime(),
         .serverVersion = T3_VERSION,
         .ownerId = randomUuid(),
         .host = options_.host,
         .privateNetworkOnly = options_.lan && !options_.host ? std::optional(true) : std::nullopt});
  }

  void end(Ending ending) {
    if (ending_) {
      return;
    }
    ending_ = ending;
    log::info("{}.", ending == Ending::Restart ? "Restarting" : "Stopping");
    loop_.post([this] {
      spawn(engine_->stop(ending_ != Ending::Stop), [this](bool /*settled*/) {
        // From here on a client waits for the next daemon, or finds that there is none.
        unlink(options_.layout.serverRuntime().c_str());
        server_->drain([this] { loop_.stop(); });
      });
    });
  }

  const ServeOptions& options_;
  engine::Loop loop_;
  std::unique_ptr<engine::Engine> engine_;
  std::optional<ops::Services> services_;
  std::optional<api::Router> router_;
  std::unique_ptr<net::Server> server_;
  std::optional<Ending> ending_;
};

Result<> makeFolder(const Path& folder) {
  std::error_code problem;
  std::filesystem::create_directories(folder, problem);
  if (problem) {
    return invalid("Cannot make the folder {}: {}. Name another.", folder.string(), problem.message());
  }
  return {};
}

} // namespace

Result<> serve(const ServeOptions& options) {
  // A closed client or a full disk must be an error, not the end of the daemon.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  const Path program = process::ownProgram();
  T3_TRY(options.layout.create());
  T3_LET(lock, store::DataLock::forDaemon(options.layout.lock()));
  T3_TRY(makeFolder(options.cwd));
  T3_LET(ending, Daemon(options).run());
  if (ending != Ending::Restart) {
    return {};
  }
  const int lockDescriptor = lock.handOver();
  process::Command again{.argv = options.argv, .environment = process::currentEnvironment()};
  again.argv.front() = program.string();
  return std::unexpected(process::replaceSelf(again, lockDescriptor));
}

} // namespace t3::cli
