#pragma once

// The files in which people keep their commands, prompts and skills.

#include "t3/drivers/driver.hpp"

#include <map>

namespace t3::drivers {

/// A command that grows past this is refused, as is one whose file has no prompt: it expands to "".
inline constexpr std::size_t maxExpandedBytes = 1U << 20U;

/// The plain values of Markdown's front matter, with the text after that as "prompt". Or the strings at the
/// top of a TOML file.
std::map<std::string, std::string> fieldsOfCommand(const Path& file, std::string_view text);

/// Where a CLI looks. A folder named skill or skills has a folder for each, and any other has files.
struct CommandFolders {
  /// The first of a name counts.
  std::vector<Path> folders;
  std::string_view ending = ".md";
  /// Stands in a name for the slash after a folder.
  std::string_view separator = ":";
  std::string_view prefix;

  /// Adds these of `cwd`, and of each folder above it in its checkout.
  void addProject(const Host& host, const Path& cwd, std::initializer_list<const char*> names);
  /// It runs nothing.
  [[nodiscard]] std::vector<SlashCommand> list(const Host& host, ProviderIo& io) const;
  /// The file or the SKILL.md of a name, if there is one.
  [[nodiscard]] std::optional<Path> find(const Host& host, std::string_view name) const;
};

/// For a call of one of `names`, which the CLI has only in its terminal interface. A space parts the names.
std::optional<core::Failure> refusalOfBuiltIn(std::string_view names, std::string_view name);

/// Leaves out one that cannot be typed, or whose name is taken, and makes its texts short lines.
void addCommand(std::vector<SlashCommand>& commands, SlashCommand command);

} // namespace t3::drivers
