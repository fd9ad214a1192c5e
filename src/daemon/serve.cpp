

#include "t3/daemon/serve.hpp"

#include "t3/api/router.hpp"
#include "t3/base/log.hpp"
#include "t3/base/random.hpp"
#include "t3/base/text.hpp"
#include "t3/config/server_runtime.hpp"
#include "t3/daemon/bootstrap.hpp"
#include "t3/daemon/find.hpp"
#include "t3/engine/terminals.hpp"
#include "t3/net/addresses.hpp"
#include "t3/net/certificate.hpp"
#include "t3/net/client.hpp"
#include "t3/process/host_name.hpp"
#include "t3/process/keeper.hpp"
#include "t3/process/platform.hpp"
#include "t3/store/lock.hpp"
#include "t3/t3compat/desktop.hpp"
#include "t3/t3compat/methods.hpp"
#include "t3/workers/hooks.hpp"
#include "t3/workers/workers.hpp"
#include "t3/workflows/folder_git.hpp"

#include <nlohmann/json.hpp>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <csignal>

namespace t3::daemon {
namespace {

enum class Ending { Stop, StopKeepingAgents, Restart };

struct ServeOptions : ServeFlags {
  config::Layout layout;
  Path cwd;
  std::optional<net::TlsFiles> tls;
  /// `tls` is `ownCertificate`, which it makes. This machine may then still use plain HTTP.
  bool selfSigned = false;
  std::optional<t3compat::DesktopLaunch> desktop;
};

Result<ServeOptions> readFlags(const config::Layout& layout, const ServeFlags& flags) {
  if (flags.certificate.has_value() != flags.key.has_value()) {
    return invalid("--tls-cert and --tls-key go together. Give both, or neither.");
  }
  if (flags.certificate && flags.noTls) {
    return invalid("--tls-cert asks for TLS, and --no-tls (or T3CODE_NO_TLS) for none. Keep one.");
  }
  ServeOptions options{flags, layout, config::expandPath(flags.workingFolder.value_or("."))};
  options.lan = flags.lan && !flags.host;
  if (flags.certificate) {
    options.tls = {*flags.certificate, *flags.key};
  } else if (options.lan && !flags.noTls) {
    options.tls = {ownCertificate(layout), ownCertificate(layout)};
    options.selfSigned = true;
  }
  return options;
}

bool isWildcard(const std::string& host) {
  return host == "0.0.0.0" || host == "::";
}

std::optional<std::uint16_t> portIn(const Path& file) {
  const std::uint16_t port = leadingNumber<std::uint16_t>(readFile(file, 16).value_or("")).value_or(0);
  return onlyIf(port != 0, port);
}

Result<> notePort(const Path& file, std::uint16_t port) {
  return portIn(file) == port ? Result<>() : replaceFile(file, std::to_string(port), Durability::Unsynced);
}

/// The file may hold the key too, which must not be copied.
Result<> publishCertificate(const Path& file, const Path& copy) {
  T3_LET(text, readFile(file, 1U << 20U));
  T3_LET(certificate, firstCertificateIn(text));
  return replaceFile(copy, certificate, Durability::Unsynced);
}

/// The first is the one that pairing links name.
std::vector<std::string> certificateNames() {
  const std::string own = lowerAscii(process::hostName());
  std::vector<std::string> names = net::ownAddresses();
  names.insert(names.end(), {"127.0.0.1", "localhost", own, own + ".local"});
  return names;
}

Result<store::DataLock> lockForDaemon(const config::Layout& layout) {
  if (const auto pid = process::holderOfDeleted(layout.lock())) {
    return fail(ErrorCode::AlreadyRunning, "A daemon (pid {}) already runs in {}. Use it, or run `t3 stop`.",
                *pid, layout.base.string());
  }
  auto lock = store::DataLock::forDaemon(layout.lock());
  // One that was killed a moment ago still holds it.
  if (!lock && lock.error().code == ErrorCode::AlreadyRunning && !daemonPid(layout)) {
    return store::DataLock::forDaemon(layout.lock());
  }
  return lock;
}

class Daemon final : public workflows::Daemon, public t3compat::DesktopDaemon {
public:
  explicit Daemon(const ServeOptions& options) : options_(options) {}

