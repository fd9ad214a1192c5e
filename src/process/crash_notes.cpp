#include "t3/process/crash_notes.hpp"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <charconv>
#include <climits>
#include <exception>

namespace t3::process {
namespace {

constexpr std::string_view notePrefix = "fatal-";
constexpr std::array crashSignals{SIGSEGV, SIGBUS, SIGABRT, SIGILL, SIGFPE, SIGTRAP};

std::array<struct sigaction, NSIG> actionsBeforeWatch;
thread_local std::atomic<const Path*> watchedFolder = nullptr;
thread_local std::atomic<std::uint64_t> watchedNumber = 0;

/// It allocates nothing, so a signal handler may call it. Empty if the path is too long.
std::array<char, PATH_MAX> notePath(const Path& folder, std::uint64_t number) {
  constexpr std::size_t roomForName = 32;
  std::array<char, PATH_MAX> path{};
  if (folder.native().size() + roomForName < path.size()) {
    char* end = std::ranges::copy(folder.native(), path.data()).out;
    *end++ = '/';
    end = std::ranges::copy(notePrefix, end).out;
    std::to_chars(end, &path.back(), number);
  }
  return path;
}

void writeNote(const Path& folder, std::uint64_t number) {
  const Descriptor note(open(notePath(folder, number).data(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
}

void onCrash(int signal) {
  if (const Path* folder = watchedFolder) {
    writeNote(*folder, watchedNumber);
  }
  sigaction(signal, &actionsBeforeWatch[static_cast<std::size_t>(signal)], nullptr);
  raise(signal);
}

bool handleCrashes() {
  struct sigaction action{};
  action.sa_handler = onCrash;
  for (const int signal : crashSignals) {
    sigaction(signal, &action, &actionsBeforeWatch.at(static_cast<std::size_t>(signal)));
  }
  return true;
}

} // namespace

std::set<std::uint64_t> crashNotesIn(const Path& folder) {
  std::set<std::uint64_t> numbers;
  for (const Path& entry : listFolder(folder)) {
    if (const std::string name = entry.filename(); name.starts_with(notePrefix)) {
      numbers.insert(std::strtoull(&name[notePrefix.size()], nullptr, 10));
    }
  }
  return numbers;
}

CrashWatch::CrashWatch(const Path& folder, std::uint64_t number) {
  [[maybe_unused]] static const bool handled = handleCrashes();
  watchedNumber.store(number, std::memory_order_relaxed);
  watchedFolder.store(&folder, std::memory_order_release);
}

CrashWatch::~CrashWatch() {
  if (std::uncaught_exceptions() > 0) {
    writeNote(*watchedFolder, watchedNumber);
  }
  watchedFolder.store(nullptr, std::memory_order_release);
}

CrashNote::CrashNote(Path folder, std::uint64_t number) : folder_(std::move(folder)), number_(number) {
  writeNote(folder_, number_);
}

CrashNote::~CrashNote() {
  if (std::uncaught_exceptions() == 0) {
    unlink(notePath(folder_, number_).data());
  }
}

} // namespace t3::process
