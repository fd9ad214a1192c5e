// The commands that rename a thread, put it aside or delete it.

#include "../asking.hpp"
#include "../input.hpp"
#include "../lookup.hpp"
#include "commands.hpp"

#include "t3/base/text.hpp"

#include <nlohmann/json.hpp>

namespace t3::cli {
namespace {

std::string describeThread(const Json& summary) {
  return fmt::format("thread {} ({})", textAt(summary, "threadId"), textAt(summary, "title"));
}

/// `done` is the change in a word, like "Pinned".
Result<ExitCode> change(const Context& context, std::string_view operation, const Json& arguments,
                        std::string_view done) {
  T3_TRY(context.callChangingThreads(operation, arguments));
  T3_LET(summary, readSummary(context, textAt(arguments, "threadId")));
  const auto until = optionalTextAt(arguments, "snoozedUntil");
  context.report(summary,
                 fmt::format("{} {}{}.", done, describeThread(summary), until ? " until " + *until : ""));
  return ExitCode::Success;
}

Result<ExitCode> parseAndOrganize(Parser& parser, std::string_view action, std::string_view done) {
  std::string thread;
  parser.argument("thread", thread, threadHelp);
  return parser.run([&](const Context& context) {
    return change(context, "t3_thread_organize", {{"threadId", thread}, {"action", action}}, done);
  });
}

Result<Time> parseSnoozeEnd(const std::string& text) {
  const Time now = currentTime();
  const auto duration = parseDuration(text);
  const Result<Time> end = duration ? now + *duration : parseTime(text);
  if (!end) {
    return invalid("\"{}\" is neither a duration nor a time. Write it like 2h, 3d or 2030-01-31T09:00:00Z.",
                   ellipsize(text, 40));
  }
  if (*end <= now) {
    return invalid("{} is not in the future. Give a later time.", formatTime(*end));
  }
  return *end;
}

} // namespace

Result<ExitCode> threadArchiveCommand(Parser& parser) {
  return parseAndOrganize(parser, "archive", "Archived");
}

Result<ExitCode> threadUnarchiveCommand(Parser& parser) {
  return parseAndOrganize(parser, "unarchive", "Unarchived");
}

Result<ExitCode> threadPinCommand(Parser& parser) {
  return parseAndOrganize(parser, "pin", "Pinned");
}

Result<ExitCode> threadUnpinCommand(Parser& parser) {
  return parseAndOrganize(parser, "unpin", "Unpinned");
}

Result<ExitCode> threadSettleCommand(Parser& parser) {
  return parseAndOrganize(parser, "settle", "Settled");
}

Result<ExitCode> threadUnsettleCommand(Parser& parser) {
  return parseAndOrganize(parser, "unsettle", "Unsettled");
}

Result<ExitCode> threadUnsnoozeCommand(Parser& parser) {
  return parseAndOrganize(parser, "unsnooze", "Unsnoozed");
}

Result<ExitCode> threadSnoozeCommand(Parser& parser) {
  std::string thread;
  std::string until;
  parser.argument("thread", thread, threadHelp);
  parser.argument("until", until, "A duration like 2h, or an ISO 8601 time with Z or an offset");
  return parser.run([&](const Context& context) -> Result<ExitCode> {
    T3_LET(end, parseSnoozeEnd(until));
    return change(context, "t3_thread_organize",
                  {{"threadId", thread}, {"action", "snooze"}, {"snoozedUntil", formatTime(end)}}, "Snoozed");
  });
}

Result<ExitCode> threadRenameCommand(Parser& parser) {
  std::string thread;
  std::string title;
  parser.argument("thread", thread, threadHelp);
  parser.argument("title", title, "The new title");
  return parser.run([&](const Context& context) -> Result<ExitCode> {
    T3_TRY(checkTitle(title));
    return change(context, "t3_thread_update", {{"threadId", thread}, {"action", "rename"}, {"title", title}},
                  "Renamed");
  });
}

Result<ExitCode> threadDeleteCommand(Parser& parser) {
  std::string thread;
  bool yes = false;
  parser.argument("thread", thread, threadHelp);
  parser.flag("--yes", yes, "On a terminal, do not ask first");
  return parser.run([&](const Context& context) -> Result<ExitCode> {
    T3_LET(summary, readSummary(context, thread));
    const std::string& id = textAt(summary, "threadId");
    T3_TRY(yes ? Result<>()
               : confirmDeletion(context, {{"threadId", id}}, "Delete " + describeThread(summary) + "?"));
    T3_TRY(context.callChangingThreads("thread_delete", {{"threadId", id}}));
    context.report({{"threadId", id}, {"deleted", true}},
                   fmt::format("Deleted {}.", describeThread(summary)));
    return ExitCode::Success;
  });
}

} // namespace t3::cli
