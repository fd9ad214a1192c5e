#include "command_files.hpp"

#include "launch.hpp"

#include "t3/base/json.hpp"
#include "t3/base/text.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

namespace t3::drivers {
namespace {

using CommandFields = std::map<std::string, std::string>;

constexpr std::size_t maxCommands = 1000;
constexpr std::size_t maxNameBytes = 120;
constexpr std::size_t maxDescriptionCharacters = 200;
constexpr std::string_view blanks = " \t\r\n";

void skipAny(std::string_view& text, std::string_view letters) {
  text.remove_prefix(std::min(text.find_first_not_of(letters), text.size()));
}

std::string_view takeLine(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

std::string_view withoutQuotes(std::string_view text) {
  const bool isQuoted = text.size() > 1 && text.front() == text.back() && text.find_first_of("\"'") == 0;
  return isQuoted ? text.substr(1, text.size() - 2) : text;
}

/// `text` starts at a backslash. TOML's escapes are JSON's, and one that joins lines.
std::string takeEscape(std::string_view& text) {
  if (text.size() > 1 && blanks.contains(text[1])) {
    text.remove_prefix(1);
    skipAny(text, blanks);
    return "";
  }
  const std::string_view escape = text.substr(0, text.starts_with("\\u") ? 6 : 2);
  text.remove_prefix(escape.size());
  const Json letter = parseJson(fmt::format("\"{}\"", escape)).value_or(Json());
  return letter.is_string() ? letter.get<std::string>() : std::string(escape);
}

/// `text` starts at the quote. Nothing if the string has no end.
std::optional<std::string> takeTomlString(std::string_view& text) {
  const char quote = text.front();
  const std::string fence(text.starts_with(std::string(3, quote)) ? 3 : 1, quote);
  text.remove_prefix(fence.size());
  if (fence.size() == 3 && text.starts_with('\n')) {
    text.remove_prefix(1);
  }
  std::string value;
  while (!text.empty()) {
    // A long string may end with quotes of its own.
    if (text.starts_with(fence) && (fence.size() == 1 || !text.starts_with(fence + quote))) {
      text.remove_prefix(fence.size());
      return value;
    }
    if (quote == '"' && text.front() == '\\') {
      value += takeEscape(text);
    } else {
      value += text.front();
      text.remove_prefix(1);
    }
  }
  return std::nullopt;
}

CommandFields tomlFields(std::string_view text) {
  CommandFields fields;
  for (skipAny(text, blanks); !text.empty() && !text.starts_with('['); skipAny(text, blanks)) {
    if (const std::size_t end = text.find_first_of("=#\n");
        end != std::string_view::npos && text[end] == '=') {
      const std::string key(withoutQuotes(trim(text.substr(0, end))));
      text.remove_prefix(end + 1);
      skipAny(text, " \t");
      if (auto value =
              text.starts_with('"') || text.starts_with('\'') ? takeTomlString(text) : std::nullopt) {
        fields[key] = std::move(*value);
      }
    }
    takeLine(text);
  }
  return fields;
}

CommandFields markdownFields(std::string_view text) {
  CommandFields fields;
  std::string_view rest = text;
  std::string key;
  for (bool isOpen = trim(takeLine(rest)) == "---"; isOpen && !rest.empty();) {
    const std::string_view line = takeLine(rest);
    if (trim(line) == "---") {
      fields["prompt"] = trim(rest);
      return fields;
    }
    if (line.starts_with(' ')) {
      fields[key] += line;
    } else if (const std::size_t colon = line.find(':'); colon != std::string_view::npos) {
      key = line.substr(0, colon);
      const std::string_view value = trim(line.substr(colon + 1));
      fields[key] = value.find_first_of(">|") == 0 ? "" : withoutQuotes(value);
    }
  }
  return {{"prompt", std::string(trim(text))}};
}

bool holdsSkills(const Path& folder) {
  return folder.filename().string().starts_with("skill");
}

} // namespace

CommandFields fieldsOfCommand(const Path& file, std::string_view text) {
  constexpr std::string_view byteOrderMark = "\xEF\xBB\xBF";
  text.remove_prefix(text.starts_with(byteOrderMark) ? byteOrderMark.size() : 0);
  const std::string clean = replaced(cleanUtf8(text), "\r\n", "\n");
  return file.extension() == ".toml" ? tomlFields(clean) : markdownFields(clean);
}

std::optional<core::Failure> refusalOfBuiltIn(std::string_view names, std::string_view name) {
  const auto isAmong = [&](std::string_view words) {
    return fmt::format(" {} ", words).contains(fmt::format(" {} ", name));
  };
  if (!isAmong(names)) {
    return std::nullopt;
  }
  const std::string_view own = isAmong("diff")                 ? "thread diff"
                               : isAmong("status stats usage") ? "thread show"
                               : isAmong("model models")       ? "thread send --model"
                               : isAmong("undo rewind")        ? "thread revert"
                               : isAmong("clear new")          ? "thread start"
                                                               : "";
  return core::Failure{core::FailureCode::PromptBlocked,
                       fmt::format("/{} works only in the agent's own terminal interface, so nothing was "
                                   "sent. Open that with `t3 thread attach`{}.",
                                   name, own.empty() ? "" : fmt::format(", or use `t3 {}`", own))};
}

void addCommand(std::vector<SlashCommand>& commands, SlashCommand command) {
  const std::string& name = command.name;
  const bool canBeTyped = !name.empty() && name.size() <= maxNameBytes && name == cleanUtf8(name) &&
                          std::ranges::none_of(name, [](unsigned char letter) { return letter <= ' '; });
  if (canBeTyped && commands.size() < maxCommands &&
      std::ranges::count(commands, name, &SlashCommand::name) == 0) {
    const std::string hint = ellipsize(oneLine(trim(command.hint.value_or(""))), maxDescriptionCharacters);
    command.hint = hint.empty() ? std::nullopt : std::optional(hint);
    command.description = ellipsize(oneLine(trim(command.description)), maxDescriptionCharacters);
    commands.push_back(std::move(command));
  }
}

void CommandFolders::addProject(const Host& host, const Path& cwd, std::initializer_list<const char*> names) {
  for (const Path& folder : foldersToTop(host, cwd)) {
    for (const char* name : names) {
      folders.push_back(folder / name);
    }
  }
}

std::vector<SlashCommand> CommandFolders::list(const Host& host, ProviderIo& io) const {
  std::vector<SlashCommand> commands;
  for (const Path& folder : folders) {
    const bool isSkill = holdsSkills(folder);
    const auto files = io.findFiles(folder, isSkill ? "/SKILL.md" : ending, isSkill ? 1 : 3);
    for (const FileEntry& file : std::span(files).first(std::min(files.size(), maxCommands))) {
      CommandFields fields = fieldsOfCommand(file.path, host.readFile(file.path));
      const std::string inner = Path(file.path).replace_extension().lexically_relative(folder);
      const std::string skill = fields["name"].empty() ? inner.substr(0, inner.find('/')) : fields["name"];
      if (!fields["prompt"].empty() && fields["user-invocable"] != "false") {
        addCommand(commands, {isSkill ? skill : std::string(prefix) + replaced(inner, "/", separator),
                              fields["description"].empty() ? std::string(firstLine(fields["prompt"]))
                                                            : fields["description"],
                              isSkill ? CommandKind::Skill : CommandKind::Prompt, fields["argument-hint"],
                              cleanUtf8(file.path.native())});
      }
    }
  }
  return commands;
}

std::optional<Path> CommandFolders::find(const Host& host, std::string_view name) const {
  const std::string inner =
      name.starts_with(prefix) ? replaced(name.substr(prefix.size()), separator, "/") : "";
  // It must not lead out of the folder.
  if (inner.empty() || inner.starts_with('/') || inner.contains("..")) {
    return std::nullopt;
  }
  for (const Path& folder : folders) {
    if (Path file = folder / (inner + std::string(holdsSkills(folder) ? "/SKILL.md" : ending));
        host.exists(file)) {
      return file;
    }
  }
  return std::nullopt;
}

} // namespace t3::drivers
