// `t3 thread search` and `t3 thread export`.

#include "../input.hpp"
#include "../lookup.hpp"
#include "../output.hpp"
#include "commands.hpp"

#include "t3/base/text.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace t3::cli {
namespace {

constexpr std::uint64_t maxMatches = 100;

struct SearchOptions {
  std::vector<std::string> words;
  std::optional<std::string> project;
  std::optional<std::string> limit;
};

struct ExportOptions {
  std::string thread;
  std::optional<std::string> format;
};

Result<Json> searchArguments(const Context& context, const SearchOptions& options) {
  const std::string query = fmt::format("{}", fmt::join(options.words, " "));
  if (trim(query).empty()) {
    return invalid("The search is blank. Give a word from a title or a message.");
  }
  Json arguments{{"query", query}};
  if (options.limit) {
    T3_LET(limit, parseNumber("--limit", *options.limit, maxMatches, 1));
    arguments["limit"] = limit;
  }
  if (options.project) {
    T3_LET(project, findProject(context, *options.project));
    arguments["projectId"] = textAt(project, "id");
  }
  return arguments;
}

Result<ExitCode> searchThreads(const Context& context, const SearchOptions& options) {
  T3_LET(arguments, searchArguments(context, options));
  T3_LET(result, context.callRetrying("t3_thread_search", arguments, WithoutDaemon::UseStore));
  const Json& matches = arrayAt(result, "matches");
  if (flagAt(result, "hasMore")) {
    printNote(fmt::format("More threads match than these {}. Add a word{}.", matches.size(),
                          matches.size() < maxMatches ? ", or raise --limit" : ", or name a --project"));
  }
  if (context.json) {
    printJson(matches);
    return ExitCode::Success;
  }
  for (const Json& match : matches) {
    printLine(fmt::format("{}  {}{}", textAt(match, "threadId"), textAt(match, "title"),
                          flagAt(match, "archived") ? " (archived)" : ""));
    if (const auto snippet = optionalTextAt(match, "snippet")) {
      printLine(fmt::format("  [{}] {}", textAt(match, "source"), *snippet));
    }
  }
  if (matches.empty()) {
    printNote("No thread matches. Try fewer words.");
  }
  return ExitCode::Success;
}

Result<ExitCode> exportThread(const Context& context, const ExportOptions& options) {
  const std::string format = options.format.value_or(context.json ? "json" : "markdown");
  if (format != "json" && format != "markdown") {
    return invalid("--format cannot be \"{}\". Use markdown or json.", ellipsize(format, 40));
  }
  if (context.json && format != "json") {
    return invalid("--json and --format markdown both say what to print. Keep one.");
  }
  Json arguments{{"threadId", options.thread}, {"format", format}};
  do {
    T3_LET(piece, context.callRetrying("thread_export", arguments, WithoutDaemon::UseStore));
    writeText(stdout, textAt(piece, "text"));
    arguments["threadId"] = textAt(piece, "threadId");
    arguments["cursor"] = member(piece, "nextCursor");
  } while (!arguments["cursor"].is_null());
  return ExitCode::Success;
}

} // namespace

Result<ExitCode> threadSearchCommand(Parser& parser) {
  SearchOptions options;
  parser.argument("words", options.words, "Each must start a word of one title or message");
  parser.option("--project PROJECT", options.project, "A project's id, or a path inside it (default: all)");
  parser.option("--limit COUNT", options.limit, "The most threads to print (default: 20)");
  return parser.run([&](const Context& context) { return searchThreads(context, options); });
}

Result<ExitCode> threadExportCommand(Parser& parser) {
  ExportOptions options;
  parser.argument("thread", options.thread, threadHelp);
  parser.option("--format FORMAT", options.format, "markdown (the default) or json");
  return parser.run([&](const Context& context) { return exportThread(context, options); });
}

} // namespace t3::cli
