#pragma once

// The only way out of a sandbox that has a network of its own.

#include "hosts.hpp"

#include <memory>

namespace t3::sandbox {

class Proxy {
public:
  /// Points the command's variables at it.
  explicit Proxy(View& view);

  /// Its own first, and then those that lead to the same port of this machine's loopback.
  [[nodiscard]] const std::vector<int>& ports() const { return ports_; }
  /// Serves on other threads, for as long as the process lives.
  void serve(std::vector<Descriptor> listeners) const;

private:
  std::shared_ptr<Hosts> hosts_;
  std::vector<int> ports_;
};

/// Copies both ways until both have ended.
void joinSockets(const Descriptor& client, const Descriptor& server);

} // namespace t3::sandbox
