#pragma once

#include "workspace.hpp"

namespace t3::ops {

struct Launch {
  /// Made up if empty.
  std::optional<core::ThreadId> threadId;
  /// `threadId` names an empty thread to launch in.
  bool reuse = false;
  /// An id or a unique start of one. Without it, `projectPath` is found or registered.
  std::optional<std::string> projectId;
  std::optional<std::string> projectPath;
  std::optional<std::string> title;
  bool generateTitle = false;
  core::Origin origin;
  engine::ModelWish model;
  std::optional<core::RuntimeMode> runtimeMode;
  core::InteractionMode interactionMode = core::InteractionMode::Default;
  std::optional<WorkspaceStrategy> strategy;
  BaseCheck baseCheck = BaseCheck::Now;
  std::optional<core::Message> message;
  /// The thread goes on with this, in the checkout that `projectPath` is in.
  std::optional<core::AdoptConversation> adoption;
  std::optional<engine::IdempotencyKey> key;
};

struct Launched {
  engine::Accepted accepted;
  std::optional<core::Project> registered;
  std::vector<std::string> warnings;
};

/// Checks everything, then stores the thread, its first run and a new project in one commit.
Task<Result<Launched>> launchThread(engine::Engine& engine, Launch launch);

} // namespace t3::ops
