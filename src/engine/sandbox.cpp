#include "t3/engine/sandbox.hpp"

#include "t3/base/codec.hpp"
#include "t3/base/hash.hpp"
#include "t3/base/text.hpp"
#include "t3/drivers/sandbox_needs.hpp"
#include "t3/engine/attachments.hpp"
#include "t3/engine/variables.hpp"
#include "t3/process/bubblewrap.hpp"
#include "t3/sandbox/plan.hpp"

#include <algorithm>
#include <atomic>

namespace t3::engine {
namespace {

constexpr std::size_t maxHostsBytes = 64U << 10U;

std::atomic<bool>& sandboxWorks() {
  static std::atomic<bool> works = false;
  return works;
}

// A client may choose an id, so it is no name for a folder.
std::string folderNameFor(const std::string& id) {
  return toHex(sha256(id)).substr(0, 32);
}

sandbox::Plan planOf(const Confinement& confinement) {
  const auto& [layout, settings, projects, thread, privateFolder, agent] = confinement;
  // A thread that may reach more hosts must not run what one with fewer has left in a cache.
  const std::string caches =
      fmt::format("{:.12}-{}", folderNameFor(thread.projectId.value), nameOf(thread.network));
  sandbox::Plan plan{.base = layout.base,
                     .worktrees = settings.worktreesDirectory.value_or(layout.worktrees()),
                     .privateFolder = privateFolder,
                     .threadFolder = sandboxFolderOf(layout, thread.id.value),
                     .caches = layout.sandboxCaches() / caches,
                     .attachments = attachmentsOf(layout, thread.id),
                     .checkout = thread.worktreePath.value_or(""),
                     .companions = companionFolders(thread),
                     .writes = thread.sandbox != core::Sandbox::ReadOnly,
                     .network = thread.network,
                     .isOptional = thread.sandbox == core::Sandbox::None && !sandboxWorks(),
                     .settings = settings.defaultsFor(thread.projectId).sandbox};
  for (const core::Project& project : projects) {
    if (project.id == thread.projectId) {
      plan.project = project.workspaceRoot;
    } else if (!project.deletedAt && !liesIn(project.workspaceRoot, layout.scratch())) {
      plan.otherProjects.push_back(project.workspaceRoot);
    }
  }
  for (const config::ProviderInstance& instance : settings.providerInstances) {
    if (!agent || agent->instance.id != instance.id) {
      std::ranges::copy(instance.stateDirs, std::back_inserter(plan.otherHomes));
      plan.otherHomes.insert(plan.otherHomes.end(), instance.homePath ? 1 : 0,
                             instance.homePath.value_or(""));
    }
  }
  if (agent) {
    plan.driver = agent->instance.driver;
    plan.stateDirs = agent->instance.stateDirs;
    plan.resumeId = agent->resumeId.value_or("");
    if (agent->forks && thread.forkedFrom) {
      plan.sourceFolder = sandboxFolderOf(layout, thread.forkedFrom->threadId.value);
    }
    std::ranges::copy(agent->ownVariables, std::back_inserter(plan.settings.env));
  }
  return plan;
}

} // namespace

Result<> probeSandbox() {
  T3_TRY(sandboxWorks() ? Result<>() : process::probeBubblewrap());
  sandboxWorks() = true;
  return {};
}

bool confinesCommands(const core::Thread& thread) {
  return thread.sandbox != core::Sandbox::None || thread.runtimeMode != core::RuntimeMode::FullAccess;
}

// `t3 confine` runs git and bubblewrap, so it has the daemon's variables: the command's PATH may lead into
// the checkout.
process::Command confine(const Confinement& confinement, process::Command command) {
  sandbox::Plan plan = planOf(confinement);
  process::Environment outer = daemonVariables();
  for (const auto& [name, value] : command.environment) {
    if (name.starts_with("T3CODE_") || name.starts_with("T3_MCP_")) {
      outer[name] = value;
    }
  }
  for (const auto& [name, value] : outer) {
    const auto inner = command.environment.find(name);
    const bool wasSet = confinement.agent && std::ranges::count(confinement.agent->ownVariables, name) > 0;
    if (inner == command.environment.end()) {
      plan.unset.push_back(name);
    } else if (inner->second == value && !wasSet) {
      command.environment.erase(inner);
    }
  }
  outer.merge(process::wrapVariables(command.environment));
  command.environment = std::move(outer);
  command.argv.insert(command.argv.begin(), {process::ownProgram(), "confine", dumpJson(encode(plan))});
  return command;
}

std::optional<process::Command> hookSandboxOf(const Confinement& confinement) {
  if (!confinesCommands(confinement.thread)) {
    return std::nullopt;
  }
  // A hook runs at the top of its checkout, which may not be the thread's yet.
  core::Thread thread = confinement.thread;
  thread.worktreePath.reset();
  thread.sandbox = std::max(thread.sandbox, core::Sandbox::Workspace);
  process::Command command{.environment = variablesOf(confinement.layout, thread)};
  command.environment["T3CODE_HOME"] = confinement.layout.base;
  return confine({confinement.layout, confinement.settings, confinement.projects, thread},
                 std::move(command));
}

Path sandboxFolderOf(const config::Layout& layout, const std::string& threadId) {
  return layout.sandboxes() / folderNameFor(threadId);
}

void dropSandbox(const config::Layout& layout, const std::string& threadId) {
  dropVariables(layout, threadId);
  removeAll(sandboxFolderOf(layout, threadId));
}

process::Environment variablesToResume(const config::Layout& layout, const core::Thread& thread,
                                       const config::ProviderInstance& instance) {
  const auto needs = drivers::sandboxNeedsOf(instance.driver,
                                             Providers::environmentOf(instance, variablesOf(layout, thread)));
  const Path own =
      sandbox::stateFolderOf(sandboxFolderOf(layout, thread.id.value), needs.database.parent_path()) /
      needs.database.filename();
  return !needs.database.empty() && pathExists(own) ? process::Environment{{needs.databaseVariable, own}}
                                                    : process::Environment();
}

std::vector<std::string> takeRefusedHosts(const config::Layout& layout, const core::Thread& thread) {
  std::vector<std::string> hosts;
  if (thread.network == core::Network::Open) {
    return hosts;
  }
  const Path folder = sandboxFolderOf(layout, thread.id.value);
  if (rename((folder / sandbox::refusedHostsFile).c_str(), (folder / "told-hosts").c_str()) == 0) {
    const std::string text = readFile(folder / "told-hosts", maxHostsBytes).value_or("");
    for (const std::string_view line : split(trim(text), '\n')) {
      hosts.insert(hosts.end(), line.empty() ? 0 : 1, std::string(line));
    }
  }
  return hosts;
}

Result<> allowHost(const config::Layout& layout, const core::Thread& thread, const std::string& host) {
  const Path file = sandboxFolderOf(layout, thread.id.value) / sandbox::allowedHostsFile;
  const std::string hosts = readFile(file, maxHostsBytes).value_or("");
  if (hosts.size() + host.size() >= maxHostsBytes) {
    return invalid("The thread has too many hosts of its own. Put them in sandbox.hosts.");
  }
  T3_TRY(makePrivateFolder(file.parent_path()));
  return ("\n" + hosts).contains("\n" + host + "\n") ? Result<>() : replaceFile(file, hosts + host + "\n");
}

std::string adviceOnFailure(std::string_view output) {
  const std::string lower = lowerAscii(lastBytes(output, 64U << 10U));
  const auto mentions = [&](std::initializer_list<const char*> signs) {
    return std::ranges::any_of(signs, [&](const char* sign) { return lower.contains(sign); });
  };
  std::string advice;
  if (mentions({"read-only file system", "erofs"})) {
    advice += " To let it write another folder, add that to sandbox.write.";
  }
  if (mentions({"the sandbox refused", "network is unreachable", "could not resolve host", "eai_again"})) {
    advice += " To let it reach a host, add that to sandbox.hosts.";
  }
  if (mentions({"unauthorized", "e401", "authenticat", "credentials", "publickey", "unbound variable",
                "not set", "permission denied", "docker.sock"})) {
    advice += " To give it a hidden file or variable, add that to sandbox.read or sandbox.env.";
  }
  return advice.empty() ? "" : "\nt3: This ran in a sandbox." + advice + "\n";
}

void shareAttachments(const config::Layout& layout, const core::Thread& thread,
                      const std::vector<core::Attachment>& attachments) {
  if (thread.sandbox == core::Sandbox::None) {
    return;
  }
  for (const core::Attachment& attachment : attachments) {
    const Path folder = attachmentsOf(layout, thread.id) / attachment.id;
    std::error_code ignored;
    fs::create_directories(folder, ignored);
    fs::create_hard_link(layout.attachments() / attachment.id / attachment.name, folder / attachment.name,
                         ignored);
  }
}

} // namespace t3::engine
