#include "t3/workers/follower.hpp"

#include <algorithm>

namespace t3::workers {
namespace {

using namespace core;
using namespace std::chrono_literals;

/// Shorter than the time after which common proxies drop a silent request.
constexpr Duration syncWait = 20s;

Duration backOff(unsigned failures) {
  return failures == 0 ? 0ms : std::min<Duration>(100ms * (1U << std::min(failures, 10U)), 5s);
}

/// From what is committed, so that nothing is sent that a crash could take back. Null if nothing is to
/// follow.
Json owedBy(store::Reader& reader, const ThreadId& id) {
  const auto stored = reader.loadThread(id).value_or(std::nullopt);
  if (!stored || !stored->state.control.remote || !stored->state.control.remote->mayRun) {
    return nullptr;
  }
  const RemoteWork& work = *stored->state.control.remote;
  const auto& run = stored->state.activeRun;
  Json owed = {{"taskThreadId", id.value}, {"stop", !run}, {"answers", encode(work.answers)}};
  if (run && run->message) {
    owed["launch"] = parseJson(work.launch).value_or(Json::object());
    owed["launch"]["message"] = run->message->text;
  }
  return owed;
}

bool isTransient(const Error& error) {
  return error.code == ErrorCode::Unavailable || error.code == ErrorCode::Internal;
}

} // namespace

Follower::Follower(engine::Engine& engine, Links& links)
    : Observer(engine.feed(), std::nullopt), engine_(engine), links_(links) {}

void Follower::start() {
  for (const ThreadId& id : engine_.lookup().activeThreads().value_or(std::vector<ThreadId>{})) {
    if (const ThreadState* state = engine_.liveThread(id); state != nullptr && state->control.remote) {
      review(id);
    }
  }
}

void Follower::relink(const std::string& environmentId) {
  for (const auto& [id, following] : following_) {
    const auto record = engine_.lookup().thread(id);
    if (!record || record->thread.remoteChild->environmentId == environmentId) {
      exchangeAfter(0ms, id);
    }
  }
}

void Follower::onCommit(const engine::SharedBatch& batch) {
  for (const store::ThreadWrite& write : batch->threads) {
    if (write.internals && write.internals->control.remote && engine_.isOnline()) {
      review(write.id);
    }
  }
}

/// Does not wait for the open call if there is something new to say.
void Follower::review(const ThreadId& id) {
  Json owed = owedBy(engine_.lookup(), id);
  if (owed.is_null()) {
    following_.erase(id);
    return;
  }
  Following& following = following_.try_emplace(id, engine::Timer(engine_.loop())).first->second;
  if (owed != following.owed) {
    following.owed = std::move(owed);
    following.version.clear();
    exchangeAfter(0ms, id);
  }
}

void Follower::exchangeAfter(Duration pause, const ThreadId& id) {
  Following& following = following_.at(id);
  following.number = ++lastNumber_;
  following.timer.set(pause, [this, id, number = following.number] {
    spawn(exchange(id, number), [this, id, number](bool heard) {
      if (Following* same = find(id, number); same != nullptr && engine_.isOnline()) {
        same->failures = heard ? 0 : same->failures + 1;
        exchangeAfter(backOff(same->failures), id);
      }
    });
  });
}

Follower::Following* Follower::find(const ThreadId& id, std::uint64_t number) {
  const auto found = following_.find(id);
  return found != following_.end() && found->second.number == number ? &found->second : nullptr;
}

Async<Result<Json>> Follower::send(store::ThreadRecord standIn, Json arguments) {
  const RemoteChild& child = standIn.thread.remoteChild.value();
  T3_CO_TRY(links_.all());
  const auto link = links_.find(child.environmentId);
  if (!link) {
    co_return invalid("The link to {} was ended here. Thread {} may go on there.", child.label,
                      child.threadId.value);
  }
  auto answer = co_await links_.call(*link, "link_sync", std::move(arguments), powersOf(standIn.thread),
                                     syncWait + 10s);
  if (!answer && link->expiresAt <= currentTime()) {
    co_return invalid("{} has not answered for 30 days, and its link has lapsed.", child.label);
  }
  co_return answer;
}

Async<bool> Follower::exchange(ThreadId id, std::uint64_t number) {
  const auto stored = engine_.lookup().loadThread(id).value_or(std::nullopt);
  if (!stored) {
    co_return false;
  }
  const ThreadState& state = stored->state;
  const std::string known = std::exchange(following_.at(id).version, "");
  Json arguments = following_.at(id).owed;
  RemoteHeard heard;
  for (const Json& answer : arguments["answers"]) {
    heard.answered.push_back({textAt(answer, "requestId")});
  }
  arguments.update({{"version", known}, {"timeoutMs", syncWait.count()}});
  store::ThreadRecord standIn{state.thread, state.control};
  const auto answer = co_await send(std::move(standIn), std::move(arguments));
  auto progress = answer ? decode<RemoteProgress>(*answer) : std::unexpected(answer.error());
  if (find(id, number) == nullptr) {
    co_return false;
  }
  engine::Command command{.threadId = id, .reachesDeleted = true};
  if (progress && textAt(*answer, "version") != known) {
    heard.progress = std::move(*progress);
    command.inputs.emplace_back(std::move(heard));
  } else if (!progress && (!isTransient(progress.error()) || !state.thread.remoteChild->problem)) {
    command.inputs.emplace_back(RemoteUnreached{progress.error().message, !isTransient(progress.error())});
  }
  bool stands = true;
  if (!command.inputs.empty()) {
    stands = (co_await engine_.dispatch(std::move(command))).has_value();
  }
  if (Following* same = find(id, number); same != nullptr && stands && progress) {
    same->version = textAt(*answer, "version");
  }
  co_return stands&& progress.has_value();
}

} // namespace t3::workers
