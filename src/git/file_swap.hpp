#pragma once

// Puts one file in another's place, such that the step can be recognised and taken back after a crash.

#include "t3/base/files.hpp"

#include <string>

namespace t3::git {

/// Tells what is at a path from all else that could be there, by its type, permissions and content. Empty if
/// nothing is there. It follows no link.
std::string fingerprintAt(const Path& top, const std::string& path);

/// That of a folder with no file anywhere in it.
inline const std::string emptyFolderPrint = "folders";

struct FileStep {
  /// From the top of the checkout.
  std::string path;
  /// Fingerprints.
  std::string before;
  std::string after;
};

/// A step and its slot, a name on the same file system that holds whichever file is not in the checkout.
class FileSwap {
public:
  FileSwap(const Path& top, const FileStep& step, Path slot)
      : top_(top), step_(step), slot_(std::move(slot)) {}

  /// Fails, with the old file in place, if that is not as expected or is being written.
  [[nodiscard]] Result<> take() const;
  /// Does nothing if the step was not taken. False if someone has written at the path since.
  [[nodiscard]] Result<bool> takeBack() const;
  /// Whether the slot holds a write that neither end of the step has.
  [[nodiscard]] bool holdsForeignWrite() const;

private:
  /// Makes the path go from one fingerprint to the other. False if something else is in its place.
  [[nodiscard]] Result<bool> turn(const std::string& from, const std::string& to) const;
  [[nodiscard]] std::string slotPrint() const;

  const Path& top_;
  const FileStep& step_;
  Path slot_;
};

std::unexpected<Error> changedMeanwhile(const std::string& path);

} // namespace t3::git
