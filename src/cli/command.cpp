#include "command.hpp"

namespace t3::cli {

const Commands& allCommands() {
  static const Commands all = [] {
    Commands joined;
    for (const auto group :
         {openCommands,        demoCommands,       threadStartCommands,   threadRunCommands,
          threadReadCommands,  overviewCommands,   threadHistoryCommands, changeCommands,
          reviewCommands,      landCommands,       batchCommands,         threadCopyCommands,
          threadLifeCommands,  worktreeCommands,   fileCommands,          scriptCommands,
          terminalCommands,    inboxCommands,      scheduleCommands,      hookCommands,
          pullRequestCommands, projectCommands,    providerCommands,      configCommands,
          environmentCommands, accessCommands,     daemonCommands,        serviceCommands,
          policyCommands,      upkeepCommands,     eventCommands,         callCommands,
          mcpCommands,         completionCommands, manualCommands}) {
      std::ranges::copy(group(), std::back_inserter(joined));
    }
    return joined;
  }();
  return all;
}

const Command* findCommand(std::string_view name) {
  return findBy(allCommands(), name, &Command::name);
}

std::vector<std::string_view> membersOf(const std::string& group) {
  const std::string prefix = group.empty() ? "" : group + ' ';
  std::vector<std::string_view> members;
  for (const Command& command : allCommands()) {
    if (command.name.starts_with(prefix)) {
      const std::string_view rest = command.name.substr(prefix.size());
      if (const std::string_view word = rest.substr(0, rest.find(' '));
          std::ranges::count(members, word) == 0) {
        members.push_back(word);
      }
    }
  }
  return members;
}

} // namespace t3::cli
