#include "thread_stream.hpp"

#include "projection.hpp"
#include "records.hpp"

#include "t3/base/hash.hpp"
#include "t3/base/text.hpp"
#include "t3/store/catch_up.hpp"
#include "t3/workflows/rights.hpp"

namespace t3::t3compat {
namespace {

constexpr std::int64_t maxReplayEvents = 1000;
constexpr std::size_t maxReplayBytes = 1U << 20U;
constexpr std::size_t maxDeltaBytes = 128U << 10U;
/// A growing record is sent whole again only after a millisecond for each so many bytes of it.
constexpr std::size_t wholeBytesPerMillisecond = 64;

// A session and a plan change with no event of their own. They are sent so long before the event that caused
// the change, with numbers that no such event uses.
constexpr Sequence sessionLead = sequenceStride - 1;
constexpr Sequence planLead = sequenceStride - 2;

void addWire(Values& values, WireEvent wire) {
  Json value = {{"kind", "event"}, {"sequence", wire.sequence}};
  value["event"] = std::move(wire.event);
  values.add(value);
}

std::vector<WireEvent> wiresOf(const Event& event) {
  // T3's protocol shows a task as an item of its parent, and has no event for it.
  return std::holds_alternative<TaskEvent>(event.change) ? std::vector<WireEvent>() : wireEvents(event);
}

void addEvent(Values& values, const Event& event) {
  for (WireEvent& wire : wiresOf(event)) {
    addWire(values, std::move(wire));
  }
}

bool hasItem(const std::vector<Event>& events, std::int64_t ordinal) {
  return std::ranges::any_of(events, [&](const Event& event) {
    const auto* change = std::get_if<ItemEvent>(&event.change);
    return change != nullptr && change->item.ordinal == ordinal;
  });
}

bool mayChangeSessionOrPlan(const Event& event) {
  const auto* change = std::get_if<ItemEvent>(&event.change);
  return change != nullptr ? change->item.is<UserMessage>()
                           : std::holds_alternative<RunEvent>(event.change) ||
                                 std::holds_alternative<ThreadEvent>(event.change);
}

/// The item of the plan that awaits an answer.
std::optional<std::int64_t> activePlanOf(const store::ThreadRecord& record) {
  return record.thread.hasActionableProposedPlan ? record.control.planItem : std::nullopt;
}

/// No event takes an item away, so a client hears of a revert through a snapshot.
bool isRevert(const Event& event) {
  const auto* change = std::get_if<ThreadEvent>(&event.change);
  return change != nullptr && change->change == ThreadChange::Reverted;
}

/// Streaming text is never queued for a client. It is taken from the thread in memory when the
/// client is ready for more, so what piles up meanwhile is merged at no cost.
class ThreadSubscription final : public LogSubscription {
public:
  ThreadSubscription(const Call& call, const SubscribeThread::Args& args, Backlog backlog)
      : LogSubscription(call, args.threadId, args.resumption, std::move(backlog)), id_(args.threadId),
        sendsDeltas_(args.t3dDeltas) {}

  Async<Result<std::optional<Piece>>> next() override {
    while (!cancelled_) {
      T3_CO_LET(values, co_await news());
      if (!values.empty()) {
        co_return values.take();
      }
      if (!isBehind() && !cancelled_) {
        co_await sleep(untilGrowthIsDue());
      }
    }
    co_return std::nullopt;
  }

