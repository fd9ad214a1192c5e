#include "projection.hpp"
#include "records.hpp"
#include "subscription.hpp"
#include "thread_stream.hpp"

#include "t3/base/text.hpp"
#include "t3/contract/server.hpp"
#include "t3/store/catch_up.hpp"
#include "t3/workflows/diffs.hpp"

namespace t3::t3compat {
namespace {

T3_RECORD(ExactThread, (ThreadId, threadId, anId));

struct GetProjection {
  static constexpr Spec spec{.name = "orchestration.getThreadProjection",
                             .summary = "Reads a thread with its latest items.",
                             .right = Right::Read,
                             .form = Form::Method};
  using Args = ExactThread;
  using Result = Json;
};

struct GetWholeThread {
  static constexpr Spec spec{.name = "t3d.getWholeThread",
                             .summary = "Reads a thread with all its items.",
                             .right = Right::Read,
                             .form = Form::Document};
  using Args = ExactThread;
  using Result = Json;
};

struct GetTranscript {
  static constexpr Spec spec{.name = "t3d.getTranscript",
                             .summary = "Reads a thread's whole timeline.",
                             .right = Right::Read,
                             .form = Form::Document};
  using Args = ExactThread;
  using Result = Json;
};

struct SearchThreads {
  static constexpr Spec spec{.name = "orchestration.searchThreads",
                             .summary = "Finds threads by the words of their messages.",
                             .right = Right::Read,
                             .form = Form::Method};
  T3_RECORD(Args, (string, query, anId) (Int, limit, pageOf(50), 50));
  using Result = Json;
};

struct GetTurnItem {
  static constexpr Spec spec{.name = "orchestration.getTurnItem",
                             .summary = "Reads an item with its output.",
                             .right = Right::Read,
                             .form = Form::Method};
  T3_RECORD(Args, (ThreadId, threadId, anId) (string, itemId, trimmed()));
  using Result = Json;
};

struct ThreadItem {
  static constexpr Spec spec{"thread_item", "Reads an item of a thread with its output.", Right::Read,
                             Agents::Links};
  using Args = GetTurnItem::Args;
  using Result = Json;
};

struct ThreadSnapshot {
  static constexpr Spec spec{
      .name = "thread_snapshot",
      .summary = "Reads a thread's latest items as the protocol's projection, with a cursor for the rest.",
      .right = Right::Read};
  using Args = OneThread;
  using Result = Json;
};

struct ThreadHistory {
  static constexpr Spec spec{.name = "thread_history",
                             .summary = "Reads the page of a thread's items before a cursor.",
                             .right = Right::Read,
                             .agents = Agents::Links};
  T3_RECORD(Args,
    (optional<string>, threadId, namesThread)
    (string, cursor, trimmed(64).about("A historyCursor or nextCursor.")));
  using Result = Json;
};

struct GetTurnDiff {
  static constexpr Spec spec{.name = "orchestration.getTurnDiff",
                             .summary = "Gives the patch from one turn's checkpoint to another's.",
                             .right = Right::Read,
                             .form = Form::Method};
  T3_RECORD(Args,
    (ThreadId, threadId, anId) (Int, fromTurnCount, atLeast(0), 0) (Int, toTurnCount, atLeast(0))
    (bool, ignoreWhitespace));
  T3_RECORD(Result, (ThreadId, threadId) (Int, fromTurnCount) (Int, toTurnCount) (DiffView, patch, inlined));
};

struct GetFullDiff {
  static constexpr Spec spec{.name = "orchestration.getFullThreadDiff",
                             .summary = "Gives the patch from a thread's start to a turn's checkpoint.",
                             .right = Right::Read,
                             .form = Form::Method};
  using Args = GetTurnDiff::Args;
  using Result = GetTurnDiff::Result;
};

Async<Result<Json>> snapshotOf(Call& call, ThreadId id) {
  const SessionFacts facts = sessionFactsOf(call.engine, id);
  co_return co_await call.engine.read(
      [&](Reader& reader) { return threadSnapshot(reader, id, call.caller, facts); });
}

Reply<ThreadSnapshot> snapshot(Call& call) {
  T3_CO_LET(id, call.threadId());
  co_return co_await snapshotOf(call, id);
}

Reply<GetProjection> projection(Call& call, const GetProjection::Args& args) {
  T3_CO_LET(taken, co_await snapshotOf(call, args.threadId));
  co_return std::move(taken["projection"]);
}

Reply<ThreadHistory> history(Call& call, const ThreadHistory::Args& args) {
  T3_CO_LET(id, call.threadId());
  const std::int64_t before = asNumber<std::int64_t>(args.cursor).value_or(-1);
  if (before < 0) {
    co_return invalid("That is no history cursor. Use a snapshot's historyCursor, or a page's nextCursor.");
  }
  co_return co_await call.engine.read([&](Reader& reader) { return historyPage(reader, id, before); });
}

Reply<GetTurnItem> turnItem(Call& call, const GetTurnItem::Args& args) {
  const ThreadId& id = args.threadId;
  co_return co_await call.engine.read([&](Reader& reader) -> Result<Json> {
    T3_TRY(reader.thread(id));
    T3_LET(item, reader.item(id, ordinalOfItem(id, args.itemId).value_or(-1)));
    return Json{{"item", item ? itemRecord(id, *item, Output::Included) : Json()}};
  });
}

Reply<ThreadItem> namedItem(Call& call, const ThreadItem::Args& args) {
  T3_CO_LET(id, call.threadId());
  const GetTurnItem::Args exact{id, args.itemId};
  co_return co_await turnItem(call, exact);
}

Result<EventsRead::Result> eventPage(const EventsRead::Args& args, Reader& reader) {
  const Sequence since = args.since;
  T3_LET(span, store::logSpan(reader));
  T3_LET(page, store::loggedEvents(reader, {.after = since, .limit = args.limit, .maxBytes = 1U << 20U}));
  EventsRead::Result result{.sequence = page.cut ? page.events.back().sequence : span.last,
                            .hasMore = page.cut,
                            .missed = !span.covers(since)};
  for (const Event& event : page.events) {
    WireEvent wire = std::move(wireEvents(event).back());
    wire.event["sequence"] = wire.sequence;
    result.events.push_back(std::move(wire.event));
  }
  return result;
}

Reply<EventsRead> events(Call& call, const EventsRead::Args& args) {
  engine::CommitWaiter commits(call.engine.feed(), call.engine.loop(), std::nullopt,
                               engine::CommitWaiter::Text::Ignored,
                               args.wait ? Duration(args.timeoutMs) : Duration::zero());
  for (;;) {
    T3_CO_LET(page, co_await call.engine.read([&](Reader& reader) { return eventPage(args, reader); }));
    if (!page.events.empty() || page.missed || !co_await commits.next()) {
      co_return std::move(page);
    }
  }
}

Opened openWholeThread(const Call& call, const ExactThread& args, const Backlog& /*backlog*/) {
  return wholeThread(call.engine, args.threadId);
}

Opened openTranscript(const Call& call, const ExactThread& args, const Backlog& /*backlog*/) {
  return transcriptOf(call.engine, args.threadId);
}

Reply<SearchThreads> searchThreads(Call& call, const SearchThreads::Args& args) {
  constexpr std::size_t maxSnippetUnits = 240;
  // The protocol has no match in a title, since its clients search those themselves.
  const Json query = {{"query", args.query}, {"limit", 100}};
  T3_CO_LET(found, co_await OperationCaller(call).run("t3_thread_search", query));
  Json matches = Json::array();
  for (Json& match : found["matches"]) {
    if (const std::string& snippet = textAt(match, "snippet"); countUtf16Units(snippet) > maxSnippetUnits) {
      match["snippet"] = ellipsize(snippet, maxSnippetUnits / 2);
    }
    if (textAt(match, "source") != "title" && std::ssize(matches) < args.limit) {
      matches.push_back(std::move(match));
    }
  }
  co_return Json{{"matches", std::move(matches)}};
}

template <FromZero Start>
Reply<GetTurnDiff> rangeDiff(Call& call, const GetTurnDiff::Args& args) {
  const TurnRange turns{Start == FromZero::WholeChange ? 0 : args.fromTurnCount, args.toTurnCount, Start};
  if (turns.from > turns.to) {
    co_return invalid("fromTurnCount is greater than toTurnCount. Swap them.");
  }
  T3_CO_LET(patch, co_await diffOfTurns(call.engine, args.threadId, turns, {args.ignoreWhitespace}));
  co_return GetTurnDiff::Result{args.threadId, turns.from, turns.to, std::move(patch)};
}

} // namespace

Handlers threadMethods() {
  return {serveStream<SubscribeThread, subscribeThread>(),
          serveStream<GetWholeThread, openWholeThread>(),
          serveStream<GetTranscript, openTranscript>(),
          serve<SearchThreads, searchThreads>(),
          serve<GetTurnDiff, rangeDiff<FromZero::FirstTurn>>(),
          serve<GetFullDiff, rangeDiff<FromZero::WholeChange>>(),
          serve<GetProjection, projection>(),
          serve<GetTurnItem, turnItem>(),
          serve<ThreadItem, namedItem>(),
          serve<ThreadFollow, followThread>(),
          serve<ThreadSnapshot, snapshot>(),
          serve<ThreadHistory, history>(),
          serve<EventsRead, events>()};
}

} // namespace t3::t3compat
