#include "system.hpp"

#include "t3/base/ranges.hpp"
#include "t3/base/text.hpp"
#include "t3/process/clock.hpp"
#include "t3/process/heap.hpp"
#include "t3/process/platform.hpp"

#include <dirent.h>
#include <linux/fs.h>
#include <malloc.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <limits>
#include <numeric>

namespace t3::process {
namespace {

// A tree's mark is a huge, random value of a resource limit that Linux stores, hands down and shows
// to other processes, but does not enforce.
constexpr auto markLimit = RLIMIT_LOCKS;

/// The words of a text as numbers, with 0 for each that is not one.
std::vector<std::uint64_t> numbersIn(std::string_view text) {
  return mapped(linesIn(text, ' '), [](auto word) { return leadingNumber<std::uint64_t>(word).value_or(0); });
}

std::vector<int> numberedEntries(const std::string& folder) {
  std::vector<int> numbers;
  if (DIR* listing = opendir(folder.c_str())) {
    while (const dirent* entry = readdir(listing)) {
      if (const auto number = leadingNumber<int>(entry->d_name)) {
        numbers.push_back(*number);
      }
    }
    closedir(listing);
  }
  return numbers;
}

std::string processFile(int pid, std::string_view name) {
  return readFile(fmt::format("/proc/{}/{}", pid, name), 4U << 20U).value_or("");
}

struct Stat {
  ProcessId id;
  int parent = 0;
};

std::optional<Stat> statOf(int pid) {
  // The program's name comes first, in brackets, and may hold any character.
  const std::string text = processFile(pid, "stat");
  const auto fields = numbersIn(std::string_view(text).substr(text.rfind(')') + 1));
  constexpr std::size_t parentField = 2;
  constexpr std::size_t startTimeField = 20;
  if (fields.size() <= startTimeField) {
    return std::nullopt;
  }
  return Stat{{pid, fields[startTimeField]}, static_cast<int>(fields[parentField])};
}

/// Every process, on a kernel that was built without lists of children.
std::vector<int> possibleChildren(int pid) {
  static const bool listed = pathExists("/proc/thread-self/children");
  if (!listed) {
    return numberedEntries("/proc");
  }
  std::vector<int> children;
  for (const int thread : numberedEntries(fmt::format("/proc/{}/task", pid))) {
    for (const auto child : numbersIn(processFile(pid, fmt::format("task/{}/children", thread)))) {
      children.push_back(static_cast<int>(child));
    }
  }
  return children;
}

std::vector<int> otherProcesses() {
  std::vector<int> all = numberedEntries("/proc");
  std::erase(all, getpid());
  return all;
}

bool signalWatched(const Descriptor& watch, int signal) {
  return syscall(SYS_pidfd_send_signal, watch.get(), signal, nullptr, 0) == 0;
}

bool hasMark(int pid, TreeMark mark) {
  rlimit limit{};
  return prlimit(pid, markLimit, nullptr, &limit) == 0 && limit.rlim_cur == std::to_underlying(mark);
}

/// The number after a name at the start of a line, or 0.
std::uint64_t counterIn(const std::string& text, std::string_view name) {
  const std::size_t at = ("\n" + text).find(fmt::format("\n{}", name));
  return at == std::string::npos ? 0 : std::strtoull(&text[at + name.size()], nullptr, 10);
}

std::string systemFile(std::string_view name) {
  return readFile(fmt::format("/proc/{}", name), 16U << 20U).value_or("");
}

void setOwnScore(std::string_view score) {
  const Descriptor file(open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC));
  std::ignore = writeAll(file.get(), score);
}

struct flock wholeFile() {
  return {.l_type = F_WRLCK, .l_whence = SEEK_SET};
}

Path readOwnProgram() noexcept {
  std::error_code ignored;
  std::string path = fs::read_symlink("/proc/self/exe", ignored);
  constexpr std::string_view deleted = " (deleted)";
  if (path.ends_with(deleted) && !pathExists(path)) {
    path.resize(path.size() - deleted.size());
  }
  return path;
}

// Read before main, because the link follows the file when an upgrade moves it aside.
const Path programAtStart = readOwnProgram();

} // namespace

Path ownProgram() {
  return programAtStart;
}

std::uint64_t residentBytes(int pid) {
  const auto pages = numbersIn(processFile(pid, "statm"));
  return pages.size() > 1 ? pages[1] * static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE)) : 0;
}

