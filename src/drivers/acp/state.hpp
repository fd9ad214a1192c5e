#pragma once

#include "../forms.hpp"
#include "../tool_server.hpp"

#include "t3/core/agent_events.hpp"

#include <map>

namespace t3::drivers::acp {

inline constexpr int protocolVersion = 1;
inline constexpr std::string_view wrongVersion =
    "The agent does not speak version 1 of ACP. Use a release of it that does.";

/// Whose habits to allow for.
enum class Dialect { Standard, OpenCode, Gemini, Scripted, Copilot };
T3_ENUM_NAMES(Dialect, "standard", "opencode", "gemini", "scripted", "copilot")

/// The request that awaits its answer. Only one does at a time.
enum class Step { None, Initialize, New, Resume, Load, Fork, SetMode, SetModel, SetOption, Prompt };
T3_ENUM_NAMES(Step, "", "initialize", "session/new", "session/resume", "session/load", "session/fork",
              "session/set_mode", "session/set_model", "session/set_config_option", "session/prompt")

/// Something to set before the first turn.
struct Setting {
  Step step = Step::SetOption;
  std::string configId;
  std::variant<bool, std::string> value;
  /// What it means if the agent refuses.
  core::FailureCode refusal = core::FailureCode::ModelUnavailable;
};
T3_FIELDS(Setting, step, configId, value, refusal)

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
  /// `subject` is a command line, as the model wrote it.
  bool hasCommand = false;
  // Which texts were too long to be remembered whole. `subject` goes with `input`.
  bool titleIsCut = false;
  bool inputIsCut = false;
  bool diffIsCut = false;
};
T3_FIELDS(Tool, kind, name, title, subject, input, paths, diff, additions, deletions, status, hasCommand,
          titleIsCut, inputIsCut, diffIsCut)

/// A permission request or a form that a person has yet to answer.
struct OpenRequest {
  /// As JSON text.
  std::string id;
  bool isForm = false;
  /// Option ids by their kind.
  std::map<std::string, std::string> options;
  std::map<std::string, FormField> fields;
  /// A digest of what it asks for.
  std::string digest;
  /// A subagent's session, whose requests outlast the turn.
  std::string child;
  /// A form that came as `cursor/ask_question`.
  bool isCursors = false;
};
T3_FIELDS(OpenRequest, id, isForm, options, fields, digest, child, isCursors)

struct OpenText {
  std::string key;
  bool isThought = false;
  std::string messageId;
};
T3_FIELDS(OpenText, key, isThought, messageId)

/// Why Gemini CLI is about to ask, once the user's policies have not denied the call.
struct Asking {
  /// A policy asks, or the call would leave its sandbox.
  std::string reason;
  /// It takes the call for risky.
  std::string warning;
};
T3_FIELDS(Asking, reason, warning)

/// A subagent that has not ended.
struct Child {
  /// Its session's id.
  std::string key;
  std::string title;
  std::string result;
  /// It was more than announced.
  bool working = false;
  bool background = false;
};
T3_FIELDS(Child, key, title, result, working, background)

/// What is forgotten when a turn ends.
struct Turn {
  /// The agent began it by itself.
  bool unasked = false;
  bool interrupting = false;
  /// Why the driver cancelled it.
  std::optional<core::Failure> failure;
  /// The reasons for declining, to be sent as another prompt.
  std::string followUp;
  /// As the answers to its prompts gave it.
  std::optional<core::Usage> usage;
  /// The summary of the compaction that is under way.
  std::string summary;
  /// What Copilot said last, if that reads as an error of its own.
  std::string error;
  /// Its prompt, if that may be a command and the agent has shown no work on it.
  std::string quietCommand;
};
T3_FIELDS(Turn, unasked, interrupting, failure, followUp, usage, summary, error, quietCommand)

struct State {
  int version = 2;
  core::AgentSetup setup;
  Dialect dialect = Dialect::Standard;
  /// The agent's name for the runtime mode, if its preset knows one.
  std::string presetMode;
  /// The one to resume or fork, until the agent names another.
  std::string sessionId;
  bool fork = false;
  bool forkIsPartial = false;
  /// Without its instructions.
  std::optional<ToolServer> toolServer;
  /// The arguments of the shell that serves the tools on stdio.
  std::vector<std::string> relay;
  /// Until they have gone with a prompt.
  std::string instructions;
  Step step = Step::None;
  std::int64_t lastRequestId = 0;
  bool canLoad = false;
  bool takesImages = false;
  bool takesHttpServers = false;
  /// The first is being set.
  std::vector<Setting> settings;
  /// Whether the agent was put in a mode that matches ours, and so asks only what a person must answer.
  bool agentHasMode = false;
  /// Updates before the first turn are replayed history or echoes of the settings.
  bool hadTurn = false;
  Turn turn;
  /// The session's cost in dollars, as last reported and as of the last turn's end.
  std::optional<double> cost;
  std::optional<double> costCounted;
  /// What the tap has reported since the last turn's end.
  std::optional<core::Usage> tapped;
  /// The last count of an agent that counts tokens from the start of its process.
  core::Usage tokensCounted;
  /// Cursor's, since it sends only those that changed.
  std::vector<core::TodoStep> todos;
  std::int64_t lastKey = 0;
  std::optional<OpenText> text;
  std::map<std::string, Tool> tools;
  std::map<std::string, OpenRequest> requests;
  std::vector<Child> children;
  /// The digests of requests that were allowed for the session, where the agent could not note that.
  std::vector<std::string> allowed;
  std::optional<Asking> asking;
  /// The names of the commands in OpenCode's configuration.
  std::vector<std::string> commands;
  /// Those that it has announced, of the names that are otherwise only for its terminal interface.
  std::vector<std::string> announced;

  [[nodiscard]] bool inTurn() const { return step == Step::Prompt || turn.unasked; }
};
T3_FIELDS(State, version, setup, dialect, presetMode, sessionId, fork, forkIsPartial, toolServer,
          instructions, step, lastRequestId, canLoad, takesImages, takesHttpServers, settings, agentHasMode,
          hadTurn, turn, cost, costCounted, lastKey, text, tools, requests, children, allowed, relay, tapped,
          tokensCounted, todos, asking, commands, announced)

} // namespace t3::drivers::acp
