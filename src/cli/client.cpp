#include "client.hpp"

#include "t3/base/text.hpp"
#include "t3/config/server_runtime.hpp"
#include "t3/net/client.hpp"
#include "t3/ops/operations.hpp"
#include "t3/store/lock.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <cstdio>
#include <thread>

namespace t3::cli {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto startLimit = 45s;
constexpr auto startPause = 2ms;

/// These take as long as a network, a hook or a large tree does, and have limits of their own.
constexpr auto slowOperations = std::to_array<std::string_view>(
    {"t3_project_clone", "t3_worktree_handoff", "thread_commit", "thread_push", "thread_revert",
     "worktree_list", "worktree_prune", "worktree_remove", "worktree_restore"});

Duration patienceFor(std::string_view operation) {
  return std::ranges::find(slowOperations, operation) == slowOperations.end() ? Duration(10min)
                                                                              : Duration(24h);
}

/// The last line that was added to a file after it had this size.
std::string lastLineAfter(const Path& file, std::uintmax_t size) {
  const std::string content = readFile(file, 64U << 20U).value_or("");
  const std::string_view added =
      trim(std::string_view(content).substr(std::min<std::size_t>(size, content.size())));
  return cleanUtf8(added.substr(added.rfind('\n') + 1));
}

Result<RunningDaemon> startDaemon(const config::Layout& layout) {
  constexpr int anotherDaemonWon = 78;
  T3_TRY(layout.create());
  const Path log = layout.logs() / "server.log";
  std::error_code missing;
  const std::uintmax_t logSize = std::filesystem::file_size(log, missing);
  T3_LET(child, process::Background::start(
                    {.argv = {process::ownProgram().string(), "serve", "--base-dir", layout.base.string()},
                     .cwd = layout.base,
                     .environment = process::currentEnvironment()},
                    log));
  for (const auto limit = Clock::now() + startLimit; Clock::now() < limit;
       std::this_thread::sleep_for(startPause)) {
    const auto exit = child.exitStatus();
    T3_LET(daemon, findDaemon(layout));
    if (daemon) {
      if (daemon->pid == child.pid()) {
        std::fputs(fmt::format("Started the t3 daemon (pid {}). `t3 stop` ends it.\n", daemon->pid).c_str(),
                   stderr);
      }
      return *daemon;
    }
    if (exit) {
      return fail(exit->code == anotherDaemonWon ? ErrorCode::Unavailable : ErrorCode::Internal,
                  "The daemon did not start. {}", lastLineAfter(log, missing ? 0 : logSize));
    }
  }
  return fail(ErrorCode::Internal, "The daemon did not start in time. See {}.", log.string());
}

Result<Json> callDaemon(const config::Layout& layout, const RunningDaemon& daemon, std::string_view operation,
                        const Json& arguments) {
  T3_LET(token, auth::readOwnerToken(layout));
  // Its certificate is for the name that other machines use, so it is known by its content.
  const auto certificate = daemon.origin.starts_with("https://")
                               ? std::optional(readFile(layout.certificate(), 1U << 20U).value_or(""))
                               : std::nullopt;
  T3_LET(response,
         net::fetch({.method = "POST",
                     .url = fmt::format("{}/api/v1/{}", daemon.origin, net::percentEncode(operation)),
                     .headers = {{"authorization", "Bearer " + token}, {"content-type", "application/json"}},
                     .body = dumpJson(arguments),
                     .timeout = patienceFor(operation),
                     .pinnedCertificate = certificate}));
  T3_LET(body, parseJson(response.body));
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
  ops::Services services(*engine, token, nullptr);
  Result<Json> result;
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

Result<std::optional<RunningDaemon>> findDaemon(const config::Layout& layout) {
  for (const auto limit = Clock::now() + startLimit;; std::this_thread::sleep_for(startPause)) {
    const auto pid = store::DataLock::daemonPid(layout.lock());
    if (!pid) {
      return std::nullopt;
    }
    if (const auto runtime = config::readServerRuntime(layout.serverRuntime());
        runtime && runtime->pid == *pid) {
      return RunningDaemon{*pid, runtime->origin, runtime->ownerId};
    }
    if (Clock::now() > limit) {
      return fail(ErrorCode::Internal,
                  "The daemon (pid {}) holds {} but does not serve. End it and try again.", *pid,
                  layout.base.string());
    }
  }
}

Client::Client(config::Layout layout, WithoutDaemon policy) : layout_(std::move(layout)), policy_(policy) {}

Result<Json> Client::call(std::string_view operation, const Json& arguments) {
  for (const auto limit = Clock::now() + startLimit; Clock::now() < limit;
       std::this_thread::sleep_for(startPause)) {
    T3_LET(daemon, findDaemon(layout_));
    if (daemon) {
      return callDaemon(layout_, *daemon, operation, arguments);
    }
    if (policy_ == WithoutDaemon::Refuse) {
      return fail(ErrorCode::Unavailable, "No daemon is running in {}. Start one with `t3 serve`.",
                  layout_.base.string());
    }
    if (policy_ == WithoutDaemon::Start) {
      T3_LET(started, startDaemon(layout_));
      return callDaemon(layout_, started, operation, arguments);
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
