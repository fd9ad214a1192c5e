#include "../step.hpp"

#include <set>

namespace t3::core {

Result<> Life::remove(bool onlyIfUnused) {
  const bool used = thread_.runCount > 0 || thread_.itemCount > 0 || (share_ && !share_->messages.empty());
  if (thread_.deletedAt || (onlyIfUnused && used)) {
    return {};
  }
  T3_LET(stored, context_.belongings());
  // The store may lack what was decided a moment ago.
  std::set<ThreadId> children(stored.children.begin(), stored.children.end());
  for (const Child& child : control_.children) {
    children.insert(child.threadId);
  }
  for (const Companion& companion : step_.workspace.ownCompanions()) {
    children.insert(companion.threadId);
  }
  std::ranges::move(stored.attachmentIds, std::back_inserter(attachments_));
  if (run_ && run_->message) {
    noteAttachments(run_->message->attachments);
  }
  const Failure cause{FailureCode::Stopped, "The thread was deleted."};
  while (!state_.queue.empty()) {
    noteAttachments(state_.queue.front().message->attachments);
    step_.queue.cancel(state_.queue.front().id, cause);
  }
  stopAll(cause);
  step_.messages.dropAll();
  step_.reviews.dropAll();
  endShare();
  record_.deletedAt = record_.updatedAt = context_.now;
  step_.scripts.windUp();
  for (const ThreadId& child : children) {
    tell(child, Organize{Arrangement::Delete});
  }
  // A deleted owner keeps its removed worktree only for as long as another thread may want it back.
  if (const auto owner = context_.worktreeOwner(); owner && owner->isDeleted && owner->isAway) {
    tell(owner->id, Tick{});
    for (const Companion& companion : companionsOf(thread_)) {
      tell(companion.threadId, Tick{});
    }
  }
  releaseAttachments();
  emit(ThreadChange::Deleted);
  return {};
}

void Life::noteAttachments(const std::vector<Attachment>& attachments) {
  for (const Attachment& attachment : attachments) {
    if (std::ranges::count(attachments_, attachment.id) == 0) {
      attachments_.push_back(attachment.id);
    }
  }
}

void Life::releaseAttachments() {
  if (thread_.deletedAt && !attachments_.empty()) {
    addEffect(ReleaseAttachments{attachments_});
  }
}

} // namespace t3::core
