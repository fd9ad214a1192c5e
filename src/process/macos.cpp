// UNTESTED: this has never run. docs/architecture.md says what macOS cannot promise.

#include "system.hpp"

#include "t3/base/text.hpp"
#include "t3/process/bubblewrap.hpp"
#include "t3/process/clock.hpp"
#include "t3/process/heap.hpp"
#include "t3/process/platform.hpp"

#include <crt_externs.h>
#include <libproc.h>
#include <mach-o/dyld.h>
#include <mach/mach.h>
#include <notify.h>
#include <sys/clonefile.h>
#include <sys/event.h>
#include <sys/file.h>
#include <sys/proc.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/sysctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstring>
#include <numeric>
#include <utility>

namespace t3::process {
namespace {

// No process can read another's limits here, so a tree's mark is a variable, which `env -i` loses.
constexpr const char* markVariable = "T3_TREE";

std::optional<TreeMark> adoptedMark;

std::vector<int> marked(TreeMark mark) {
  return processesWith(fmt::format("{}={}", markVariable, std::to_underlying(mark)));
}

/// `list` gives the bytes that it needs for a null, and those that it has filled otherwise.
template <class Entry, class List>
std::vector<Entry> listed(List list) {
  const auto count = [](int bytes) { return static_cast<std::size_t>(std::max(bytes, 0)) / sizeof(Entry); };
  constexpr std::size_t roomToGrow = 64;
  std::vector<Entry> entries(count(list(nullptr, 0)) + roomToGrow);
  entries.resize(count(list(entries.data(), static_cast<int>(entries.size() * sizeof(Entry)))));
  return entries;
}

std::vector<int> otherProcesses(std::uint32_t kind = PROC_ALL_PIDS, int which = 0) {
  std::vector<int> found = listed<int>([&](void* buffer, int size) {
    return proc_listpids(kind, static_cast<std::uint32_t>(which), buffer, size);
  });
  std::erase_if(found, [](int pid) { return pid <= 0 || pid == getpid(); });
  return found;
}

std::vector<proc_fdinfo> descriptorsOf(int pid) {
  return listed<proc_fdinfo>(
      [&](void* buffer, int size) { return proc_pidinfo(pid, PROC_PIDLISTFDS, 0, buffer, size); });
}

std::optional<proc_bsdinfo> infoOf(int pid) {
  proc_bsdinfo info{};
  return proc_pidinfo(pid, PROC_PIDTBSDINFO, 0, &info, sizeof info) > 0 ? std::optional(info) : std::nullopt;
}

rusage_info_v2 usageOf(int pid) {
  rusage_info_v2 usage{};
  proc_pid_rusage(pid, RUSAGE_INFO_V2, reinterpret_cast<rusage_info_t*>(&usage));
  return usage;
}

bool isStill(ProcessId process) {
  const auto current = identify(process.pid);
  return current && current->startTime == process.startTime;
}

bool addEvent(const Descriptor& queue, int what, short filter, std::uint32_t notes) {
  struct kevent change{};
  EV_SET(&change, static_cast<std::uintptr_t>(what), filter, EV_ADD, notes, 0, nullptr);
  return kevent(queue.get(), &change, 1, nullptr, 0, nullptr) == 0;
}

bool closeOnExec(int fd) {
  return fcntl(fd, F_SETFD, FD_CLOEXEC) == 0;
}

template <class Value>
Value hostStatistics(host_flavor_t flavor) {
  static const mach_port_t host = mach_host_self();
  Value value{};
  mach_msg_type_number_t count = sizeof value / sizeof(integer_t);
  host_statistics(host, flavor, reinterpret_cast<host_info_t>(&value), &count);
  return value;
}

Path readOwnProgram() noexcept {
  std::array<char, PATH_MAX> path{};
  std::uint32_t size = PATH_MAX;
  _NSGetExecutablePath(path.data(), &size);
  std::error_code ignored;
  return fs::canonical(path.data(), ignored);
}

// Read before main, because the path may be relative to the first working folder.
const Path programAtStart = readOwnProgram();

} // namespace

Path ownProgram() {
  return programAtStart;
}

std::uint64_t residentBytes(int pid) {
  return usageOf(pid).ri_resident_size;
}

std::optional<ProcessId> identify(int pid) {
  const auto info = infoOf(pid);
  return info ? std::optional(ProcessId{pid, (info->pbi_start_tvsec * 1'000'000) + info->pbi_start_tvusec})
              : std::nullopt;
}

Liveness livenessOf(int pid) {
  const auto info = infoOf(pid);
  if (info && (info->pbi_flags & PROC_FLAG_INEXIT) != 0) {
    return Liveness::Ending;
  }
  return info && info->pbi_status == SSTOP ? Liveness::Suspended : Liveness::Running;
}

std::vector<Invocation> invocations() {
  std::string block(static_cast<std::size_t>(sysconf(_SC_ARG_MAX)), '\0');
  std::vector<Invocation> found;
  for (const int pid : otherProcesses()) {
    std::array name{CTL_KERN, KERN_PROCARGS2, pid};
    std::size_t size = block.size();
    const auto id = identify(pid);
    int count = 0;
    if (!id || sysctl(name.data(), name.size(), block.data(), &size, nullptr, 0) != 0 ||
        size < sizeof count) {
      continue;
    }
    // The count of the arguments, the program's path, padding, the arguments and the environment.
    std::memcpy(&count, block.data(), sizeof count);
    auto words = split(std::string_view(block.data(), size).substr(sizeof count), '\0');
    std::erase(words, "");
    if (std::ssize(words) > count) {
      found.push_back({*id, {words.begin() + 1, words.begin() + 1 + count}, "/"});
    }
  }
  return found;
}

Descriptor watchProcess(int pid) {
  Descriptor queue(kqueue());
  // One that has ended cannot be watched, so the queue is made readable by hand.
  const bool watched = addEvent(queue, pid, EVFILT_PROC, NOTE_EXIT) ||
                       (errno == ESRCH && addEvent(queue, 0, EVFILT_USER, NOTE_TRIGGER));
  return watched ? std::move(queue) : Descriptor();
}

Descriptor watchProcess(ProcessId process) {
  Descriptor watch = watchProcess(process.pid);
  return isStill(process) ? std::move(watch) : Descriptor();
}

bool signalProcess(ProcessId process, int signal) {
  return isStill(process) && kill(process.pid, signal) == 0;
}

// Only launchd inherits orphans.
void reapIfChild(ProcessId /*process*/) {}

std::vector<ProcessId> childrenOf(int pid) {
  std::vector<int> children = otherProcesses(PROC_PPID_ONLY, pid);
  for (const int other : pid == getpid() && adoptedMark ? marked(*adoptedMark) : std::vector<int>()) {
    if (const auto info = infoOf(other); info && info->pbi_ppid == 1) {
      children.push_back(other);
    }
  }
  std::vector<ProcessId> found;
  for (const int child : children) {
    if (const auto process = identify(child)) {
      found.push_back(*process);
    }
  }
  return found;
}

std::vector<int> processesWith(const std::string& variable) {
  std::string block(static_cast<std::size_t>(sysconf(_SC_ARG_MAX)), '\0');
  std::vector<int> found = otherProcesses();
  std::erase_if(found, [&](int pid) {
    std::array name{CTL_KERN, KERN_PROCARGS2, pid};
    std::size_t size = block.size();
    return sysctl(name.data(), name.size(), block.data(), &size, nullptr, 0) != 0 ||
           !std::string_view(block.data(), size).contains('\0' + variable + '\0');
  });
  return found;
}

std::optional<int> holderOfDeleted(const Path& /*file*/) {
  return std::nullopt;
}

std::optional<Command> commandOf(int /*pid*/) {
  return std::nullopt;
}

bool isOpenSomewhere(const std::string& prefix) {
  return std::ranges::any_of(otherProcesses(), [&](int pid) {
    return std::ranges::any_of(descriptorsOf(pid), [&](const proc_fdinfo& descriptor) {
      vnode_fdinfowithpath file{};
      return proc_pidfdinfo(pid, descriptor.proc_fd, PROC_PIDFDVNODEPATHINFO, &file, sizeof file) > 0 &&
             std::string_view(file.pvip.vip_path).starts_with(prefix);
    });
  });
}

bool holdMore(const std::vector<ProcessId>& processes, std::uint64_t bytes) {
  std::uint64_t held = 0;
  for (const ProcessId process : processes) {
    held += usageOf(process.pid).ri_phys_footprint;
  }
  return held > bytes;
}

// A process cannot choose its rank for when memory runs out, and there are no cgroups.
void sacrificeSelf() {}

void unshieldSelf() {}

std::uint64_t outOfMemoryKills() {
  return 0;
}

Command inMemoryScope(Command command, std::string_view /*slice*/) {
  return command;
}

std::pair<double, double> cpuTicks() {
  const auto load = hostStatistics<host_cpu_load_info>(HOST_CPU_LOAD_INFO);
  return {load.cpu_ticks[CPU_STATE_IDLE],
          std::accumulate(load.cpu_ticks, load.cpu_ticks + CPU_STATE_MAX, 0.0)};
}

std::pair<double, double> availableMemory() {
  const auto pages = hostStatistics<vm_statistics>(HOST_VM_INFO);
  return {pages.free_count + pages.inactive_count, sysconf(_SC_PHYS_PAGES)};
}

void adoptOrphans(TreeMark mark) {
  adoptedMark = mark;
}

bool hasHiddenOrphans() {
  return adoptedMark && !marked(*adoptedMark).empty();
}

// There is no such request. The daemon ends the tree of a dead keeper by its mark.
void dieWithParent() {}

void markSelf(TreeMark mark, Environment& environment) {
  environment[markVariable] = std::to_string(std::to_underlying(mark));
}

bool killMarked(TreeMark mark) {
  return std::ranges::count_if(marked(mark), [](int pid) { return kill(pid, SIGKILL) == 0; }) > 0;
}

bool tryLock(int fd) {
  return flock(fd, LOCK_EX | LOCK_NB) == 0;
}

// The two kinds of lock see each other here.
bool isLocked(int fd) {
  struct flock lock{.l_type = F_WRLCK, .l_whence = SEEK_SET};
  return fcntl(fd, F_GETLK, &lock) != 0 || lock.l_type != F_UNLCK;
}

// Shared memory cannot be read as a file, so this one is on a disk. It loses its name while it is empty.
Result<Descriptor> memoryFile(std::string_view content) {
  std::error_code ignored;
  std::string name = fs::temp_directory_path(ignored) / "t3-XXXXXX";
  Descriptor file(mkostemp(name.data(), O_CLOEXEC));
  if (!file || unlink(name.c_str()) != 0) {
    return systemFailure("Cannot make a temporary file");
  }
  T3_TRY(writeAll(file.get(), content));
  lseek(file.get(), 0, SEEK_SET);
  return file;
}

Path shortPathTo(const Descriptor& folder) {
  struct stat status{};
  fstat(folder.get(), &status);
  return fmt::format("/.vol/{}/{}", status.st_dev, status.st_ino);
}

bool isOpenForWriting(const std::string& /*path*/) {
  return false;
}

bool exchangeNames(const std::string& one, const std::string& other) {
  return renamex_np(one.c_str(), other.c_str(), RENAME_SWAP) == 0;
}

bool renameIfAbsent(const std::string& from, const std::string& to) {
  return renamex_np(from.c_str(), to.c_str(), RENAME_EXCL) == 0;
}

void startWriteBack(int /*file*/) {}

bool cloneFile(const std::string& from, const std::string& to) {
  return clonefile(from.c_str(), to.c_str(), CLONE_NOFOLLOW) == 0;
}

timespec modifiedAt(const struct stat& status) {
  return status.st_mtimespec;
}

timespec changedAt(const struct stat& status) {
  return status.st_ctimespec;
}

int openForLookups(int parent, const std::string& name) {
  return openat(parent, name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

short peerHangUp() {
  return POLLHUP;
}

bool openPipe(std::array<int, 2>& ends) {
  return pipe(ends.data()) == 0 && std::ranges::all_of(ends, closeOnExec);
}

bool openSocketPair(std::array<int, 2>& ends) {
  return socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) == 0 && std::ranges::all_of(ends, closeOnExec);
}

Descriptor openLocalSocket() {
  Descriptor made(socket(AF_UNIX, SOCK_STREAM, 0));
  return closeOnExec(made.get()) && fcntl(made.get(), F_SETFL, O_NONBLOCK) == 0 ? std::move(made)
                                                                                : Descriptor();
}

char** ownVariables() {
  return *_NSGetEnviron();
}

Descriptor receiveSignals(const sigset_t& signals) {
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  Descriptor queue(kqueue());
  for (int signal = 1; signal < NSIG; ++signal) {
    if (sigismember(&signals, signal) != 0 && !addEvent(queue, signal, EVFILT_SIGNAL, 0)) {
      return {};
    }
  }
  return queue;
}

std::optional<int> nextSignal(const Descriptor& signals) {
  struct kevent event{};
  const timespec noWait{};
  return kevent(signals.get(), nullptr, 0, &event, 1, &noWait) > 0
             ? std::optional(static_cast<int>(event.ident))
             : std::nullopt;
}

int addChangeFolder(posix_spawn_file_actions_t& actions, const Path& folder) {
  return posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());
}

int addCloseFrom(posix_spawn_file_actions_t& /*actions*/, posix_spawnattr_t& attributes, int /*first*/) {
  short flags = 0;
  posix_spawnattr_getflags(&attributes, &flags);
  return posix_spawnattr_setflags(&attributes, static_cast<short>(flags | POSIX_SPAWN_CLOEXEC_DEFAULT));
}

void closeOnExecFrom(int first) {
  for (const proc_fdinfo& descriptor : descriptorsOf(getpid())) {
    if (descriptor.proc_fd >= first) {
      closeOnExec(descriptor.proc_fd);
    }
  }
}

Descriptor watchClock() {
  int fd = -1;
  int token = 0;
  notify_register_file_descriptor("com.apple.system.clock_set", &fd, 0, &token);
  notify_register_file_descriptor("com.apple.system.powermanagement.SystemPowerState", &fd, NOTIFY_REUSE,
                                  &token);
  fcntl(fd, F_SETFL, O_NONBLOCK);
  return Descriptor(fd);
}

void clearClockChange(int watch) {
  std::array<int, 64> tokens{};
  std::ignore = read(watch, tokens.data(), sizeof tokens);
}

void leaveNoCoreFile() {
  const rlimit none{};
  setrlimit(RLIMIT_CORE, &none);
}

// There are none.
void shutOutAbstractSockets() {}

Descriptor openSurvey() {
  return {};
}

std::optional<std::set<int>> listeningPorts(const Descriptor& /*survey*/) {
  return std::nullopt;
}

Result<> forbidPrivilegedFiles() {
  return invalid("macOS has no sandbox.");
}

Descriptor ownMountNamespace() {
  return {};
}

bool mountIn(const Descriptor& /*mountNamespace*/, std::span<const MountStep> /*steps*/) {
  return false;
}

Descriptor watchFolder(const std::string& /*folder*/) {
  return {};
}

// The allocator does that by itself.
void returnFreedMemory() {}

std::string signalName(int signal) {
  if (signal <= 0 || signal >= NSIG) {
    return fmt::format("signal {}", signal);
  }
  std::string name = sys_signame[signal];
  std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::toupper(letter); });
  return "SIG" + name;
}

// Its allocator does that by itself.
void trimHeap() {}

} // namespace t3::process