  /// Waits for one chunk, or for a change of the thread's own record.
  Reply<ThreadFollow> poll(const ThreadFollow::Args& args) {
    const auto deadline = Clock::now() + Duration(args.timeoutMs);
    const FollowCursor before = args.cursor.value_or(FollowCursor{});
    for (const SentText& text : before.streaming) {
      resumed_[text.ordinal] = {text.bytes, text.utf16Units};
    }
    for (;;) {
      T3_CO_LET(values, co_await news());
      if (!cursor_) {
        // A revert calls for a snapshot.
        continue;
      }
      T3_CO_LET(record, engine_.lookup().thread(id_));
      const bool mayChange = caller_.may(Right::Operate) && checkMayChange(engine_, caller_, record.thread);
      Json thread = threadRecord(std::move(record.thread), caller_);
      FollowCursor after{*cursor_, {}, toHex(sha256(dumpJson(thread)))};
      if (!values.empty() || isBehind() || after.version != before.version || Clock::now() >= deadline) {
        for (const auto& [ordinal, sent] : streaming_) {
          after.streaming.push_back({ordinal, sent.bytes, sent.utf16Units});
        }
        co_return ThreadFollow::Result{std::move(thread), "[" + values.take().text + "]", std::move(after),
                                       mayChange};
      }
      co_await sleep(std::chrono::ceil<Duration>(deadline - Clock::now()));
    }
  }

private:
  /// How much of a streaming item the client has.
  struct Sent {
    std::size_t bytes = 0;
    std::size_t utf16Units = 0;
  };

  /// The latest commit of more text, which a client without deltas has not been shown.
  struct Growth {
    Sequence sequence = 0;
    Time time;
    std::int64_t ordinal = 0;
    std::size_t bytes = 0;
  };

  [[nodiscard]] bool wants(const Event& event) const override {
    const auto* change = std::get_if<ThreadEvent>(&event.change);
    return event.threadId == id_ && (change == nullptr || change->change != ThreadChange::Summary) &&
           !(sendsDeltas_ && std::holds_alternative<TextEvent>(event.change));
  }

  [[nodiscard]] engine::Audience audience() const override {
    return {.live = sendsDeltas_, .stored = !sendsDeltas_};
  }

  void onText() override {
    if (sendsDeltas_) {
      wake();
    }
  }

  Async<Result<Values>> news() {
    Values values;
    if (startCatchingUp()) {
      const SessionFacts facts = sessionFactsOf(engine_, id_);
      T3_CO_TRY(co_await engine_.read([&](store::Reader& reader) { return catchUp(reader, facts, values); }));
      addMarker(values);
    }
    addLive(values);
    co_return values;
  }

  Result<> catchUp(store::Reader& reader, const SessionFacts& facts, Values& values) {
    T3_LET(span, store::logSpan(reader));
    T3_LET(streaming, store::streamingItems(reader, id_));
    const Sequence from = growth_ ? growth_->sequence - sequenceStride : cursor_.value_or(-1);
    T3_LET(replay, span.covers(from)
                       ? store::loggedEvents(reader, {id_, from, maxReplayEvents, maxReplayBytes})
                       : store::EventPage{.cut = true});
    // A deleted thread has no record, and its last events are still replayed.
    const auto record = reader.thread(id_);
    const auto plan = record ? record->control.planItem : std::nullopt;
    // A later plan has ended the one that the client may hold as active, and the log does not say which that
    // was.
    const bool replacesPlan = plan && hasItem(replay.events, *plan) && !hasItem(replay.events, 0);
    replay.cut = replay.cut || replacesPlan || std::ranges::any_of(replay.events, isRevert);
    activePlan_ = record ? activePlanOf(*record) : std::nullopt;
    T3_LET(session, record ? sessionRecord(reader, *record, facts) : Result<Json>());
    session_ = std::move(session);
    if (replay.cut) {
      T3_LET(snapshot, threadSnapshot(reader, id_, caller_, facts));
      snapshot["kind"] = "snapshot";
      values.add(snapshot);
    } else if (replay.events.empty() && !record) {
      return std::unexpected(record.error());
    }
    streaming_.clear();
    growth_.reset();
    const auto resumed = std::exchange(resumed_, {});
    for (const auto& [item, sequence] : streaming) {
      if (resumed.contains(item.ordinal) && !replay.cut && !hasItem(replay.events, item.ordinal)) {
        streaming_[item.ordinal] = resumed.at(item.ordinal);
        continue;
      }
      if (sequence > from) {
        replay.events.push_back({sequence, currentTime(), id_, ItemEvent{item}});
      }
      // A client with deltas may have been behind its cursor, so unless it gets the whole record
      // now, the text comes again from its start.
      const bool getsRecord = replay.cut || sequence > from;
      streaming_[item.ordinal] = getsRecord ? Sent{item.text.size(), countUtf16Units(item.text)} : Sent{};
    }
    if (!replay.cut) {
      std::ranges::sort(replay.events, {}, &Event::sequence);
      T3_LET(wires, replayed(reader, replay.events, plan, from));
      for (WireEvent& wire : wires) {
        addWire(values, std::move(wire));
      }
    }
    cursor_ = span.last;
    return {};
  }

