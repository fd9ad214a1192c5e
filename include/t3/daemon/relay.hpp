#pragma once

#include "t3/daemon/serve.hpp"

#include <functional>

namespace t3::daemon {

T3_RECORD(RelayFlags,
  (std::uint16_t, port, aPort.flag("--port PORT", "The port to listen on"), 3774)
  (std::optional<std::string>, host, flag("--host ADDRESS", "Default: 0.0.0.0, or 127.0.0.1 behind a proxy"))
  (std::optional<std::string>, certificate,
    flag("--tls-cert FILE", "Its PEM certificate chain").as(Typed::Path))
  (std::optional<std::string>, key, flag("--tls-key FILE", "Its private key").as(Typed::Path))
  (bool, behindProxy, flag("--behind-proxy", "Serve plain HTTP, for a proxy that adds TLS"))
  (std::optional<std::string>, tokenFile,
    flag("--token-file FILE",
      "The daemon's credential, made if missing. Default: relay/token in the base directory")
      .as(Typed::Path)));

T3_RECORD(RelayAddress, (std::string, host) (std::uint16_t, port) (std::string, tokenFile));

/// Holds webhooks for a daemon, until it gets a signal.
Result<> serveRelay(const config::Layout& layout, const RelayFlags& flags,
                    const std::function<void(const RelayAddress&)>& onListening);

} // namespace t3::daemon
