#pragma once

#include "../part.hpp"

namespace t3::core {

/// The thread itself, from its creation to its deletion: its title, modes, place in lists, and guest link.
class Life : public Part {
public:
  using Part::Part;
  Result<> apply(CreateThread command);
  Result<> apply(const UpdateMetadata& command);
  void apply(Configure command);
  Result<> apply(Organize command);
  Result<> apply(PickAlternative command);
  Result<> apply(FileThread command);
  void apply(ShowRender command);
  void apply(AttachmentsReleased /*input*/) { edit(attachments_).clear(); }
  Result<> apply(SetShare command);
  void apply(ClaimShare command) { edit(share_).value().browser = std::move(command.browser); }
  Result<> apply(GuestWrote command);
  Result<> apply(const SettleGuestMessage& command);

  void selectModel(ModelSelection selection);
  void setSnooze(std::optional<Time> until);
  void autoSettle();
  /// Ends a snooze, and unsettles the thread.
  void reactivate();
  /// Stops all that the thread is doing, or would do by itself.
  void stopAll(const Failure& cause);
  /// They are released once the thread is deleted.
  void noteAttachments(const std::vector<Attachment>& attachments);
  void releaseAttachments();
  void tick();
  /// Updates the members of the record that are derived from the rest of the state, such as its status.
  void summarize();
  void emitIfChanged();
  [[nodiscard]] std::optional<Awaited> awaited() const;
  /// Its state, if it had no landing.
  [[nodiscard]] WorkState stateOfWork() const;

private:
  Result<> remove(bool onlyIfUnused);
  void endShare();
  [[nodiscard]] WorkState workState() const;

  /// Only those of its members that no other part lists.
  Thread& record_ = own().thread;
  std::optional<Share>& share_ = own().control.share;
  std::vector<std::string>& attachments_ = own().control.attachmentsToRelease;
};

} // namespace t3::core
