#include "../lookup.hpp"
#include "../message_options.hpp"
#include "../output.hpp"
#include "commands.hpp"

#include "t3/remote/code_host.hpp"

#include <nlohmann/json.hpp>

#include <charconv>

namespace t3::cli {
namespace {

constexpr const char* pullRequestHelp = "Its URL, or owner/name#12 on github.com";

Result<std::string> urlOf(const std::string& typed) {
  const std::size_t hash = typed.find('#');
  std::int64_t number = 0;
  const char* end = typed.data() + typed.size();
  const bool isShort = hash != std::string::npos && !typed.contains("/pull/") &&
                       std::from_chars(typed.data() + hash + 1, end, number).ptr == end;
  T3_LET(id, isShort ? remote::pullRequestId("github.com", typed.substr(0, hash), number)
                     : remote::parsePullRequestUrl(typed));
  return id.url();
}

/// The thread and the pull request that most of these commands name.
struct Target {
  std::string thread;
  std::string pullRequest;

  void declare(Parser& parser) {
    parser.argument("thread", thread, threadHelp);
    parser.argument("pull-request", pullRequest, pullRequestHelp);
  }

  [[nodiscard]] Result<Json> arguments() const {
    T3_LET(url, urlOf(pullRequest));
    return Json{{"threadId", thread}, {"url", url}};
  }
};

/// For the two commands that take something away, and tell by `flag` whether it was there.
Result<ExitCode> parseAndUndo(Parser& parser, std::string_view operation, std::string_view flag,
                              std::string_view what) {
  Target target;
  target.declare(parser);
  return parser.run([&](const Context& context) -> Result<ExitCode> {
    T3_LET(arguments, target.arguments());
    T3_LET(result, context.callChangingThreads(operation, arguments));
    context.report(result, fmt::format("{} {} {}.", textAt(result, "url"),
                                       flagAt(result, flag) ? "is no longer" : "was not", what));
    return ExitCode::Success;
  });
}

std::string describeLink(const Json& link) {
  std::string state = flagAt(link, "isDraft") && textAt(link, "state") == "open"
                          ? "draft"
                          : optionalTextAt(link, "state").value_or("unread");
  state += flagAt(link, "watching") ? ", watched" : "";
  state += member(link, "checksState").is_string() ? ", checks " + textAt(link, "checksState") : "";
  return fmt::format("{}  {}  {}", textAt(link, "url"), state, textAt(link, "title"));
}

} // namespace

Result<ExitCode> prLinkCommand(Parser& parser) {
  std::string thread;
  std::vector<std::string> typed;
  parser.argument("thread", thread, threadHelp);
  parser.argument("pull-request", typed, pullRequestHelp);
  return parser.run([&](const Context& context) -> Result<ExitCode> {
    Json arguments{{"threadId", thread}};
    for (const std::string& each : typed) {
      T3_LET(url, urlOf(each));
      arguments["urls"].push_back(url);
    }
    T3_LET(result, context.callChangingThreads("link_pull_requests", arguments));
    context.report(result, fmt::format("Linked {}.", counted(integerAt(result, "linkedCount").value_or(0),
                                                             "new pull request")));
    return ExitCode::Success;
  });
}

Result<ExitCode> prUnlinkCommand(Parser& parser) {
  return parseAndUndo(parser, "unlink_pull_request", "wasLinked", "linked");
}

Result<ExitCode> prListCommand(Parser& parser) {
  std::string thread;
  parser.argument("thread", thread, threadHelp);
  return parser.run([&](const Context& context) -> Result<ExitCode> {
    T3_LET(links, listAll(context, "list_thread_pull_requests", {{"threadId", thread}}, "pullRequests"));
    if (context.json) {
      printJson(links);
      return ExitCode::Success;
    }
    for (const Json& link : links) {
      printLine(describeLink(link));
    }
    if (links.empty()) {
      printNote("The thread has no pull request. Add one with `t3 pr link`.");
    }
    return ExitCode::Success;
  });
}

Result<ExitCode> prWatchCommand(Parser& parser) {
  Target target;
  std::optional<std::string> until;
  target.declare(parser);
  parser.option("--until WHEN", until,
                "How long the thread counts as working: checks (the default) or merged");
  return parser.run([&](const Context& context) -> Result<ExitCode> {
    T3_LET(arguments, target.arguments());
    setIfGiven(arguments, "until", until);
    T3_LET(result, context.call("watch_pull_request", arguments, context.needingDaemon()));
    const std::string& url = textAt(result, "url");
    context.report(result,
                   !flagAt(result, "watching")
                       ? fmt::format("{} is {}, so there is nothing to watch.", url, textAt(result, "state"))
                   : result.contains("checksState")
                       ? fmt::format("Watching {}. Checks: {}.", url, textAt(result, "checksState"))
                       : fmt::format("Watching {}, which cannot be read just now.", url));
    return ExitCode::Success;
  });
}

Result<ExitCode> prUnwatchCommand(Parser& parser) {
  return parseAndUndo(parser, "unwatch_pull_request", "wasWatching", "watched");
}

} // namespace t3::cli
