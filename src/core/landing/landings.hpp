#pragma once

#include "../part.hpp"

namespace t3::core {

/// The thread's change, from the request to land it until it has landed or is held.
class Landings : public Part {
public:
  using Part::Part;

  Result<> apply(RequestLanding command);
  Result<> apply(CancelLanding command);
  Result<> apply(ChangePinned input);
  Result<> apply(MoveInQueue input);
  Result<> apply(LandingFailed input);
  Result<> apply(const TargetMerged& input);
  Result<> apply(PullRequestPublished input);
  Result<> apply(ChangeLanded input);
  Result<> apply(PartlyLanded input);
  Result<> apply(const LandingCleaned& input);
  void apply(const ConflictsFound& input);

  /// Follows the thread's work: its end may begin the landing, and more of it may cancel that.
  void drive();
  void answer(const Response& response);
  /// Refuses unless the landing has this ticket, and is at one of these stages.
  [[nodiscard]] Result<> expect(std::int64_t ticket, LandingStage first, LandingStage last) const;
  /// Takes it to its queue, or to its pull request.
  void enqueue();
  /// What it leads to must not land on the strength of someone else's request.
  void noteMessage(const SendMessage& command);
  /// Someone with no right to land has a say in the work, so what changes from now on needs approval.
  void doubt();
  /// The thread is being stopped.
  void stop(const Failure& cause);

private:
  void setStage(LandingStage stage);
  [[nodiscard]] WorkState stateOfWork() const;
  void take(PinnedChange change);
  void passApproval();
  void awaitWork();
  void noteNewRun();
  void cancelForNewWork();
  void sendBack(const std::vector<std::string>& conflicts);
  void end(LandingStage stage, std::string reason);
  void hold(const std::string& reason);
  void settleIfDone();
  void retarget(bool retired);

  std::optional<Landing>& landing_ = own().control.landing;
  std::optional<LandedChange>& landed_ = own().control.landed;
  std::optional<LandingDigest>& digest_ = own().thread.landing;
  std::optional<Conflicts>& conflicts_ = own().thread.conflicts;
};

/// Comments on the thread's change, and its review by another agent. Also the reviewer's side of that.
class Reviews : public Part {
public:
  using Part::Part;

  Result<> apply(AddComment command);
  Result<> apply(const RemoveComments& command);
  Result<> apply(BeginReview command);
  void apply(ReviewEnded input);

  /// Gives a reviewer that has ended its turn with no report one more turn, and says whether it did.
  bool demandReport();
  /// The end of a reviewer's run gives its report.
  void noteEnd(const Run& run);
  void dropAll();

private:
  void dropReviewer();

  std::vector<LineComment>& comments_ = own().control.comments;
  std::optional<Review>& review_ = own().control.review;
};

// What a landing says, in words.cpp.
std::string describeApproval(const Thread& thread, const Landing& landing);
std::string describeSendBack(const Landing& landing, const std::vector<std::string>& conflicts);
std::string describeLanded(const Landing& landing);
/// What has landed in the other repositories.
std::string describeCompanions(const Thread& thread, const PinnedChange& change, const CommitSpan& commits);
std::string describePartlyLanded(const Thread& thread, const CommitSpan& moved);

} // namespace t3::core
