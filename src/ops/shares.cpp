// Guest links, as their owner makes and ends them.

#include "shares.hpp"

#include "t3/base/form.hpp"
#include "t3/base/hash.hpp"
#include "t3/base/random.hpp"
#include "t3/contract/screens.hpp"
#include "t3/contract/thread_life.hpp"

namespace t3::ops {
namespace {

constexpr std::string_view tokenPrefix = "t3guest_";

std::string tokenOf(const workflows::Services& services, const core::ThreadId& threadId,
                    const core::Share& share) {
  return fmt::format("{}{}.{}", tokenPrefix, percentEncode(threadId.value),
                     services.authority.sign(fmt::format("guest {} {}", share.id, threadId.value)));
}

Reply<ThreadShare> share(Call& call) {
  const auto settings = call.engine.settings();
  if (!settings->guestSharingEnabled) {
    co_return fail(ErrorCode::CapabilityDenied,
                   "Guest links are off. Set guestSharingEnabled to true in settings.json.");
  }
  const Daemon& daemon = call.services.daemon;
  T3_CO_LET(receipt, co_await call.dispatch(core::SetShare{randomUuid()}));
  T3_CO_LET(record, call.engine.lookup().thread({receipt.subjectId}));
  if (!record.control.share) {
    co_return invalid("The link was ended as it was made. Share the thread again.");
  }
  const auto origin = settings->publicUrl ? settings->publicUrl : daemon.networkOrigin();
  std::vector<std::string> warnings;
  if (!origin) {
    warnings.emplace_back("The link works only on this machine. Serve with --lan, or set publicUrl.");
  }
  // A browser does not send the fragment, so the token reaches no server's log.
  const std::string token = tokenOf(call.services, record.thread.id, *record.control.share);
  co_return ThreadShare::Result{record.thread.id,
                                fmt::format("{}/guest#{}", origin.value_or(daemon.origin()), token),
                                record.control.share->expiresAt, std::move(warnings)};
}

Reply<GuestMessageList> waitingMessages(Call& call) {
  T3_CO_LET(record, call.thread());
  GuestMessageList::Result result;
  const core::Share link = record.control.share.value_or(core::Share{});
  for (const core::GuestMessage& message : link.messages) {
    result.messages.push_back({message.id, message.text, message.attachments});
  }
  co_return result;
}

Reply<ThreadUnshare> unshare(Call& call) {
  co_return co_await call.acknowledge(core::SetShare{});
}

} // namespace

Result<store::ThreadRecord> sharedThread(const Services& services, std::string_view token) {
  const std::size_t start = std::min(tokenPrefix.size(), token.size());
  const core::ThreadId id{percentDecode(token.substr(start, token.rfind('.') - start))};
  auto record = services.engine.lookup().thread(id);
  if (!record || !record->control.share || record->control.share->expiresAt <= currentTime() ||
      !secretsEqual(token, tokenOf(services, id, *record->control.share))) {
    return fail(ErrorCode::Unauthenticated,
                "This link is wrong, has expired or was ended. Ask its owner for a new one.");
  }
  if (!services.engine.settings()->guestSharingEnabled) {
    return fail(ErrorCode::CapabilityDenied, "Guest links are turned off for now. Ask the link's owner.");
  }
  return record;
}

// Such a thread is active, so that its link's end comes on time.
Result<std::vector<store::ThreadRecord>> threadsWithGuestMessages(store::Reader& reader) {
  T3_LET(ids, reader.activeThreads());
  std::vector<store::ThreadRecord> found;
  for (const core::ThreadId& id : ids) {
    if (auto record = reader.thread(id); record && record->control.share &&
                                         !record->control.share->messages.empty() &&
                                         record->control.share->expiresAt > currentTime()) {
      found.push_back(std::move(*record));
    }
  }
  return found;
}

Handlers shareHandlers() {
  return {serve<ThreadShare, share>(), serve<ThreadUnshare, unshare>(),
          serve<GuestMessageList, waitingMessages>()};
}

} // namespace t3::ops
