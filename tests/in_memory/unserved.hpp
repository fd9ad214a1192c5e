#pragma once

#include "t3/workflows/context.hpp"

namespace t3::test {

/// A daemon that listens nowhere.
class Unserved final : public workflows::Daemon {
  [[nodiscard]] std::string origin() const override { return "http://127.0.0.1:1"; }
  [[nodiscard]] std::optional<std::string> networkOrigin() const override { return {}; }
  [[nodiscard]] std::optional<std::string> hooksOrigin() const override { return {}; }
  [[nodiscard]] std::uint16_t port() const override { return 1; }
  [[nodiscard]] const Path& cwd() const override { return root_; }
  void stop(bool /*keepAgents*/) override {}
  Result<> restart() override { return {}; }

  Path root_ = "/";
};

} // namespace t3::test