  /// What a client that has all up to `from` lacks of these events, with the session and the plans as they
  /// are now.
  Result<std::vector<WireEvent>> replayed(store::Reader& reader, const std::vector<Event>& events,
                                          std::optional<std::int64_t> latestPlan, Sequence from) const {
    std::vector<WireEvent> wires;
    const auto cause = std::ranges::find_if(events, [&](const Event& event) {
      return mayChangeSessionOrPlan(event) && event.sequence - planLead > from;
    });
    if (cause != events.end() && !session_.is_null()) {
      wires.push_back(wireEvent(*cause, cause->sequence - sessionLead, "provider-session.updated", session_));
    }
    if (cause != events.end() && latestPlan) {
      T3_LET(page, reader.items({.threadId = id_, .first = *latestPlan, .last = *latestPlan}));
      for (const TurnItem& item : page.items) {
        wires.push_back(wireEvent(*cause, cause->sequence - planLead, "plan.updated",
                                  planRecord(id_, item, activePlan_.has_value())));
      }
    }
    for (const Event& event : events) {
      const auto* change = std::get_if<ItemEvent>(&event.change);
      for (WireEvent& wire : wiresOf(event)) {
        if (change != nullptr && textAt(wire.event, "type") == "plan.updated") {
          wire.event["payload"] = planRecord(id_, change->item, activePlan_ == change->item.ordinal);
        }
        wires.push_back(std::move(wire));
      }
    }
    std::erase_if(wires, [&](const WireEvent& wire) { return wire.sequence <= from; });
    std::ranges::sort(wires, {}, &WireEvent::sequence);
    return wires;
  }

  void addLive(Values& values) {
    while (!values.full()) {
      const auto event = takeEvent();
      if (!event) {
        if (sendsDeltas_ && !isBehind()) {
          addDeltas(values);
        } else if (untilGrowthIsDue() <= Duration::zero()) {
          addGrowth(values);
        }
        return;
      }
      if (isRevert(*event)) {
        growth_.reset();
        startOver();
        return;
      }
      const auto* text = std::get_if<TextEvent>(&event->change);
      const auto* item = std::get_if<ItemEvent>(&event->change);
      // Growth cannot be sent after a later event, and need not be if that event holds it.
      if (growth_ && growth_->ordinal != (text != nullptr   ? text->ordinal
                                          : item != nullptr ? item->item.ordinal
                                                            : -1)) {
        addGrowth(values);
      }
      growth_.reset();
      if (text != nullptr) {
        growth_ = Growth{event->sequence, event->occurredAt, text->ordinal, text->offset + text->text.size()};
      } else if (item != nullptr && isStreaming(item->item)) {
        streaming_.try_emplace(item->item.ordinal);
      } else if (item != nullptr) {
        streaming_.erase(item->item.ordinal);
      }
      if (item != nullptr && offersPlan(item->item)) {
        // Its own event says that it is active, which the one before no longer is.
        if (const auto before = std::exchange(activePlan_, item->item.ordinal);
            before && before != activePlan_) {
          addPlan(values, *event, *before);
        }
      } else if (mayChangeSessionOrPlan(*event)) {
        addSessionAndPlan(values, *event);
      }
      addEvent(values, *event);
    }
  }

