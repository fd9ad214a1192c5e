#include "../command.hpp"

#include "t3/contract/server.hpp"

#include <poll.h>
#include <unistd.h>

#include <csignal>
#include <thread>

namespace t3::cli {
namespace {

constexpr Duration eventsRetryPause{200};

T3_RECORD(EventFlags,
  (EventsRead::Args, args, inlined)
  (bool, follow, flag("--follow", "Go on with new events, across restarts of the daemon")));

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

/// Moves `since` on.
void printEventPage(const EventsRead::Result& page, core::Sequence& since) {
  if (page.sequence < since) {
    printNote("The log ends at sequence {}, before {}. Going on from its end.", page.sequence, since);
  } else if (page.missed) {
    printNote("The log no longer reaches back to sequence {}, so some events are missing.", since);
  }
  std::ranges::for_each(page.events, printJson);
  since = page.sequence;
}

/// Waits for a daemon that is away, since starting one would undo `t3 stop`.
Exit followEvents(const Context& context, core::Sequence since) {
  T3_LET(running, findDaemon(context.layout));
  if (!running) {
    printNote("No daemon is running. Waiting for one.");
  }
  while (std::ferror(stdout) == 0) {
    const auto page = context.call<EventsRead>({.since = since, .wait = true}, Needs::RunningDaemon);
    if (page) {
      printEventPage(*page, since);
    } else if (page.error().code == ErrorCode::Unavailable) {
      std::this_thread::sleep_for(eventsRetryPause);
    } else {
      return std::unexpected(page.error());
    }
  }
  return {};
}

Exit printEvents(const Context& context, EventFlags& flags) {
  exitWithReader();
  for (bool more = true; more && std::ferror(stdout) == 0;) {
    T3_LET(page, context.call<EventsRead>(flags.args));
    printEventPage(page, flags.args.since);
    more = page.hasMore;
  }
  return flags.follow ? followEvents(context, flags.args.since) : Exit();
}

} // namespace

Commands eventCommands() {
  return {command<printEvents>("events", "Print the event log, one JSON object a line")};
}

} // namespace t3::cli
