#include "commands.hpp"

#include "../command_files.hpp"
#include "../launch.hpp"
#include "gemini.hpp"

#include "t3/core/slash.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace t3::drivers::acp {
namespace {

Path folderIn(const config::ProviderInstance& instance, const Host& host, const std::string& variable,
              const char* usual) {
  const Path moved = variable.empty() ? "" : variableOf(instance, host, variable);
  return moved.empty() ? Path(variableOf(instance, host, "HOME")) / usual : moved;
}

CommandFolders foldersOf(Dialect dialect, const config::ProviderInstance& instance, const Host& host,
                         const Path& cwd) {
  const Path shared = folderIn(instance, host, "", ".agents/skills");
  CommandFolders places;
  if (dialect == Dialect::Gemini) {
    const Path home = geminiFolder(instance, host);
    places.ending = ".toml";
    if (!cwd.empty()) {
      places.folders = {cwd / ".gemini/commands", cwd / ".gemini/skills", cwd / ".agents/skills"};
    }
    places.folders.insert(places.folders.end(), {home / "commands", home / "skills", shared});
  } else if (dialect == Dialect::OpenCode) {
    const Path home = folderIn(instance, host, "XDG_CONFIG_HOME", ".config") / "opencode";
    places.separator = "/";
    places.addProject(host, cwd,
                      {".opencode/command", ".opencode/commands", ".opencode/skill", ".opencode/skills",
                       ".claude/skills", ".agents/skills"});
    places.folders.insert(places.folders.end(),
                          {home / "command", home / "commands", home / "skill", home / "skills",
                           folderIn(instance, host, "", ".claude/skills"), shared});
  } else if (dialect == Dialect::Copilot) {
    places.addProject(host, cwd, {".github/skills", ".agents/skills", ".claude/skills", ".claude/commands"});
    places.folders.insert(places.folders.end(),
                          {folderIn(instance, host, "COPILOT_HOME", ".copilot") / "skills", shared});
  }
  return places;
}

/// Where the brace closes that opens at `at`.
std::size_t closingBrace(std::string_view text, std::size_t at) {
  for (int depth = 0; at < text.size(); ++at) {
    depth += text[at] == '{' ? 1 : text[at] == '}' ? -1 : 0;
    if (depth == 0) {
      return at;
    }
  }
  return std::string_view::npos;
}

/// What `!{command}` and `@{file}` stand for is left to the agent to fetch, with the thread's rights.
std::string fillGeminiPrompt(std::string_view prompt, std::string_view arguments) {
  constexpr std::string_view mark = "{{args}}";
  if (prompt.size() + ((split(prompt, '{').size() / 2) * arguments.size()) > maxExpandedBytes) {
    return "";
  }
  std::string filled;
  while (!prompt.empty()) {
    const std::size_t start = std::min({prompt.find("!{"), prompt.find("@{"), prompt.size()});
    filled += replaced(prompt.substr(0, start), mark, arguments);
    if (start == prompt.size()) {
      break;
    }
    const std::size_t end = closingBrace(prompt, start + 1);
    if (end == std::string_view::npos) {
      return "";
    }
    const std::string_view inner = trim(prompt.substr(start + 2, end - start - 2));
    filled += prompt[start] == '!'
                  ? fmt::format("[Run this shell command, and take its output for this place: {}]",
                                replaced(inner, mark, quoteForShell(arguments)))
                  : fmt::format("[Read this, and take its content for this place: {}]",
                                replaced(inner, mark, arguments));
    prompt.remove_prefix(end + 1);
  }
  return filled;
}

bool isConfiguredCommand(const State& state, std::string_view text) {
  const std::string_view word = trim(text).substr(0, trim(text).find_first_of(" \t\r\n"));
  return word.starts_with('/') && std::ranges::count(state.commands, word.substr(1)) > 0;
}

/// The commands that an agent would hand to its model as text.
std::string_view terminalCommandsOf(Dialect dialect) {
  if (dialect == Dialect::Gemini) {
    return "agents auth bashes bug chat clear commands compact compress copy dir directory docs editor "
           "exit hooks ide mcp model permissions plan policies privacy quit resume rewind settings "
           "setup-github shells skills stats summarize terminal-setup theme tools upgrade usage vim";
  }
  if (dialect == Dialect::OpenCode) {
    return "clear connect continue details editor exit export help models new quit redo resume sessions "
           "share status summarize themes thinking undo unshare";
  }
  return dialect == Dialect::Copilot ? "clear diff exit help login logout new quit resume settings theme undo"
                                     : "";
}

} // namespace

