#pragma once

#include "runner.hpp"

namespace t3::git {

/// A new folder that goes, with all that it holds, when this does.
class ScratchFolder {
public:
  /// In the system's folder for such, or else in `otherwise`.
  static Result<ScratchFolder> makeTemporary(const Path& otherwise);

  ScratchFolder(ScratchFolder&& other) noexcept : path_(std::exchange(other.path_, {})) {}
  ScratchFolder& operator=(ScratchFolder&&) = delete;
  ~ScratchFolder() { removeAll(path_); }

  [[nodiscard]] const Path& path() const { return path_; }

private:
  explicit ScratchFolder(Path path) : path_(std::move(path)) {}

  Path path_;
};

struct GitFolders {
  Path own;
  Path shared;
};

/// Nothing unless `top` is the top of a checkout. It starts no process.
std::optional<GitFolders> gitFoldersOf(const Path& top);

/// Runs git in a checkout with an index of its own, so that the user's is neither locked nor changed.
struct Workbench {
  /// Fails unless `top` is the top of a checkout: it never falls back on a repository further up.
  static Result<Workbench> open(const Path& top);

  [[nodiscard]] Path indexFile() const { return scratch.path() / "index"; }
  [[nodiscard]] Runner runner() const;
  [[nodiscard]] Result<std::string> git(const Names& arguments, const std::string& input = {}) const {
    return runner().text(arguments, input);
  }

  Path top;
  Path gitDir;
  Path commonDir;
  ScratchFolder scratch;
};

/// "a" and "a/b" for "a/b/c".
Names foldersAbove(const std::string& path);

/// Whether the last part of a path in a repository is `name`.
bool isNamed(std::string_view path, std::string_view name);

} // namespace t3::git
