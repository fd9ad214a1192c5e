#pragma once

#include "backend.hpp"

#include "t3/process/command.hpp"

#include <chrono>
#include <string>
#include <thread>

namespace t3::git {

inline constexpr Duration localTimeout = std::chrono::minutes(1);

/// Runs `git` in one folder, with no way to prompt. Unless a method says otherwise, an exit code other than 0
/// is an error.
struct Runner {
  Path folder;
  /// Each is "name=value", and overrides the user's configuration.
  Names settings;
  /// What goes before each command's name.
  Names options;
  process::Environment variables;
  /// Filters may download, and hooks may build.
  Duration timeout = std::chrono::minutes(30);
  /// Output that fills this is TooLarge. It holds the index of a few million files.
  std::size_t maxOutputBytes = 512U << 20U;

  /// Exit codes up to `highestCode` are no error.
  [[nodiscard]] Result<process::Finished> finish(const Names& arguments, const std::string& input,
                                                 int highestCode) const;
  [[nodiscard]] Result<> run(const Names& arguments, const std::string& input = {}) const;
  /// The output, less the last line end.
  [[nodiscard]] Result<std::string> text(const Names& arguments, const std::string& input = {}) const;
  [[nodiscard]] Result<std::string> bytes(const Names& arguments, const std::string& input = {}) const;
  /// For output whose parts end with NUL.
  [[nodiscard]] Result<Names> fields(const Names& arguments, const std::string& input = {}) const;
  /// For commands that exit with 1 to say "no" or "there is none".
  [[nodiscard]] Result<OptionalName> lookUp(const Names& arguments, const std::string& input = {}) const;
  [[nodiscard]] Result<OptionalName> commitOf(const std::string& revision) const;
  [[nodiscard]] Result<bool> isAncestor(const std::string& older, const std::string& newer) const;
  /// The checkout's own git folder.
  [[nodiscard]] Result<Path> gitDir() const;

  [[nodiscard]] Runner with(const Names& more) const;
  /// For work that the user's tools are not to notice: no hook or file monitor runs, and no reflog is
  /// started.
  [[nodiscard]] Runner quiet() const;
  /// Works on another index, which is whole and plain whatever the configuration says.
  [[nodiscard]] Runner onIndex(const Path& index) const;
  /// What it writes is on the disk when it ends.
  [[nodiscard]] Runner synced() const;
  /// Writes files on several cores, unless the user chose how many.
  [[nodiscard]] Runner inParallel() const;
};

/// What git and its hooks get.
process::Environment gitEnvironment();

/// What git's words say of a failure. Several can hold at once.
enum class Fault : unsigned {
  /// It gave some reason, and was not merely killed or too slow.
  Explained = 1,
  /// Another git process was in its way.
  Contended = 2,
  NotARepository = 4,
  NoSuchRemoteRef = 8,
  AlreadyExists = 16,
  PushRejected = 32,
  DiskFull = 64,
};

inline bool isFault(const Error& error, Fault fault) {
  return (error.detail & std::to_underlying(fault)) != 0;
}

/// What a failed command said, on one line and without credentials.
std::unexpected<Error> gitFailure(const process::Finished& finished);

/// A commit of t3d's own, which no ref points at yet.
Result<std::string> commitTree(Runner git, const std::string& tree, const Names& parents,
                               const std::string& message);

/// Repeats a step that is safe to repeat, for about three seconds, while other git processes hold locks.
template <class Step>
auto patiently(const Step& step) {
  auto result = step();
  for (Duration pause(50); !result && isFault(result.error(), Fault::Contended) && pause.count() <= 1600;
       pause *= 2) {
    std::this_thread::sleep_for(pause);
    result = step();
  }
  return result;
}

} // namespace t3::git
