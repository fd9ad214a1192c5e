// The shell is the protocol's list of all projects and threads.

#include "records.hpp"
#include "subscription.hpp"

#include "t3/ops/views.hpp"
#include "t3/store/catch_up.hpp"

namespace t3::t3compat {
namespace {

constexpr std::int64_t threadsPerPiece = 250;
constexpr std::int64_t maxReplayThreads = 1000;

Json shellProject(const Project& project, const auth::Caller& caller) {
  Json record = encode(projectView(project, caller));
  record.erase("deletedAt");
  return record;
}

/// A ShellSnapshot, a page of threads at a time. A later page may be newer than its
/// `snapshotSequence`; the events after that number bring a client to the same state.
class SnapshotWriter {
public:
  enum class Kind { Everything, Archive };

  SnapshotWriter(auth::Caller caller, Kind kind)
      : caller_(std::move(caller)), inArchive_(kind == Kind::Archive) {}

  Result<Piece> next(Reader& reader) {
    T3_LET(text, sequence_ ? std::string() : head(reader));
    T3_LET(position,
           store::scanThreads(reader, inArchive_, position_, threadsPerPiece, [&](std::string_view record) {
             text += std::exchange(separate_, true) ? "," : "";
             text += caller_.may(Right::Read) && isThreadRecord(record)
                         ? record
                         : dumpJson(threadRecord(decodeText<Thread>(record).value_or(Thread{}), caller_));
           }));
    position_ = position.value_or(0);
    if (position) {
      return Piece{std::move(text), false};
    }
    separate_ = false;
    const bool last = std::exchange(inArchive_, true);
    return Piece{std::move(text.append(last ? "]}" : R"(],"archivedThreads":[)")), last};
  }

  /// Known after the first piece.
  [[nodiscard]] std::optional<Sequence> sequence() const { return sequence_; }

private:
  Result<std::string> head(Reader& reader) {
    T3_LET(sequence, reader.lastSequence());
    T3_LET(projects, reader.projects());
    sequence_ = sequence;
    Json records = Json::array();
    for (const Project& project : projects) {
      if (!project.deletedAt) {
        records.push_back(shellProject(project, caller_));
      }
    }
    return fmt::format(R"({{"schemaVersion":2,"snapshotSequence":{},"projects":{},"threads":[)", sequence,
                       dumpJson(records));
  }

  auth::Caller caller_;
  bool inArchive_;
  std::optional<Sequence> sequence_;
  std::int64_t position_ = 0;
  bool separate_ = false;
};

class SnapshotDocument final : public Stream {
public:
  SnapshotDocument(const Call& call, SnapshotWriter::Kind kind)
      : engine_(call.engine), writer_(call.caller, kind) {}

  Async<Result<std::optional<Piece>>> next() override {
    co_return co_await engine_.read([this](Reader& reader) { return writer_.next(reader); });
  }

private:
  engine::Engine& engine_;
  SnapshotWriter writer_;
};

class ShellSubscription final : public LogSubscription {
public:
  ShellSubscription(const Call& call, const Resumption& resumption, const Backlog& backlog)
      : LogSubscription(call, std::nullopt, resumption, backlog) {}

  Async<Result<std::optional<Piece>>> next() override {
    // A snapshot that has been begun is finished, since it is one message.
    while (snapshot_ || !cancelled_) {
      Values values;
      if (!snapshot_ && startCatchingUp()) {
        T3_CO_TRY(co_await engine_.read([&](Reader& reader) { return catchUp(reader, values); }));
      }
      if (snapshot_) {
        co_return co_await engine_.read([this](Reader& reader) { return continueSnapshot(reader); });
      }
      addMarker(values);
      for (SharedEvent event; !values.full() && (event = takeEvent());) {
        add(values, *event);
      }
      if (!values.empty()) {
        co_return values.take();
      }
      if (!isBehind() && !cancelled_) {
        co_await sleep();
      }
    }
    co_return std::nullopt;
  }

private:
  [[nodiscard]] bool wants(const Event& event) const override {
    const auto* change = std::get_if<ThreadEvent>(&event.change);
    return change != nullptr ? !change->thread.deletedAt || change->change == ThreadChange::Deleted
                             : std::holds_alternative<ProjectEvent>(event.change);
  }