  /// They are sent as they are now, which may be ahead of the event.
  void addSessionAndPlan(Values& values, const Event& event) {
    const auto record = engine_.lookup().thread(id_);
    if (!record) {
      return;
    }
    if (auto session = sessionRecord(engine_.lookup(), *record, sessionFactsOf(engine_, id_));
        session && !session->is_null() && *session != session_) {
      const char* type = session_.is_null() ? "provider-session.attached" : "provider-session.updated";
      session_ = std::move(*session);
      addWire(values, wireEvent(event, event.sequence - sessionLead, type, session_));
    }
    if (const auto now = activePlanOf(*record); now != activePlan_) {
      // One plan changes at a time. If another has taken its place, the events of that one are still to come.
      const auto changed = activePlan_ ? activePlan_ : now;
      activePlan_ = activePlan_ ? std::nullopt : now;
      addPlan(values, event, *changed);
    }
  }

  void addPlan(Values& values, const Event& cause, std::int64_t ordinal) {
    if (const auto item = engine_.lookup().item(id_, ordinal); item && *item) {
      addWire(values, wireEvent(cause, cause.sequence - planLead, "plan.updated",
                                planRecord(id_, **item, activePlan_ == ordinal)));
    }
  }

  /// Null once the item has ended, when its last record is on the way.
  [[nodiscard]] const TurnItem* liveItem(std::int64_t ordinal) const {
    const ThreadState* state = engine_.liveThread(id_);
    const OpenItem* open = state != nullptr ? state->openItem(ordinal) : nullptr;
    return open != nullptr ? &open->item : nullptr;
  }

  void addDeltas(Values& values) {
    for (auto& [ordinal, sent] : streaming_) {
      if (const TurnItem* item = liveItem(ordinal); item != nullptr && item->text.size() > sent.bytes) {
        const std::string_view text =
            firstBytes(std::string_view(item->text).substr(sent.bytes), maxDeltaBytes);
        values.add({{"kind", "delta"},
                    {"itemId", itemId(id_, ordinal)},
                    {"offset", sent.utf16Units},
                    {"text", text}});
        sent = {sent.bytes + text.size(), sent.utf16Units + countUtf16Units(text)};
      }
    }
  }

  void addGrowth(Values& values) {
    const auto growth = std::exchange(growth_, std::nullopt);
    if (const TurnItem* live = growth ? liveItem(growth->ordinal) : nullptr) {
      TurnItem item = *live;
      item.text.resize(std::min(item.text.size(), growth->bytes));
      nextGrowthAt_ = Clock::now() + Duration(item.text.size() / wholeBytesPerMillisecond);
      addEvent(values, {growth->sequence, growth->time, id_, ItemEvent{std::move(item)}});
    }
  }

  [[nodiscard]] std::optional<Duration> untilGrowthIsDue() const {
    return growth_ ? std::optional(std::chrono::ceil<Duration>(nextGrowthAt_ - Clock::now())) : std::nullopt;
  }

  ThreadId id_;
  bool sendsDeltas_;
  std::map<std::int64_t, Sent> streaming_;
  /// What a client that polls says it has, so that a long reply does not come whole each time.
  std::map<std::int64_t, Sent> resumed_;
  std::optional<Growth> growth_;
  Clock::time_point nextGrowthAt_;
  // As the client has them.
  Json session_;
  std::optional<std::int64_t> activePlan_;
};

} // namespace

Opened subscribeThread(const Call& call, const SubscribeThread::Args& args, const Backlog& backlog) {
  return std::make_shared<ThreadSubscription>(call, args, backlog);
}

Reply<ThreadFollow> followThread(Call& call, const ThreadFollow::Args& args) {
  T3_CO_LET(id, call.threadId());
  const Resumption from{args.cursor ? std::optional(args.cursor->sequence) : std::nullopt};
  ThreadSubscription subscription(call, {id, true, from}, std::make_shared<std::size_t>(0));
  co_return co_await subscription.poll(args);
}

} // namespace t3::t3compat
