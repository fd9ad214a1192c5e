#pragma once

#include "workbench.hpp"

namespace t3::git {

/// Replaces a checkout's files by renames alone, so that every step can be taken back. It follows no symlink.
/// Paths are from the top of the checkout.
class FileSwap {
public:
  static Result<FileSwap> begin(const Path& top);

  /// Where new files are to be written first, each under its own path.
  [[nodiscard]] Path staging() const { return folder_.path() / "new"; }

  /// Whether something is at `path`, with only real folders above it.
  [[nodiscard]] bool has(const std::string& path) const;
  /// Takes away a file or symlink, if it is there. A folder goes only if it holds no file.
  Result<> remove(const std::string& path);
  /// Moves a staged file in. Refuses if anything other than that very content is in the way.
  Result<> place(const std::string& path);

  /// Removes the folders that were left empty.
  void finish() const;
  /// Takes every step back, and gives `cause` with what became of the files.
  Error undo(const Error& cause);

private:
  /// A folder that was made has no `from`.
  struct Step {
    Path from;
    Path to;
  };

  FileSwap(Path top, ScratchFolder folder) : top_(std::move(top)), folder_(std::move(folder)) {}

  Result<> move(const Path& from, const Path& to);
  Result<> setAside(const std::string& path);
  Result<> makeFoldersAbove(const std::string& path);

  Path top_;
  ScratchFolder folder_;
  std::vector<Step> steps_;
  Names removed_;
};

} // namespace t3::git
