#include "commands.hpp"

#include "../command_files.hpp"

#include "t3/base/json.hpp"
#include "t3/core/slash.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <utility>

namespace t3::drivers::codex {
namespace {

constexpr std::string_view promptPrefix = "prompts:";
constexpr std::string_view initPrompt = "Write an AGENTS.md for this repository: a short guide for "
                                        "contributors to its layout, the commands that build "
                                        "and test it, its style, and its habits for commits. If there is one "
                                        "already, leave it as it is and say so.";

/// Double quotes keep words together. An apostrophe is a letter.
std::vector<std::string> argumentsIn(std::string_view text) {
  std::vector<std::string> words{""};
  bool isQuoted = false;
  for (const char letter : text) {
    if (letter == '"') {
      isQuoted = !isQuoted;
    } else if (isQuoted || !std::string_view(" \t\r\n").contains(letter)) {
      words.back() += letter;
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  return words;
}

/// Fills in $1 to $9, $ARGUMENTS, and $NAME for an argument NAME=value.
std::string fillPrompt(std::string_view prompt, std::string_view arguments) {
  std::map<std::string, std::string> values{{"ARGUMENTS", std::string(arguments)}};
  const std::vector<std::string> words = argumentsIn(arguments);
  for (std::size_t at = 0; at < 9; ++at) {
    values[std::to_string(at + 1)] = at < words.size() ? words[at] : "";
  }
  for (const std::string& word : words) {
    if (const std::size_t sign = word.find('='); sign != std::string::npos && sign > 0) {
      values.emplace(word.substr(0, sign), word.substr(sign + 1));
    }
  }
  std::string filled;
  bool usesArguments = false;
  for (std::size_t sign = prompt.find('$'); sign != std::string_view::npos; sign = prompt.find('$')) {
    filled += prompt.substr(0, sign);
    prompt.remove_prefix(sign + 1);
    const std::string name(
        prompt.substr(0, prompt.find_first_of("123456789") == 0
                             ? 1
                             : prompt.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")));
    const auto value = values.find(name);
    const bool isKnown = value != values.end();
    filled += isKnown ? value->second : "$";
    prompt.remove_prefix(isKnown ? name.size() : prompt.starts_with('$') ? 1 : 0);
    usesArguments |= isKnown;
    // A long argument in many places.
    if (filled.size() > maxExpandedBytes) {
      return "";
    }
  }
  filled += prompt;
  return usesArguments || arguments.empty() ? filled : fmt::format("{}\n\n{}", filled, arguments);
}

} // namespace

std::vector<SlashCommand> ownCommands() {
  return {
      {"compact", "Summarize the conversation, to free its context"},
      {"init", "Write an AGENTS.md for the repository"},
      {"review", "Review the uncommitted changes, or what you name", CommandKind::Command, "[instructions]"}};
}

void addSkills(std::vector<SlashCommand>& commands, const Json& listed) {
  for (const Json& folder : arrayAt(listed, "data")) {
    for (const Json& skill : arrayAt(folder, "skills")) {
      if (flagAt(skill, "enabled")) {
        addCommand(commands, {textAt(skill, "name"), textAt(skill, "description"), CommandKind::Skill,
                              std::nullopt, optionalTextAt(skill, "path")});
      }
    }
  }
}

// The user's skills come with the catalogue, since only Codex knows which are turned off.
std::vector<SlashCommand> commandsInFiles(const Path& home, const Host& host, ProviderIo& io,
                                          const Path& cwd) {
  CommandFolders places{.folders = {home / "prompts"}, .prefix = promptPrefix};
  places.addProject(host, cwd, {".agents/skills", ".codex/skills"});
  return places.list(host, io);
}

std::optional<std::string> expandPrompt(const Path& home, const Host& host, std::string_view text) {
  const auto call = core::slashCallIn(text);
  if (call && call->name == "init") {
    return fillPrompt(initPrompt, call->arguments);
  }
  if (!call || !call->name.starts_with(promptPrefix)) {
    return std::nullopt;
  }
  const auto file =
      CommandFolders{.folders = {home / "prompts"}, .prefix = promptPrefix}.find(host, call->name);
  const std::string prompt = file ? fieldsOfCommand(*file, host.readFile(*file))["prompt"] : "";
  return prompt.empty() ? "" : fillPrompt(prompt, call->arguments);
}

std::optional<core::Failure> refusalOfCommand(std::string_view name) {
  return refusalOfBuiltIn(
      "agent agents app approvals approve apps archive btw cd clear copy debug-config delete diff "
      "exit experimental export fast feedback fork goal hooks ide import keymap logout mcp memories "
      "mention model new permissions personality plan plugins ps pwd quit raw recap rename resume "
      "rollout settings side skills status statusline stop subagents theme title undo usage vim "
      "voice worktree",
      name);
}

std::string reviewPrompt(std::string_view instructions) {
  return fmt::format(
      "Do a code review, and change nothing. Report the faults that you find, the gravest first, each with "
      "its file and line. What to review: {}",
      instructions.empty() ? "the staged, unstaged and untracked changes." : instructions);
}

} // namespace t3::drivers::codex
