#pragma once

#include "../tool_server.hpp"
#include "background.hpp"
#include "items.hpp"
#include "requests.hpp"
#include "windows.hpp"

namespace t3::drivers::codex {

struct SentPrompt {
  /// The id of its `turn/start`.
  std::string key;
  std::string promptId;
};
T3_FIELDS(SentPrompt, key, promptId)

/// A turn of the core. A message that comes too late to join one Codex turn makes it span another.
struct Turn {
  /// `turn/start` requests that have had no reply.
  int unanswered = 0;
  /// Those that have not become items, oldest first.
  std::vector<SentPrompt> sent;
  bool tookAny = false;
  std::optional<core::Failure> blocked;
  /// The Codex turn that took the latest message.
  std::string awaitedId;
  /// The Codex turn that ended last, and how.
  std::string endedId;
  bool interrupted = false;
  std::optional<core::Failure> failure;
  bool stopping = false;
  core::Usage usage;
  /// The method that began it in the place of `turn/start`.
  std::string command;
  /// The parameters of a `turn/start` that waits to hear whether its first word names a skill.
  Json held;
};
T3_FIELDS(Turn, unanswered, sent, tookAny, blocked, awaitedId, endedId, interrupted, failure, stopping, usage,
          command, held)

struct State {
  int version = 2;
  core::AgentSetup setup;
  /// From the start, if it is to be resumed or forked.
  std::string threadId;
  bool fork = false;
  std::optional<std::string> forkAfter;
  /// Until the thread has it.
  std::optional<ToolServer> toolServer;
  int failedConnections = 0;
  /// The user's permission profile, and for plan mode its read-only copy.
  std::string profile;
  Json readOnlyProfile;
  /// What its own sandbox is to write besides its folder. Empty unless the thread has companions.
  std::vector<std::string> writableRoots;
  /// The method of the handshake that waits for its reply.
  std::string phase;
  /// As Codex reported them for the thread.
  std::string model;
  std::optional<std::string> effort;
  std::int64_t requestsSent = 0;
  /// The Codex turn that is running, whoever started it.
  std::string activeTurnId;
  /// The latest to be interrupted. Its items were closed with it, though their ends come later.
  std::string interruptedTurnId;
  std::int64_t totalTokens = 0;
  std::optional<Turn> turn;
  Texts texts;
  Requests requests;
  Background background;
  Windows windows;
  /// The MCP servers whose failure has been shown. Codex tries each more than once.
  std::vector<std::string> failedServers;
};
T3_FIELDS(State, version, setup, threadId, fork, forkAfter, toolServer, failedConnections, phase, model,
          effort, requestsSent, activeTurnId, interruptedTurnId, totalTokens, turn, texts, requests,
          background, windows, failedServers, profile, readOnlyProfile, writableRoots)

std::unique_ptr<Conversation> converse(State state);

} // namespace t3::drivers::codex
