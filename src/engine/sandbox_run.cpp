// `t3 confine`: decides what a sandbox sees, and runs a command in it.

#include "sandbox_plan.hpp"

#include "t3/drivers/state_paths.hpp"
#include "t3/engine/sandbox.hpp"
#include "t3/git/confinement.hpp"
#include "t3/process/bubblewrap.hpp"

#include <array>
#include <sstream>

namespace t3::engine {
namespace {

namespace fs = std::filesystem;
using process::Mounts;

constexpr std::uintmax_t maxCopiedBytes = 1U << 20U;

/// They name sockets that are hidden.
constexpr std::array socketVariables{"DBUS_SESSION_BUS_ADDRESS", "DISPLAY",        "DOCKER_HOST",
                                     "GPG_AGENT_INFO",           "SSH_AUTH_SOCK",  "TMUX",
                                     "WAYLAND_DISPLAY",          "XDG_RUNTIME_DIR"};

std::string valueOf(const process::Environment& environment, const std::string& name) {
  const auto found = environment.find(name);
  return found == environment.end() ? "" : found->second;
}

/// A folder that is there already keeps its mode.
Result<> provideFolder(const Path& folder) {
  return isFolder(folder) ? Result<>() : makePrivateFolder(folder);
}

/// Hides the folders where other programs keep their sockets, but for what the command needs from them.
void hideSharedFolders(Mounts& mounts, const SandboxPlan& plan, const process::Command& command) {
  mounts.makeScratch("/tmp");
  mounts.makeScratch("/var/tmp");
  mounts.hide("/run");
  std::vector<std::string> needed{"/etc/resolv.conf", "/run/current-system", process::ownProgram(), plan.base,
                                  plan.checkout};
  // The arguments of a check may be an agent's.
  if (!plan.driver.empty()) {
    needed.insert(needed.end(), command.argv.begin(), command.argv.end());
  }
  for (const char* name : {"HOME", "PATH"}) {
    std::istringstream folders(valueOf(command.environment, name));
    for (std::string folder; std::getline(folders, folder, ':');) {
      needed.push_back(std::move(folder));
    }
  }
  for (const std::string& path : needed) {
    if (path.starts_with('/')) {
      mounts.reveal(path);
    }
  }
  // Its keys would open a shell on this machine.
  if (const Path home = valueOf(command.environment, "HOME"); home.is_absolute()) {
    mounts.hide(home / ".ssh");
  }
}

Result<> hideDaemon(Mounts& mounts, const SandboxPlan& plan) {
  const config::Layout layout{plan.base};
  mounts.show(layout.base);
  for (const Path& folder : {Path(plan.worktrees), layout.worktrees(), layout.scratch(),
                             layout.catalogues().parent_path(), layout.userdata(), layout.runtime()}) {
    // What is made later must be hidden too.
    T3_TRY(provideFolder(folder));
    mounts.hide(folder);
  }
  const Path own = plan.privateFolder;
  T3_TRY(provideFolder(plan.attachments));
  T3_TRY(provideFolder(own / "tmp"));
  T3_TRY(provideFolder(own / "given"));
  mounts.substitute(layout.attachments(), plan.attachments, false);
  mounts.show(layout.certificate());
  mounts.show(own / "token");
  mounts.show(own / "given");
  mounts.allowWriting(own / "tmp");
  return {};
}

Result<> lendCopy(Mounts& mounts, const Path& folder, const Path& copy) {
  T3_TRY(provideFolder(folder));
  T3_TRY(provideFolder(copy));
  mounts.substitute(folder, copy, true);
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    if (entry.is_symlink(ignored) ||
        (entry.is_regular_file(ignored) && entry.file_size(ignored) <= maxCopiedBytes)) {
      fs::copy(entry, copy / entry.path().filename(), fs::copy_options::copy_symlinks, ignored);
    } else if (entry.is_directory(ignored)) {
      mounts.show(entry);
    }
  }
  return {};
}

Result<> allowState(Mounts& mounts, const SandboxPlan& plan, process::Environment& environment) {
  const drivers::Driver* driver = drivers::findDriver(plan.driver);
  drivers::StatePaths state = driver != nullptr ? statePathsOf(*driver, environment) : drivers::StatePaths{};
  state.kept.insert(state.kept.end(), plan.stateDirs.begin(), plan.stateDirs.end());
  for (int number = 0; const Path& folder : state.copied) {
    T3_TRY(lendCopy(mounts, folder, Path(plan.privateFolder) / fmt::format("state-{}", number++)));
  }
  for (const Path& folder : state.kept) {
    T3_TRY(provideFolder(folder));
    mounts.allowWriting(folder);
  }
  for (const Path& folder : state.scratch) {
    T3_TRY(provideFolder(folder));
    mounts.makeScratch(folder);
  }
  for (const Path& file : state.guarded) {
    T3_TRY(pathExists(file) ? Result<>() : replaceFile(file, "{}\n"));
    mounts.guard(file);
  }
  for (auto& [name, value] : state.variables) {
    environment[name] = std::move(value);
  }
  return {};
}

Result<process::ExitStatus> runPlan(std::span<char*> arguments) {
  if (arguments.size() < 2) {
    return invalid("`t3 confine` is for the daemon. Use `t3 thread start --sandbox`.");
  }
  T3_LET(plan, decodeText<SandboxPlan>(arguments.front()));
  std::error_code ignored;
  process::Command command{
      {arguments.begin() + 1, arguments.end()}, fs::current_path(ignored), process::currentEnvironment()};
  Mounts mounts;
  hideSharedFolders(mounts, plan, command);
  T3_TRY(allowState(mounts, plan, command.environment));
  T3_TRY(hideDaemon(mounts, plan));
  if (plan.writes) {
    mounts.allowWriting(plan.checkout);
  } else {
    mounts.show(plan.checkout);
  }
  mounts.guard(process::ownProgram());
  T3_LET(marker, git::confineRepository(mounts, command.cwd, plan.writes));
  mounts.hideSockets();
  for (const char* name : socketVariables) {
    command.environment.erase(name);
  }
  command.environment["TMPDIR"] = process::resolved(plan.privateFolder) / "tmp";
  auto status = process::runInBubblewrap(mounts, command);
  fs::remove(marker, ignored);
  return status;
}

} // namespace

int runConfine(std::span<char*> arguments) {
  const auto status = runPlan(arguments);
  return status ? process::endAs(*status) : process::refuseToStart(status.error());
}

} // namespace t3::engine
