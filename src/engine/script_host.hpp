#pragma once

#include "job_host.hpp"

namespace t3::engine {

/// One script under a keeper. The end of its output goes to a file, with the offset to go on from, so that a
/// server which prints all day costs no commit.
class ScriptHost {
public:
  /// `ended` may destroy the host.
  ScriptHost(Loop& loop, const config::Layout& layout, const core::ThreadId& threadId,
             const core::ScriptRun& run, Callback<core::ScriptEnded> ended);

  JobHost& job() { return *job_; }

private:
  void onInput(const core::Input& input);

  core::AgentId id_;
  Path file_;
  std::string tail_;
  Callback<core::ScriptEnded> ended_;
  std::optional<JobHost> job_;
};

} // namespace t3::engine
