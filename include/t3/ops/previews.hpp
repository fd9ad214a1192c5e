#pragma once

// Each server that is previewed gets a port of the daemon's, and so an origin of its own.

#include "t3/net/server.hpp"
#include "t3/ops/operations.hpp"

#include <list>

namespace t3::ops {

/// On such a port, it trades a pass for a cookie.
inline constexpr std::string_view previewEntrance = "/.t3-preview";

struct PreviewTarget {
  core::ThreadId threadId;
  std::uint16_t port = 0;
};

class Previews {
public:
  using Door = std::function<void(const std::shared_ptr<net::Exchange>&, const PreviewTarget&)>;

  explicit Previews(engine::Loop& loop) : loop_(loop) {}

  /// They listen as the daemon does, but for the port.
  void serveAs(net::ListenOptions options, Door door);
  /// Gives the port. When too many are open, it closes the one that was asked for least recently.
  Result<std::uint16_t> listenFor(const PreviewTarget& target);
  void closeAll() { open_.clear(); }

private:
  struct Listener {
    PreviewTarget target;
    std::unique_ptr<net::Server> server;
  };

  engine::Loop& loop_;
  net::ListenOptions options_;
  Door door_;
  std::list<Listener> open_;
};

/// Fails unless the thread is there, and the port is one of its ten.
Result<> checkPreviewTarget(engine::Engine& engine, const PreviewTarget& target);

/// A pass is signed and not stored, so it is good after a restart. It opens one port, for one session.
enum class PassUse { Entrance, Cookie };
inline constexpr std::chrono::seconds previewCookieLife = std::chrono::days(1);
std::string issuePreviewPass(auth::Authority& authority, PassUse use, int port, const std::string& sessionId);
std::optional<auth::Session> redeemPreviewPass(auth::Authority& authority, PassUse use, int port,
                                               std::string_view pass);

} // namespace t3::ops
