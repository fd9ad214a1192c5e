#include "context.hpp"

#include "output.hpp"

#include "t3/base/random.hpp"
#include "t3/base/text.hpp"

#include <nlohmann/json.hpp>

#include <thread>

namespace t3::cli {
namespace {

constexpr int maxRetries = 5;
constexpr Duration firstPause{100};
constexpr std::size_t maxKeyCharacters = 256;

bool connectionBroke(const Result<Json>& result) {
  return !result && result.error().code == ErrorCode::Unavailable;
}

} // namespace

WithoutDaemon Context::needingDaemon() const {
  return noStart ? WithoutDaemon::Refuse : WithoutDaemon::Start;
}

Result<Json> Context::call(std::string_view operation, const Json& arguments, WithoutDaemon policy) const {
  return Client(layout, policy, environment, deadline).call(operation, arguments);
}

Result<Json> Context::callRetrying(std::string_view operation, const Json& arguments,
                                   WithoutDaemon policy) const {
  auto result = call(operation, arguments, policy);
  const auto hasTime = [this] { return !deadline || std::chrono::steady_clock::now() < *deadline; };
  for (int retry = 0; retry < maxRetries && connectionBroke(result) && hasTime(); ++retry) {
    std::this_thread::sleep_for(firstPause * (1 << retry));
    result = call(operation, arguments, policy);
  }
  return result;
}

Result<Json> Context::callOnce(std::string_view operation, Json arguments,
                               const std::optional<std::string>& key) const {
  const std::string requestId = key ? *key : randomUuid();
  if (countCharacters(requestId) > maxKeyCharacters) {
    return invalid("--key is longer than {} characters. Use a shorter one.", maxKeyCharacters);
  }
  if (noStart) {
    T3_LET(daemon, findDaemon(layout));
    if (!daemon) {
      return fail(ErrorCode::Unavailable,
                  "No daemon is running. Start one with `{}`, or leave out --no-start.", suggest({"serve"}));
    }
  }
  arguments["clientRequestId"] = requestId;
  auto result = callRetrying(operation, arguments, needingDaemon());
  if (connectionBroke(result)) {
    result.error().message +=
        fmt::format(" To try again without doing it twice, add --key {}", quoteForShell(requestId));
  }
  return result;
}

Result<Json> Context::callChangingThreads(std::string_view operation, const Json& arguments) const {
  T3_LET(daemon, findDaemon(layout));
  auto result = call(operation, arguments, WithoutDaemon::UseStore);
  const bool needsDaemon = !daemon && !result && result.error().code == ErrorCode::Unavailable;
  return needsDaemon && !noStart ? call(operation, arguments, WithoutDaemon::Start) : result;
}

std::string Context::suggest(std::vector<std::string> words) const {
  if (environment) {
    words.insert(words.end(), {"--environment", *environment});
  }
  if (baseDirGiven) {
    words.insert(words.end(), {"--base-dir", layout.base.string()});
  }
  std::string line = "t3";
  for (const std::string& word : words) {
    line += ' ' + quoteForShell(word);
  }
  return line;
}

void Context::report(const Json& value, std::string_view line) const {
  if (json) {
    printJson(value);
  } else {
    printLine(line);
  }
}

} // namespace t3::cli
