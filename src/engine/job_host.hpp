#pragma once

#include "t3/config/layout.hpp"
#include "t3/core/inputs.hpp"
#include "t3/engine/loop.hpp"
#include "t3/process/keeper.hpp"

namespace t3::engine {

/// One shell command under a keeper: gathers its output, and reports it a few times a second.
class JobHost final : private process::KeeperListener {
public:
  /// It gets JobOutput, and last JobEnded, on which it may destroy the host.
  using Report = std::function<void(core::Input)>;

  JobHost(Loop& loop, Path folder, std::uint64_t offset, Report report);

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
  std::string pending_;
  Timer timer_;
  std::unique_ptr<process::KeeperLink> link_;
};

/// Work that ends the keeper of this agent or job, if there is one, and removes all that was kept for it.
/// Blocks.
Callback<> discardingOf(const config::Layout& layout, const std::string& id);

/// Runs `script` with no input, and with its errors among its output.
process::Command shellCommand(const config::Layout& layout, const std::string& script, const std::string& cwd,
                              const core::Project* project, const core::Thread& thread);

} // namespace t3::engine
