#pragma once

#include "t3/engine/engine.hpp"

namespace t3::workflows {

struct RevertRequest {
  core::ThreadId threadId;
  /// Without one, the latest revert is undone.
  std::optional<std::int64_t> turn;
  bool restoreFiles = true;
  std::optional<engine::IdempotencyKey> key;
  /// Make the files as they were then, whoever has changed them since.
  bool force = false;
  bool dryRun = false;
};

struct Reverted {
  core::Sequence sequence = 0;
  std::size_t runsChanged = 0;
  /// Where the files that it replaced are.
  std::optional<std::string> savedRef;
  std::vector<core::FileStat> files;
  std::vector<std::string> warnings;
};

Async<Result<Reverted>> revertThread(engine::Engine& engine, RevertRequest request);

} // namespace t3::workflows
