#pragma once

#include "../tool_server.hpp"
#include "background.hpp"
#include "failures.hpp"
#include "permissions.hpp"
#include "texts.hpp"
#include "tools.hpp"
#include "usage.hpp"

namespace t3::drivers::claude {

/// A turn of the core. The CLI may answer its messages in several turns of its own.
struct Turn {
  /// The ids of the messages that no result has answered yet.
  std::vector<std::string> awaited;
  /// Those of them that the CLI has begun on, and that the model has not been seen to read.
  std::vector<std::string> started;
  /// Why a hook has stopped those.
  std::optional<std::string> blockedFor;
  /// The CLI began it by itself, and has not given the result of that yet.
  bool unasked = false;
  core::Usage usage;
  /// The same with the model requests that no result has counted yet.
  core::Usage usageSoFar;
  /// The uuid of the latest reply.
  std::optional<std::string> lastReply;
  /// In the context window, after that reply.
  std::int64_t contextTokens = 0;
};
T3_FIELDS(Turn, awaited, started, blockedFor, unasked, usage, usageSoFar, lastReply, contextTokens)

struct State {
  int version = 2;
  std::string permissionMode;
  std::optional<bool> fastMode;
  /// Until it has been sent.
  std::optional<ToolServer> toolServer;
  /// The attempts at connecting it that the handshake has left.
  int connectionsLeft = 0;
  /// The id of the request whose reply ends the handshake.
  std::string connecting;
  bool ready = false;
  /// The CLI says that it is working, or waiting for an answer.
  bool busy = false;
  std::string sessionId;
  std::string model;
  std::int64_t requestsSent = 0;
  /// The id of the request whose reply settles the tasks that have ended.
  std::optional<std::string> lastPing;
  std::optional<Turn> turn;
  Texts texts;
  Tools tools;
  Permissions permissions;
  Failures failures;
  Background background;
  SubagentUsage subagentUsage;
};
T3_FIELDS(State, version, permissionMode, fastMode, toolServer, connectionsLeft, connecting, ready, busy,
          sessionId, model, requestsSent, lastPing, turn, texts, tools, permissions, failures, background,
          subagentUsage)

std::string controlRequest(std::string_view id, std::string_view subtype, Json request);

std::unique_ptr<Conversation> converse(State state);

} // namespace t3::drivers::claude
