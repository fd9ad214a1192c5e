// Each script holds one table, from the words of a command or group to what can follow them.

#include "../parser.hpp"

namespace t3::cli {
namespace {

using Followers = std::map<std::string, std::vector<std::string>>;

/// The keys start with "t3".
Followers followers() {
  Followers table;
  for (const Command& command : allCommands()) {
    const std::string name(command.name);
    for (std::size_t end = 0; end != std::string::npos; end = name.find(' ', end + 1)) {
      const std::string group = name.substr(0, end);
      const auto members = membersOf(group);
      table[group.empty() ? "t3" : "t3 " + group].assign(members.begin(), members.end());
    }
    auto parameters = parametersOf(GlobalFlags::describe());
    std::ranges::move(parametersOf(command), std::back_inserter(parameters));
    for (const Parameter& parameter : parameters) {
      if (parameter.isFlag()) {
        table["t3 " + name].push_back(parameter.name);
      }
    }
  }
  return table;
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
  if [[ ${{after[$key]}} == -* && $PREFIX != -* ]]; then
    _files
  else
    compadd -- ${{=after[$key]}}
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
  __t3_after $key
end
complete --command t3 --arguments '(__t3_offers)')sh"},
};

T3_RECORD(ShellFlags, (string, name, argument("shell", "bash, zsh or fish")));

Exit printCompletions(const Context& /*context*/, const ShellFlags& flags) {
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
