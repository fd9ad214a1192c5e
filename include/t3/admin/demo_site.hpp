#pragma once

#include "t3/config/layout.hpp"
#include "t3/process/command.hpp"

namespace t3::admin {

/// The demo's repository, data directory and daemon. Nothing of them outlives this object.
class DemoSite {
public:
  DemoSite() = default;
  DemoSite(const DemoSite&) = delete;
  DemoSite& operator=(const DemoSite&) = delete;
  ~DemoSite();

  /// Makes a temporary folder, and in it a repository with one commit.
  Result<> create();

  /// Returns the daemon's pid once it serves.
  Result<int> startDaemon();
  /// Returns once the daemon is gone. One that does not obey the signal is killed.
  void endDaemon(int signal);

  [[nodiscard]] Path repository() const { return folder_ / "repository"; }
  [[nodiscard]] config::Layout layout() const { return {folder_ / "data"}; }

private:
  [[nodiscard]] process::Command command(std::vector<std::string> argv) const;
  Result<> git(std::vector<std::string> arguments) const;

  Path folder_;
  std::optional<process::Background> daemon_;
};

} // namespace t3::admin
