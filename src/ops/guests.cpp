#include "t3/ops/guests.hpp"

#include "secrets.hpp"
#include "shares.hpp"

#include "t3/base/hash.hpp"
#include "t3/base/random.hpp"
#include "t3/base/text.hpp"
#include "t3/engine/attachments.hpp"
#include "t3/ops/views.hpp"

namespace t3::ops {
namespace {

constexpr std::int64_t recentItems = 200;
constexpr std::size_t maxItemBytes = 64U << 10U;
constexpr Duration longWait = std::chrono::seconds(25);

/// Gives the input only if the link is still the one that the guest was admitted by.
Async<Result<>> dispatchFor(Services& services, const store::ThreadRecord& shared, Input input) {
  engine::Command command{.threadId = shared.thread.id};
  command.guard = [admitted = shared.control.share.value()](const ThreadState& state) -> Result<> {
    const auto& share = state.control.share;
    return share && share->id == admitted.id && share->browser == admitted.browser
               ? Result<>()
               : fail(ErrorCode::Unavailable, "The link has just changed. Try again.");
  };
  command.inputs.push_back(std::move(input));
  T3_CO_TRY(co_await services.engine.dispatch(std::move(command)));
  co_return Result<>();
}

/// Only the types that are named here show their text: a diff, or another thread's words, can be in the rest.
Json guestView(TurnItem item) {
  maskHookTokens(item);
  if (const auto* sent = std::get_if<UserMessage>(&item.detail);
      sent != nullptr && sent->origin.createdBy == CreatedBy::System) {
    return {{"position", item.ordinal},
            {"type", "system_notice"},
            {"status", nameOf(item.status)},
            {"input", nullptr},
            {"text", "t3d sent the agent an update."}};
  }
  const bool isProse = item.is<UserMessage>() || item.is<AssistantMessage>() || item.is<ProposedPlan>() ||
                       item.is<ErrorReport>() || item.is<InterruptResult>();
  const auto* tool = std::get_if<DynamicTool>(&item.detail);
  const auto input = tool != nullptr ? tool->toolName : item.is<Subagent>() ? item.title : inputOf(item);
  return {{"position", item.ordinal},
          {"type", typeOf(item)},
          {"status", nameOf(item.status)},
          {"input", input ? Json(keepHeadAndTail(*input, maxItemBytes)) : Json()},
          {"text", isProse || item.is<CommandExecution>() ? keepHeadAndTail(item.text, maxItemBytes) : ""}};
}

Result<Json> readView(Reader& reader, const ThreadId& id, std::int64_t fromPosition) {
  T3_LET(record, reader.thread(id));
  T3_LET(sequence, reader.threadSequence(id, true));
  T3_LET(page,
         reader.items({.threadId = id, .first = fromPosition, .keepNewest = true, .limit = recentItems}));
  const Share share = record.control.share.value_or(Share{});
  Json view = {{"title", record.thread.title},
               {"explanation", explain(record.thread)},
               {"working", record.thread.activeRunId.has_value()},
               {"sequence", sequence},
               {"hiddenItems", record.control.hiddenItems},
               {"expiresAt", formatTime(share.expiresAt)},
               {"waiting", encode(share.messages)},
               {"items", Json::array()}};
  for (TurnItem& item : page.items) {
    view["items"].push_back(guestView(std::move(item)));
  }
  return view;
}

Result<std::vector<Attachment>> storeFiles(const config::Layout& layout, const Json& files,
                                           std::uint64_t quota) {
  std::vector<std::string> contents;
  std::int64_t bytes = 0;
  for (const Json& file : files) {
    auto content = fromBase64(textAt(file, "dataBase64"));
    if (!content) {
      return invalid("dataBase64 is not base64. Encode the file, without line breaks.");
    }
    bytes += std::ssize(*content);
    contents.push_back(std::move(*content));
    if (contents.size() > maxGuestFiles || bytes > maxGuestMessageBytes) {
      return fail(ErrorCode::TooLarge, "A message can have {} files, of 10 MB in all. Send fewer.",
                  maxGuestFiles);
    }
  }
  if (!contents.empty() && !engine::checkAttachmentRoom(layout, static_cast<std::uint64_t>(bytes), quota)) {
    return fail(ErrorCode::TooLarge, "There is no room for more files. Tell the link's owner.");
  }
  std::vector<Attachment> stored;
  for (std::size_t index = 0; index < contents.size(); ++index) {
    auto attachment = engine::storeAttachment(layout, textAt(files[index], "name"), contents[index]);
    if (!attachment) {
      engine::dropAttachments(layout, stored);
      return fail(ErrorCode::Internal, "The file could not be stored. Tell the link's owner.");
    }
    stored.push_back(std::move(*attachment));
  }
  return stored;
}

} // namespace

Async<Result<ThreadId>> admitGuest(Services& services, GuestKey key) {
  T3_CO_LET(shared, sharedThread(services, key.token));
  if (key.browser.size() < 16) {
    co_return invalid("The header T3-Guest-Browser must hold a random text of 16 characters or more.");
  }
  const std::string browser = toHex(sha256(key.browser));
  if (const auto& first = shared.control.share->browser; !first) {
    T3_CO_TRY(co_await dispatchFor(services, shared, ClaimShare{browser}));
  } else if (!secretsEqual(*first, browser)) {
    co_return fail(ErrorCode::CapabilityDenied,
                   "This link was opened in another browser. Ask its owner for a new one.");
  }
  co_return shared.thread.id;
}

Async<Result<Json>> readAsGuest(Services& services, GuestKey key, Json arguments) {
  engine::Engine& engine = services.engine;
  T3_CO_LET(shared, sharedThread(services, key.token));
  const ThreadId& id = shared.thread.id;
  engine::CommitWaiter commits(engine.feed(), engine.loop(), id, engine::CommitWaiter::Text::Counts,
                               longWait);
  T3_CO_LET(sequence, engine.lookup().threadSequence(id, true));
  if (sequence <= integerAt(arguments, "afterSequence").value_or(0)) {
    co_await commits.next();
  }
  const std::int64_t from = integerAt(arguments, "fromPosition").value_or(0);
  T3_CO_LET(view, co_await engine.read([&](Reader& reader) { return readView(reader, id, from); }));
  // The link may have ended meanwhile.
  T3_CO_TRY(sharedThread(services, key.token));
  co_return std::move(view);
}

Async<Result<Json>> writeAsGuest(Services& services, GuestKey key, Json arguments) {
  engine::Engine& engine = services.engine;
  T3_CO_LET(shared, sharedThread(services, key.token));
  GuestMessage message{.id = {randomUuid()}, .text = std::string(trim(textAt(arguments, "text")))};
  if (message.text.empty() || countCharacters(message.text) > maxGuestCharacters) {
    co_return invalid("A message has from 1 to 8,000 characters. Attach a longer text as a file.");
  }
  const std::uint64_t quota = engine.settings()->limits.attachmentBytes;
  T3_CO_LET(files, co_await engine.loop().offload(engine::Pool::Chores, "attachments", [&] {
    return storeFiles(engine.layout(), arrayAt(arguments, "files"), quota);
  }));
  message.attachments = files;
  if (const auto left = co_await dispatchFor(services, shared, GuestWrote{message}); !left) {
    engine.loop().offload(
        engine::Pool::Chores, {},
        [layout = engine.layout(), files] { engine::dropAttachments(layout, files); }, [] {});
    co_return std::unexpected(left.error());
  }
  co_return Json{{"id", message.id.value}};
}

} // namespace t3::ops
