#include "../command.hpp"

#include "t3/contract/thread_reads.hpp"

namespace t3::cli {
namespace {

constexpr std::size_t maxMatches = 100;

T3_RECORD(SearchFlags,
  (vector<string>, words, argument("words", "Each must start a word of one title or message"))
  (ThreadSearch::Args, args, inlined));

void printMatch(const SearchHit& match) {
  printLine("{}  {}{}", match.threadId.value, match.title, match.archived ? " (archived)" : "");
  if (match.snippet && *match.snippet) {
    printLine("  [{}] {}", match.source, **match.snippet);
  }
}

Exit searchThreads(const Context& context, SearchFlags& flags) {
  flags.args.query = fmt::format("{}", fmt::join(flags.words, " "));
  if (trim(flags.args.query).empty()) {
    return invalid("The search is blank. Give a word from a title or a message.");
  }
  T3_LET(found, context.call<ThreadSearch>(flags.args));
  if (found.hasMore) {
    printNote("More threads match than these {}. Add a word{}.", found.matches.size(),
              found.matches.size() < maxMatches ? ", or raise --limit" : ", or name a --project");
  }
  return context.list(found.raw["matches"], found.matches, printMatch, "No thread matches. Try fewer words.");
}

Exit exportThread(const Context& context, ThreadExport::Args& args) {
  if (context.json && args.format != ExportFormat::Json &&
      std::ranges::count(context.given, string("--format")) > 0) {
    return invalid("--json and --format markdown both say what to print. Keep one.");
  }
  args.format = context.json ? ExportFormat::Json : args.format;
  do {
    T3_LET(piece, context.call<ThreadExport>(args));
    writeText(stdout, piece.text);
    args = {piece.threadId.value, args.format, piece.nextCursor.optional()};
  } while (args.cursor);
  return {};
}

} // namespace

Commands threadHistoryCommands() {
  return {
      command<ThreadSearch, searchThreads>("thread search",
                                           "Find threads by the words of their titles and messages"),
      command<ThreadExport, exportThread>("thread export", "Print a whole thread as Markdown or JSON"),
  };
}

} // namespace t3::cli
