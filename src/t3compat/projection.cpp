#include "projection.hpp"

#include "records.hpp"

#include "t3/store/workspaces.hpp"

#include <set>

namespace t3::t3compat {
namespace {

constexpr std::int64_t windowItems = 200;
constexpr std::size_t windowBytes = 512U << 10U;

/// The arrays that are made of items, and each one's record for an item.
constexpr std::array<std::string_view, 5> itemArrays{"messages", "turnItems", "visibleTurnItems", "plans",
                                                     "subagents"};
/// Few items have a record in this array and the next.
constexpr std::size_t firstSparseArray = 3;

bool showsAsPlan(const store::ThreadRecord& record, const TurnItem& item) {
  return isPlan(item) || record.control.planItem == item.ordinal;
}

std::optional<Json> recordIn(std::size_t array, const store::ThreadRecord& record, const TurnItem& item) {
  const ThreadId& id = record.thread.id;
  if (array < firstSparseArray) {
    return array == 0 ? messageRecord(id, item) : array == 1 ? itemRecord(id, item) : timelineRow(id, item);
  }
  std::optional<Json> derived;
  if (array == firstSparseArray && showsAsPlan(record, item)) {
    const bool isLatest = record.control.planItem == item.ordinal;
    derived.emplace(planRecord(id, item, isLatest && record.thread.hasActionableProposedPlan));
  } else if (array > firstSparseArray && item.is<Subagent>()) {
    derived.emplace(subagentRecord(id, item));
  }
  return derived;
}

Result<store::ItemPage> itemsFrom(Reader& reader, const ThreadId& id, std::int64_t first, std::int64_t last) {
  return reader.items({.threadId = id,
                       .first = first,
                       .last = last,
                       .withoutOutput = true,
                       .limit = windowItems,
                       .maxBytes = windowBytes});
}

Result<store::ItemPage> itemsBefore(Reader& reader, const ThreadId& id, std::int64_t before) {
  return reader.items({.threadId = id,
                       .last = before - 1,
                       .keepNewest = true,
                       .withoutOutput = true,
                       .limit = windowItems,
                       .maxBytes = windowBytes});
}

Json cursorOf(const store::ItemPage& page) {
  return page.cut ? Json(std::to_string(page.items.front().ordinal)) : Json();
}

Json emptyProjection(const Thread& thread, const auth::Caller& caller) {
  Json projection = {{"thread", threadRecord(thread, caller)}, {"updatedAt", formatTime(thread.updatedAt)}};
  for (const std::string_view array :
       {"runs", "attempts", "nodes", "subagents", "providerSessions", "providerThreads", "providerTurns",
        "runtimeRequests", "messages", "plans", "turnItems", "checkpointScopes", "checkpoints",
        "contextHandoffs", "contextTransfers", "visibleTurnItems"}) {
    projection[array] = Json::array();
  }
  return projection;
}

void addRun(Json& projection, const Run& run) {
  projection["runs"].push_back(runRecord(run));
  projection["nodes"].push_back(nodeRecord(run));
  for (std::int64_t attempt = 1; run.providerThreadId && attempt <= run.attempt; ++attempt) {
    projection["attempts"].push_back(attemptRecord(run, attempt));
    projection["providerTurns"].push_back(turnRecord(run, attempt));
  }
  if (auto queued = messageRecord(run)) {
    projection["messages"].push_back(std::move(*queued));
  }
}

/// All but the items: the runs from `firstRun` on and those that are open, and the requests from `firstItem`
/// on.
Result<Json> frame(Reader& reader, const store::ThreadRecord& stored, const SessionFacts& facts,
                   std::int64_t firstRun, std::int64_t firstItem) {
  const Thread& thread = stored.thread;
  T3_LET(session, sessionRecord(reader, stored, facts));
  T3_LET(runs, reader.recentRuns(thread.id, thread.runCount - firstRun + 1));
  T3_LET(open, reader.openRuns(thread.id));
  T3_LET(requests, reader.requestsFrom(thread.id, firstItem));
  T3_LET(conversations, reader.providerThreads(thread.id));
  std::ranges::copy_if(open, std::back_inserter(runs),
                       [&](const Run& run) { return run.ordinal < firstRun; });
  std::ranges::sort(runs, {}, &Run::ordinal);

  Json projection = emptyProjection(thread, auth::Caller::owner());
  if (!session.is_null()) {
    projection["providerSessions"].push_back(std::move(session));
  }
  for (const Run& run : runs) {
    addRun(projection, run);
  }
  T3_LET(checkpoints, store::checkpointsFrom(reader, thread.id, firstRun));
  for (const Checkpoint& checkpoint : checkpoints) {
    if (!checkpoint.parentCommit || projection["checkpointScopes"].empty()) {
      projection["checkpointScopes"][0] = scopeRecord(thread.id, checkpoint);
    }
    Json record = checkpointRecord(thread.id, checkpoint);
    if (const auto run = std::ranges::lower_bound(runs, checkpoint.turn, {}, &Run::ordinal);
        run != runs.end() && run->id == checkpoint.runId && run->rollBack) {
      record["status"] = "stale";
    }
    projection["checkpoints"].push_back(std::move(record));
  }
  for (const Request& request : requests) {
    projection["runtimeRequests"].push_back(requestRecord(thread.id, request));
    projection["nodes"].push_back(nodeRecord(thread.id, request));
  }
  std::ranges::transform(conversations, std::back_inserter(projection["providerThreads"]),
                         providerThreadRecord);
  return projection;
}

Result<Json> windowed(Reader& reader, const store::ThreadRecord& stored, const SessionFacts& facts,
                      store::ItemPage& page) {
  const Thread& thread = stored.thread;
  std::int64_t firstRun = 1;
  if (page.cut) {
    // A request that is still open must be shown, however much has happened since.
    T3_LET(open, reader.openItems(thread.id));
    std::erase_if(open, [&](const TurnItem& item) { return item.ordinal >= page.items.front().ordinal; });
    page.items.insert(page.items.begin(), open.begin(), open.end());
    firstRun = thread.runCount;
    std::set<RunId> seen;
    for (const TurnItem& item : page.items) {
      if (item.runId && seen.insert(*item.runId).second) {
        T3_LET(run, reader.run(thread.id, *item.runId));
        firstRun = std::min(firstRun, run.ordinal);
      }
    }
  }
  T3_LET(projection, frame(reader, stored, facts, firstRun, page.cut ? page.items.front().ordinal : 0));
  for (std::size_t array = 0; array < itemArrays.size(); ++array) {
    Json& records = projection[itemArrays.at(array)];
    // Messages that are still queued come after those that were sent.
    auto place = records.begin();
    for (const TurnItem& item : page.items) {
      if (auto record = recordIn(array, stored, item)) {
        place = records.insert(place, std::move(*record)) + 1;
      }
    }
  }
  return std::move(projection);
}

Result<Json> statusOnly(Reader& reader, const Thread& thread, const auth::Caller& caller) {
  T3_LET(runs, reader.recentRuns(thread.id, 1));
  Json projection = emptyProjection(thread, caller);
  for (Run& run : runs) {
    run.failure.reset();
    run.verification.reset();
    projection["runs"].push_back(runRecord(run));
  }
  return projection;
}

/// Writes the frame, then goes through the items once for each array of them.
class WholeThread final : public Stream {
public:
  WholeThread(engine::Engine& engine, ThreadId id)
      : engine_(engine), id_(std::move(id)), facts_(sessionFactsOf(engine, id_)) {}

