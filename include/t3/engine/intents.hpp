#pragma once
// The one way to change a user's checkout: as a stored intent, which the next daemon finishes or undoes.

#include "t3/engine/engine.hpp"
#include "t3/git/git.hpp"

namespace t3::engine {

struct IntentResult {
  core::Sequence sequence = 0;
  /// What the thread has also been told in a notice.
  std::vector<std::string> warnings;
};

/// Takes an intent's steps, off the loop. It gives the command that records their outcome, whose thread is
/// filled in. `record` is a new file outside the checkout.
using IntentWork = std::function<Result<Command>(const core::Intent& intent, const Path& record)>;

/// Stores the intent, whose id is filled in, and does the work. What fails, or cannot be recorded, is undone.
Async<Result<IntentResult>> carryOutIntent(Engine& engine, core::ThreadId id, core::Intent intent,
                                           IntentWork work);

/// Finishes or undoes an intent's steps. Blocks, and is safe to repeat.
core::IntentFinished finishIntent(const config::Layout& layout, const core::ThreadId& id,
                                  const core::FinishIntent& effect);

/// Work on a checkout's files runs one job at a time.
std::string laneOf(const core::Intent& intent);

struct FileRequest {
  core::ThreadId threadId;
  core::IntentKind kind = core::IntentKind::Revert;
  git::Checkout checkout;
  /// Gives the snapshot that the files are to become, from one of how they are. It runs off the loop.
  std::function<Result<std::string>(const std::string& now)> wanted;
  std::function<Command(const core::SavedFiles& saved)> record = [](const core::SavedFiles&) {
    return Command{};
  };
  /// Follows the files.
  std::optional<core::HeadMove> headMove;
  /// Changed with it, or not at all. Each has the thread that holds it, and needs no `record`.
  std::vector<FileRequest> companions;
  /// For a companion, what goes before its paths.
  std::string prefix;
};

struct FileResult {
  std::vector<core::FileStat> files;
  core::SavedFiles saved;
  IntentResult intent;
};

/// Changes a checkout's working files, all or none.
Async<Result<FileResult>> changeFiles(Engine& engine, FileRequest request);
/// What that would change.
Async<Result<FileResult>> previewFiles(Engine& engine, FileRequest request);

} // namespace t3::engine
