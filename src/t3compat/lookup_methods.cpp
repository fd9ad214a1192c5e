// Small reads, for clients that do not hold every thread or every item's output.

#include "records.hpp"
#include "subscription.hpp"

#include "t3/base/text.hpp"
#include "t3/store/catch_up.hpp"

namespace t3::t3compat {
namespace {

T3_RECORD(FamilyMember, (ThreadId, threadId, anId));

struct GetFamily : JsonMethod<FamilyMember> {
  static constexpr Spec spec =
      method("orchestration.getThreadFamily", "Lists a thread with its forks and tasks.", Right::SeeStatus);
};

T3_RECORD(OneWorktree, (string, worktreePath, trimmed()));

struct GetWorktreeThreads : JsonMethod<OneWorktree> {
  static constexpr Spec spec =
      method("orchestration.getWorktreeThreadIds", "Lists the threads in a worktree.", Right::SeeStatus);
};

T3_RECORD(SomeThreads, (vector<ThreadId>, threadIds, any.entries(0, 1000)));

struct GetTitles : JsonMethod<SomeThreads> {
  static constexpr Spec spec =
      method("orchestration.getThreadTitles", "Gives threads' titles.", Right::SeeStatus);
};

T3_RECORD(OneCommandItem, (ThreadId, threadId, anId) (string, itemId, trimmed()));

struct SubscribeOutput : JsonMethod<OneCommandItem> {
  static constexpr Spec spec =
      method("orchestration.subscribeCommandOutput", "Gives a command's output once it ends.", Right::Read,
             Form::Subscription);
};

/// Of the threads that are not archived, those whose stored record has this text as a value.
Result<std::vector<Thread>> threadsMentioning(Reader& reader, const std::string& value) {
  const std::string quoted = dumpJson(value);
  std::vector<Thread> found;
  T3_TRY(store::scanThreads(reader, false, 0, INT32_MAX, [&](std::string_view record) {
    if (record.contains(quoted)) {
      found.push_back(decodeText<Thread>(record).value_or(Thread{}));
    }
  }));
  return found;
}

Async<Result<Json>> readJson(Call& call, std::function<Result<Json>(Reader&)> work) {
  return call.engine.read(std::move(work));
}

Reply<GetFamily> getFamily(Call& call, const FamilyMember& args) {
  return readJson(call, [&](Reader& reader) -> Result<Json> {
    const auto record = reader.thread(args.threadId);
    const ThreadId root = record ? record->thread.lineage.rootThreadId : args.threadId;
    T3_LET(sequence, reader.lastSequence());
    T3_LET(threads, threadsMentioning(reader, root.value));
    Json result = objectWith("threads", Json::array());
    result["snapshotSequence"] = sequence;
    for (const Thread& thread : threads) {
      if (thread.lineage.rootThreadId == root) {
        result["threads"].push_back(threadRecord(thread, call.caller));
      }
    }
    return result;
  });
}

Reply<GetWorktreeThreads> getWorktreeThreads(Call& call, const OneWorktree& args) {
  return readJson(call, [&](Reader& reader) -> Result<Json> {
    T3_LET(threads, threadsMentioning(reader, args.worktreePath));
    Json ids = Json::array();
    for (const Thread& thread : threads) {
      if (thread.worktreePath.value_or("") == args.worktreePath) {
        ids.push_back(thread.id.value);
      }
    }
    return objectWith("threadIds", std::move(ids));
  });
}

Reply<GetTitles> getTitles(Call& call, const SomeThreads& args) {
  return readJson(call, [&](Reader& reader) -> Result<Json> {
    Json titles = Json::object();
    for (const ThreadId& id : args.threadIds) {
      if (const auto record = reader.thread(id)) {
        titles[id.value] = record->thread.title;
      }
    }
    return titles;
  });
}

/// Sends the end of the output whole, at first and when the command has ended.
class OutputSubscription final : public Subscription {
public:
  OutputSubscription(const Call& call, const OneCommandItem& args)
      : Subscription(call, args.threadId), id_(args.threadId),
        ordinal_(ordinalOfItem(id_, args.itemId).value_or(-1)) {}

  Async<Result<std::optional<Piece>>> next() override {
    while (isRunning_ && !cancelled_ && !std::exchange(stale_, false)) {
      co_await sleep();
    }
    if (!isRunning_ || cancelled_) {
      co_return std::nullopt;
    }
    T3_CO_LET(item, engine_.lookup().item(id_, ordinal_));
    if (!item || !item->is<CommandExecution>()) {
      co_return invalid("The thread has no such command. Its projection lists them.");
    }
    const std::string_view tail = lastBytes(item->text, 256U << 10U);
    Json frame = objectWith("kind", "replace");
    frame["text"] = tail;
    frame["truncated"] = tail.size() < item->text.size();
    frame["running"] = isRunning_ = isOpen(item->status);
    co_return Piece{dumpJson(frame)};
  }

private:
  void onCommit(const engine::SharedTransaction& transaction) override {
    for (const Event& event : transaction->events) {
      const auto* change = std::get_if<ItemEvent>(&event.change);
      stale_ = stale_ || (change != nullptr && event.threadId == id_ && change->item.ordinal == ordinal_);
    }
    wake();
  }

  ThreadId id_;
  std::int64_t ordinal_;
  bool stale_ = true;
  bool isRunning_ = true;
};

Opened subscribeOutput(const Call& call, const OneCommandItem& args, const Backlog& /*backlog*/) {
  T3_TRY(call.engine.lookup().thread(args.threadId));
  return std::make_shared<OutputSubscription>(call, args);
}

} // namespace

Handlers lookupMethods() {
  return {serve<GetFamily, getFamily>(), serve<GetWorktreeThreads, getWorktreeThreads>(),
          serve<GetTitles, getTitles>(), serveStream<SubscribeOutput, subscribeOutput>()};
}

} // namespace t3::t3compat