  Async<Result<std::optional<Piece>>> next() override {
    T3_CO_LET(text, co_await engine_.read(
                        [this](Reader& reader) { return record_ ? nextPage(reader) : head(reader); }));
    co_return Piece{std::move(text), array_ == itemArrays.size()};
  }

private:
  Result<std::string> head(Reader& reader) {
    T3_LET(record, reader.thread(id_));
    T3_LET(sequence, reader.lastSequence());
    T3_LET(projection, frame(reader, record, facts_, 1, 0));
    record_ = std::move(record);
    queued_ = std::move(projection["messages"]);
    for (const std::string_view array : itemArrays) {
      projection.erase(array);
    }
    std::string members = dumpJson(projection);
    members.pop_back();
    return fmt::format(R"({{"snapshotSequence":{},"projection":{})", sequence, members);
  }

  Result<std::string> nextPage(Reader& reader) {
    T3_LET(page, array_ < firstSparseArray
                     ? itemsFrom(reader, id_, position_, record_->thread.itemCount - 1)
                     : itemsFrom(reader, id_, std::max(position_, firstSparse_), lastSparse_));
    std::string text = position_ == 0 ? fmt::format(R"(,"{}":[)", itemArrays.at(array_)) : "";
    const auto add = [&](const Json& record) {
      text += (std::exchange(separate_, true) ? "," : "") + dumpJson(record);
    };
    for (const TurnItem& item : page.items) {
      if (const auto record = recordIn(array_, *record_, item)) {
        add(*record);
      }
      if (showsAsPlan(*record_, item) || item.is<Subagent>()) {
        firstSparse_ = std::min(firstSparse_, item.ordinal);
        lastSparse_ = std::max(lastSparse_, item.ordinal);
      }
      position_ = item.ordinal + 1;
    }
    if (!page.cut) {
      std::ranges::for_each(std::exchange(queued_, Json::array()), add);
      position_ = 0;
      separate_ = false;
      text += ++array_ == itemArrays.size() ? "]}}" : "]";
    }
    return text;
  }

