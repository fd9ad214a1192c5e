#pragma once

#include "view.hpp"

#include <mutex>

namespace t3::sandbox {

struct Address {
  /// In lower case, without brackets.
  std::string host;
  int port = 0;

  /// From `host` or `host:port`.
  static std::optional<Address> parse(std::string_view authority, int usualPort);
  [[nodiscard]] std::string text() const;
};

/// What a sandbox with a network of its own may reach. Any thread may ask.
class Hosts {
public:
  explicit Hosts(const View& view);

  /// The ports of this machine's loopback that are listed.
  [[nodiscard]] std::vector<int> localPorts() const;
  /// Notes a refusal for the daemon.
  bool admit(const Address& address);

private:
  Path threadFolder_;
  bool isJob_;
  std::set<std::string> patterns_;
  std::mutex mutex_;
  std::set<std::string> refused_;
};

} // namespace t3::sandbox
