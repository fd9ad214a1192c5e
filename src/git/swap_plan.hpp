#pragma once

// Which files a swap changes, and making the new ones.

#include "file_swap.hpp"
#include "stored_files.hpp"

#include "t3/git/swap.hpp"

namespace t3::git {

/// The work in the checkout itself, or in one of its submodules.
struct SwapSection {
  Path top;
  /// From the top of the checkout. Empty, or with a slash at its end.
  std::string prefix;
  std::string wantedCommit;
  /// From `top`.
  Names removed;
  FileTable written;
  bool changesAttributes = false;
  /// One that git has made, and that has the files to be written. It saves reading all of `wantedCommit`.
  std::optional<Path> index;
};

/// A submodule that is to be at another commit.
struct HeadMove {
  std::string path;
  std::string from;
  std::string to;
};

struct SwapPlan {
  std::vector<SwapSection> sections;
  std::vector<HeadMove> headMoves;
  /// From the top of the checkout: the paths whose files the snapshot `now` has.
  std::set<std::string> known;
  /// For the folders that have to be made, where they are not the usual ones.
  std::map<std::string, std::uint32_t> folderPermissions;
};

Result<SwapPlan> planSwap(const Path& top, const std::string& now, const std::string& wanted);

/// Sees the steps once their fingerprints are taken, and says whether to take them.
using SwapJudge = std::function<Result<bool>(const std::vector<FileStep>&)>;

/// What `swapFiles` does with its plan. `finishSwap` follows.
Result<> swapPlanned(const Swap& swap, const SwapPlan& plan, const SwapJudge& judge);

/// Those of the paths, sorted, that the commit's rules ignore and today's do not. They may have been there
/// all along, as a .env is.
Result<Names> onceIgnored(const Path& top, const std::string& commit, const Names& paths);

/// The paths, from the top, at which two snapshots differ.
Result<std::set<std::string>> pathsBetween(const Path& top, const std::string& from, const std::string& to);

/// In the environment of the git that stages files, it names the folder above theirs.
inline constexpr const char* stagingMark = "T3_STAGING";

/// Writes the section's new files under `folder`, each at its path, as a checkout would or with its raw
/// bytes.
Result<> stageFiles(const SwapSection& section, const Path& folder);

} // namespace t3::git