  ~Daemon() override {
    // A command goes on after its call, and these two would hold for the rest of it.
    if (server_) {
      process::cancelRuns();
      net::cancelFetches();
    }
    server_.reset();
    agentServer_.reset();
    hooksServer_.reset();
    if (services_) {
      services_->previews->closeAll();
    }
    loop_.abandonWork();
  }

  /// Gives the program that a restart has asked for.
  Result<std::optional<Path>> run() {
    const config::Layout& layout = options_.layout;
    // A killed daemon's file would say "ready" too soon.
    unlink(layout.serverRuntime().c_str());
    unlink(layout.nextProgram().c_str());
    T3_TRY(open());
    if (const auto settings = engine_->settings();
        !settings->policy.allows(config::ClientKind::Remote) && !net::isLoopback(host())) {
      return settings->policy.forbid("remote clients, so --lan and --host must be left out");
    }
    if (const auto settings = engine_->settings();
        options_.desktop && !settings->policy.allows(config::ClientKind::Desktop)) {
      return settings->policy.forbid("desktop clients");
    }
    T3_TRY(options_.selfSigned ? prepareOwnTls() : Result<>());
    T3_TRY(listen());
    T3_TRY(listenForHooks());
    servePreviews();
    T3_LET(agentPort, listenForAgents());
    T3_TRY(notePort(layout.lastPort(), port_));
    T3_TRY(notePort(agentPortFile(), agentPort));
    T3_TRY(options_.tls ? publishCertificate(options_.tls->certificate, layout.certificate()) : Result<>());
    loop_.onSignals({SIGTERM, SIGINT, SIGHUP, SIGUSR1, SIGWINCH}, [this](int signal) { onSignal(signal); });
    engine_->setLocalOrigin(fmt::format("http://127.0.0.1:{}", agentPort));
    workflows::finishFolderCommits(layout);
    T3_TRY(engine_->start());
    services_->workers->start();

    Result<> announced;
    spawn(announce(), [&](Result<> result) {
      announced = std::move(result);
      if (!announced) {
        end(Ending::StopKeepingAgents);
      }
    });
    loop_.run();

    T3_TRY(announced);
    return nextProgram_;
  }

  Result<Json> answer(std::string operation, Json arguments) {
    T3_TRY(open());
    T3_TRY(engine_->catchUp());
    // Ctrl-C must not cut a change to a checkout short. A second one does, and the next command then undoes
    // it.
    loop_.onSignals({SIGINT, SIGTERM, SIGHUP}, [this](int number) {
      std::signal(number, SIG_DFL);
      spawn(finishWork(), [number](bool /*settled*/) { std::raise(number); });
    });
    Result<Json> result;
    spawn(answerAndFinish(std::move(operation), std::move(arguments)), [&](Result<Json> given) {
      result = std::move(given);
      loop_.post([this] { loop_.stop(); });
    });
    loop_.run();
    return result;
  }

  [[nodiscard]] std::string origin() const override {
    if (port_ == 0) {
      return likelyOrigin(options_.layout);
    }
    // Nobody can listen in on loopback, and a browser would warn of the certificate.
    return options_.selfSigned ? fmt::format("http://127.0.0.1:{}", port_)
                               : originAt(isWildcard(host()) ? "127.0.0.1" : host());
  }

  [[nodiscard]] std::optional<std::string> networkOrigin() const override {
    if (!isWildcard(host())) {
      return net::isLoopback(host()) ? std::nullopt : std::optional(origin());
    }
    const std::vector<std::string> addresses = net::ownAddresses();
    return addresses.empty() ? origin() : originAt(addresses.front());
  }

  [[nodiscard]] std::optional<std::string> hooksOrigin() const override {
    return hooksServer_ ? std::optional(fmt::format("http://127.0.0.1:{}", hooksServer_->port()))
                        : std::nullopt;
  }

  [[nodiscard]] std::uint16_t port() const override { return port_; }
  [[nodiscard]] const Path& cwd() const override { return options_.cwd; }

  [[nodiscard]] const t3compat::DesktopLaunch* desktop() const override {
    return options_.desktop ? &*options_.desktop : nullptr;
  }

  void stop(bool keepAgents) override { end(keepAgents ? Ending::StopKeepingAgents : Ending::Stop); }

