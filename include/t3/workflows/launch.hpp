#pragma once

#include "t3/workflows/context.hpp"
#include "t3/workflows/workspace.hpp"

namespace t3::workflows {

struct Launch {
  /// Made up if empty.
  std::optional<core::ThreadId> threadId;
  /// `threadId` names an empty thread to launch in.
  bool reuse = false;
  /// An id or a unique start of one. Without it, `projectPath` is found or registered.
  std::optional<std::string> projectId;
  std::optional<std::string> projectPath;
  /// `projectPath` was made for this thread, and is its project whatever it lies in.
  bool isScratch = false;
  std::optional<std::string> title;
  bool generateTitle = false;
  core::Origin origin;
  core::ModelRequest model;
  std::optional<core::RuntimeMode> runtimeMode;
  std::optional<core::InteractionMode> interactionMode;
  std::optional<core::Sandbox> sandbox;
  std::optional<core::Network> network;
  /// Strangers will write its messages.
  bool isForWebhook = false;
  /// Instead of the daemon's.
  std::optional<process::Environment> variables;
  std::optional<core::Check> check;
  /// Without `check`, it gets none, and not the project's.
  bool skipsDefaultCheck = false;
  /// For its work, once that is done. The launch then needs a new worktree, and gets one by default.
  std::optional<core::LandingOptions> landing;
  core::ThreadPurpose purpose;
  std::optional<core::Budget> budget;
  /// It has no cap in dollars of its own, but counts towards one.
  bool needsCost = false;
  std::optional<WorkspaceStrategy> strategy;
  /// The number of a pull request, to open in the new worktree.
  std::optional<std::int64_t> pullRequest;
  /// Ids or absolute paths. The launch then needs a new worktree, and gets one by default.
  std::vector<std::string> withProjects;
  BaseCheck baseCheck = BaseCheck::Now;
  /// A new worktree starts from the local branch if that is ahead of its remote, and so has what has landed.
  bool startsFromNewest = false;
  std::optional<core::Message> message;
  /// The thread goes on with this, in the checkout that `projectPath` is in.
  std::optional<core::AdoptConversation> adoption;
  std::optional<engine::IdempotencyKey> key;
  /// An agent's launch stays under its ceiling, and a thread's takes what it leaves out from that thread.
  auth::Caller caller;
  /// Instead of a strategy: the calling thread's checkout.
  bool sharesCheckout = false;
  std::optional<std::string> outputSchema;
  /// Makes the thread a child that works on this.
  std::optional<core::DelegatedTask> task;
  /// For a task of a linked machine: its parent there, and its depth.
  std::optional<core::DelegatedFrom> delegatedFrom;
  std::int64_t depth = 0;
  /// The name of a saved launch, which gives what this one leaves out.
  std::optional<std::string> preset;
};

struct Launched {
  engine::Accepted accepted;
  std::optional<core::Project> registered;
  std::vector<std::string> warnings;
};

struct PlannedLaunch {
  engine::Command command;
  core::Thread thread;
  std::vector<std::string> warnings;
  /// Those of its companions that are to be registered before the command.
  std::vector<core::Project> newProjects;
};

/// Checks everything, and stores nothing.
Async<Result<PlannedLaunch>> planLaunch(engine::Engine& engine, Launch launch);

/// Whether a cap in dollars covers the thread's tasks: its own, that of a thread above it, or its batch's.
bool hasMoneyCap(engine::Engine& engine, std::optional<store::ThreadRecord> record);

/// Puts what its preset says into a launch in this project, and takes the preset's name out.
Async<Result<>> applyPreset(engine::Engine& engine, core::Project project, Launch& launch);

/// Whether a check or precheck that this caller gives may run without a person's approval.
bool needsNoApproval(engine::Engine& engine, const core::Project& project, const auth::Caller& caller,
                     std::string_view command);

/// For the argument `variables`, which only the command line may give.
Result<std::optional<process::Environment>>
readVariables(const Context& context, const std::optional<process::Environment>& variables);

/// What a caller should hear of along with its answer, such as broken settings.
std::vector<std::string> standingWarnings(engine::Engine& engine);

/// Checks everything, then stores the thread, its first run and a new project in one commit.
Async<Result<Launched>> launchThread(engine::Engine& engine, Launch launch);

} // namespace t3::workflows