std::optional<ProcessId> identify(int pid) {
  const auto stat = statOf(pid);
  return stat ? std::optional(stat->id) : std::nullopt;
}

Liveness livenessOf(int pid) {
  const std::string status = processFile(pid, "status");
  const auto field = [&](std::string_view name) {
    const std::size_t at = status.find(name);
    return at == std::string::npos ? "" : &status[at + name.size()];
  };
  const char state = *field("\nState:\t");
  const bool killed = (std::strtoull(field("\nShdPnd:\t"), nullptr, 16) & (1U << (SIGKILL - 1U))) != 0;
  if (killed || state == 'Z' || state == 'X') {
    return Liveness::Ending;
  }
  return state == 'T' || state == 't' ? Liveness::Suspended : Liveness::Running;
}

std::vector<Invocation> invocations() {
  std::vector<Invocation> found;
  for (const int pid : otherProcesses()) {
    const auto id = identify(pid);
    if (const std::string line = processFile(pid, "cmdline"); id && line.ends_with('\0')) {
      const auto words = split(std::string_view(line).substr(0, line.size() - 1), '\0');
      found.push_back({*id, {words.begin(), words.end()}, fmt::format("/proc/{}/root", pid)});
    }
  }
  return found;
}

Descriptor watchProcess(int pid) {
  return Descriptor(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
}

Descriptor watchProcess(ProcessId process) {
  Descriptor watch = watchProcess(process.pid);
  const auto current = identify(process.pid);
  return current && current->startTime == process.startTime ? std::move(watch) : Descriptor();
}

bool signalProcess(ProcessId process, int signal) {
  return signalWatched(watchProcess(process), signal);
}

void reapIfChild(ProcessId process) {
  siginfo_t ignored{};
  waitid(P_PIDFD, static_cast<id_t>(watchProcess(process).get()), &ignored, WEXITED | WNOHANG);
}

std::vector<ProcessId> childrenOf(int pid) {
  std::vector<ProcessId> found;
  for (const int candidate : possibleChildren(pid)) {
    if (const auto stat = statOf(candidate); stat && stat->parent == pid) {
      found.push_back(stat->id);
    }
  }
  return found;
}

std::vector<int> processesWith(const std::string& variable) {
  std::vector<int> found = otherProcesses();
  std::erase_if(
      found, [&](int pid) { return !('\0' + processFile(pid, "environ")).contains('\0' + variable + '\0'); });
  return found;
}

bool isOpenSomewhere(const std::string& prefix) {
  return std::ranges::any_of(otherProcesses(), [&](int pid) {
    return std::ranges::any_of(numberedEntries(fmt::format("/proc/{}/fd", pid)), [&](int fd) {
      std::error_code ignored;
      return fs::read_symlink(fmt::format("/proc/{}/fd/{}", pid, fd), ignored).string().starts_with(prefix);
    });
  });
}

std::optional<int> holderOfDeleted(const Path& file) {
  std::error_code ignored;
  const std::string name = fs::weakly_canonical(file, ignored).string() + " (deleted)";
  const std::string locks = systemFile("locks");
  for (const std::string_view line : linesIn(locks)) {
    constexpr std::string_view label = " WRITE ";
    const auto pid = line.contains("POSIX") && line.contains(label)
                         ? leadingNumber<int>(trim(line.substr(line.find(label) + label.size()))).value_or(0)
                         : 0;
    for (const int fd :
         pid > 0 && pid != getpid() ? numberedEntries(fmt::format("/proc/{}/fd", pid)) : std::vector<int>()) {
      if (fs::read_symlink(fmt::format("/proc/{}/fd/{}", pid, fd), ignored) == name) {
        return pid;
      }
    }
  }
  return std::nullopt;
}

std::optional<Command> commandOf(int pid) {
  std::error_code problem;
  Command command{.cwd = fs::read_symlink(fmt::format("/proc/{}/cwd", pid), problem)};
  const std::string line = processFile(pid, "cmdline");
  if (problem || !line.ends_with('\0')) {
    return std::nullopt;
  }
  const auto words = split(std::string_view(line).substr(0, line.size() - 1), '\0');
  command.argv.assign(words.begin(), words.end());
  command.environment = environmentOf(split(processFile(pid, "environ"), '\0'));
  return command;
}

bool holdMore(const std::vector<ProcessId>& processes, std::uint64_t bytes) {
  const auto exceeds = [&](bool exactly) {
    std::uint64_t kibibytes = 0;
    for (const ProcessId process : processes) {
      const std::string shares = exactly ? processFile(process.pid, "smaps_rollup") : "";
      const std::string status = shares.empty() ? processFile(process.pid, "status") : "";
      kibibytes += counterIn(shares, "Pss_Anon:") + counterIn(shares, "Pss_Shmem:") +
                   counterIn(status, "RssAnon:") + counterIn(status, "RssShmem:");
    }
    return kibibytes << 10U > bytes;
  };
  // The cheap sum counts a page once for each process that shares it.
  return exceeds(false) && exceeds(true);
}

void sacrificeSelf() {
  setOwnScore("800");
}

void unshieldSelf() {
  if (processFile(getpid(), "oom_score_adj").starts_with('-')) {
    setOwnScore("0");
  }
}

std::uint64_t outOfMemoryKills() {
  return counterIn(systemFile("vmstat"), "oom_kill ");
}

std::pair<double, double> cpuTicks() {
  const std::string text = systemFile("stat");
  // After "cpu" and an empty word: user, nice, system, idle, iowait, irq, softirq and steal.
  std::vector<std::uint64_t> ticks = numbersIn(std::string_view(text).substr(0, text.find('\n')));
  ticks.resize(10);
  return {static_cast<double>(ticks[5] + ticks[6]), std::accumulate(ticks.begin(), ticks.end(), 0.0)};
}

std::pair<double, double> availableMemory() {
  const std::string text = systemFile("meminfo");
  return {counterIn(text, "MemAvailable:"), counterIn(text, "MemTotal:")};
}

Command inMemoryScope(Command command, std::string_view slice) {
  const auto runtime = command.environment.find("XDG_RUNTIME_DIR");
  if (command.memory.maxBytes == 0 || runtime == command.environment.end() ||
      !pathExists(runtime->second + "/systemd/private")) {
    return command;
  }
  if (const auto program = findProgram("systemd-run", command.environment)) {
    command.argv.insert(
        command.argv.begin(),
        {program->string(), "--user", "--scope", "--quiet", "--collect", fmt::format("--slice={}", slice),
         fmt::format("--property=MemoryMax={}", command.memory.maxBytes), "--property=MemorySwapMax=0",
         "--property=TimeoutStopSec=10s", "--property=Delegate=yes", "--"});
  }
  return command;
}

void adoptOrphans(TreeMark /*mark*/) {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
}

bool hasHiddenOrphans() {
  return false;
}

void dieWithParent() {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
}

void markSelf(TreeMark mark, Environment& /*environment*/) {
  if (rlimit limit{}; getrlimit(markLimit, &limit) == 0) {
    limit.rlim_cur = std::to_underlying(mark);
    setrlimit(markLimit, &limit);
  }
}

bool killMarked(TreeMark mark) {
  bool anyRunning = false;
  for (const int pid : otherProcesses()) {
    if (!hasMark(pid, mark)) {
      continue;
    }
    // Asked again with the process pinned, in case its id was reused in between.
    const Descriptor watch = watchProcess(pid);
    pollfd ended{watch.get(), POLLIN, 0};
    if (hasMark(pid, mark) && poll(&ended, 1, 0) == 0 && signalWatched(watch, SIGKILL)) {
      anyRunning = true;
    }
  }
  return anyRunning;
}

bool tryLock(int fd) {
  auto lock = wholeFile();
  return fcntl(fd, F_OFD_SETLK, &lock) == 0;
}

bool isLocked(int fd) {
  auto lock = wholeFile();
  return fcntl(fd, F_OFD_GETLK, &lock) != 0 || lock.l_type != F_UNLCK;
}

Result<Descriptor> memoryFile(std::string_view content) {
  Descriptor file(memfd_create("t3", MFD_CLOEXEC));
  if (!file) {
    return systemFailure("Cannot make a file in memory");
  }
  T3_TRY(writeAll(file.get(), content));
  lseek(file.get(), 0, SEEK_SET);
  return file;
}

Path shortPathTo(const Descriptor& folder) {
  return fmt::format("/proc/self/fd/{}", folder.get());
}

bool isOpenForWriting(const std::string& path) {
  if (struct stat status{}; lstat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) {
    return false;
  }
  const Descriptor file(open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  // The kernel refuses a read lease on such a file. It signals a writer's coming, so that signal is a
  // harmless one.
  return fcntl(file.get(), F_SETSIG, SIGURG) == 0 &&
         (fcntl(file.get(), F_SETLEASE, F_RDLCK) == 0 ? fcntl(file.get(), F_GETLEASE) != F_RDLCK
                                                      : errno == EAGAIN);
}

bool exchangeNames(const std::string& one, const std::string& other) {
  return renameat2(AT_FDCWD, one.c_str(), AT_FDCWD, other.c_str(), RENAME_EXCHANGE) == 0;
}

bool renameIfAbsent(const std::string& from, const std::string& to) {
  return renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0;
}

void startWriteBack(int file) {
  sync_file_range(file, 0, 0, SYNC_FILE_RANGE_WRITE);
}

bool cloneFile(const std::string& from, const std::string& to) {
  const Descriptor original(open(from.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  struct stat status{};
  if (!original || fstat(original.get(), &status) != 0) {
    return false;
  }
  const Descriptor copy(open(to.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR));
  const bool cloned = copy && ioctl(copy.get(), FICLONE, original.get()) == 0 &&
                      fchmod(copy.get(), status.st_mode & ACCESSPERMS) == 0;
  if (copy && !cloned) {
    unlink(to.c_str());
  }
  return cloned;
}

timespec modifiedAt(const struct stat& status) {
  return status.st_mtim;
}

timespec changedAt(const struct stat& status) {
  return status.st_ctim;
}

int openForLookups(int parent, const std::string& name) {
  return openat(parent, name.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

short peerHangUp() {
  return POLLRDHUP;
}

bool openPipe(std::array<int, 2>& ends) {
  return pipe2(ends.data(), O_CLOEXEC) == 0;
}

bool openSocketPair(std::array<int, 2>& ends) {
  return socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0;
}

Descriptor openLocalSocket() {
  return Descriptor(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
}

char** ownVariables() {
  return environ;
}

Descriptor receiveSignals(const sigset_t& signals) {
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  return Descriptor(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
}

std::optional<int> nextSignal(const Descriptor& signals) {
  signalfd_siginfo info{};
  return read(signals.get(), &info, sizeof info) > 0 ? std::optional(static_cast<int>(info.ssi_signo))
                                                     : std::nullopt;
}

int addChangeFolder(posix_spawn_file_actions_t& actions, const Path& folder) {
  return posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());
}

int addCloseFrom(posix_spawn_file_actions_t& actions, posix_spawnattr_t& /*attributes*/, int first) {
  return posix_spawn_file_actions_addclosefrom_np(&actions, first);
}

void closeOnExecFrom(int first) {
  for (const int fd : numberedEntries("/proc/self/fd")) {
    if (fd >= first) {
      fcntl(fd, F_SETFD, FD_CLOEXEC);
    }
  }
}

Descriptor watchClock() {
  Descriptor watch(timerfd_create(CLOCK_REALTIME, TFD_NONBLOCK | TFD_CLOEXEC));
  clearClockChange(watch.get());
  return watch;
}

// The timer never expires; it is there to be cancelled.
void clearClockChange(int watch) {
  std::uint64_t ignored = 0;
  std::ignore = read(watch, &ignored, sizeof ignored);
  const itimerspec never{.it_interval = {},
                         .it_value = {.tv_sec = std::numeric_limits<time_t>::max(), .tv_nsec = 0}};
  timerfd_settime(watch, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET, &never, nullptr);
}

void leaveNoCoreFile() {
  prctl(PR_SET_DUMPABLE, 0);
}

// Not inotify, of which a user has only 128 instances.
Descriptor watchFolder(const std::string& folder) {
  static const Descriptor watched(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  fcntl(watched.get(), F_NOTIFY, DN_CREATE | DN_DELETE | DN_RENAME | DN_MODIFY | DN_MULTISHOT);
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGIO);
  return Descriptor(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
}

void returnFreedMemory() {
  mallopt(M_MMAP_THRESHOLD, 64 * 1024);
  mallopt(M_TOP_PAD, 0);
}

std::string signalName(int signal) {
  const char* name = sigabbrev_np(signal);
  return name != nullptr ? fmt::format("SIG{}", name) : fmt::format("signal {}", signal);
}

void trimHeap() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

} // namespace t3::process
