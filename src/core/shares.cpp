// A thread's guest link, and the messages of its guest.

#include "step.hpp"

#include "t3/base/text.hpp"

#include <algorithm>

namespace t3::core {
namespace {

constexpr std::size_t maxWaitingMessages = 20;
constexpr std::int64_t maxWaitingBytes = 20'000'000;

std::int64_t bytesOf(const GuestMessage& message) {
  std::int64_t bytes = 0;
  for (const Attachment& attachment : message.attachments) {
    bytes += attachment.sizeBytes;
  }
  return bytes;
}

} // namespace

Result<> Step::apply(SetShare command) {
  if (command.id && thread_.archivedAt) {
    return invalid("The thread is archived. Unarchive it before you share it.");
  }
  endShare();
  if (command.id) {
    control_.share = {std::move(*command.id), context_.now + shareLife};
    dirty_ = true;
  }
  return {};
}

void Step::endShare() {
  if (auto ended = std::exchange(control_.share, std::nullopt)) {
    for (GuestMessage& message : ended->messages) {
      decided_.effects.emplace_back(DropAttachments{std::move(message.attachments)});
    }
    dirty_ = true;
  }
}

Result<> Step::apply(ClaimShare command) {
  control_.share.value().browser = std::move(command.browser);
  dirty_ = true;
  return {};
}

Result<> Step::apply(GuestWrote command) {
  auto& messages = control_.share.value().messages;
  std::int64_t bytes = bytesOf(command.message);
  for (const GuestMessage& waiting : messages) {
    bytes += bytesOf(waiting);
  }
  if (messages.size() >= maxWaitingMessages || bytes > maxWaitingBytes) {
    return fail(ErrorCode::TooLarge,
                "At most {} messages and 20 MB of files can wait for the owner. Try again once they have "
                "been read.",
                maxWaitingMessages);
  }
  command.message.createdAt = context_.now;
  messages.push_back(std::move(command.message));
  dirty_ = true;
  return {};
}

Result<> Step::apply(const SettleGuestMessage& command) {
  auto& share = control_.share;
  if (!share || std::ranges::count(share->messages, command.id, &GuestMessage::id) == 0) {
    return fail(ErrorCode::RequestNotFound, "That message no longer waits. `t3 inbox` shows what does.");
  }
  const auto found = std::ranges::find(share->messages, command.id, &GuestMessage::id);
  if (command.sends) {
    T3_TRY(apply(
        SendMessage{.message = {found->id,
                                "From a guest, passed on by the user:\n\n" + withoutMentions(found->text),
                                {CreatedBy::User, CreationSource::Web},
                                found->attachments}}));
  } else {
    decided_.effects.emplace_back(DropAttachments{found->attachments});
  }
  share->messages.erase(found);
  dirty_ = true;
  return {};
}

} // namespace t3::core
