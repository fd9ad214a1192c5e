// Times the git module against the `git` program, and prints rows of the benchmark's table.
// docs/performance.md explains the method.

#include "t3/base/text.hpp"
#include "t3/git/snapshots.hpp"
#include "t3/process/command.hpp"

#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <fstream>
#include <functional>
#include <random>
#include <stdexcept>

namespace t3 {
namespace {

namespace fs = std::filesystem;
using Arguments = std::vector<std::string>;

constexpr int filesPerFolder = 50;
constexpr int changedFiles = 50;

template <class T>
T must(Result<T> result) {
  if (!result) {
    throw std::runtime_error(result.error().message);
  }
  if constexpr (!std::is_void_v<T>) {
    return std::move(*result);
  }
}

std::string runGit(const Path& folder, Arguments arguments, const Path& index = {}) {
  arguments.insert(arguments.begin(), "git");
  process::Command command{.argv = arguments, .cwd = folder, .environment = process::currentEnvironment()};
  if (!index.empty()) {
    command.environment["GIT_INDEX_FILE"] = index.string();
  }
  const auto finished = must(process::run(command, {.timeout = std::chrono::minutes(10)}));
  if (!finished.status.succeeded()) {
    throw std::runtime_error(finished.errors);
  }
  return std::string(trim(finished.output));
}

/// Gives the file 2 KB of text that no other has had.
void rewrite(const Path& top, int number) {
  static std::minstd_rand random;
  const int folder = number / filesPerFolder;
  const Path file = top / fmt::format("part{}/folder{}/file{}.txt", folder / 20, folder, number);
  fs::create_directories(file.parent_path());
  std::ofstream stream(file);
  for (int line = 0; line < 64; ++line) {
    stream << "const value = f(" << 1'000'000'000'000 + random() << ");\n";
  }
}

/// Of this process and its children.
double cpuMilliseconds() {
  double total = 0;
  for (const int who : {RUSAGE_SELF, RUSAGE_CHILDREN}) {
    rusage usage{};
    getrusage(who, &usage);
    for (const timeval& time : {usage.ru_utime, usage.ru_stime}) {
      total += (static_cast<double>(time.tv_sec) * 1e3) + (static_cast<double>(time.tv_usec) / 1e3);
    }
  }
  return total;
}

struct Samples {
  std::vector<double> wall;
  std::vector<double> cpu;

  void time(const std::function<void()>& work) {
    const double cpuStart = cpuMilliseconds();
    const auto start = std::chrono::steady_clock::now();
    work();
    wall.push_back(
        std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
    cpu.push_back(cpuMilliseconds() - cpuStart);
  }
};

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

struct Comparison {
  std::string name;
  double target = 1;
  int rounds = 0;
  /// Before each side's turn, and not timed.
  std::function<void()> prepare;
  std::function<void()> ours;
  std::function<void()> theirs;
};

void compare(const Comparison& comparison) {
  Samples ours;
  Samples theirs;
  std::vector<double> ratios;
  for (int round = 0; round < comparison.rounds; ++round) {
    for (const bool isOurs : {round % 2 == 0, round % 2 != 0}) {
      comparison.prepare();
      sync();
      (isOurs ? ours : theirs).time(isOurs ? comparison.ours : comparison.theirs);
    }
    ratios.push_back(ours.wall.back() / theirs.wall.back());
  }
  fmt::print(
      "| {} | {:.2f} × git | {:.2f} to {:.2f} | {} | Target {:.1f}; {:.0f} ms against {:.0f}, CPU {:.0f} ms "
      "against {:.0f} |\n",
      comparison.name, median(ratios), std::ranges::min(ratios), std::ranges::max(ratios), ratios.size(),
      comparison.target, median(ours.wall), median(theirs.wall), median(ours.cpu), median(theirs.cpu));
}

void worktrees(const Path& repository, int files) {
  const std::string commit = runGit(repository, {"rev-parse", "HEAD"});
  int made = 0;
  const auto branch = [&] { return fmt::format("tree{}", made); };
  const auto path = [&] { return repository.parent_path() / branch(); };
  compare(
      {.name = fmt::format("Worktree, {} files", files),
       .target = 1.1,
       .rounds = 7,
       // Earlier worktrees stay, since ext4 is slow to make files where some were just deleted.
       .prepare = [&] { ++made; },
       .ours =
           [&] {
             must(git::createWorktree(repository, {.path = path(), .branch = branch(), .commit = commit}));
           },
       .theirs =
           [&] { runGit(repository, {"worktree", "add", "-q", "-b", branch(), path().string(), commit}); }});
}

void checkpoints(const Path& repository, int files) {
  const Path index = repository.parent_path() / "index";
  const auto byGit = [&] {
    fs::copy_file(repository / ".git/index", index, fs::copy_options::overwrite_existing);
    runGit(repository, {"add", "-A"}, index);
    const std::string tree = runGit(repository, {"write-tree"}, index);
    runGit(repository,
           {"update-ref", "refs/t3/git", runGit(repository, {"commit-tree", "-p", "HEAD", "-m", "x", tree})});
  };
  const auto byModule = [&] {
    must(git::keepSnapshot(repository, must(git::capture(repository)).commit, "refs/t3/module"));
  };
  const auto edit = [&] {
    // Each is in another folder, and the last is untracked.
    for (int number = 1; number <= changedFiles; ++number) {
      rewrite(repository, number * (files / changedFiles));
    }
  };
  compare({.name = fmt::format("Checkpoint, {} of {} files changed", changedFiles, files),
           .target = 1.0,
           .rounds = 21,
           .prepare = edit,
           .ours = byModule,
           .theirs = byGit});
  byModule();
  byGit();
  runGit(repository, {"diff", "--exit-code", "refs/t3/git", "refs/t3/module"});
}

void measure(const Path& folder, int files) {
  setenv("HOME", folder.c_str(), 1);
  unsetenv("XDG_CONFIG_HOME");
  setenv("GIT_CONFIG_NOSYSTEM", "1", 1);
  must(replaceFile(folder / ".gitconfig",
                   "[user]\nname = bench\nemail = bench@example.invalid\n[gc]\nauto = 0\n"));
  const Path repository = folder / "repo";
  for (int number = 0; number < files; ++number) {
    rewrite(repository, number);
  }
  // git would read again any file that is as new as the index, to the second.
  sleep(1);
  for (const Arguments& step :
       {Arguments{"init", "-q"}, {"add", "-A"}, {"commit", "-qm", "x"}, {"gc", "-q"}}) {
    runGit(repository, step);
  }
  checkpoints(repository, files);
  worktrees(repository, files);
}

} // namespace
} // namespace t3

int main(int count, char** arguments) {
  const long files = count == 3 ? std::strtol(arguments[2], nullptr, 10) : 0;
  if (files < t3::changedFiles) {
    fmt::print(stderr, "Usage: git_bench EMPTY_FOLDER FILES\n");
    return 2;
  }
  try {
    t3::measure(std::filesystem::absolute(arguments[1]), static_cast<int>(files));
  } catch (const std::exception& problem) {
    fmt::print(stderr, "{}\n", problem.what());
    return 1;
  }
}
