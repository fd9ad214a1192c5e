#pragma once

#include "t3/config/layout.hpp"
#include "t3/net/server.hpp"

#include <cstdint>
#include <vector>

namespace t3::cli {

inline constexpr std::uint16_t preferredPort = 3773;

/// The port that this data directory's daemon had last.
std::optional<std::uint16_t> lastPort(const config::Layout& layout);

bool hasLiveAgents(const config::Layout& layout);

/// For a cause that would keep the next daemon from starting.
std::unexpected<Error> refuseRestart(const Error& cause);

struct ServeOptions {
  config::Layout layout;
  std::optional<std::uint16_t> port;
  std::optional<std::uint16_t> hooksPort;
  std::optional<std::string> host;
  /// Listen on every address, for peers on private networks only.
  bool lan = false;
  std::optional<net::TlsFiles> tls;
  /// `tls` is `ownCertificate`, which it makes. This machine may then still use plain HTTP.
  bool selfSigned = false;
  Path cwd;
  bool registerCwd = false;
  bool asService = false;
  /// The whole command line, which a restart runs again.
  std::vector<std::string> argv;
};

/// Runs the daemon until it is stopped. A second daemon fails with AlreadyRunning.
Result<> serve(const ServeOptions& options);

/// The key and the certificate that `--lan` makes.
Path ownCertificate(const config::Layout& layout);

} // namespace t3::cli
