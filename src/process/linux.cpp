#include "linux.hpp"

#include "t3/base/random.hpp"
#include "t3/process/clock.hpp"
#include "t3/process/command.hpp"

#include <dirent.h>
#include <malloc.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <limits>
#include <numeric>
#include <thread>

namespace t3::process {
namespace {

// A tree's mark is a huge, random value of a resource limit that Linux stores, hands down and shows
// to other processes, but does not enforce.
constexpr auto markLimit = RLIMIT_LOCKS;

/// The words of a text as numbers, with 0 for each that is not one.
std::vector<std::uint64_t> numbersIn(std::string_view text) {
  std::vector<std::uint64_t> numbers;
  while (!text.empty()) {
    const std::string_view word = text.substr(0, text.find(' '));
    std::from_chars(word.begin(), word.end(), numbers.emplace_back());
    text.remove_prefix(std::min(word.size() + 1, text.size()));
  }
  return numbers;
}

std::vector<int> numberedEntries(const std::string& folder) {
  std::vector<int> numbers;
  if (DIR* listing = opendir(folder.c_str())) {
    while (const dirent* entry = readdir(listing)) {
      const std::string_view name = entry->d_name;
      if (int number = 0; std::from_chars(name.begin(), name.end(), number).ec == std::errc{}) {
        numbers.push_back(number);
      }
    }
    closedir(listing);
  }
  return numbers;
}

std::string processFile(int pid, std::string_view name) {
  return readFile(fmt::format("/proc/{}/{}", pid, name), 1U << 20U).value_or("");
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

void addChildren(int pid, std::vector<ProcessId>& found) {
  for (const int candidate : possibleChildren(pid)) {
    if (const auto stat = statOf(candidate); stat && stat->parent == pid) {
      found.push_back(stat->id);
    }
  }
}

std::vector<ProcessId> descendantsOf(int pid) {
  std::vector<ProcessId> found;
  addChildren(pid, found);
  for (std::size_t next = 0; next < found.size(); ++next) {
    addChildren(found[next].pid, found);
  }
  return found;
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

/// The ticks that all cores have spent idle, and in all.
std::pair<double, double> cpuTicks() {
  const std::string text = systemFile("stat");
  // After "cpu" and an empty word: user, nice, system, idle, iowait, irq, softirq and steal.
  std::vector<std::uint64_t> ticks = numbersIn(std::string_view(text).substr(0, text.find('\n')));
  ticks.resize(10);
  return {static_cast<double>(ticks[5] + ticks[6]), std::accumulate(ticks.begin(), ticks.end(), 0.0)};
}

struct flock wholeFile() {
  return {.l_type = F_WRLCK, .l_whence = SEEK_SET};
}

Path readOwnProgram() noexcept {
  std::error_code ignored;
  std::string path = std::filesystem::read_symlink("/proc/self/exe", ignored);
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

Descriptor watchProcess(int pid) {
  return Descriptor(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
}

Descriptor watchProcess(ProcessId process) {
  Descriptor watch = watchProcess(process.pid);
  const auto current = identify(process.pid);
  return current && current->startTime == process.startTime ? std::move(watch) : Descriptor();
}

bool signalWatched(const Descriptor& watch, int signal) {
  return syscall(SYS_pidfd_send_signal, watch.get(), signal, nullptr, 0) == 0;
}

void reapWatched(const Descriptor& watch) {
  siginfo_t ignored{};
  waitid(P_PIDFD, static_cast<id_t>(watch.get()), &ignored, WEXITED | WNOHANG);
}

void signalDescendants(int pid, std::initializer_list<int> signals) {
  // List them all first: the children of one that ends move to another parent.
  for (const ProcessId process : descendantsOf(pid)) {
    const Descriptor watch = watchProcess(process);
    for (const int signal : signals) {
      signalWatched(watch, signal);
    }
  }
}

bool descendantsHoldMore(int pid, std::uint64_t bytes) {
  const std::vector<ProcessId> processes = descendantsOf(pid);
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

MachineLoad sampleMachine(Duration period) {
  const auto [idleBefore, allBefore] = cpuTicks();
  std::this_thread::sleep_for(period);
  const auto [idle, all] = cpuTicks();
  const auto memory = [](std::string_view name) {
    return static_cast<double>(counterIn(systemFile("meminfo"), name));
  };
  const auto share = [](double part, double whole) {
    return whole > 0 ? std::clamp(part / whole, 0.0, 1.0) : 1;
  };
  return {std::max(std::thread::hardware_concurrency(), 1U), share(idle - idleBefore, all - allBefore),
          share(memory("MemAvailable:"), memory("MemTotal:"))};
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

void adoptOrphans() {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
}

void dieWithParent() {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
}

TreeMark newTreeMark() {
  std::uint64_t bits = 0;
  std::memcpy(&bits, randomBytes(sizeof bits).data(), sizeof bits);
  return TreeMark{(bits >> 3U) | (1ULL << 61U)};
}

bool isTreeMark(TreeMark mark) {
  return std::to_underlying(mark) >> 61U == 1;
}

void markSelf(TreeMark mark) {
  if (rlimit limit{}; getrlimit(markLimit, &limit) == 0) {
    limit.rlim_cur = std::to_underlying(mark);
    setrlimit(markLimit, &limit);
  }
}

bool killMarked(TreeMark mark) {
  bool anyRunning = false;
  for (const int pid : numberedEntries("/proc")) {
    if (pid == getpid() || !hasMark(pid, mark)) {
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

int addCloseFrom(posix_spawn_file_actions_t& actions, int first) {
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

void returnFreedMemory() {
  mallopt(M_MMAP_THRESHOLD, 64 * 1024);
  mallopt(M_TOP_PAD, 0);
}

std::string signalName(int signal) {
  const char* name = sigabbrev_np(signal);
  return name != nullptr ? fmt::format("SIG{}", name) : fmt::format("signal {}", signal);
}

} // namespace t3::process
