#pragma once

#include "failures.hpp"
#include "permissions.hpp"
#include "texts.hpp"
#include "tools.hpp"

namespace t3::drivers::claude {

/// A turn of the core. The CLI may answer its messages in several turns of its own.
struct Turn {
  /// The ids of the messages that no result has answered yet.
  std::vector<std::string> awaited;
  core::Usage usage;
};
T3_FIELDS(Turn, awaited, usage)

struct State {
  int version = 1;
  std::string permissionMode;
  std::optional<bool> fastMode;
  bool ready = false;
  std::string sessionId;
  std::string model;
  std::int64_t requestsSent = 0;
  std::optional<Turn> turn;
  Texts texts;
  Tools tools;
  Permissions permissions;
  Failures failures;
};
T3_FIELDS(State, version, permissionMode, fastMode, ready, sessionId, model, requestsSent, turn, texts, tools,
          permissions, failures)

std::unique_ptr<Conversation> converse(State state);

} // namespace t3::drivers::claude