  Result<> restart() override {
    if (const auto settings = engine::openSettings(options_.layout); !settings) {
      return refuseRestart(settings.error());
    }
    // Only the owner can write this file, so no client can choose what runs here.
    const Path next =
        readFile(options_.layout.nextProgram(), PATH_MAX).value_or(process::ownProgram().string());
    if (access(next.c_str(), X_OK) != 0) {
      return invalid(
          "{} is gone or cannot be run, so the daemon is left running. Run `t3 restart` on its machine.",
          next.string());
    }
    nextProgram_ = ending_ ? nextProgram_ : next;
    end(Ending::Restart);
    return {};
  }

private:
  Result<> open() {
    T3_LET(engine, engine::Engine::open(loop_, options_.layout));
    engine_ = std::move(engine);
    T3_LET(token, auth::loadOwnerToken(options_.layout));
    services_.emplace(*engine_, std::move(token), *this, t3compat::table());
    return {};
  }

  /// Some work follows an answer, such as dropping a deleted thread's refs.
  Async<bool> finishWork() {
    co_await engine_->settle();
    co_return co_await engine_->stop(true);
  }

  Async<Result<Json>> answerAndFinish(std::string operation, Json arguments) {
    co_await engine_->settle();
    auto result =
        co_await ops::call(*services_, auth::Caller::owner(), std::move(operation), std::move(arguments));
    co_await finishWork();
    co_return result;
  }

  void onSignal(int signal) {
    if (signal == SIGWINCH) {
      std::ignore = runtime_ && !ending_
                        ? config::writeServerRuntime(options_.layout.serverRuntime(), *runtime_)
                        : Result<>();
    } else if (signal != SIGUSR1) {
      end(signal == SIGHUP ? Ending::StopKeepingAgents : Ending::Stop);
    } else if (const auto restarted = restart(); !restarted) {
      log::error("{}", restarted.error().message);
    }
  }

  [[nodiscard]] std::string host() const {
    return options_.host.value_or(options_.lan ? "0.0.0.0" : "127.0.0.1");
  }

  [[nodiscard]] Path agentPortFile() const { return options_.layout.runtime() / "agent-port"; }

  [[nodiscard]] std::string originAt(const std::string& address) const {
    return fmt::format("{}://{}:{}", options_.tls ? "https" : "http",
                       address.contains(':') ? "[" + address + "]" : address, port_);
  }

  Result<> prepareOwnTls() {
    if (const auto origin = engine_->settings()->agentOrigin;
        origin && origin->starts_with("http://") && !net::isLoopback(config::hostOf(*origin))) {
      log::warning("agentOrigin is plain HTTP, which --lan refuses from other machines. Add --no-tls, or use "
                   "https with a certificate that they trust.");
    }
    return net::ensureCertificate(ownCertificate(options_.layout), certificateNames());
  }

  [[nodiscard]] bool lacksTls(const net::Request& request) const {
    return options_.selfSigned && !request.encrypted && !net::isLoopback(request.peer);
  }

  void route(const std::shared_ptr<net::Exchange>& exchange) {
    if (lacksTls(exchange->request())) {
      api::refusePlain(*services_, exchange);
    } else {
      api::route(*services_, exchange);
    }
  }

  void servePreviews() {
    services_->previews->serveAs(
        {.host = host(),
         .privateNetworkOnly = options_.lan,
         .tls = options_.tls,
         .alsoPlain = options_.selfSigned},
        [this](const std::shared_ptr<net::Exchange>& exchange, const ops::PreviewTarget& target) {
          if (lacksTls(exchange->request())) {
            api::refusePlain(*services_, exchange);
          } else {
            api::routePreview(*services_, exchange, target);
          }
        });
  }

