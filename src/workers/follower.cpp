#include "makers.hpp"

#include "t3/workflows/links.hpp"

namespace t3::workers {
namespace {

/// Shorter than the time after which common proxies drop a silent request.
constexpr Duration syncWait = 20s;

/// From what is committed, so that nothing is sent that a crash could take back. Null if nothing is to
/// follow.
Json owedBy(const std::optional<store::StoredThread>& stored) {
  if (!stored || !stored->state.control.remote || !stored->state.control.remote->mayRun) {
    return nullptr;
  }
  const RemoteWork& work = *stored->state.control.remote;
  const auto& run = stored->state.activeRun;
  Json owed = {
      {"taskThreadId", stored->state.thread.id.value}, {"stop", !run}, {"answers", encode(work.answers)}};
  if (run && run->message) {
    owed["launch"] = parseJson(work.launch).value_or(Json::object());
    owed["launch"]["message"] = run->message->text;
  }
  return owed;
}

bool isTransient(const Error& error) {
  return error.code == ErrorCode::Unavailable || error.code == ErrorCode::Internal;
}

/// Keeps each stand-in in step with its thread on the other machine. A job is one call there, which carries
/// all that the thread owes and then waits for a change. It is safe to repeat, so neither side's crash, nor a
/// lost answer, needs more than another try. The job with no name finds the stand-ins that the last daemon
/// left.
class Follower final : public Worker {
public:
  explicit Follower(Services& services)
      : Worker(services, {.name = "follower of remote tasks", .atOnce = 10'000, .longestPause = 5s}) {
    services.links->onChange = [this](const std::string& environmentId) {
      for (const auto& [id, following] : auto(following_)) {
        if (following->environmentId == environmentId) {
          callAfresh(id);
        }
      }
    };
    plan("");
  }

private:
  struct Following {
    std::string environmentId;
    /// What the open call carries.
    Json owed;
    /// Of what was heard last.
    std::string version{};
  };

  void onCommit(const engine::SharedTransaction& transaction) override {
    for (const store::ThreadWrite& write : transaction->threads) {
      if (write.internals && write.internals->control.remote) {
        const auto stored = engine_.lookup().loadThread(write.id);
        if (!stored || !following_.contains(write.id) || following_.at(write.id)->owed != owedBy(*stored)) {
          callAfresh(write.id);
        }
      }
    }
  }

  /// Does not wait for the open call, whose answer is dropped.
  void callAfresh(const ThreadId& id) {
    following_.erase(id);
    forget(id.value);
    plan(id.value);
  }

  Async<Result<>> run(std::string name) override {
    if (name.empty()) {
      T3_CO_LET(active, engine_.lookup().activeThreads());
      for (const ThreadId& id : active) {
        if (const ThreadState* state = engine_.liveThread(id); state != nullptr && state->control.remote) {
          plan(id.value);
        }
      }
      co_return Result<>();
    }
    const ThreadId id{name};
    T3_CO_LET(stored, engine_.lookup().loadThread(id));
    const Json owed = owedBy(stored);
    if (owed.is_null()) {
      following_.erase(id);
      co_return Result<>();
    }
    if (auto& following = following_[id]; !following || following->owed != owed) {
      following = std::make_shared<Following>(
          Following{stored->state.thread.remoteChild.value().environmentId, owed});
    }
    plan(name);
    co_return co_await exchange(stored->state.thread, following_.at(id));
  }

  Async<Result<>> exchange(const Thread& standIn, std::weak_ptr<Following> following) {
    const std::string known = std::exchange(following.lock()->version, "");
    Json arguments = following.lock()->owed;
    RemoteHeard heard;
    for (const Json& answer : arguments["answers"]) {
      heard.answered.push_back({textAt(answer, "requestId")});
    }
    arguments.update({{"version", known}, {"timeoutMs", syncWait.count()}});
    const auto answer = co_await send(standIn, std::move(arguments));
    auto progress = answer ? decode<RemoteProgress>(*answer) : std::unexpected(answer.error());
    if (following.expired()) {
      co_return Result<>();
    }
    if (!progress) {
      if (const Error& error = progress.error(); !isTransient(error) || !standIn.remoteChild->problem) {
        RemoteUnreached unreached{error.message, !isTransient(error)};
        T3_CO_TRY(co_await engine_.give(standIn.id, std::move(unreached)));
      }
      co_return std::unexpected(progress.error());
    }
    if (textAt(*answer, "version") != known) {
      heard.progress = std::move(*progress);
      T3_CO_TRY(co_await engine_.give(standIn.id, std::move(heard)));
    }
    if (const auto same = following.lock()) {
      same->version = textAt(*answer, "version");
    }
    co_return Result<>();
  }

  Async<Result<Json>> send(const Thread& standIn, Json arguments) {
    const RemoteChild& child = standIn.remoteChild.value();
    Links& links = *services_.links;
    T3_CO_TRY(links.all());
    const auto link = links.find(child.environmentId);
    if (!link) {
      co_return invalid("The link to {} was ended here. Thread {} may go on there.", child.label,
                        child.threadId.value);
    }
    auto answer =
        co_await links.call(*link, "link_sync", std::move(arguments), powersOf(standIn), syncWait + 10s);
    if (!answer && link->expiresAt <= currentTime()) {
      co_return invalid("{} has not answered for 30 days, and its link has lapsed.", child.label);
    }
    co_return answer;
  }

  std::map<ThreadId, std::shared_ptr<Following>> following_;
};

} // namespace

std::unique_ptr<Worker> makeFollower(Services& services) {
  return std::make_unique<Follower>(services);
}

} // namespace t3::workers
