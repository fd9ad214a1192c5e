#pragma once

#include "channel.hpp"
#include "journal.hpp"
#include "mcp.hpp"
#include "script.hpp"

#include "t3/base/files.hpp"

#include <deque>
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
  /// The latest results of MCP calls that had a clientRequestId, oldest first.
  std::deque<Record> keyedResults;
  /// The latest `@@on` directives, and those under them.
  std::vector<Directive> reactions;
  std::vector<McpServer> servers;
  Totals totals;

  /// For this process.
  void remember(std::string_view text);
  /// For later ones.
  void record(Role role, std::string text, std::optional<std::string> key = {});
  void restore(const std::vector<Record>& records);

  /// Replaces each `${KEY.FIELD}` that names a field of an earlier result, for use inside JSON.
  [[nodiscard]] std::string withResults(std::string_view text) const;

  [[nodiscard]] Json modes() const;
  [[nodiscard]] Json configOptions() const;
  /// The answer to session/set_config_option.
  Answer configure(std::string_view configId, std::string_view value);

  [[nodiscard]] Json usageUpdate() const;
};

/// A session update of this type that holds a text.
Json textChunk(std::string_view type, std::string_view text);

} // namespace t3::agent
