#pragma once

#include "t3/base/enum.hpp"
#include "t3/base/fields.hpp"
#include "t3/core/ids.hpp"

#include <string>
#include <vector>

namespace t3::core {

enum class IntentKind { Revert, Undo, Apply, Commit, Removal, Merge };
T3_ENUM_NAMES(IntentKind, "revert", "undo", "apply", "commit", "removal", "merge")

/// From one commit to another.
struct HeadMove {
  std::string from;
  std::string to;
};
T3_FIELDS(HeadMove, from, to)

/// A change to a user's checkout, stored from before its first step until after its last. If the daemon dies
/// meanwhile, the next one finishes it or undoes it.
struct Intent {
  std::string id;
  IntentKind kind = IntentKind::Revert;
  /// The top of the checkout, and its shared git folder.
  std::string checkout;
  std::string repository;
  /// Its outcome is recorded, so its steps are to stay.
  bool done = false;
  /// Whoever began it is gone.
  bool orphaned = false;
  /// Made once it is done.
  std::optional<HeadMove> headMove;

  /// The files from before it.
  [[nodiscard]] std::string savedRef(const ThreadId& threadId) const;
  /// What others wrote to files just as it moved them.
  [[nodiscard]] std::string rescueRef(const ThreadId& threadId) const;
};
T3_FIELDS(Intent, id, kind, checkout, repository, done, orphaned, headMove)

/// What was left once an intent was finished or undone.
struct IntentEnd {
  /// Files that someone wrote meanwhile, and which therefore were not put back.
  std::vector<std::string> kept;
  /// Those in its rescue ref.
  std::vector<std::string> rescued;
  /// For a removal.
  bool worktreeIsGone = false;
  std::optional<std::string> problem;
};

/// What a person must know of that. Empty if nothing.
std::string describeLeftovers(const ThreadId& threadId, const Intent& intent, const IntentEnd& end);

} // namespace t3::core
