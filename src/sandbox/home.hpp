#pragma once

// A mount on a file is undone when someone outside replaces the file, as shells and git do, and one that does
// not exist yet takes no mount. So a sandbox gets a home folder of its own, with all but the credentials in
// it.

#include "credentials.hpp"

namespace t3::sandbox {

/// Puts what `entry` is into `standIn`: a copy of a link or a small file, and a read-only view of anything
/// else.
void lendEntry(View& view, const Credentials& credentials, const Path& entry, const Path& standIn);

class Home {
public:
  /// `replaced` are places in it that are for the caller to fill.
  static Result<Home> lend(View& view, const Credentials& credentials, std::set<Path> replaced);

  /// Catches up with the files at its top. A new folder there is seen by the next process.
  void refresh();

private:
  [[nodiscard]] bool isLent(const Path& entry) const;
  Result<> lendGitSettings(View& view);
  void refreshGitSettings();

  const Credentials* credentials_ = nullptr;
  Path home_;
  Path standIn_;
  std::set<Path> replaced_;
  /// The user's global settings for git, where their copy is, and their stamp when that was made.
  Path gitSettings_;
  Path gitFolder_;
  std::string gitStamp_;
  /// Of the files that were copied.
  std::map<Path, std::string> stamps_;
};

} // namespace t3::sandbox
