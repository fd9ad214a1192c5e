#include "t3/daemon/client.hpp"

#include "t3/base/text.hpp"
#include "t3/daemon/serve.hpp"
#include "t3/store/lock.hpp"
#include "t3/t3compat/methods.hpp"

#include <thread>

namespace t3::daemon {
namespace {

constexpr auto lockLimit = 45s;
constexpr auto lockPause = 2ms;
constexpr int maxRetries = 5;
constexpr Duration firstPause = 100ms;

bool startsDaemon(const Client& client, Needs needs) {
  return !client.noStart && needs == Needs::LastingDaemon;
}

Duration timeoutFor(const Operation* operation, const Json& arguments, Deadline deadline) {
  constexpr Duration lastMoment = 3s;
  Duration usual = operation != nullptr && operation->isSlow ? Duration(24h) : Duration(10min);
  // Such a call asks whether the daemon works at all.
  if (operation != nullptr && operation->needs(arguments) == Needs::RunningDaemon &&
      !arguments.contains("environmentId")) {
    usual = promptAnswerLimit;
  }
  return deadline ? std::clamp(std::chrono::ceil<Duration>(*deadline - Clock::now()) + lastMoment, lastMoment,
                               usual)
                  : usual;
}

Result<Json> callAt(const Endpoint& endpoint, std::string_view name, std::string text, Duration timeout) {
  T3_LET(response, endpoint.post("/api/v1/" + percentEncode(name), std::move(text), timeout));
  T3_LET(body, parseJson(response.body, anyJsonValues));
  if (response.status == 200) {
    return std::move(body);
  }
  return std::unexpected(Error{enumFromName<ErrorCode>(textAt(body, "code")).value_or(ErrorCode::Internal),
                               textAt(body, "message")});
}

/// Nothing if another process has the lock.
Result<std::optional<Json>> tryInside(const config::Layout& layout, const std::string& name,
                                      std::string_view text) {
  T3_TRY(layout.create());
  T3_LET(lock, store::DataLock::tryForCommand(layout.lock()));
  if (!lock) {
    return std::nullopt;
  }
  T3_LET(arguments, parseJson(text));
  T3_LET(result, callInside(layout, name, std::move(arguments)));
  return std::optional<Json>(std::in_place, std::move(result));
}

} // namespace

Result<std::optional<Endpoint>> Client::reach(Needs needs) const {
  T3_LET(endpoint, reachDaemon(layout, startsDaemon(*this, needs)));
  if (!endpoint && needs >= Needs::LastingDaemon) {
    return fail(ErrorCode::Unavailable, "No daemon is running in {}. Start one with `t3 serve`{}.",
                layout.base.string(), needs == Needs::LastingDaemon ? ", or leave out --no-start" : "");
  }
  printNotice(endpoint ? endpoint->notice : "");
  return std::move(endpoint);
}

Result<Json> Client::callByName(std::string name, Json arguments, std::optional<Needs> needs) const {
  ops::resolveAlias(name, arguments);
  if (environment) {
    arguments["environmentId"] = *environment;
  }
  // These callers take a broken connection for success, so a daemon that is away cannot be left to refuse.
  if (name == "server_stop" || name == "server_restart") {
    T3_TRY(checkIsPerson(layout, "stop or restart the daemon"));
  }
  const Operation* operation = t3compat::table().find(name);
  Needs needed = needs.value_or(operation != nullptr ? operation->needs(arguments) : Needs::Store);
  const bool repeats =
      !needs && operation != nullptr &&
      (needed == Needs::Store || (member(arguments, "clientRequestId").is_string() &&
                                  operation->argumentSchema()["properties"].contains("clientRequestId")));
  const std::string text = dumpJson(arguments);
  const auto lockEnd = Clock::now() + lockLimit;
  for (int retry = 0;;) {
    const auto endpoint = reach(needed);
    if (endpoint && !*endpoint) {
      auto answer = tryInside(layout, name, text);
      if (!answer && answer.error().code == ErrorCode::Unavailable && needed == Needs::AnyDaemon &&
          !noStart) {
        needed = Needs::LastingDaemon;
        continue;
      }
      T3_LET(given, std::move(answer));
      if (given) {
        return std::move(*given);
      }
      if (Clock::now() > lockEnd) {
        return fail(ErrorCode::Internal, "Another t3 command keeps {} locked. Wait for it, or end it.",
                    layout.base.string());
      }
      std::this_thread::sleep_for(lockPause);
      continue;
    }
    auto result = endpoint ? callAt(**endpoint, name, text, timeoutFor(operation, arguments, deadline))
                           : std::unexpected(endpoint.error());
    const bool mayComeBack = endpoint || retry > 0 || startsDaemon(*this, needed);
    if (result || result.error().code != ErrorCode::Unavailable || !repeats || !mayComeBack ||
        retry == maxRetries || (deadline && Clock::now() >= *deadline)) {
      return result;
    }
    std::this_thread::sleep_for(firstPause * (1 << retry++));
  }
}

Result<Json> Client::joinPages(std::string_view name, Json arguments, std::string_view key) const {
  Json entries = Json::array();
  do {
    T3_LET(page, callByName(std::string(name), arguments));
    const Json& found = arrayAt(page, key);
    entries.insert(entries.end(), found.begin(), found.end());
    arguments["cursor"] = found.empty() ? Json() : member(page, "nextCursor");
  } while (!arguments["cursor"].is_null());
  return Json{{key, std::move(entries)}};
}

std::string Client::suggest(std::vector<std::string> words) const {
  if (environment) {
    words.insert(words.end(), {"--environment", *environment});
  }
  if (baseDirGiven) {
    words.insert(words.end(), {"--base-dir", layout.base.string()});
  }
  return "t3 " + joined(words, " ", quoteForShell);
}

} // namespace t3::daemon
