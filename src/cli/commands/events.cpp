#include "../input.hpp"
#include "../output.hpp"
#include "commands.hpp"

#include <nlohmann/json.hpp>
#include <poll.h>
#include <unistd.h>

#include <csignal>
#include <thread>

namespace t3::cli {
namespace {

constexpr Duration eventsRetryPause{200};
/// The largest whole number that every JSON reader keeps exact.
constexpr std::uint64_t maxSequence = (1ULL << 53U) - 1;

struct EventOptions {
  std::optional<std::string> since;
  bool follow = false;
};

/// Ends the process when nobody reads stdout any more, also while there is no event to write.
void exitWithReader() {
  std::signal(SIGPIPE, [](int /*signal*/) { std::_Exit(0); });
  std::thread([] {
    pollfd output{.fd = STDOUT_FILENO};
    if (poll(&output, 1, -1) > 0) {
      std::_Exit(0);
    }
  }).detach();
}

/// Gives the sequence to go on from.
std::int64_t printPage(const Json& page, std::int64_t since) {
  const std::int64_t next = integerAt(page, "sequence").value_or(since);
  if (next < since) {
    printNote(fmt::format("The log ends at sequence {}, before {}. Going on from its end.", next, since));
  } else if (flagAt(page, "missed")) {
    printNote(
        fmt::format("The log no longer reaches back to sequence {}, so some events are missing.", since));
  }
  for (const Json& event : arrayAt(page, "events")) {
    printJson(event);
  }
  return next;
}

bool canWrite() {
  return std::ferror(stdout) == 0;
}

Result<std::int64_t> printLogged(const Context& context, std::int64_t since) {
  for (bool more = true; more && canWrite();) {
    T3_LET(page, context.callRetrying("events_read", {{"since", since}}, WithoutDaemon::UseStore));
    since = printPage(page, since);
    more = flagAt(page, "hasMore");
  }
  return since;
}

/// Waits for a daemon that is away, since starting one would undo `t3 stop`.
Result<> follow(const Context& context, std::int64_t since) {
  T3_LET(daemon, findDaemon(context.layout));
  if (!daemon) {
    printNote("No daemon is running. Waiting for one.");
  }
  while (canWrite()) {
    const auto page = context.call("events_read", {{"since", since}, {"wait", true}}, WithoutDaemon::Refuse);
    if (page) {
      since = printPage(*page, since);
    } else if (page.error().code == ErrorCode::Unavailable) {
      std::this_thread::sleep_for(eventsRetryPause);
    } else {
      return std::unexpected(page.error());
    }
  }
  return {};
}

Result<ExitCode> printEvents(const Context& context, const EventOptions& options) {
  T3_LET(since, parseNumber("--since", options.since.value_or("0"), maxSequence));
  exitWithReader();
  T3_LET(last, printLogged(context, static_cast<std::int64_t>(since)));
  T3_TRY(options.follow ? follow(context, last) : Result<>());
  return ExitCode::Success;
}

} // namespace

Result<ExitCode> eventsCommand(Parser& parser) {
  EventOptions options;
  parser.option("--since SEQUENCE", options.since, "Start after this event (default: the whole log)");
  parser.flag("--follow", options.follow, "Go on with new events, across restarts of the daemon");
  return parser.run([&](const Context& context) { return printEvents(context, options); });
}

} // namespace t3::cli
