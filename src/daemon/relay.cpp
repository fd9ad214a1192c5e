#include "t3/daemon/relay.hpp"

#include "t3/api/relay.hpp"
#include "t3/api/router.hpp"
#include "t3/base/random.hpp"
#include "t3/base/text.hpp"
#include "t3/store/lock.hpp"

#include <csignal>

namespace t3::daemon {
namespace {

constexpr std::size_t shortestToken = 16;

Result<net::ListenOptions> listenOptions(const RelayFlags& flags) {
  if (flags.certificate.has_value() != flags.key.has_value() ||
      flags.certificate.has_value() == flags.behindProxy) {
    return invalid("The daemon reaches a relay over TLS. Give --tls-cert and --tls-key, or else "
                   "--behind-proxy if a proxy in front adds TLS.");
  }
  net::ListenOptions options{.host = flags.host.value_or(flags.behindProxy ? "127.0.0.1" : "0.0.0.0"),
                             .port = flags.port,
                             .bodyLimit = api::hookBodyLimit("/")};
  if (flags.certificate) {
    options.tls = {*flags.certificate, *flags.key};
  }
  return options;
}

Result<std::string> loadToken(const Path& file) {
  T3_TRY(pathExists(file) ? Result<>() : replaceFile(file, randomToken() + "\n"));
  T3_LET(text, readFile(file, 4096));
  std::string token(trim(text));
  if (token.size() < shortestToken || oneLine(token).contains(' ')) {
    return invalid("{} must hold one word of at least {} characters. Remove it to have one made.",
                   file.string(), shortestToken);
  }
  return token;
}

} // namespace

Result<> serveRelay(const config::Layout& layout, const RelayFlags& flags,
                    const std::function<void(const RelayAddress&)>& onListening) {
  T3_LET(options, listenOptions(flags));
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  const Path folder = layout.base / "relay";
  T3_TRY(makePrivateFolder(folder));
  T3_LET(lock, store::DataLock::tryForCommand(folder / "lock"));
  if (!lock) {
    return fail(ErrorCode::AlreadyRunning, "A relay already uses {}. Stop it, or give another --base-dir.",
                folder.string());
  }
  const Path tokenFile = flags.tokenFile ? Path(*flags.tokenFile) : folder / "token";
  T3_LET(token, loadToken(tokenFile));

  engine::Loop loop;
  T3_LET(handler, api::openRelay(loop, folder / "held", token));
  T3_LET(server, net::Server::listen(loop.io(), options, handler));
  loop.onSignals({SIGTERM, SIGINT, SIGHUP}, [&](int /*signal*/) { server->drain([&] { loop.stop(); }); });
  onListening({options.host, server->port(), tokenFile.string()});
  loop.run();
  server.reset();
  loop.abandonWork();
  return {};
}

} // namespace t3::daemon