  /// Without a port of its own, it takes the one that it had last, so that clients find it again.
  Result<> listen() {
    const std::uint16_t named = options_.port.value_or(0);
    const std::uint16_t last = portIn(options_.layout.lastPort()).value_or(0);
    const auto tryPort = [&](std::uint16_t number) {
      return net::Server::listen(loop_.io(),
                                 {.host = host(),
                                  .port = number,
                                  .privateNetworkOnly = options_.lan,
                                  .tls = options_.tls,
                                  .alsoPlain = options_.selfSigned,
                                  .bodyLimit = api::hookBodyLimit(workers::hooksPath)},
                                 [this](const std::shared_ptr<net::Exchange>& exchange) { route(exchange); });
    };
    auto server = tryPort(named != 0 ? named : last != 0 || options_.port ? last : preferredPort);
    if (!server && named == 0 && server.error().code == ErrorCode::Unavailable) {
      if (last != 0) {
        log::warning("Port {}, which this data directory had last, is taken. Clients must use the new one.",
                     last);
      }
      server = tryPort(0);
    }
    T3_LET(listening, std::move(server));
    server_ = std::move(listening);
    port_ = server_->port();
    return {};
  }

  /// A tunnel on this machine is its only client, so it is plain HTTP on 127.0.0.1.
  Result<> listenForHooks() {
    if (options_.hooksPort) {
      T3_LET(server, net::Server::listen(
                         loop_.io(), {.port = *options_.hooksPort, .bodyLimit = api::hookBodyLimit("/")},
                         [this](const auto& exchange) { api::routeHook(*services_, exchange); }));
      hooksServer_ = std::move(server);
    }
    return {};
  }

  /// Agents get plain HTTP on 127.0.0.1, and keep the port for as long as they live. Where the
  /// daemon's own port is not that, they have a second one.
  Result<std::uint16_t> listenForAgents() {
    const std::uint16_t last = portIn(agentPortFile()).value_or(0);
    const bool inUse = last != 0 && hasLiveAgents(options_.layout);
    const bool ownWillDo = origin().starts_with("http://") && (host() == "127.0.0.1" || host() == "0.0.0.0");
    const auto take = [&](std::uint16_t number) -> Result<std::uint16_t> {
      if (ownWillDo && (number == 0 || number == port_)) {
        return port_;
      }
      T3_LET(server, net::Server::listen(loop_.io(), {.port = number}, [this](const auto& exchange) {
               api::routeAgent(*services_, exchange);
             }));
      agentServer_ = std::move(server);
      return agentServer_->port();
    };
    auto taken = take(inUse || !ownWillDo ? last : 0);
    if (!taken && inUse && !options_.port) {
      return invalid("Port {}, by which running agents reach their tools, is taken. Free it, or run `t3 "
                     "serve --port N` with another port to go on without it.",
                     last);
    }
    if (!taken && inUse) {
      log::error("Port {} is taken, so running agents cannot reach their tools. Stop their threads, and send "
                 "to them again.",
                 last);
    }
    return taken ? std::move(taken) : take(0);
  }

  Async<Result<>> revokeRemoteClients() {
    T3_CO_LET(sessions, services_->authority.list(false));
    for (const auth::Credential& session : sessions) {
      if (session.client.remote) {
        T3_CO_TRY(co_await services_->authority.revoke(session.id, false));
      }
    }
    co_return Result<>();
  }

  Async<Result<>> announce() {
    if (!engine_->settings()->policy.allows(config::ClientKind::Remote)) {
      T3_CO_TRY(co_await revokeRemoteClients());
    }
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
    runtime_ = {.pid = getpid(),
                .port = port_,
                .origin = origin(),
                .startedAt = currentTime(),
                .serverVersion = T3_VERSION,
                .ownerId = randomUuid(),
                .host = options_.host,
                .privateNetworkOnly = options_.lan ? std::optional(true) : std::nullopt,
                .serviceManaged = options_.asService ? std::optional(true) : std::nullopt,
                .managedPolicy = engine_->settings()->policy.identity};
    co_return config::writeServerRuntime(options_.layout.serverRuntime(), *runtime_);
  }

  void end(Ending ending) {
    if (ending_) {
      return;
    }
    ending_ = ending;
    log::info("{}.", ending == Ending::Restart ? "Restarting" : "Stopping");
    if (ending == Ending::Stop) {
      services_->terminals->closeAll();
    }
    loop_.post([this] {
      spawn(engine_->stop(ending_ != Ending::Stop), [this](bool /*settled*/) {
        // From here on a client waits for the next daemon, or finds that there is none.
        unlink(options_.layout.serverRuntime().c_str());
        const std::array servers{server_.get(), agentServer_.get(), hooksServer_.get()};
        draining_ = std::ssize(servers) - std::ranges::count(servers, nullptr);
        for (net::Server* server : servers) {
          if (server != nullptr) {
            server->drain([this] { onDrained(); });
          }
        }
      });
    });
  }

