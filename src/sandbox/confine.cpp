// Works out what a sandbox sees, runs its command, and syncs what it has copies of until that ends.

#include "agent_state.hpp"
#include "caches.hpp"
#include "home.hpp"
#include "port_bridges.hpp"
#include "proxy.hpp"

#include "t3/base/codec.hpp"
#include "t3/base/random.hpp"
#include "t3/base/text.hpp"
#include "t3/config/layout.hpp"
#include "t3/git/confinement.hpp"
#include "t3/process/bubblewrap.hpp"
#include "t3/process/platform.hpp"

#include <poll.h>
#include <unistd.h>

#include <algorithm>

namespace t3::sandbox {
namespace {

constexpr std::chrono::milliseconds syncInterval{500};
/// On the disk, unlike /tmp, and short enough for the path of a socket.
constexpr const char* temporaryFolder = "/run/tmp";
constexpr std::size_t maxEnteredRepositories = 32;

/// Hides the folders where other programs keep their sockets, but for what the command needs from them.
void hideSharedFolders(View& view) {
  view.mounts.makeScratch("/tmp");
  view.mounts.makeScratch("/var/tmp");
  view.mounts.hide("/run");
  std::vector<Path> needed = view.programs();
  needed.insert(needed.end(), {"/etc/resolv.conf", "/run/current-system", view.folder("", ""), view.plan.base,
                               view.plan.checkout, view.plan.project});
  for (const Path& path : needed) {
    view.mounts.reveal(path);
  }
}

Result<> applySettings(View& view) {
  for (const Path& path : view.needs.shown) {
    view.mounts.show(path);
  }
  for (const std::string& path : view.plan.settings.read) {
    view.mounts.show(path);
  }
  for (const std::string& path : view.plan.writes ? view.plan.settings.write : std::vector<std::string>()) {
    T3_TRY(pathExists(path) ? Result<>() : makePrivateFolder(path));
    view.mounts.allowWriting(path);
  }
  return {};
}

Result<> hideDaemon(View& view) {
  const Plan& plan = view.plan;
  const config::Layout layout{plan.base};
  // The data directory may be a folder that has other things in it too.
  const std::vector<Path> folders =
      liesIn(view.home(), realPath(layout.base))
          ? std::vector{layout.worktrees(), layout.scratch(), layout.catalogues().parent_path(),
                        layout.userdata(), layout.runtime()}
          : std::vector{layout.base, layout.userdata(), layout.runtime(), layout.worktrees()};
  for (const Path& folder : folders) {
    if (folder == layout.base || view.mounts.isShown(folder)) {
      // What is made later must be hidden too.
      T3_TRY(isFolder(folder) ? Result<>() : makePrivateFolder(folder));
      view.mounts.hide(folder);
    }
  }
  if (view.mounts.isShown(plan.worktrees)) {
    T3_TRY(isFolder(plan.worktrees) ? Result<>() : makePrivateFolder(plan.worktrees));
    view.mounts.hide(plan.worktrees);
  }
  if (const auto home = view.standIns.find(placeOf(layout.base).parent_path()); home != view.standIns.end()) {
    std::ignore =
        realPath(layout.base) == placeOf(layout.base)
            ? Result<>()
            : process::UntrustedFolder(home->second).link(realPath(layout.base), layout.base.filename());
  }
  T3_LET(temporary, view.scratch("tmp"));
  T3_LET(given, view.scratch("given"));
  if (!plan.driver.empty()) {
    T3_TRY(makePrivateFolder(plan.attachments));
    view.mounts.substitute(layout.attachments(), plan.attachments, Access::ReadOnly);
    view.mounts.show(given);
  }
  view.mounts.show(layout.certificate());
  view.mounts.show(Path(plan.privateFolder) / "token");
  view.mounts.substitute(temporaryFolder, temporary, Access::Writable);
  view.mounts.allowWriting(plan.caches);
  view.mounts.reveal(process::ownProgram());
  view.command.environment["TMPDIR"] = temporaryFolder;
  view.command.environment["CHROME_CONFIG_HOME"] = temporaryFolder;
  return {};
}

/// What a build has cloned there is the build's to update and delete.
bool isBuildFolder(const Path& folder) {
  return std::ranges::any_of(std::array{"CMakeCache.txt", "CACHEDIR.TAG", "pyvenv.cfg"},
                             [&](const char* mark) { return pathExists(folder / mark); });
}

/// The git folders that were in the checkout when the thread began.
Result<std::vector<Path>> nestedRepositories(const View& view) {
  const Path list = Path(view.plan.threadFolder) / "repositories";
  std::string found = readFile(list, 1U << 20U).value_or("");
  const std::string heading = view.plan.checkout + '\0';
  if (!found.starts_with(heading)) {
    found = heading;
    std::vector<std::pair<Path, int>> folders{{view.plan.checkout, 0}};
    for (std::size_t at = 0; at < folders.size() && at < 2000; ++at) {
      const auto [folder, depth] = folders[at];
      std::error_code problem;
      found += depth > 0 && isFolder(folder / ".git/objects") ? (folder / ".git").string() + '\0' : "";
      for (fs::directory_iterator each(depth < 3 ? folder : Path(), problem);
           each != fs::directory_iterator(); each.increment(problem)) {
        const Path name = each->path().filename();
        if (each->is_directory(problem) && !each->is_symlink(problem) && name != ".git" &&
            name != "node_modules" && name != "_deps" && !isBuildFolder(each->path())) {
          folders.emplace_back(each->path(), depth + 1);
        }
      }
    }
    T3_TRY(replaceFile(list, found, Durability::Unsynced));
  }
  const auto folders = split(std::string_view(found).substr(heading.size()), '\0');
  std::vector<Path> repositories(folders.begin(), folders.end());
  std::erase(repositories, Path());
  return repositories;
}

/// Other repositories are someone's history, and name commands. In a plain folder they are the work.
Result<std::vector<git::SandboxedCheckout>> openRepositories(View& view, const git::SandboxEntry& entry,
                                                             bool isInRepository) {
  using git::TrackedHooks;
  T3_LET(nested, nestedRepositories(view));
  for (const Path& folder : nested) {
    view.mounts.guard(folder);
  }
  std::vector<Path> folders{view.command.cwd};
  folders.insert(folders.end(), view.plan.companions.begin(), view.plan.companions.end());
  for (const Path& folder : isInRepository ? std::vector<Path>() : nested) {
    if (folders.size() <= maxEnteredRepositories && isFolder(folder) &&
        view.mounts.isWritable(folder.parent_path())) {
      folders.push_back(folder.parent_path());
    }
  }
  const bool isThreadsOwn = liesIn(realPath(view.plan.checkout), realPath(view.plan.worktrees));
  std::vector<git::SandboxedCheckout> opened;
  for (const Path& folder : folders) {
    T3_LET(checkout,
           git::SandboxedCheckout::open(view.mounts, folder, entry,
                                        isThreadsOwn ? TrackedHooks::Writable : TrackedHooks::Guarded));
    opened.push_back(std::move(checkout));
  }
  return opened;
}

/// One that is as git has it stays, since hiding it would keep nothing back and would break `git add`.
void hideOthersFiles(View& view, const Credentials& credentials,
                     const std::vector<git::SandboxedCheckout>& checkouts) {
  for (const Path& file : credentials.inCheckout()) {
    if (view.mounts.isShown(file) && !git::isAsStaged(file)) {
      view.mounts.hide(file);
      for (const git::SandboxedCheckout& checkout : checkouts) {
        checkout.ignore(file);
      }
    }
  }
}

/// For a command that the daemon keeps no folder for.
class TemporaryFolder {
public:
  explicit TemporaryFolder(Plan& plan) {
    if (plan.privateFolder.empty()) {
      plan.privateFolder = path_ = config::Layout{plan.base}.privateFolders() / randomUuid();
    }
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() { removeAll(path_); }

private:
  Path path_;
};

/// What a later filter in this checkout runs behind.
git::SandboxEntry entryForFilters(Plan plan) {
  plan.privateFolder = plan.driver = plan.resumeId = plan.sourceFolder = "";
  plan.stateDirs.clear();
  plan.companions.clear();
  return {{process::ownProgram(), "confine", dumpJson(encode(plan))}};
}

/// Calls `sync` now and then, and `refreshHome` as soon as that has changed, until the command ends.
void watch(const process::Bubblewrap& running, const Path& home, const std::function<void()>& refreshHome,
           const std::function<void()>& sync) {
  const Descriptor homeChanged = process::watchFolder(home);
  for (auto due = Clock::now() + syncInterval;;) {
    std::array<pollfd, 2> ready{{{running.ended(), POLLIN, 0}, {homeChanged.get(), POLLIN, 0}}};
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(due - Clock::now());
    poll(ready.data(), ready.size(), static_cast<int>(std::max<std::int64_t>(left.count(), 0)));
    if (ready[0].revents != 0) {
      return;
    }
    std::array<char, 1024> unread{};
    std::ignore = read(homeChanged.get(), unread.data(), unread.size());
    refreshHome();
    if (Clock::now() >= due) {
      sync();
      due = Clock::now() + syncInterval;
    } else {
      // A file that is written all the time must not keep this busy.
      poll(ready.data(), 1, 5);
    }
  }
}

Result<process::ExitStatus> runInSandbox(View view, bool isFilter) {
  Plan& plan = view.plan;
  const git::SandboxEntry entry = entryForFilters(plan);
  view.isJob = plan.driver.empty() && !plan.privateFolder.empty();
  const TemporaryFolder temporary(plan);
  T3_TRY(makePrivateFolder(plan.privateFolder));
  T3_TRY(isFilter ? Result<>() : makePrivateFolder(plan.threadFolder));
  T3_TRY(plan.writes ? checkHoldsNoHome(plan.checkout) : Result<>());
  view.needs = drivers::sandboxNeedsOf(plan.driver, view.command.environment,
                                       {realPath(view.command.cwd), realPath(plan.project)});
  for (const Path& file : view.needs.settings) {
    view.agentSettings += readFile(file, 1U << 20U).value_or("") + "\n";
  }

  const Credentials credentials(view);
  const Caches caches(view);
  hideSharedFolders(view);
  T3_LET(home, Home::lend(view, credentials, caches.places()));
  T3_TRY(caches.provide(view, credentials));
  const bool isInRepository = git::revealRepository(view.mounts, view.command.cwd);
  for (const std::string& folder : plan.companions) {
    git::revealRepository(view.mounts, folder);
  }
  T3_TRY(credentials.hide(view));
  T3_LET(state, AgentState::lend(view, credentials));
  T3_TRY(applySettings(view));
  T3_TRY(hideDaemon(view));
  plan.writes ? view.mounts.allowWriting(plan.checkout) : view.mounts.show(plan.checkout);
  for (const std::string& folder : plan.companions) {
    plan.writes ? view.mounts.allowWriting(folder) : view.mounts.show(folder);
  }
  view.mounts.guard(process::ownProgram());
  const auto proxy = plan.network == core::Network::Open ? std::nullopt : std::optional(Proxy(view));
  dropSecretVariables(view);
  T3_LET(running, process::Bubblewrap::prepare(view.mounts, view.command,
                                               proxy ? std::optional(proxy->ports()) : std::nullopt));
  T3_LET(checkouts,
         plan.writes ? openRepositories(view, entry, isInRepository) : std::vector<git::SandboxedCheckout>());
  hideOthersFiles(view, credentials, checkouts);
  for (const std::string& path : plan.settings.hide) {
    if (view.mounts.isShown(path)) {
      view.mounts.hide(path);
    }
  }
  view.mounts.hideSockets();

  T3_TRY(running.start(view.mounts));
  if (proxy) {
    proxy->serve(std::move(running.listeners));
    bridgePorts(view, std::move(running.network), proxy->ports());
  }
  watch(
      running, view.home(), [&] { home.refresh(); },
      [&] {
        for (git::SandboxedCheckout& checkout : checkouts) {
          checkout.showNewSubmodules(running);
          checkout.sync();
        }
        state.sync();
      });
  state.sync();
  return running.wait();
}

Result<process::ExitStatus> runPlan(std::span<char*> arguments) {
  if (arguments.size() < 2) {
    return invalid("`t3 confine` is for the daemon. Use `t3 thread start --sandbox`.");
  }
  T3_LET(plan, decodeText<Plan>(arguments.front()));
  const bool isFilter = arguments[1] == git::filterArgument;
  std::error_code ignored;
  process::Command command{{arguments.begin() + (isFilter ? 2 : 1), arguments.end()},
                           fs::current_path(ignored),
                           process::currentEnvironment()};
  for (const std::string& name : plan.unset) {
    command.environment.erase(name);
  }
  command.environment = process::unwrapVariables(std::move(command.environment));
  if (plan.isOptional && !process::probeBubblewrap()) {
    return std::unexpected(process::replaceSelf(command));
  }
  plan.checkout = plan.checkout.empty() || isFilter ? command.cwd.string() : plan.checkout;
  plan.writes = plan.writes && !isFilter;
  std::erase_if(plan.companions, [](const std::string& folder) { return !isFolder(folder); });
  return runInSandbox({.plan = std::move(plan), .command = std::move(command)}, isFilter);
}

} // namespace

Result<> checkHoldsNoHome(const Path& checkout) {
  const Path home = realPath(drivers::folderOf(process::currentEnvironment(), "", ""));
  return liesIn(home, realPath(checkout))
             ? invalid(
                   "{} holds your home folder, so a sandbox that writes it would protect nothing. Start in a "
                   "project's folder, or name --sandbox read-only or --sandbox none.",
                   checkout.string())
             : Result<>();
}

int runConfine(std::span<char*> arguments) {
  const auto status = runPlan(arguments);
  // The proxy's threads are still running, so nothing static may be destroyed.
  _exit(status ? process::endAs(*status) : process::refuseToStart(status.error()));
}

} // namespace t3::sandbox
