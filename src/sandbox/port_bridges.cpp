#include "port_bridges.hpp"

#include "proxy.hpp"

#include "t3/base/text.hpp"
#include "t3/core/workspace.hpp"

#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#include <atomic>
#include <thread>

namespace t3::sandbox {
namespace {

using process::SocketKind;

constexpr std::chrono::milliseconds surveyInterval{100};
constexpr int maxBridgedConnections = 200;

sockaddr_in loopbackAt(int port) {
  return {.sin_family = AF_INET,
          .sin_port = htons(static_cast<std::uint16_t>(port)),
          .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

Descriptor listenAt(Descriptor listener, int port) {
  const sockaddr_in address = loopbackAt(port);
  const int yes = 1;
  const bool listens =
      setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) == 0 &&
      bind(listener.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 &&
      listen(listener.get(), SOMAXCONN) == 0 && fcntl(listener.get(), F_SETFL, O_NONBLOCK) == 0;
  return listens ? std::move(listener) : Descriptor();
}

/// A server that was given the name localhost may listen on either address.
void relayTo(int port, const Descriptor& client, const Descriptor& overV4, const Descriptor& overV6) {
  const sockaddr_in v4 = loopbackAt(port);
  const sockaddr_in6 v6{.sin6_family = AF_INET6, .sin6_port = v4.sin_port, .sin6_addr = in6addr_loopback};
  if (connect(overV4.get(), reinterpret_cast<const sockaddr*>(&v4), sizeof v4) == 0) {
    joinSockets(client, overV4);
  } else if (connect(overV6.get(), reinterpret_cast<const sockaddr*>(&v6), sizeof v6) == 0) {
    joinSockets(client, overV6);
  }
}

class PortBridges {
public:
  PortBridges(process::InnerNetwork network, const std::vector<int>& ports)
      : network_(std::move(network)), innerSurvey_(network_.socket(SocketKind::Survey)) {
    for (const int port : ports) {
      bridges_.push_back({port});
    }
    update();
    network_.startCommand();
  }

  [[noreturn]] void run() {
    for (auto due = Clock::now() + surveyInterval;;) {
      auto ready =
          mapped(bridges_, [](const Bridge& each) { return pollfd{each.listener.get(), POLLIN, 0}; });
      poll(ready.data(), ready.size(), surveyInterval.count());
      for (std::size_t at = 0; at < ready.size(); ++at) {
        if (ready[at].revents != 0) {
          acceptAt(bridges_[at]);
        }
      }
      if (Clock::now() >= due) {
        update();
        due = Clock::now() + surveyInterval;
      }
    }
  }

private:
  struct Bridge {
    int port = 0;
    /// The server is inside, and the listener outside.
    bool leadsIn = false;
    Descriptor listener{};
  };

  [[nodiscard]] Descriptor socketOn(bool inside, SocketKind kind) const {
    return inside ? network_.socket(kind) : process::makeSocket(kind);
  }

  void update() {
    const auto inner = process::listeningPorts(innerSurvey_);
    const auto outer = process::listeningPorts(outerSurvey_);
    for (Bridge& bridge : bridges_) {
      const bool isInside = inner && inner->contains(bridge.port);
      const bool isOutside = outer && outer->contains(bridge.port);
      if (bridge.listener && !(bridge.leadsIn ? isInside : isOutside)) {
        bridge.listener.reset();
      } else if (!bridge.listener && isInside != isOutside) {
        bridge.leadsIn = isInside;
        bridge.listener = listenAt(socketOn(!isInside, SocketKind::Tcp4), bridge.port);
      }
    }
  }

  void acceptAt(Bridge& bridge) {
    Descriptor client(accept(bridge.listener.get(), nullptr, nullptr));
    if (!client && errno != EAGAIN) {
      // It would be ready again at once. The next survey makes another.
      bridge.listener.reset();
    }
    if (!client || connections_ >= maxBridgedConnections) {
      return;
    }
    ++connections_;
    std::thread([this, port = bridge.port, client = std::move(client),
                 v4 = socketOn(bridge.leadsIn, SocketKind::Tcp4),
                 v6 = socketOn(bridge.leadsIn, SocketKind::Tcp6)] {
      relayTo(port, client, v4, v6);
      --connections_;
    }).detach();
  }

  process::InnerNetwork network_;
  Descriptor innerSurvey_;
  Descriptor outerSurvey_ = process::makeSocket(SocketKind::Survey);
  std::vector<Bridge> bridges_;
  std::atomic<int> connections_ = 0;
};

} // namespace

void bridgePorts(const View& view, process::InnerNetwork network, const std::vector<int>& taken) {
  const auto first = asNumber<std::uint16_t>(valueIn(view.command.environment, "T3_PORT_BASE").value_or(""));
  if (!first || view.plan.network != core::Network::Listed) {
    return;
  }
  std::vector<int> ports;
  for (int port = *first; port < *first + core::portsPerWorktree; ++port) {
    if (std::ranges::count(taken, port) == 0) {
      ports.push_back(port);
    }
  }
  std::thread([bridges = std::make_unique<PortBridges>(std::move(network), ports)] {
    bridges->run();
  }).detach();
}

} // namespace t3::sandbox
