#pragma once

#include "t3/config/layout.hpp"
#include "t3/core/inputs.hpp"
#include "t3/engine/loop.hpp"
#include "t3/engine/scripts.hpp"
#include "t3/process/keeper.hpp"

namespace t3::engine {

/// One shell command under a keeper: gathers its output, and reports it a few times a second.
class JobHost final : private process::KeeperListener {
public:
  /// It gets JobOutput, and last JobEnded, on which it may destroy the host. For `Shell::Setup`, a JobEnded
  /// with `lingersFrom` may come before that one.
  using Report = std::function<void(core::Input)>;

  JobHost(Loop& loop, Path folder, std::uint64_t offset, Report report, Shell shell = Shell::Sh);

  void launch(const process::Command& command);
  void attach();
  /// The output before `offset` is committed.
  void saved(std::uint64_t offset);
  void stop();
  [[nodiscard]] const Path& folder() const { return folder_; }

private:
  void onOutput(std::string_view bytes) override;
  void onInputTaken(std::uint64_t /*number*/) override {}
  void onExit(process::AgentExit exit) override;
  void flush(bool all);

  Loop& loop_;
  Path folder_;
  std::uint64_t offset_;
  Report report_;
  /// Only a setup may say that it has succeeded before it has exited. A check would so pass itself.
  bool awaitsMark_;
  std::string pending_;
  Timer timer_;
  std::unique_ptr<process::KeeperLink> link_;
};

/// Work that ends the keeper of this agent or job, if there is one, and removes all that was kept for it.
/// Blocks.
Callback<> discardingOf(const config::Layout& layout, const std::string& id);

inline Shell shellOf(const core::ShellJob& job) {
  return job.isCheck || job.isOutside ? Shell::Sh : Shell::Setup;
}

/// Runs `script` with no input, and with its errors among its output.
process::Command shellCommand(const config::Layout& layout, const std::string& script, const std::string& cwd,
                              const core::Project* project, const core::Thread& thread,
                              Shell shell = Shell::Sh);

/// Sets T3_PORT_BASE and PORT.
void givePorts(process::Command& command, const config::Layout& layout, const std::string& checkout);

} // namespace t3::engine
