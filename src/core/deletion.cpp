// Deleting a thread, with all that is its own.

#include "step.hpp"

#include <algorithm>
#include <set>

namespace t3::core {

Result<> Step::deleteThread(bool onlyIfUnused) {
  const bool used =
      thread_.runCount > 0 || thread_.itemCount > 0 || (control_.share && !control_.share->messages.empty());
  if (thread_.deletedAt || (onlyIfUnused && used)) {
    return {};
  }
  T3_LET(stored, context_.belongings());
  // The store may lack what was decided a moment ago.
  std::set<ThreadId> children(stored.children.begin(), stored.children.end());
  for (const Child& child : control_.children) {
    children.insert(child.threadId);
  }
  std::ranges::move(stored.attachmentIds, std::back_inserter(control_.attachmentsToRelease));
  if (state_.activeRun && state_.activeRun->message) {
    noteAttachments(state_.activeRun->message->attachments);
  }
  while (!state_.queue.empty()) {
    noteAttachments(state_.queue.front().message->attachments);
    cancelQueued(0, "The thread was deleted.");
  }
  closeDown({FailureCode::Stopped, "The thread was deleted."});
  closeMessages([](const PendingMessage&) { return true; }, ItemStatus::Failed);
  endShare();
  control_.transfers.clear();
  control_.mergedText.clear();
  thread_.deletedAt = thread_.updatedAt = context_.now;
  for (const ThreadId& child : children) {
    tell(child, Organize{Arrangement::Delete});
  }
  // A deleted owner keeps its removed worktree only for as long as another thread may want it back.
  if (const auto owner = context_.worktreeOwner(); owner && owner->isDeleted && owner->isAway) {
    tell(owner->id, Tick{});
  }
  releaseAttachments();
  emit(ThreadChange::Deleted);
  return {};
}

void Step::noteAttachments(const std::vector<Attachment>& attachments) {
  auto& ids = control_.attachmentsToRelease;
  for (const Attachment& attachment : attachments) {
    if (std::ranges::count(ids, attachment.id) == 0) {
      ids.push_back(attachment.id);
    }
  }
}

void Step::releaseAttachments() {
  if (thread_.deletedAt && !control_.attachmentsToRelease.empty()) {
    decided_.effects.emplace_back(ReleaseAttachments{control_.attachmentsToRelease});
  }
}

Result<> Step::apply(AttachmentsReleased /*input*/) {
  control_.attachmentsToRelease.clear();
  dirty_ = true;
  return {};
}

} // namespace t3::core