  Result<> catchUp(Reader& reader, Values& values) {
    T3_LET(span, store::logSpan(reader));
    if (!span.covers(cursor_.value_or(-1))) {
      snapshot_.emplace(caller_, SnapshotWriter::Kind::Everything);
      return {};
    }
    T3_LET(threads, store::changedThreads(reader, *cursor_, maxReplayThreads + 1));
    T3_LET(replay, store::loggedEvents(reader, {ThreadId{}, *cursor_, maxReplayThreads, 8U << 20U}));
    if (replay.cut || std::ssize(threads) > maxReplayThreads) {
      snapshot_.emplace(caller_, SnapshotWriter::Kind::Everything);
      return {};
    }
    for (store::ChangedThread& changed : threads) {
      const auto change = changed.moved ? ThreadChange::Archived : ThreadChange::Summary;
      replay.events.push_back(
          {.sequence = changed.sequence, .change = ThreadEvent{change, std::move(changed.thread)}});
    }
    std::ranges::sort(replay.events, {}, &Event::sequence);
    for (const Event& event : replay.events) {
      add(values, event, *cursor_);
    }
    cursor_ = span.last;
    return {};
  }

  Result<Piece> continueSnapshot(Reader& reader) {
    const bool first = !snapshot_->sequence();
    T3_LET(piece, snapshot_->next(reader));
    piece.text.insert(0, first ? R"({"kind":"snapshot","snapshot":)" : "");
    if (piece.last) {
      piece.text += '}';
      cursor_ = snapshot_->sequence();
      snapshot_.reset();
    }
    return std::move(piece);
  }

  void add(Values& values, const Event& event, Sequence after = 0) const {
    if (const auto* changed = std::get_if<ProjectEvent>(&event.change)) {
      const Project& project = changed->project;
      values.add(project.deletedAt ? Json{{"kind", "project.removed"},
                                          {"sequence", event.sequence},
                                          {"projectId", project.id.value}}
                                   : Json{{"kind", "project.updated"},
                                          {"sequence", event.sequence},
                                          {"project", shellProject(project, caller_)}});
      return;
    }
    const auto& [change, thread] = std::get<ThreadEvent>(event.change);
    const auto removed = [&](Sequence sequence, bool archived) {
      values.add({{"kind", "thread.removed"},
                  {"sequence", sequence},
                  {"location", archived ? "archive" : "active"},
                  {"threadId", thread.id.value}});
    };
    const bool archived = thread.archivedAt.has_value();
    if ((change == ThreadChange::Archived || change == ThreadChange::Unarchived) &&
        event.sequence - 1 > after) {
      removed(event.sequence - 1, !archived);
    }
    if (thread.deletedAt) {
      removed(event.sequence, archived);
    } else {
      values.add({{"kind", "thread.updated"},
                  {"sequence", event.sequence},
                  {"location", archived ? "archive" : "active"},
                  {"thread", threadRecord(thread, caller_)}});
    }
  }

  std::optional<SnapshotWriter> snapshot_;
};

template <SnapshotWriter::Kind Kind>
Opened openSnapshot(const Call& call, const Nothing& /*args*/, const Backlog& /*backlog*/) {
  return std::make_shared<SnapshotDocument>(call, Kind);
}

Opened subscribeShell(const Call& call, const Resumption& args, const Backlog& backlog) {
  return std::make_shared<ShellSubscription>(call, args, backlog);
}

struct SubscribeShell {
  static constexpr Spec spec{.name = "orchestration.subscribeShell",
                             .summary = "Follows all projects and threads.",
                             .right = Right::SeeStatus,
                             .form = Form::Subscription};
  using Args = Resumption;
  using Result = Json;
};

struct GetShell {
  static constexpr Spec spec{.name = "t3d.getShellSnapshot",
                             .summary = "Lists all projects and threads.",
                             .right = Right::SeeStatus,
                             .form = Form::Document};
  using Args = Nothing;
  using Result = Json;
};

struct GetArchive {
  static constexpr Spec spec{.name = "orchestration.getArchivedShellSnapshot",
                             .summary = "Lists the archived threads.",
                             .right = Right::SeeStatus,
                             .form = Form::Document};
  using Args = Nothing;
  using Result = Json;
};

} // namespace

Handlers shellMethods() {
  return {serveStream<SubscribeShell, subscribeShell>(),
          serveStream<GetShell, openSnapshot<SnapshotWriter::Kind::Everything>>(),
          serveStream<GetArchive, openSnapshot<SnapshotWriter::Kind::Archive>>()};
}

} // namespace t3::t3compat