  void onDrained() {
    if (--draining_ == 0) {
      loop_.stop();
    }
  }

  const ServeOptions& options_;
  std::optional<Path> nextProgram_;
  engine::Loop loop_;
  std::unique_ptr<engine::Engine> engine_;
  std::optional<ops::Services> services_;
  std::uint16_t port_ = 0;
  std::unique_ptr<net::Server> server_;
  std::unique_ptr<net::Server> agentServer_;
  std::unique_ptr<net::Server> hooksServer_;
  std::ptrdiff_t draining_ = 0;
  std::optional<Ending> ending_;
  std::optional<config::ServerRuntime> runtime_;
};

Result<> serveWith(const ServeOptions& options, std::vector<std::string> argv, const Json& bootstrap) {
  if (inAgentShell(options.layout)) {
    return fail(ErrorCode::CapabilityDenied, "Only a person may start this daemon, and this is an agent's "
                                             "shell. Ask the user, or give another --base-dir.");
  }
  // A closed client or a full disk must be an error, not the end of the daemon.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  T3_TRY(options.layout.create());
  T3_LET(lock, lockForDaemon(options.layout));
  if (std::error_code problem;
      !isFolder(options.cwd) && !fs::create_directories(options.cwd, problem) && problem) {
    return invalid("Cannot make the folder {}: {}. Give another one.", options.cwd.string(),
                   problem.message());
  }

  log::rotate(options.layout.serverLog());
  T3_LET(program, Daemon(options).run());
  if (!program) {
    return {};
  }
  T3_TRY(bootstrap.is_null() ? Result<>() : handBootstrapOn(bootstrap, argv));
  const int lockDescriptor = lock.handOver();
  process::Command again{.argv = std::move(argv), .environment = process::currentEnvironment()};
  again.argv.front() = program->string();
  return std::unexpected(process::replaceSelf(again, lockDescriptor));
}

} // namespace

std::string likelyOrigin(const config::Layout& layout) {
  return fmt::format("http://127.0.0.1:{}", portIn(layout.lastPort()).value_or(preferredPort));
}

Path ownCertificate(const config::Layout& layout) {
  return layout.secrets() / "lan.pem";
}

Result<std::string> firstCertificateIn(std::string_view pem) {
  constexpr std::string_view ending = "-----END CERTIFICATE-----";
  const std::size_t start = pem.find("-----BEGIN CERTIFICATE-----");
  const std::size_t end = pem.find(ending, start);
  if (end == std::string_view::npos) {
    return invalid("The file holds no certificate. Give one in PEM.");
  }
  return fmt::format("{}{}\n", pem.substr(start, end - start), ending);
}

std::unexpected<Error> refuseRestart(const Error& cause) {
  return invalid("{} The daemon would not start again, so it is left running.", cause.message);
}

bool hasLiveAgents(const config::Layout& layout) {
  return std::ranges::any_of(listFolder(layout.agents()), process::keeperAlive);
}

Result<Json> callInside(const config::Layout& layout, std::string operation, Json arguments) {
  const ServeOptions options{{}, layout};
  return Daemon(options).answer(std::move(operation), std::move(arguments));
}

Result<> serve(const config::Layout& layout, const ServeFlags& flags, std::vector<std::string> argv) {
  T3_LET(options, readFlags(layout, flags));
  return serveWith(options, std::move(argv), Json());
}

Result<> serveDesktop(const config::Layout& layout, ServeFlags flags, std::vector<std::string> argv,
                      const Json& bootstrap) {
  if (const auto port = integerAt(bootstrap, "port"); port && !flags.port) {
    flags.port = static_cast<std::uint16_t>(*port);
  }
  flags.host = flags.host || flags.lan ? flags.host : optionalTextAt(bootstrap, "host");
  T3_LET(options, readFlags(layout, flags));
  options.desktop = {textAt(bootstrap, "desktopBootstrapToken"), textAt(bootstrap, "desktopBootstrapSecret")};
  return serveWith(options, std::move(argv), bootstrap);
}

} // namespace t3::daemon
