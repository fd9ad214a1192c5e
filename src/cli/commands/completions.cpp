// Each script holds one table, from the words of a command or group to what can follow them.

#include "../inbox.hpp"
#include "../parser.hpp"
#include "../selection.hpp"

#include <set>

namespace t3::cli {
namespace {

using Followers = std::map<std::string, std::vector<std::string>>;

/// The keys start with "t3". A first word of "@" stands for the names of threads.
Followers followers() {
  Followers table;
  const auto add = [](std::vector<std::string>& words, std::string_view word) {
    if (std::ranges::count(words, word) == 0) {
      words.emplace(word == "@" ? words.begin() : words.end(), word);
    }
  };
  for (const Command& command : allCommands()) {
    std::string key = "t3";
    for (const std::string_view word : split(command.name, ' ')) {
      add(table[key], word);
      key += fmt::format(" {}", word);
    }
    auto parameters = parametersOf(GlobalFlags::describe());
    std::ranges::move(parametersOf(command), std::back_inserter(parameters));
    for (const Parameter& parameter : parameters) {
      if (parameter.isFlag()) {
        add(table[key], parameter.name);
      } else if (parameter.namesThreads() || command.name == "open") {
        add(table[key], "@");
      }
    }
  }
  return table;
}

/// Those that are long enough to type. None has a character that a shell would act on.
std::set<string> wordsOfTitle(const string& title) {
  string text = foldCase(title);
  std::ranges::replace_if(
      text, [](unsigned char byte) { return byte < 0x80 && std::isalnum(byte) == 0; }, ' ');
  std::set<string> words;
  for (const std::string_view word : split(text, ' ')) {
    if (countCharacters(word) >= 3 && plainLine(word) == word) {
      words.emplace(word);
    }
  }
  return words;
}

/// The lines for the words that fit only one of these titles, and are not yet offered.
string uniqueTitleWords(const vector<ThreadSummary>& threads, const std::set<string>& offered) {
  std::multimap<string, const string*> titles;
  for (const ThreadSummary& thread : threads) {
    for (const string& word : wordsOfTitle(thread.outline.title)) {
      titles.emplace(word, &thread.outline.title);
    }
  }
  string lines;
  for (const auto& [word, title] : titles) {
    // A word also fits the words that start with it, and no UTF-8 text sorts after that byte.
    const bool isUnique = std::all_of(titles.lower_bound(word), titles.lower_bound(word + "\xFF"),
                                      [own = title](const auto& other) { return other.second == own; });
    lines += isUnique && !offered.contains(word) ? fmt::format("{}\t{}\n", word, plainLine(*title)) : "";
  }
  return lines;
}

/// One a line, with its title after a tab.
Exit printThreadNames(const Context& context) {
  constexpr Int mostNames = 50;
  if (!pathExists(context.layout.database())) {
    return {};
  }
  Context hurried = context;
  hurried.deadline = Clock::now();
  T3_LET(args, findArgsOf(hurried, {}, true));
  T3_LET(found, findThreads(hurried, args, mostNames));

  string lines = found.threads.empty() ? "" : "last\tThe newest thread\n";
  std::set<string> offered{"last"};
  for (const ThreadSummary& thread : found.threads) {
    for (const string& name : {shortId(thread.outline.threadId.value),
                               valueIn(found.branches, thread.outline.threadId.value).value_or("")}) {
      // A shell may expand what it is offered, and agents choose branches.
      if (!name.empty() && quoteForShell(name) == name && offered.insert(name).second) {
        lines += fmt::format("{}\t{}\n", name, plainLine(thread.outline.title));
      }
    }
  }
  writeText(stdout, lines + uniqueTitleWords(found.threads, offered));
  return {};
}

struct Shell {
  std::string_view name;
  /// With the key and its words.
  std::string_view row;
  /// With the rows.
  std::string_view script;
};

// A word extends the key only if the table knows the longer one, so flags and arguments are passed over.
constexpr std::array shells{
    Shell{"bash", "    '{}') echo '{}' ;;\n", R"sh(_t3_after() {{
  case $1 in
{}    *) return 1 ;;
  esac
}}
_t3() {{
  local key=t3 word current=${{COMP_WORDS[COMP_CWORD]}} offered
  for word in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
    _t3_after "$key $word" >/dev/null && key="$key $word"
  done
  offered=$(_t3_after "$key")
  COMPREPLY=()
  if [[ $offered == @* ]]; then
    offered=${{offered#@ }}
    [[ $current == -* || ${{COMP_WORDS[COMP_CWORD-1]}} == -* ]] ||
      offered="$(t3 completions threads 2>/dev/null | cut -f1) $(compgen -W "$offered" -X '-*')"
  fi
  [[ $offered == -* && $current != -* ]] || COMPREPLY=($(compgen -W "$offered" -- "$current"))
}}
complete -o default -F _t3 t3)sh"},
    Shell{"zsh", "    '{}' '{}'\n", R"sh(#compdef t3
_t3() {{
  local -A after=(
{}  )
  local key=t3 word
  for word in "${{(@)words[2,CURRENT-1]}}"; do
    [[ -n ${{after[$key $word]}} ]] && key="$key $word"
  done
  local -a offered=(${{${{=after[$key]}}:#@}})
  if [[ ${{after[$key]}} == @* && $PREFIX != -* && $words[CURRENT-1] != -* ]]; then
    compadd -- $(command t3 completions threads 2>/dev/null | cut -f1) ${{offered:#-*}}
  elif [[ $offered[1] == -* && $PREFIX != -* ]]; then
    _files
  else
    compadd -- $offered
  fi
}}
if [[ $funcstack[1] == _t3 ]]; then _t3; else compdef _t3 t3; fi)sh"},
    Shell{"fish", "    case '{}'; string split ' ' -- '{}'\n", R"sh(function __t3_after
  switch $argv[1]
{}    case '*'; return 1
  end
  return 0
end
function __t3_offers
  set --local key t3
  for word in (commandline --current-process --cut-at-cursor --tokenize)[2..]
    __t3_after "$key $word" >/dev/null; and set key "$key $word"
  end
  set --local offered (__t3_after $key)
  contains -- @ $offered; and t3 completions threads 2>/dev/null
  string match --invert -- @ $offered
end
complete --command t3 --arguments '(__t3_offers)')sh"},
};

T3_RECORD(ShellFlags, (string, name, argument("shell", "bash, zsh or fish; or threads, for the names that these scripts offer")));

Exit printCompletions(const Context& context, const ShellFlags& flags) {
  if (flags.name == "threads") {
    return printThreadNames(context);
  }
  const auto* const shell = std::ranges::find(shells, flags.name, &Shell::name);
  if (shell == shells.end()) {
    return invalid("There are no completions for that shell. Name bash, zsh or fish.");
  }
  std::string rows;
  for (const auto& [key, words] : followers()) {
    rows += fmt::format(fmt::runtime(shell->row), key, fmt::join(words, " "));
  }
  printText(fmt::format(fmt::runtime(shell->script), rows));
  return {};
}

} // namespace

Commands completionCommands() {
  return {command<printCompletions>("completions", "Print the completions for bash, zsh or fish")};
}

} // namespace t3::cli
