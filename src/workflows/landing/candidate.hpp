#pragma once

#include "steps.hpp"

#include "t3/engine/setup.hpp"
#include "t3/git/snapshots.hpp"

namespace t3::workflows {

/// The checkout in which one queue's changes are checked, for threads of one project with the same rights.
class Candidate {
public:
  /// `record` is of a thread whose rights and variables its commands get.
  Candidate(engine::Engine& engine, Path path, const store::ThreadRecord& record, core::Project project,
            QueueWork& work);

  [[nodiscard]] const Path& path() const { return path_; }

  /// Gives it the commit's files, and runs the project's setup if what that depends on has changed. Gives how
  /// a script failed.
  Async<Result<std::optional<core::Setback>>> prepare(std::string commit);

  /// Nothing if it passes.
  Async<std::optional<core::Setback>> run(std::string what, std::string command, Duration timeout,
                                          engine::Shell shell = engine::Shell::Sh);
  /// The same, but one that may have failed for want of an async setup script is run again.
  Async<std::optional<core::Setback>> check(std::string what, const core::Check& check);
  /// Runs the teardown if a setup has run, and ends what that has left running. Gives whether all went well.
  Async<bool> tearDown();

private:
  /// Blocks. Gives the scripts that are to run, unless it is set up.
  Result<std::optional<std::vector<core::Script>>> checkOut(const std::string& commit);

  [[nodiscard]] engine::LoneJob::Request requestFor(std::string command, Duration timeout,
                                                    engine::Shell shell) const;
  [[nodiscard]] bool waitsFor(const core::Script& script) const;

  engine::Engine& engine_;
  const store::ThreadRecord& record_;
  core::Project project_;
  config::ThreadDefaults defaults_;
  QueueWork& work_;
  Path path_;
  std::string digest_;
  /// When the last async script that is not waited for began.
  std::optional<Time> asyncSince_;
  /// The scripts that are owed.
  std::vector<core::Script> teardown_;
};

/// Where the queue's changes are checked for threads like this one. If it has companions, theirs are beside
/// that.
Path candidateFor(engine::Engine& engine, const std::string& queue, const core::Thread& thread);

/// Whether a change may need another setup. Blocks.
Result<bool> touchesBuildFiles(const Path& repository, const git::Range& range);

} // namespace t3::workflows
