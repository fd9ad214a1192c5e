#include "../step.hpp"

namespace t3::core {

Result<> Life::apply(SetShare command) {
  if (command.id && thread_.archivedAt) {
    return invalid("The thread is archived. Unarchive it before you share it.");
  }
  endShare();
  if (command.id) {
    edit(share_) = {std::move(*command.id), context_.now + shareLife};
  }
  return {};
}

void Life::tick() {
  if (share_ && share_->expiresAt <= context_.now) {
    endShare();
  }
}

void Life::endShare() {
  if (share_) {
    for (GuestMessage& message : share_->messages) {
      addEffect(DropAttachments{std::move(message.attachments)});
    }
    edit(share_).reset();
  }
}

Result<> Life::apply(GuestWrote command) {
  constexpr std::size_t maxWaitingMessages = 20;
  constexpr std::int64_t maxWaitingBytes = 20'000'000;
  std::int64_t bytes = 0;
  const auto count = [&](const GuestMessage& message) {
    for (const Attachment& attachment : message.attachments) {
      bytes += attachment.sizeBytes;
    }
  };
  auto& messages = share_.value().messages;
  std::ranges::for_each(messages, count);
  count(command.message);
  if (messages.size() >= maxWaitingMessages || bytes > maxWaitingBytes) {
    return fail(ErrorCode::TooLarge,
                "At most {} messages and 20 MB of files can wait for the owner. Try again once they have "
                "been read.",
                maxWaitingMessages);
  }
  command.message.createdAt = context_.now;
  edit(messages).push_back(std::move(command.message));
  return {};
}

Result<> Life::apply(const SettleGuestMessage& command) {
  if (!share_ || std::ranges::count(share_->messages, command.id, &GuestMessage::id) == 0) {
    return fail(ErrorCode::RequestNotFound, "That message no longer waits. `t3 inbox` shows what does.");
  }
  const auto found = std::ranges::find(share_->messages, command.id, &GuestMessage::id);
  if (command.sends) {
    const std::string text = "From a guest, passed on by the user:\n\n" + withoutMentions(found->text);
    T3_TRY(step_.queue.apply(
        SendMessage{{found->id, text, {CreatedBy::User, CreationSource::Web}, found->attachments}}));
  } else {
    addEffect(DropAttachments{found->attachments});
  }
  edit(share_)->messages.erase(found);
  return {};
}

} // namespace t3::core
