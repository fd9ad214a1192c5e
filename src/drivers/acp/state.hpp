#pragma once

#include "t3/core/agent_events.hpp"

#include <map>

namespace t3::drivers::acp {

/// The request that awaits its answer. Only one does at a time.
enum class Step { None, Initialize, New, Resume, Load, SetMode, SetOption, Prompt };
T3_ENUM_NAMES(Step, "", "initialize", "session/new", "session/resume", "session/load", "session/set_mode",
              "session/set_config_option", "session/prompt")

/// Something to set before the first turn.
struct Setting {
  /// Empty for a mode that is set through session/set_mode.
  std::string configId;
  std::variant<bool, std::string> value;
  /// What it means if the agent refuses.
  core::FailureCode refusal = core::FailureCode::ModelUnavailable;
};
T3_FIELDS(Setting, configId, value, refusal)

/// What is known of an open tool call, since each update holds only what changed.
struct Tool {
  std::string kind;
  std::string name;
  std::string title;
  /// Its command, pattern or URL.
  std::string subject;
  /// Its arguments, as JSON text.
  std::string input;
  std::vector<std::string> paths;
  std::string diff;
  std::optional<std::int64_t> additions;
  std::optional<std::int64_t> deletions;
  core::ItemStatus status = core::ItemStatus::Pending;
};
T3_FIELDS(Tool, kind, name, title, subject, input, paths, diff, additions, deletions, status)

struct FormField {
  std::string schemaType;
  /// By label, where the two differ.
  std::map<std::string, std::string> values;
};
T3_FIELDS(FormField, schemaType, values)

/// A permission request or a form that a person has yet to answer.
struct OpenRequest {
  /// As JSON text.
  std::string id;
  bool isForm = false;
  /// Option ids by their kind.
  std::map<std::string, std::string> options;
  std::map<std::string, FormField> fields;
};
T3_FIELDS(OpenRequest, id, isForm, options, fields)

struct OpenText {
  std::string key;
  bool isThought = false;
  std::string messageId;
};
T3_FIELDS(OpenText, key, isThought, messageId)

struct State {
  int version = 1;
  core::AgentSetup setup;
  /// The one to resume, until the agent names another.
  std::string sessionId;
  Step step = Step::None;
  std::int64_t lastRequestId = 0;
  bool canLoad = false;
  /// The first is being set.
  std::vector<Setting> settings;
  /// Whether the agent was put in a mode of our name, and so asks only what a person must answer.
  bool agentHasMode = false;
  /// Updates before the first turn are replayed history or echoes of the settings.
  bool hadTurn = false;
  bool interrupting = false;
  std::int64_t lastKey = 0;
  std::optional<OpenText> text;
  std::map<std::string, Tool> tools;
  std::map<std::string, OpenRequest> requests;
};
T3_FIELDS(State, version, setup, sessionId, step, lastRequestId, canLoad, settings, agentHasMode, hadTurn,
          interrupting, lastKey, text, tools, requests)

} // namespace t3::drivers::acp
