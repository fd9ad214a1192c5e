#include "../daemon.hpp"
#include "../input.hpp"
#include "commands.hpp"

namespace t3::cli {
namespace {

struct ServeArguments {
  std::optional<std::string> cwd;
  std::optional<std::string> port;
  std::optional<std::string> hooksPort;
  std::optional<std::string> host;
  std::optional<std::string> mode;
  std::optional<std::string> certificate;
  std::optional<std::string> key;
  bool lan = false;
  bool noTls = false;
  bool registerCwd = false;
  bool asService = false;
};

Result<> makeFolder(const Context& context, const Path& folder) {
  if (isFolder(folder)) {
    return {};
  }
  // A second daemon is about to be refused, and should leave nothing behind.
  T3_LET(running, findDaemon(context.layout));
  std::error_code problem;
  if (!running) {
    std::filesystem::create_directories(folder, problem);
  }
  if (problem) {
    return invalid("Cannot make the folder {}: {}. Give another one.", folder.string(), problem.message());
  }
  return {};
}

Result<ExitCode> serveWith(const Context& context, const ServeArguments& arguments) {
  if (arguments.mode.value_or("web") != "web") {
    return invalid("t3d has no --mode {}. Leave the flag out: one daemon serves every client.",
                   *arguments.mode);
  }
  ServeOptions options{.layout = context.layout,
                       .host = arguments.host,
                       .lan = arguments.lan && !arguments.host,
                       .cwd = config::expandPath(arguments.cwd.value_or(".")),
                       .registerCwd = arguments.registerCwd,
                       .asService = arguments.asService,
                       .argv = context.commandLine};
  if (arguments.certificate.has_value() != arguments.key.has_value()) {
    return invalid("--tls-cert and --tls-key go together. Give both, or neither.");
  }
  if (arguments.certificate && arguments.noTls) {
    return invalid("--tls-cert asks for TLS, and --no-tls (or T3CODE_NO_TLS) for none. Keep one.");
  }
  if (arguments.certificate) {
    options.tls = {config::expandPath(*arguments.certificate), config::expandPath(*arguments.key)};
  } else if (options.lan && !arguments.noTls) {
    options.tls = {ownCertificate(context.layout), ownCertificate(context.layout)};
    options.selfSigned = true;
  }
  if (arguments.port) {
    T3_LET(port, parseNumber("--port", *arguments.port, std::numeric_limits<std::uint16_t>::max()));
    options.port = static_cast<std::uint16_t>(port);
  }
  if (arguments.hooksPort) {
    T3_LET(port,
           parseNumber("--hooks-port", *arguments.hooksPort, std::numeric_limits<std::uint16_t>::max()));
    options.hooksPort = static_cast<std::uint16_t>(port);
  }
  T3_TRY(makeFolder(context, options.cwd));
  log::setLevel(context.logLevel.value_or(log::Level::Info));
  T3_TRY(serve(options));
  return ExitCode::Success;
}

Result<ExitCode> parseAndServe(Parser& parser, ServeArguments arguments) {
  parser.argument("cwd", arguments.cwd, "The folder to work in, made if missing (default: this one)");
  parser.option("--port PORT", arguments.port, "Default: 3773, or else a free one", "T3CODE_PORT");
  parser.option("--hooks-port PORT", arguments.hooksPort,
                "Also serve webhooks, and nothing else, on this port of 127.0.0.1", "T3CODE_HOOKS_PORT");
  parser.option("--host ADDRESS", arguments.host, "Default: 127.0.0.1. Overrides --lan", "T3CODE_HOST");
  parser.flag("--lan", arguments.lan, "Listen on every address, with TLS, for private networks only",
              "T3CODE_LAN");
  parser.flag("--no-tls", arguments.noTls, "With --lan: serve plain HTTP", "T3CODE_NO_TLS");
  parser.option("--tls-cert FILE", arguments.certificate, "Serve HTTPS with this PEM certificate chain",
                "T3CODE_TLS_CERT");
  parser.option("--tls-key FILE", arguments.key, "Its private key", "T3CODE_TLS_KEY");
  parser.flag("--auto-bootstrap-project-from-cwd", arguments.registerCwd, "Register cwd as a project",
              "T3CODE_AUTO_BOOTSTRAP_PROJECT_FROM_CWD");
  parser.flag("--as-service", arguments.asService, "Says that `t3 service` manages it");
  parser.option("--mode MODE", arguments.mode, "Only web");
  parser.ignore("--no-browser");
  bool logsEvents = false;
  parser.flag("--log-websocket-events,--log-ws-events", logsEvents, "Has no effect: `t3 events` prints them");
  for (const char* flag : {"--tailscale", "--tailscale-serve", "--tailscale-serve-port"}) {
    parser.refuse(flag, "is not in t3d. Run `t3 serve --port 3773`, then `tailscale serve 3773`.");
  }
  parser.refuse("--bootstrap-fd", "is not in t3d. Pair the client with `t3 pair` instead.");
  parser.refuse("--dev-url", "is not in t3d. Use --base-dir to keep a development daemon's data apart.");
  return parser.run([&](const Context& context) {
    if (logsEvents) {
      printNote("The log holds no events, since they hold prompts. `t3 events --follow` prints them.");
    }
    return serveWith(context, arguments);
  });
}

} // namespace

Result<ExitCode> serveCommand(Parser& parser) {
  return parseAndServe(parser, {});
}

Result<ExitCode> startCommand(Parser& parser) {
  return parseAndServe(parser, {.registerCwd = true});
}

} // namespace t3::cli
