#include "projection.hpp"
#include "records.hpp"
#include "subscription.hpp"
#include "thread_stream.hpp"

#include "t3/store/catch_up.hpp"

#include <charconv>

namespace t3::ops {
namespace {

using namespace core;
using namespace protocol;
using store::Reader;

Reply snapshotOf(Call& call, ThreadId id) {
  co_return co_await call.engine.read(
      [&](Reader& reader) { return threadSnapshot(reader, id, call.caller); });
}

Reply snapshot(Call& call) {
  T3_CO_LET(id, call.threadId());
  co_return co_await snapshotOf(call, id);
}

Reply projection(Call& call) {
  T3_CO_LET(taken, co_await snapshotOf(call, {call.text("threadId")}));
  co_return std::move(taken["projection"]);
}

Reply history(Call& call) {
  T3_CO_LET(id, call.threadId());
  const std::string& cursor = call.text("cursor");
  std::int64_t before = -1;
  if (std::from_chars(cursor.data(), cursor.data() + cursor.size(), before).ptr !=
          cursor.data() + cursor.size() ||
      before < 0) {
    co_return invalid("That is no history cursor. Use a snapshot's historyCursor, or a page's nextCursor.");
  }
  co_return co_await call.engine.read([&](Reader& reader) { return historyPage(reader, id, before); });
}

Reply turnItem(Call& call) {
  const ThreadId id{call.text("threadId")};
  co_return co_await call.engine.read([&](Reader& reader) -> Result<Json> {
    T3_TRY(reader.thread(id));
    T3_LET(item, reader.item(id, ordinalOfItem(id, call.text("itemId")).value_or(-1)));
    return Json{{"item", item ? itemRecord(id, *item, Output::Included) : Json()}};
  });
}

Result<Json> eventPage(const Call& call, Reader& reader) {
  const Sequence since = call.number("since", 0);
  T3_LET(span, store::logSpan(reader));
  T3_LET(page,
         store::loggedEvents(
             reader, {.after = since, .limit = call.number("limit", 500, 1000), .maxBytes = 1U << 20U}));
  Json result = {{"events", Json::array()},
                 {"sequence", page.cut ? page.events.back().sequence : span.last},
                 {"hasMore", page.cut},
                 {"missed", !span.covers(since)}};
  for (const Event& event : page.events) {
    WireEvent wire = std::move(wireEvents(event).back());
    wire.event["sequence"] = wire.sequence;
    result["events"].push_back(std::move(wire.event));
  }
  return result;
}

Reply events(Call& call) {
  engine::CommitWaiter commits(call.engine.feed(), call.engine.loop(), std::nullopt,
                               engine::CommitWaiter::Text::Ignored,
                               call.flag("wait") ? call.timeout() : Duration::zero());
  for (;;) {
    T3_CO_LET(page, co_await call.engine.read([&](Reader& reader) { return eventPage(call, reader); }));
    if (!page["events"].empty() || page["missed"] == true || !co_await commits.next()) {
      co_return std::move(page);
    }
  }
}

schema::Property exactThreadId() {
  return schema::required("threadId", schema::text(256));
}

Json exactThreadOnly() {
  return schema::object({exactThreadId()});
}

} // namespace

Operations threadMethods() {
  using namespace schema;
  return {
      {"orchestration.subscribeThread", "Follows a thread.", Right::Read,
       [] {
         return resumeArguments(
             {exactThreadId(), optional("t3dDeltas", boolean(), "Send growing text as deltas.")});
       },
       nullptr, Form::Subscription, subscribeThread},
      {"orchestration.getThreadProjection", "Reads a thread with its latest items.", Right::Read,
       exactThreadOnly, projection, Form::Method},
      {"t3d.getWholeThread", "Reads a thread with all its items.", Right::Read, exactThreadOnly, nullptr,
       Form::Document,
       [](const Call& call, const Backlog&) -> Opened {
         return wholeThread(call.engine, {call.text("threadId")});
       }},
      {"orchestration.getTurnItem", "Reads an item with its output.", Right::Read,
       [] { return object({exactThreadId(), required("itemId", text())}); }, turnItem, Form::Method},
      {"thread_snapshot",
       "Reads a thread's latest items as the protocol's projection, with a cursor for the rest.", Right::Read,
       [] { return object({threadId()}); }, snapshot},
      {"thread_history", "Reads the page of a thread's items before a cursor.", Right::Read,
       [] { return object({threadId(), required("cursor", text(64), "A historyCursor or nextCursor.")}); },
       history},
      {"events_read", "Reads the event log. `missed` says that it no longer reaches back to `since`.",
       Right::Read,
       [] {
         return object({optional("since", integer(0), "The sequence of the last answer."),
                        optional("limit", integer(1), "500 by default, 1000 at most."),
                        optional("wait", boolean(), "If there is no event yet, wait for one."), timeoutMs()});
       },
       events},
  };
}

} // namespace t3::ops
