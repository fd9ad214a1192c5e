#include "client.hpp"

#include "endpoint.hpp"

#include "t3/store/lock.hpp"
#include "t3/t3compat/methods.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <csignal>
#include <thread>

namespace t3::cli {

using Clock = std::chrono::steady_clock;

namespace {

using namespace std::chrono_literals;

constexpr auto lockLimit = 45s;
constexpr auto lockPause = 2ms;

/// These take as long as a network, a hook or a large tree does, and have limits of their own.
constexpr auto slowOperations = std::to_array<std::string_view>(
    {"t3_project_clone", "t3_worktree_handoff", "thread_commit", "thread_push", "thread_revert",
     "worktree_list", "worktree_prune", "worktree_remove", "worktree_restore"});

/// These ask whether the daemon works at all.
constexpr auto promptOperations =
    std::to_array<std::string_view>({"server_restart", "server_status", "server_stop"});

Duration timeoutFor(std::string_view operation, const Json& arguments, Deadline deadline) {
  constexpr Duration lastMoment = 3s;
  Duration usual = std::ranges::count(slowOperations, operation) == 0 ? Duration(10min) : Duration(24h);
  if (std::ranges::count(promptOperations, operation) > 0 && !arguments.contains("environmentId")) {
    usual = promptAnswerLimit;
  }
  return deadline ? std::clamp(std::chrono::ceil<Duration>(*deadline - Clock::now()) + lastMoment, lastMoment,
                               usual)
                  : usual;
}

Result<Json> callDaemon(const Endpoint& endpoint, std::string_view operation, const Json& arguments,
                        Deadline deadline) {
  T3_LET(response, endpoint.post("/api/v1/" + percentEncode(operation), dumpJson(arguments),
                                 timeoutFor(operation, arguments, deadline)));
  T3_LET(body, parseJson(response.body, anyJsonValues));
  if (response.status == 200) {
    return std::move(body);
  }
  return std::unexpected(Error{enumFromName<ErrorCode>(textAt(body, "code")).value_or(ErrorCode::Internal),
                               textAt(body, "message")});
}

/// Runs an operation in this process. The caller holds the lock.
Result<Json> callStore(const config::Layout& layout, std::string_view operation, const Json& arguments) {
  engine::Loop loop;
  T3_LET(engine, engine::Engine::open(loop, layout, engine::Engine::Mode::StoreOnly));
  T3_TRY(engine->start());
  T3_LET(token, auth::loadOwnerToken(layout));
  ops::Services services(*engine, token, nullptr, t3compat::table());
  Result<Json> result;
  // Ctrl-C must not cut a change to a checkout short. A second one does, and the next command then undoes it.
  loop.onSignals({SIGINT, SIGTERM, SIGHUP}, [&](int number) {
    std::signal(number, SIG_DFL);
    spawn(engine->stop(true), [number](bool /*settled*/) { std::raise(number); });
  });
  spawn(engine->settle(), [&](bool /*settled*/) {
    spawn(ops::call(services, auth::Caller::owner(), std::string(operation), arguments),
          [&](Result<Json> answer) {
            result = std::move(answer);
            // Some work follows the answer, such as dropping a deleted thread's refs.
            spawn(engine->stop(true), [&](bool /*settled*/) { loop.post([&] { loop.stop(); }); });
          });
  });
  loop.run();
  return result;
}

} // namespace

Client::Client(config::Layout layout, WithoutDaemon policy, std::optional<std::string> environment,
               Deadline deadline)
    : layout_(std::move(layout)), policy_(policy), environment_(std::move(environment)), deadline_(deadline) {
}

Result<Json> Client::call(std::string_view operation, Json arguments) {
  if (environment_ && arguments.is_object()) {
    arguments["environmentId"] = *environment_;
  }
  // These callers take a broken connection for success, so a daemon that is away cannot be left to refuse.
  if (operation == "server_stop" || operation == "server_restart") {
    T3_TRY(checkIsPerson(layout_, "stop or restart the daemon"));
  }
  for (const auto limit = Clock::now() + lockLimit; Clock::now() < limit;
       std::this_thread::sleep_for(lockPause)) {
    T3_LET(endpoint, reachDaemon(layout_, policy_));
    if (endpoint) {
      return callDaemon(*endpoint, operation, arguments, deadline_);
    }
    T3_TRY(layout_.create());
    T3_LET(lock, store::DataLock::tryForCommand(layout_.lock()));
    if (lock) {
      return callStore(layout_, operation, arguments);
    }
  }
  return fail(ErrorCode::Internal, "Another t3 command keeps {} locked. Wait for it, or end it.",
              layout_.base.string());
}

} // namespace t3::cli
