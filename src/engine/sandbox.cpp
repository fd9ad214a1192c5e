#include "t3/engine/sandbox.hpp"

#include "sandbox_plan.hpp"

#include "t3/engine/attachments.hpp"
#include "t3/process/bubblewrap.hpp"

namespace t3::engine {

Result<> probeSandbox() {
  return process::probeBubblewrap();
}

process::Command confine(const Confinement& confinement, process::Command command) {
  const auto& [layout, thread, privateFolder, provider, worktrees] = confinement;
  SandboxPlan plan{.base = layout.base,
                   .worktrees = worktrees,
                   .privateFolder = privateFolder,
                   .attachments = attachmentsOf(layout, thread.id),
                   .checkout = thread.worktreePath.value_or(command.cwd.string()),
                   .writes = thread.sandbox == core::Sandbox::Workspace};
  if (provider) {
    plan.driver = provider->instance.driver;
    plan.stateDirs = provider->instance.stateDirs;
  }
  command.argv.insert(command.argv.begin(), {process::ownProgram(), "confine", dumpJson(encode(plan))});
  return command;
}

void shareAttachments(const config::Layout& layout, const core::Thread& thread,
                      const std::vector<core::Attachment>& attachments) {
  if (thread.sandbox == core::Sandbox::None) {
    return;
  }
  for (const core::Attachment& attachment : attachments) {
    const Path folder = attachmentsOf(layout, thread.id) / attachment.id;
    std::error_code ignored;
    std::filesystem::create_directories(folder, ignored);
    std::filesystem::create_hard_link(layout.attachments() / attachment.id / attachment.name,
                                      folder / attachment.name, ignored);
  }
}

} // namespace t3::engine
