#pragma once

#include "channel.hpp"
#include "journal.hpp"

#include "t3/base/files.hpp"

#include <set>

namespace t3::agent {

enum class Mode { ApprovalRequired, AutoAcceptEdits, Auto, FullAccess, Plan };
T3_ENUM_NAMES(Mode, "approval-required", "auto-accept-edits", "auto", "full-access", "plan")

enum class Model { Small, Large };
T3_ENUM_NAMES(Model, "scripted-small", "scripted-large")

enum class Effort { Low, Medium, High };
T3_ENUM_NAMES(Effort, "low", "medium", "high")

struct Session {
  std::string id;
  Path cwd;
  Mode mode = Mode::ApprovalRequired;
  Model model = Model::Small;
  Effort effort = Effort::Medium;
  /// The titles of tool calls that were allowed for good.
  std::set<std::string> allowed;
  /// The end of its prompts, replies and tool results.
  std::string history;
  std::string lastResult;
  Totals totals;

  /// For this process.
  void remember(std::string_view text);
  /// For later ones.
  void record(Role role, std::string text) const;
  void restore(const std::vector<Record>& records);

  [[nodiscard]] Json modes() const;
  [[nodiscard]] Json configOptions() const;
  /// The answer to session/set_config_option.
  Answer configure(std::string_view configId, std::string_view value);

  [[nodiscard]] Json usageUpdate() const;
};

/// A session update of this type that holds a text.
Json textChunk(std::string_view type, std::string_view text);

} // namespace t3::agent