std::vector<SlashCommand> commandsInFiles(Dialect dialect, const config::ProviderInstance& instance,
                                          const Host& host, ProviderIo& io, const Path& cwd) {
  std::vector<SlashCommand> commands = foldersOf(dialect, instance, host, cwd).list(host, io);
  if (dialect != Dialect::OpenCode) {
    return commands;
  }
  for (const Path& folder : foldersToTop(host, cwd)) {
    for (const char* name : {"opencode.json", "opencode.jsonc"}) {
      const Json settings = settingsIn(host, folder / name);
      for (const auto& entry : member(settings, "command").items()) {
        addCommand(commands, {entry.key(), textAt(entry.value(), "description"), CommandKind::Prompt});
      }
    }
  }
  // It has this, and does not list it.
  addCommand(commands, {"compact", "Summarize the conversation, to free its context"});
  return commands;
}

std::optional<std::string> expandGeminiCommand(const config::ProviderInstance& instance, const Host& host,
                                               const Path& cwd, std::string_view text) {
  const auto call = core::slashCallIn(text);
  const auto file =
      call ? foldersOf(Dialect::Gemini, instance, host, cwd).find(host, call->name) : std::nullopt;
  if (!file) {
    return std::nullopt;
  }
  auto fields = fieldsOfCommand(*file, host.readFile(*file));
  const std::string& prompt = fields["prompt"];
  if (file->filename() == "SKILL.md" && !prompt.empty()) {
    return fmt::format("Activate the skill {}, and follow it.\n\n{}",
                       fields["name"].empty() ? call->name : fields["name"], call->arguments);
  }
  const std::string filled = fillGeminiPrompt(prompt, call->arguments);
  return filled.empty() || call->arguments.empty() || prompt.contains("{{args}}")
             ? filled
             : fmt::format("{}\n\n{}", filled, trim(text));
}

void noteCommands(State& state, const Json& update) {
  state.announced.clear();
  for (const Json& command : arrayAt(update, "availableCommands")) {
    if (const std::string& name = textAt(command, "name");
        refusalOfBuiltIn(terminalCommandsOf(state.dialect), name) &&
        std::ranges::count(state.announced, name) == 0) {
      state.announced.push_back(name);
    }
  }
}

bool isCommandOf(const State& state, std::string_view text) {
  return core::slashCallIn(text) || isConfiguredCommand(state, text);
}

std::optional<core::Failure> refusalOfCommand(const State& state, std::string_view text) {
  constexpr std::array lifting{"allow-all", "yolo", "permissions", "autopilot"};
  const auto call = core::slashCallIn(text);
  if (auto refusal =
          call && !isConfiguredCommand(state, text) && std::ranges::count(state.announced, call->name) == 0
              ? refusalOfBuiltIn(terminalCommandsOf(state.dialect), call->name)
              : std::nullopt) {
    return refusal;
  }
  if (state.dialect != Dialect::Copilot || asksNothing(state.setup) || !call ||
      std::ranges::count(lifting, lowerAscii(call->name)) == 0) {
    return std::nullopt;
  }
  return core::Failure{
      core::FailureCode::ModeRefused,
      fmt::format("/{} would let Copilot do more than the thread's mode does. Change the mode instead.",
                  call->name)};
}

std::string textForOpenCode(const State& state, std::string text) {
  constexpr std::array own{"compact", "init", "review"};
  if (!isCommandOf(state, text)) {
    return core::asPlainText(std::move(text));
  }
  if (asksNothing(state.setup)) {
    // The arguments may hold what a stranger wrote.
    return replaced(text, "!`", "!\u2060`");
  }
  // The plugin has seen to the templates of the configured ones, but cannot to those of skills.
  if (isConfiguredCommand(state, text) || std::ranges::count(own, core::slashCallIn(text)->name) > 0) {
    return replaced(withoutMentions(text), "`", "\u2060`");
  }
  return core::asPlainText(std::move(text)) +
         "\n\n(If the first word names one of your skills, use that skill.)";
}

} // namespace t3::drivers::acp
