#pragma once

#include "run_watcher.hpp"

#include "t3/contract/tasks.hpp"

#include <cstdio>
#include <set>

namespace t3::cli {

/// Like "check passed on attempt 2". Empty if there was none.
std::string describeCheck(const optional<core::Verification>& verification);

/// A line for each of its `edits`.
std::string listEdits(const optional<core::Verification>& verification);

/// A line for the thread, and for each task.
std::string drawTree(const ThreadTree::Result& tree);

/// Shows a turn as it happens: the agent's text, the setup's output, and one line for each tool call.
class Transcript {
public:
  explicit Transcript(std::FILE* stream) : stream_(stream) {}
  Transcript(const Transcript&) = delete;
  Transcript& operator=(const Transcript&) = delete;
  ~Transcript() { endLine(); }

  void show(const RunState& state);
  void endLine();

private:
  void showText(const WatchedItem& item);
  void showAction(const WatchedItem& item);

  std::FILE* stream_;
  bool midLine_ = false;
  std::int64_t speaking_ = -1;
  /// The open items that already have their line.
  std::set<std::int64_t> announced_;
};

/// One line on a terminal's stderr that says what is going on. It is gone afterwards.
class ProgressLine {
public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  /// Whether stderr can show it.
  static bool possible();

  void show(const RunState& state);
  void showDaemonAway();
  void draw(std::string line);

private:
  std::string activity_;
  std::string drawn_;
};

} // namespace t3::cli
