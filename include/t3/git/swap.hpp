#pragma once
// Changes a checkout's working files to those of a snapshot, in a way that a kill cannot tear and that loses
// no one's writes. HEAD, the branch and the index stay. The rules of git.hpp hold here too.

#include "t3/git/snapshots.hpp"

namespace t3::git {

struct Swap {
  Path top;
  /// A new file outside the checkout, with a name that no other has. It lists the steps before the first is
  /// taken.
  Path record;
};

/// What `swapFiles` would change. `now` is a snapshot that was just taken.
///
/// It refuses to overwrite or delete what `now` lacks. A file stays if `wanted` lacks it only because it was
/// left out then, or ignored by a rule that is gone.
Result<std::vector<ChangedFile>> previewSwap(const Path& top, const std::string& now,
                                             const std::string& wanted);

/// Replaces each file in one step, and fails at one that is no longer as in `now`. Gives what it changed.
Result<std::vector<ChangedFile>> swapFiles(const Swap& swap, const std::string& now,
                                           const std::string& wanted);

struct SwapEnd {
  /// Files that someone wrote after they were replaced, and which therefore were not put back.
  std::vector<std::string> kept;
  /// Files with writes that the checkout no longer has. They are in the commit at `rescueRef`.
  std::vector<std::string> rescued;
};

enum class SwapOutcome { Keep, Undo };

/// Follows every `swapFiles`, however that ended, and is safe to repeat.
Result<SwapEnd> finishSwap(const Swap& swap, SwapOutcome outcome, const std::string& rescueRef);

} // namespace t3::git
