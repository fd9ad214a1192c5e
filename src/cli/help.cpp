#include "help.hpp"

#include "command.hpp"
#include "table.hpp"

#include <fmt/format.h>

namespace t3::cli {
namespace {

constexpr auto everyday = std::to_array<std::string_view>(
    {"thread start", "ls", "inbox", "thread diff", "thread send", "land", "batch start", "report", "open"});

/// First words. Any that is not named here is listed last.
constexpr auto helpSections = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"Threads and their changes", "thread batch land pr worktree file script terminal"},
    {"Answering agents", "approve deny answer seen"},
    {"Unattended work", "schedule hook relay"},
    {"Setting up", "demo config project provider doctor completions manual"},
    {"Access and other machines", "pair auth environment policy"},
    {"For scripts and agents", "call events mcp"},
});

constexpr std::string_view lastSection = "The daemon and its data";

/// A group's help has those of its commands too.
constexpr auto helpExamples = std::to_array<std::string_view>({
    R"(thread start . "fix the flaky test" --new-worktree --follow)",
    "ls --state ready,failed --since 12h",
    "inbox",
    "thread diff last",
    R"(thread comment last src/cart.c:42 "this can overflow" --send)",
    "thread review last --provider codex --send-back",
    R"(thread send last "add a changelog entry" --wait)",
    "thread settle --state no_change",
    "land --all --push",
    "land undo 4f2a",
    "batch start . backlog.md --jobs 4 --budget 40 --land",
    "batch wait",
    "batch resume last --budget 80",
    "batch pick 4f2a --land",
    "report --since 18:00",
    "open last",
    "pr create last --draft",
    "pr list",
    "worktree prune --dry-run",
    "file grep last TODO",
    "script run last dev",
    "thread shell last",
    "terminal close last term-2",
    "approve 9c1e",
    R"(deny 9c1e --reason "use the staging database")",
    "answer 5d3a Blue",
    "seen --all",
    R"(schedule add . "triage the new issues" --at 9:00 --days mon-fri)",
    R"(hook add . "Review {{body.url}}" --scheme github --secret-env HOOK_SECRET)",
    R"(config set defaultVerify "make test" --project .)",
    R"(config set presets.fix.prompt "Write a failing test first.")",
    "project add ~/code/shop",
    "provider list",
    "pair",
    "auth session list",
    "auth pairing list",
    "environment list",
    "policy show",
    R"(call thread_status '{"threadId": "last"}')",
    "mcp",
    "service install",
    "status",
});

bool beginsWithWords(std::string_view text, std::string_view words) {
  return text == words || text.starts_with(string(words) + ' ');
}

vector<std::string_view> examplesOf(std::string_view name) {
  vector<std::string_view> found;
  for (const std::string_view example : helpExamples) {
    const auto isItsCommand = [&](const Command& each) { return beginsWithWords(example, each.name); };
    if (beginsWithWords(example, name) && std::ranges::any_of(allCommands(), isItsCommand)) {
      found.push_back(example);
    }
  }
  return found;
}

/// A name and its text, which is wrapped in a column of its own.
string helpRow(std::string_view name, std::string_view text, std::size_t nameWidth) {
  const std::size_t width = std::max<std::size_t>(screenSize().columns, 50);
  string lines;
  string line = fmt::format("  {:<{}} ", name, nameWidth);
  for (const std::string_view word : split(text, ' ')) {
    if (line.size() + 1 + word.size() > width) {
      lines += std::exchange(line, string(nameWidth + 3, ' ')) + '\n';
    }
    line += fmt::format(" {}", word);
  }
  return lines + line + '\n';
}

/// A terminal gets one row for a group. A pipe gets every command, to be searched.
bool listsEveryCommand() {
  return !isTerminal(stdout);
}

string overviewRow(std::string_view name, std::string_view text) {
  return helpRow(name, text, listsEveryCommand() ? 19 : 12);
}

string rowsOf(std::string_view word) {
  string rows;
  for (const Command& each : allCommands()) {
    const bool isListed = listsEveryCommand() ? beginsWithWords(each.name, word) : each.name == word;
    rows +=
        isListed && std::ranges::count(everyday, each.name) == 0 ? overviewRow(each.name, each.summary) : "";
  }
  const auto members = membersOf(string(word));
  return listsEveryCommand() || members.empty()
             ? rows
             : rows + overviewRow(word, fmt::format("{}", fmt::join(members, ", ")));
}

string firstExample(std::string_view name) {
  const auto examples = examplesOf(name);
  return examples.empty() || examples.front() == name ? "" : fmt::format("    $ t3 {}\n", examples.front());
}

string helpSection(std::string_view heading, const vector<std::string_view>& words) {
  string rows;
  string example;
  for (const std::string_view word : words) {
    rows += rowsOf(word);
    for (const std::string_view each : examplesOf(word)) {
      const auto isEveryday = [&](std::string_view name) { return beginsWithWords(each, name); };
      example = example.empty() && std::ranges::none_of(everyday, isEveryday)
                    ? fmt::format("    $ t3 {}\n", each)
                    : example;
    }
  }
  return fmt::format("\n{}:\n{}{}", heading, rows, example);
}

} // namespace

string overviewHelp() {
  string text = "t3d " T3_VERSION ": runs coding agents for people, scripts and other agents.\n\n"
                "Usage: t3 <command> [options]\n\nEvery day:\n";
  for (const std::string_view name : everyday) {
    if (const Command* found = findCommand(name)) {
      text += overviewRow(name, found->summary) + firstExample(name);
    }
  }
  auto others = membersOf("");
  for (const auto& [heading, names] : helpSections) {
    const auto words = split(names, ' ');
    text += helpSection(heading, words);
    std::erase_if(others, [&](std::string_view word) { return std::ranges::count(words, word) > 0; });
  }
  return text + helpSection(lastSection, others) +
         "\nEvery command takes --json, --base-dir DIR and --help. Name a thread by the start\n"
         "of its id, `last`, `.` in its worktree, its branch, or words of its title.\n";
}

string groupHelp(const string& group) {
  return fmt::format("Usage: t3 {} <command> [options]\n{}", group, helpFooter(group));
}

string helpFooter(const string& command) {
  std::size_t nameWidth = 0;
  Commands below;
  for (const Command& each : allCommands()) {
    if (each.name.starts_with(command + ' ')) {
      nameWidth = std::max(nameWidth, each.name.size());
      below.push_back(each);
    }
  }
  const string rows =
      joined(below, "", [&](const Command& each) { return helpRow(each.name, each.summary, nameWidth); });
  const string examples =
      joined(examplesOf(command), "", [](std::string_view each) { return fmt::format("  t3 {}\n", each); });
  return (rows.empty() ? "" : "\nCommands:\n" + rows) + (examples.empty() ? "" : "\nExamples:\n" + examples);
}

} // namespace t3::cli
