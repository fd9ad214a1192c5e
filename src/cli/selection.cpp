#include "selection.hpp"

#include "asking.hpp"
#include "batch.hpp"
#include "inbox.hpp"
#include "input.hpp"
#include "lookup.hpp"

#include "t3/base/zone.hpp"

#include <fmt/format.h>

#include <set>

namespace t3::cli {
namespace {

/// What a script's words fit may be another thread tomorrow, so these take no title words from one.
constexpr auto destructiveCommands = std::to_array<std::string_view>(
    {"thread delete", "thread archive", "thread stop", "thread revert", "worktree remove", "land undo",
     "batch pick", "pr merge", "terminal close"});

Result<Time> parseSince(const string& text) {
  const Time now = currentTime();
  if (const auto duration = parseDuration(text)) {
    return now - std::min(*duration, now.time_since_epoch());
  }
  const string zone = localZoneName();
  const auto onTheWall = [](const string& date, const string& clock) -> optional<LocalTime> {
    const auto time = parseTime(fmt::format("{}T{:0>5}:00Z", date, clock));
    return time ? optional(LocalTime(std::chrono::floor<std::chrono::minutes>(time->time_since_epoch())))
                : std::nullopt;
  };
  const LocalTime localNow = toLocal(now, zone);
  auto time = parseTime(text);
  if (const auto today = onTheWall(formatTime(Time(localNow.time_since_epoch())).substr(0, 10), text)) {
    time = toInstant(*today > localNow ? *today - std::chrono::days(1) : *today, zone);
  } else if (const auto day = onTheWall(text.substr(0, 10), text.size() > 10 ? text.substr(11) : "00:00");
             day && !time) {
    time = toInstant(*day, zone);
  }
  if (!time || *time > now) {
    return invalid("--since cannot be \"{}\". Give a time in the past, like 18:00, 12h or 2026-11-01.",
                   ellipsize(cleanUtf8(text), 40));
  }
  return time;
}

Result<vector<core::WorkState>> parseStates(const vector<string>& lists) {
  vector<core::WorkState> states;
  for (const string& list : lists) {
    for (const std::string_view name : split(list, ',')) {
      const auto state = enumFromName<core::WorkState>(replaced(trim(name), "-", "_"));
      if (!state) {
        return invalid("--state cannot be \"{}\". Use one of: {}.", ellipsize(cleanUtf8(name), 40),
                       fmt::join(enumNames(core::WorkState{}), ", "));
      }
      states.push_back(*state);
    }
  }
  return states;
}

} // namespace

Result<Answer<ThreadResolve::Result>> resolveThread(const Context& context, const string& word) {
  if (word != ".") {
    return context.call<ThreadResolve>({word});
  }
  if (context.environment) {
    return invalid("This folder says nothing of another machine's threads. Give an id instead of the dot.");
  }
  T3_LET(here, existingPath("."));
  return context.call<ThreadResolve>({.path = realPath(here).string()});
}

Result<string> pinThreadName(const Context& context, std::string_view command, const string& word) {
  constexpr std::size_t wholeIdCharacters = 36;
  const bool isDestructive = std::ranges::count(destructiveCommands, command) > 0;
  const bool mayBeId = word.find_first_not_of("0123456789abcdef-") == string::npos;
  if (trim(word).empty() || (mayBeId && (!isDestructive || word.size() == wholeIdCharacters))) {
    return word;
  }
  // Before title words, which the name of a provider may well be.
  T3_LET(alternative, command == "batch pick" ? findAlternative(context, word) : std::nullopt);
  if (alternative) {
    return *alternative;
  }
  const auto found = resolveThread(context, word);
  // A deleted thread still has its id, and an older daemon knows only ids.
  if (!found && word != "." &&
      (found.error().code == ErrorCode::ThreadNotFound ||
       found.error().code == ErrorCode::UnknownOperation)) {
    return word;
  }
  T3_TRY(found);
  if (isDestructive && found->by == NamedBy::Title && !canAsk()) {
    return invalid("Off a terminal, `t3 {}` takes no title words. If you mean \"{}\", give its id, {}.",
                   command, ellipsize(found->title, 60), shortId(found->threadId.value));
  }
  return found->threadId.value;
}

Result<ThreadSelection> selectionOf(const ScopeFlags& flags) {
  ThreadSelection selection{.projectId = flags.projectId, .batchId = flags.batchId, .labels = flags.labels};
  if (flags.since) {
    T3_LET(since, parseSince(*flags.since));
    selection.since = since;
  }
  return selection;
}

bool narrows(const ThreadFilterFlags& flags) {
  return !flags.states.empty() || flags.scope.since || flags.scope.batchId || !flags.scope.labels.empty();
}

Result<ThreadFind::Args> findArgsOf(const Context& context, const ThreadFilterFlags& flags,
                                    bool orAllProjects) {
  if (flags.allProjects && flags.scope.projectId) {
    return invalid("--all and --project both say which threads to list. Keep one.");
  }
  T3_LET(selection, selectionOf(flags.scope));
  T3_LET(states, parseStates(flags.states));
  // This folder says nothing of another machine's projects.
  if (!flags.allProjects && !selection.projectId && !selection.batchId && !context.environment) {
    const auto id = findProjectId(context, ".");
    if (id) {
      selection.projectId = *id;
    } else if (!orAllProjects || id.error().code != ErrorCode::ProjectNotFound) {
      return std::unexpected(id.error());
    }
  }
  return ThreadFind::Args{selection, states};
}

Result<Answer<ThreadFind::Result>> findThreads(const Context& context, ThreadFind::Args args, Int most) {
  constexpr Int pageThreads = 500;
  Answer<ThreadFind::Result> all{{}, Json::array()};
  do {
    args.limit = std::min(most - std::ssize(all.threads), pageThreads);
    T3_LET(page, context.call<ThreadFind>(args));
    std::ranges::move(page.threads, std::back_inserter(all.threads));
    std::ranges::move(page.raw["threads"], std::back_inserter(all.raw));
    all.branches.merge(page.branches);
    all.nextCursor = args.cursor = page.nextCursor.optional();
  } while (args.cursor && std::ssize(all.threads) < most);
  return all;
}

optional<string> onlyName(const SeveralThreads& given) {
  return given.names.size() == 1 && encodeArguments(given.filter).empty() ? optional(given.names.front())
                                                                          : std::nullopt;
}

Result<vector<ChosenThread>> chooseThreads(const Context& context, const SeveralThreads& given) {
  if (!given.names.empty() && !encodeArguments(given.filter).empty()) {
    return invalid("Names and a filter both say which threads. Keep one of the two.");
  }
  if (given.names.empty() && !narrows(given.filter)) {
    return invalid("A thread is required. Name one or more, or give --state, --since, --batch or --label.");
  }
  if (given.names.empty()) {
    T3_LET(args, findArgsOf(context, given.filter, false));
    T3_LET(found, findThreads(context, args));
    return mapped(found.threads, [](const ThreadSummary& thread) {
      return ChosenThread{thread.outline.threadId.value, thread.outline.title};
    });
  }
  vector<ChosenThread> chosen;
  for (const string& name : given.names) {
    T3_LET(thread, context.call<ThreadSummaryRead>({name}));
    if (findBy(chosen, thread.outline.threadId.value, &ChosenThread::id) == nullptr) {
      chosen.push_back({thread.outline.threadId.value, thread.outline.title});
    }
  }
  return chosen;
}

ExitCode actOnEach(const Context& context, const vector<ChosenThread>& threads,
                   const std::function<Result<ActOutcome>(const ChosenThread&)>& act) {
  Json results = Json::array();
  std::set<ExitCode> codes;
  for (const ChosenThread& thread : threads) {
    const auto outcome = act(thread);
    results.push_back(outcome ? outcome->json
                              : Json{{"threadId", thread.id}, {"error", encodeError(outcome.error())}});
    codes.insert(outcome ? outcome->code : ExitCode::Failure);
    if (!outcome) {
      printNote("{}: {}", shortId(thread.id), outcome.error().message);
    } else if (!context.json) {
      printLine(outcome->line);
    }
  }
  if (context.json) {
    printJson(results);
  } else if (threads.empty()) {
    printNote("No thread matches.");
  }
  for (const ExitCode code : {ExitCode::NeedsPerson, ExitCode::TimedOut, ExitCode::Failure}) {
    if (codes.contains(code)) {
      return code;
    }
  }
  return ExitCode::Success;
}

} // namespace t3::cli
