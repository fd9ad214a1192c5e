// The stored side of changes to a user's checkout. The engine takes the steps.

#include "step.hpp"

#include "t3/base/text.hpp"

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

Result<> Step::apply(BeginIntent command) {
  if (control_.intent) {
    return fail(ErrorCode::Unavailable, "The thread's files are being changed. Try again in a moment.");
  }
  noteRepository(command.intent.repository);
  control_.intent = std::move(command.intent);
  dirty_ = true;
  return {};
}

Result<> Step::apply(const IntentDone& command) {
  auto& intent = control_.intent;
  if (!intent || intent->id != command.id || intent->orphaned) {
    return fail(ErrorCode::Unavailable, "The store failed while the files were changed. Try again.");
  }
  for (const std::string& repository : command.repositories) {
    noteRepository(repository);
  }
  intent->done = true;
  dirty_ = true;
  return {};
}

void Step::recoverIntent() {
  if (auto& intent = control_.intent) {
    intent->orphaned = true;
    dirty_ = true;
    decided_.effects.emplace_back(FinishIntent{*intent, control_.worktree});
  }
}

Result<> Step::apply(const IntentFinished& input) {
  if (!control_.intent || control_.intent->id != input.id) {
    return {};
  }
  const Intent intent = *std::exchange(control_.intent, std::nullopt);
  dirty_ = true;
  if (input.end.worktreeIsGone && !intent.done) {
    // Nobody knows what it discarded, so a restore runs the setup again.
    T3_TRY(apply(WorktreeSaved{.discardsFiles = true}));
    T3_TRY(apply(WorktreeRemoved{}));
  }
  const std::string leftovers = describeLeftovers(thread_.id, intent, input.end);
  const bool wasCut = intent.orphaned && !intent.done && !input.end.problem;
  if ((wasCut || !leftovers.empty()) && !thread_.deletedAt) {
    on(Notice{
        std::string(trim(fmt::format("{} {}", wasCut ? describeOrphan(intent, input.end) : "", leftovers)))});
  }
  return {};
}

} // namespace t3::core
