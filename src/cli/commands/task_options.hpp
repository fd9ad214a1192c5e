#pragma once

// What `schedule` and `hook` share: making and changing a task, all but when it runs.

#include "../message_options.hpp"
#include "launch_options.hpp"

#include <functional>

namespace t3::cli {

inline constexpr const char* taskHelp = "From `t3 schedule list`; the start of its id will do";

/// Gives the argument `schedule`, or null to keep the one of `before`, which is null for a new task.
using ScheduleReader = std::function<Result<Json>(const Json& before)>;

/// The arguments and flags of `add` or `edit`, as typed.
class TaskOptions {
public:
  void declareAdd(Parser& parser);
  void declareEdit(Parser& parser);

  [[nodiscard]] bool readsStdin() const { return newPrompt_ == "-" || prompt_ == "-"; }

  /// Starts a daemon, but only once all that was typed has been checked.
  [[nodiscard]] Result<ExitCode> add(const Context& context, const ScheduleReader& readSchedule) const;
  [[nodiscard]] Result<ExitCode> edit(const Context& context, const ScheduleReader& readSchedule) const;

private:
  void declareShared(Parser& parser);
  [[nodiscard]] Result<Json> sharedArguments() const;
  [[nodiscard]] Result<> addBinding(Json& arguments) const;
  [[nodiscard]] Result<> addRemovals(Json& arguments) const;

  std::optional<std::string> title_;
  std::optional<std::string> thread_;
  bool continues_ = false;
  bool fresh_ = false;
  std::optional<std::string> precheck_;
  ModelOptions model_;
  ModeOptions modes_;
  WorktreeOptions worktree_;
  SafeguardOptions safeguards_;

  // Only for `add`.
  std::string project_;
  std::string prompt_;
  bool paused_ = false;
  std::optional<std::string> key_;

  // Only for `edit`.
  std::string task_;
  std::optional<std::string> newPrompt_;
  bool newThread_ = false;
  bool noPrecheck_ = false;
  bool noVerify_ = false;
  bool noWorktree_ = false;
};

/// Takes a flag that removes what another one sets: `key` becomes `none`.
Result<> removeIfAsked(Json& object, const char* key, const Json& none, bool asked, std::string_view flag);

} // namespace t3::cli
