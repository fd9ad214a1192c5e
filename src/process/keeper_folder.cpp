#include "keeper_folder.hpp"

#include "keeper_records.hpp"
#include "spawn.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>

namespace t3::process {
namespace {

/// A new socket, on which `bind` or `connect` has been called with the folder's address.
Descriptor openSocket(const Path& folder, int (*bindOrConnect)(int, const sockaddr*, socklen_t)) {
  const Descriptor opened(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!opened) {
    return {};
  }
  sockaddr_un address{.sun_family = AF_UNIX};
  (shortPathTo(opened) / socketFile).native().copy(address.sun_path, sizeof address.sun_path - 1);
  Descriptor made = openLocalSocket();
  if (!made || bindOrConnect(made.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    return {};
  }
  return made;
}

Result<Descriptor> claimFolder(const Path& folder) {
  T3_TRY(makePrivateFolder(folder));
  Descriptor lock(open((folder / lockFile).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (!lock || !tryLock(lock.get())) {
    if (lock && errno == EAGAIN) {
      return fail(ErrorCode::AlreadyRunning, "Another agent is running from {}. Stop it first.",
                  folder.string());
    }
    return systemFailure("Cannot lock " + folder.string());
  }
  for (const char* stale : {exitFile, identityFile, spillFile, socketFile}) {
    unlink((folder / stale).c_str());
  }
  return lock;
}

/// Only what the program needs to load and to tell the time: an agent can read its parent's environment.
Environment keeperEnvironment() {
  Environment environment;
  for (const char* name : {"LD_LIBRARY_PATH", "T3_TEST_CLOCK"}) {
    if (const char* value = std::getenv(name)) {
      environment.emplace(name, value);
    }
  }
  return environment;
}

bool endKeeper(const Path& folder, int signal, Duration limit) {
  bool sent = false;
  return holdsWithin(limit, [&] {
    sent = sent || signalKeeper(folder, signal);
    return !keeperAlive(folder);
  });
}

/// A daemon that is a container's first process inherits every orphan, its keepers too.
void reapKeeper(const Path& folder) {
  const auto identity = readIdentity(folder);
  if (const Descriptor watch = identity ? watchProcess(identity->keeper) : Descriptor()) {
    pollfd ended{watch.get(), POLLIN, 0};
    poll(&ended, 1, 1000);
    reapIfChild(identity->keeper);
  }
}

/// A keeper in a container may name the same path, and mean another folder.
bool isKeeperIn(const Invocation& process, const Path& parent) {
  std::error_code unreadable;
  if (process.argv.size() != 3 || process.argv[1] != "keep") {
    return false;
  }
  const Path named = Path(process.argv[2]).parent_path();
  return pathExists(parent) ? fs::equivalent(process.root / named.relative_path(), parent, unreadable)
                            : named == parent && fs::equivalent(process.root, "/", unreadable);
}

} // namespace

Result<> startKeeper(const Path& folder, const Path& keeperProgram, const Command& command) {
  T3_LET(lock, claimFolder(folder));
  const Descriptor listener = openSocket(folder, bind);
  if (!listener || listen(listener.get(), SOMAXCONN) != 0) {
    return systemFailure("Cannot make a socket in " + folder.string());
  }
  if (keeperProgram == ownProgram() && !pathExists(keeperProgram)) {
    return fail(ErrorCode::Unavailable, "The daemon's program, {}, is gone. Run `t3 restart`.",
                keeperProgram.string());
  }
  T3_LET(launch, packLaunch(command));
  std::error_code ignored;
  // By the folder among its arguments, a keeper is found when that has been deleted.
  const Command keeper{
      {fs::absolute(keeperProgram, ignored).string(), "keep", folder.string()}, folder, keeperEnvironment()};
  static_assert(inheritedLock == 3 && inheritedListener == 4);
  return spawnOrphan(keeper, {launch.get(), nullDevice, nullDevice, lock.get(), listener.get()});
}

Descriptor connectToKeeper(const Path& folder) {
  return openSocket(folder, connect);
}

bool signalKeeper(const Path& folder, int signal) {
  const auto identity = readIdentity(folder);
  // While the lock is held, the identity is not one from before a reboot.
  return identity && keeperAlive(folder) && signalProcess(identity->keeper, signal);
}

bool killStrays(const Path& folder) {
  const auto identity = readIdentity(folder);
  return identity && killMarked(identity->mark);
}

bool keeperAlive(const Path& folder) {
  const Descriptor lock(open((folder / lockFile).c_str(), O_RDONLY | O_CLOEXEC));
  // Running out of descriptors must not make a working agent look dead.
  return lock ? isLocked(lock.get()) : errno == EMFILE || errno == ENFILE;
}

void discardKeeper(const Path& folder) {
  using std::chrono::seconds;
  if (!endKeeper(folder, SIGTERM, seconds(3))) {
    endKeeper(folder, SIGKILL, seconds(1));
  }
  if (!pathExists(folder / exitFile)) {
    holdsWithin(seconds(1), [&] { return !killStrays(folder); });
  }
  reapKeeper(folder);
  removeAll(folder);
}

void endKeepers(const Path& parent, Keepers which) {
  std::vector<ProcessId> keepers;
  for (const Invocation& process : invocations()) {
    if (isKeeperIn(process, parent) &&
        (which == Keepers::All || !keeperAlive(parent / Path(process.argv[2]).filename()))) {
      signalProcess(process.id, SIGTERM);
      signalProcess(process.id, SIGCONT);
      keepers.push_back(process.id);
    }
  }
  const auto hasEnded = [](ProcessId keeper) {
    const Descriptor watch = watchProcess(keeper);
    pollfd ended{watch.get(), POLLIN, 0};
    return !watch || poll(&ended, 1, 0) > 0;
  };
  holdsWithin(std::chrono::seconds(5), [&] { return std::ranges::all_of(keepers, hasEnded); });
  for (const ProcessId keeper : keepers) {
    if (!hasEnded(keeper)) {
      signalDescendants(keeper.pid, {SIGKILL});
      signalProcess(keeper, SIGKILL);
    }
    reapIfChild(keeper);
  }
}

} // namespace t3::process
