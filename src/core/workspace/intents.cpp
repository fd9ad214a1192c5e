// The stored side of changes to a user's checkout. The engine takes the steps.

#include "../step.hpp"

namespace t3::core {
namespace {

std::string describeOrphan(const Intent& intent, const IntentEnd& end) {
  switch (intent.kind) {
  case IntentKind::Commit:
    return "A commit was cut short. The working files are untouched; commit again to make sure of it.";
  case IntentKind::Removal:
    return end.worktreeIsGone ? "The removal of the worktree was cut short, and has been finished."
                              : "The removal of the worktree was cut short, and the worktree stays.";
  case IntentKind::Apply:
    return "Applying a task's changes was cut short, and has been undone. Apply them again.";
  case IntentKind::Merge:
    return "Merging the target into the worktree was cut short, and has been undone.";
  case IntentKind::Revert:
  case IntentKind::Undo:
    break;
  }
  return fmt::format("{} was cut short, and the files are as they were before it. Run it again.",
                     intent.kind == IntentKind::Revert ? "A revert" : "Undoing a revert");
}

} // namespace

std::string Intent::savedRef(const ThreadId& threadId) const {
  return refFolderOf(threadId) + "saved-" + id;
}

std::string Intent::rescueRef(const ThreadId& threadId) const {
  return refFolderOf(threadId) + "rescued-" + id;
}

std::string describeLeftovers(const ThreadId& threadId, const Intent& intent, const IntentEnd& end) {
  std::string text;
  if (!end.kept.empty()) {
    text += fmt::format(
        " These were written to meanwhile, and stay as they are: {}. Their earlier content is in {}.",
        listOfNames(end.kept), intent.savedRef(threadId));
  }
  if (!end.rescued.empty()) {
    text += fmt::format(" These were written to just as they were replaced: {}. That content is in {}.",
                        listOfNames(end.rescued), intent.rescueRef(threadId));
  }
  if (end.problem) {
    const bool savesFiles = intent.kind != IntentKind::Commit && intent.kind != IntentKind::Removal;
    text += fmt::format(
        " {} could not be put in order. {}{}", intent.checkout, *end.problem,
        savesFiles ? fmt::format(" The files from before are in {}.", intent.savedRef(threadId)) : "");
  }
  return std::string(trim(text));
}

Result<> Workspace::apply(BeginIntent command) {
  if (intent_) {
    return fail(ErrorCode::Unavailable, "The thread's files are being changed. Try again in a moment.");
  }
  step_.checkpoints.noteRepository(command.intent.repository);
  edit(intent_) = std::move(command.intent);
  return {};
}

Result<> Workspace::apply(const IntentDone& command) {
  if (!intent_ || intent_->id != command.id || intent_->orphaned) {
    return fail(ErrorCode::Unavailable, "The store failed while the files were changed. Try again.");
  }
  for (const std::string& repository : command.repositories) {
    step_.checkpoints.noteRepository(repository);
  }
  edit(intent_)->done = true;
  return {};
}

void Workspace::recover() {
  prepare();
  if (intent_) {
    edit(intent_)->orphaned = true;
    addEffect(FinishIntent{*intent_, plan_});
  }
}

void Workspace::apply(const IntentFinished& input) {
  if (!intent_ || intent_->id != input.id) {
    return;
  }
  const Intent intent = *std::exchange(edit(intent_), std::nullopt);
  if (input.end.worktreeIsGone && !intent.done) {
    // Nobody knows what it discarded, so a restore runs the setup again.
    apply(WorktreeSaved{.discardsFiles = true});
    apply(WorktreeRemoved{});
  }
  const std::string leftovers = describeLeftovers(thread_.id, intent, input.end);
  const bool wasCut = intent.orphaned && !intent.done && !input.end.problem;
  if ((wasCut || !leftovers.empty()) && !thread_.deletedAt) {
    notice(trim((wasCut ? describeOrphan(intent, input.end) : "") + " " + leftovers));
  }
}

} // namespace t3::core
