#pragma once

#include "../saved_state.hpp"

#include "t3/base/json.hpp"
#include "t3/drivers/driver.hpp"

namespace t3::drivers::codex {

struct Child {
  /// Its thread.
  std::string key;
  std::string name;
  /// Its running turn, once that is announced.
  std::string turnId;
  bool working = true;
  std::int64_t totalTokens = 0;
};
T3_FIELDS(Child, key, name, turnId, working, totalTokens)

/// From the `last` of a `tokenUsage`.
core::Usage usageOfRequest(const Json& last);

struct OpenCall {
  std::string key;
  std::string threadId;
  /// The start of the command, if it is one.
  std::string command;
  /// By which the model knows a command that it has stopped waiting for.
  std::optional<std::string> processId;
  /// It has outlasted its turn.
  bool isJob = false;
  /// It is reported as a job, which may be so already during its turn.
  bool isListed = false;
};
T3_FIELDS(OpenCall, key, threadId, command, processId, isJob, isListed)

/// Subagents, and commands that are left running. The end of neither makes Codex start a turn.
struct Background {
  std::vector<Child> children;
  std::vector<OpenCall> calls;

  /// A tool call of any thread.
  void onCall(const std::string& threadId, const std::string& key, const Json& item, bool open, Output& out);
  /// Looks for the start of a subagent in an item that is completed.
  void onItem(const Json& item, Output& out);
  /// For the notifications of threads other than the conversation's own.
  void onChildNotification(std::string_view method, const Json& params, Output& out);
  /// The model has had the results of its calls. It may now name a command that is still open to
  /// t3_background_wait, which knows only those that are listed.
  void onResponseOver(const std::string& threadId, Output& out);
  /// The commands of a completed turn become jobs. Any other call that is open has ended with it.
  void onTurnOver(const std::string& threadId, bool completed, Output& out);
  /// Whether the thread is a subagent's, between its turns.
  [[nodiscard]] bool isResting(std::string_view threadId) const;

private:
  void introduce(const std::string& threadId, std::string_view name, const std::string& prompt, Output& out);
  void finish(Child& child, const Json& turn, Output& out);
  void report(Output& out) const;
};
T3_FIELDS(Background, children, calls)

} // namespace t3::drivers::codex