  engine::Engine& engine_;
  ThreadId id_;
  SessionFacts facts_;
  /// Known once the head is written.
  std::optional<store::ThreadRecord> record_;
  /// The range of items that the sparse arrays need.
  std::int64_t firstSparse_ = INT64_MAX;
  std::int64_t lastSparse_ = -1;
  Json queued_;
  std::size_t array_ = 0;
  std::int64_t position_ = 0;
  bool separate_ = false;
};

class TranscriptDocument final : public Stream {
public:
  TranscriptDocument(engine::Engine& engine, ThreadId id) : engine_(engine), id_(std::move(id)) {}

  Async<Result<std::optional<Piece>>> next() override {
    co_return co_await engine_.read(
        [this](Reader& reader) { return itemCount_ ? nextPage(reader) : head(reader); });
  }

private:
  Result<Piece> head(Reader& reader) {
    T3_LET(record, reader.thread(id_));
    const Thread& thread = record.thread;
    itemCount_ = thread.itemCount;
    return Piece{fmt::format(R"({{"threadId":{},"title":{},"updatedAt":"{}","items":[)", dumpJson(id_.value),
                             dumpJson(thread.title), formatTime(thread.updatedAt)),
                 false};
  }

  Result<Piece> nextPage(Reader& reader) {
    T3_LET(page, itemsFrom(reader, id_, position_, *itemCount_ - 1));
    std::string text;
    for (const TurnItem& item : page.items) {
      text += (position_ > 0 ? "," : "") + dumpJson(timelineRow(id_, item));
      position_ = item.ordinal + 1;
    }
    return Piece{page.cut ? text : text + "]}", !page.cut};
  }

  engine::Engine& engine_;
  ThreadId id_;
  /// Known once the head is written.
  std::optional<std::int64_t> itemCount_;
  std::int64_t position_ = 0;
};

} // namespace

Result<Json> threadSnapshot(Reader& reader, const ThreadId& id, const auth::Caller& caller,
                            const SessionFacts& facts) {
  const bool mayRead = caller.may(Right::Read);
  T3_LET(record, reader.thread(id));
  T3_LET(sequence, reader.lastSequence());
  const std::int64_t count = record.thread.itemCount;
  T3_LET(page, itemsBefore(reader, id, mayRead ? count : 0));
  Json snapshot = {{"snapshotSequence", sequence},
                   {"historyCursor", cursorOf(page)},
                   {"hasMoreHistory", page.cut},
                   {"latestLocalTurnOrdinal", count > 0 ? Json(count - 1) : Json()}};
  T3_LET(projection,
         mayRead ? windowed(reader, record, facts, page) : statusOnly(reader, record.thread, caller));
  snapshot["projection"] = std::move(projection);
  return snapshot;
}

Result<Json> historyPage(Reader& reader, const ThreadId& id, std::int64_t before) {
  T3_TRY(reader.thread(id));
  T3_LET(sequence, reader.lastSequence());
  T3_LET(page, itemsBefore(reader, id, before));
  return Json{{"snapshotSequence", sequence},
              {"items", mapped(page.items, [&](const TurnItem& item) { return timelineRow(id, item); })},
              {"nextCursor", cursorOf(page)},
              {"hasMoreHistory", page.cut}};
}

std::shared_ptr<Stream> wholeThread(engine::Engine& engine, ThreadId id) {
  return std::make_shared<WholeThread>(engine, std::move(id));
}

std::shared_ptr<Stream> transcriptOf(engine::Engine& engine, ThreadId id) {
  return std::make_shared<TranscriptDocument>(engine, std::move(id));
}

} // namespace t3::t3compat
