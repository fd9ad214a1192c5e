#pragma once

// Comments on a thread's change, its review by another agent, and its check.

#include "t3/contract/review.hpp"
#include "t3/engine/changes.hpp"
#include "t3/workflows/context.hpp"

namespace t3::workflows {

/// Gives the comment's id.
Async<Result<std::string>> addComment(Context& context, const ThreadComment::Args& args);
Reply<ThreadCommentSend> sendComments(Context& context, const ThreadCommentSend::Args& args);

struct ReviewOrder {
  /// All but its reviewer.
  core::Review review;
  engine::CurrentChange change;
  core::ModelRequest model;
  std::optional<std::string> focus;
  auth::Caller caller = auth::Caller::owner();
  core::Origin origin{core::CreatedBy::System, core::CreationSource::Server};
  std::optional<engine::IdempotencyKey> key;
};

/// Makes the reviewer's thread and tells the reviewed one, in one commit. Gives warnings.
Async<Result<std::vector<std::string>>> startReviewer(engine::Engine& engine, store::ThreadRecord record,
                                                      ReviewOrder order);

/// That, for the thread's change as it is now.
Async<Result<>> requestReview(Context& context, const ThreadReview::Args& args);

/// Has the command make this the thread's check. An agent may give a thread its first check, but replace
/// none.
Result<> addCheckChange(const Context& context, const Verify& verify, engine::Command& command);

Reply<ThreadCheck> checkAgain(Context& context, const ThreadCheck::Args& args);

} // namespace t3::workflows
