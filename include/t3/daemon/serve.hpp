#pragma once

#include "t3/base/record.hpp"
#include "t3/config/layout.hpp"

namespace t3::daemon {

using namespace rules;

inline constexpr std::uint16_t preferredPort = 3773;
inline constexpr Rules aPort = atLeast(0).upTo(UINT16_MAX);

T3_RECORD(ServeFlags,
  (std::optional<std::string>, workingFolder,
    argument("[cwd]", "The folder to work in, made if missing (default: this one)"))
  (std::optional<std::uint16_t>, port,
    aPort.flag("--port PORT", "Default: 3773, or else a free one").orVariable("T3CODE_PORT"))
  (std::optional<std::uint16_t>, hooksPort,
    aPort.flag("--hooks-port PORT", "Also serve webhooks, and nothing else, on this port of 127.0.0.1")
      .orVariable("T3CODE_HOOKS_PORT"))
  (std::optional<std::string>, host,
    flag("--host ADDRESS", "Default: 127.0.0.1. Overrides --lan").orVariable("T3CODE_HOST"))
  (bool, lan,
    flag("--lan", "Listen on every address, with TLS, for private networks only").orVariable("T3CODE_LAN"))
  (bool, noTls, flag("--no-tls", "With --lan: serve plain HTTP").orVariable("T3CODE_NO_TLS"))
  (std::optional<std::string>, certificate,
    flag("--tls-cert FILE", "Serve HTTPS with this PEM certificate chain").as(Typed::Path)
      .orVariable("T3CODE_TLS_CERT"))
  (std::optional<std::string>, key,
    flag("--tls-key FILE", "Its private key").as(Typed::Path).orVariable("T3CODE_TLS_KEY"))
  (bool, registerCwd,
    flag("--auto-bootstrap-project-from-cwd", "Register cwd as a project")
      .orVariable("T3CODE_AUTO_BOOTSTRAP_PROJECT_FROM_CWD"))
  (bool, asService, flag("--as-service", "Says that `t3 service` manages it")));

/// Runs the daemon until it is stopped. A restart runs `argv` again. A second daemon fails with
/// AlreadyRunning.
Result<> serve(const config::Layout& layout, const ServeFlags& flags, std::vector<std::string> argv);

/// Runs the daemon in this process for one call. It opens no port, and starts and stops no agent. The caller
/// holds the lock.
Result<Json> callInside(const config::Layout& layout, std::string operation, Json arguments);

/// Where the next daemon will most likely be, since it takes the port that the last one had.
std::string likelyOrigin(const config::Layout& layout);

bool hasLiveAgents(const config::Layout& layout);

/// For a cause that would keep the next daemon from starting.
std::unexpected<Error> refuseRestart(const Error& cause);

/// The key and the certificate that `--lan` makes.
Path ownCertificate(const config::Layout& layout);

/// Of a PEM text, which may also hold a key.
Result<std::string> firstCertificateIn(std::string_view pem);

} // namespace t3::daemon
