#pragma once

#include "t3/config/layout.hpp"
#include "t3/core/thread.hpp"
#include "t3/engine/providers.hpp"

namespace t3::engine {

/// Says why this machine cannot enforce a sandbox, if it cannot. Blocks until it has once succeeded.
Result<> probeSandbox();

/// Whether the thread's setup scripts, checks and git hooks run in a sandbox: wherever its agent could edit
/// what they run, and could not run that itself.
bool confinesCommands(const core::Thread& thread);

/// What only an agent's sandbox needs.
struct ConfinedAgent {
  config::ProviderInstance instance;
  std::optional<std::string> resumeId;
  bool forks = false;
  /// The names of the variables that were set for it.
  std::vector<std::string> ownVariables;
};

struct Confinement {
  const config::Layout& layout;
  const config::Settings& settings;
  const std::vector<core::Project>& projects;
  const core::Thread& thread;
  /// It exists and holds the process's token. No other process's may be seen. May be empty.
  Path privateFolder;
  std::optional<ConfinedAgent> agent;
};

/// The same command inside the thread's sandbox, or a `workspace` one if it has none.
process::Command confine(const Confinement& confinement, process::Command command);

/// What goes before the thread's git hooks, if they are to be confined.
std::optional<process::Command> hookSandboxOf(const Confinement& confinement);

/// Where a thread's sandbox keeps what outlasts a process.
Path sandboxFolderOf(const config::Layout& layout, const std::string& threadId);
/// Removes that and its variables. Blocks.
void dropSandbox(const config::Layout& layout, const std::string& threadId);

/// What the provider's own CLI needs to find a conversation that only the thread's sandbox has.
process::Environment variablesToResume(const config::Layout& layout, const core::Thread& thread,
                                       const config::ProviderInstance& instance);

/// The hosts that its sandbox has refused since the last call.
std::vector<std::string> takeRefusedHosts(const config::Layout& layout, const core::Thread& thread);
/// Blocks.
Result<> allowHost(const config::Layout& layout, const core::Thread& thread, const std::string& host);

/// What to add to the output of a confined command that failed, if that looks like the sandbox's doing.
std::string adviceOnFailure(std::string_view output);

/// Lets the thread's sandbox, if it has one, read these under their usual paths.
void shareAttachments(const config::Layout& layout, const core::Thread& thread,
                      const std::vector<core::Attachment>& attachments);

} // namespace t3::engine
