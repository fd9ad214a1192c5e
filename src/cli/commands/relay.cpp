#include "t3/api/relay.hpp"

#include "../input.hpp"
#include "commands.hpp"

#include "t3/api/router.hpp"
#include "t3/base/random.hpp"
#include "t3/base/text.hpp"
#include "t3/store/lock.hpp"

#include <nlohmann/json.hpp>

#include <csignal>

namespace t3::cli {
namespace {

constexpr std::size_t shortestToken = 16;

struct RelayArguments {
  std::optional<std::string> port;
  std::optional<std::string> host;
  std::optional<std::string> certificate;
  std::optional<std::string> key;
  std::optional<std::string> tokenFile;
  bool behindProxy = false;
};

Result<net::ListenOptions> listenOptions(const RelayArguments& arguments) {
  if (arguments.certificate.has_value() != arguments.key.has_value() ||
      arguments.certificate.has_value() == arguments.behindProxy) {
    return invalid("The daemon reaches a relay over TLS. Give --tls-cert and --tls-key, or else "
                   "--behind-proxy if a proxy in front adds TLS.");
  }
  T3_LET(port, parseNumber("--port", arguments.port.value_or("3774"), UINT16_MAX));
  net::ListenOptions options{.host = arguments.host.value_or(arguments.behindProxy ? "127.0.0.1" : "0.0.0.0"),
                             .port = static_cast<std::uint16_t>(port),
                             .bodyLimit = api::hookBodyLimit("/")};
  if (arguments.certificate) {
    options.tls = {config::expandPath(*arguments.certificate), config::expandPath(*arguments.key)};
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

Result<ExitCode> runRelay(const Context& context, const RelayArguments& arguments) {
  T3_LET(options, listenOptions(arguments));
  log::setLevel(context.logLevel.value_or(log::Level::Info));
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  const Path folder = context.layout.base / "relay";
  T3_TRY(makePrivateFolder(folder));
  T3_LET(lock, store::DataLock::tryForCommand(folder / "lock"));
  if (!lock) {
    return fail(ErrorCode::AlreadyRunning, "A relay already uses {}. Stop it, or give another --base-dir.",
                folder.string());
  }
  const Path tokenFile = arguments.tokenFile ? config::expandPath(*arguments.tokenFile) : folder / "token";
  T3_LET(token, loadToken(tokenFile));

  engine::Loop loop;
  T3_LET(handler, api::openRelay(loop, folder / "held", token));
  T3_LET(server, net::Server::listen(loop.io(), options, handler));
  loop.onSignals({SIGTERM, SIGINT, SIGHUP}, [&](int /*signal*/) { server->drain([&] { loop.stop(); }); });
  context.report({{"host", options.host}, {"port", server->port()}, {"tokenFile", tokenFile.string()}},
                 fmt::format("The relay listens on {} port {}. Put its address, and the token in {}, under "
                             "relay in the daemon's settings.json.",
                             options.host, server->port(), tokenFile.string()));
  loop.run();
  server.reset();
  loop.abandonWork();
  return ExitCode::Success;
}

} // namespace

Result<ExitCode> relayCommand(Parser& parser) {
  RelayArguments arguments;
  parser.option("--port PORT", arguments.port, "Default: 3774");
  parser.option("--host ADDRESS", arguments.host, "Default: 0.0.0.0, or 127.0.0.1 behind a proxy");
  parser.option("--tls-cert FILE", arguments.certificate, "Its PEM certificate chain");
  parser.option("--tls-key FILE", arguments.key, "Its private key");
  parser.flag("--behind-proxy", arguments.behindProxy, "Serve plain HTTP, for a proxy that adds TLS");
  parser.option("--token-file FILE", arguments.tokenFile,
                "The daemon's credential, made if missing. Default: relay/token in the base directory");
  return parser.run([&](const Context& context) { return runRelay(context, arguments); });
}

} // namespace t3::cli
