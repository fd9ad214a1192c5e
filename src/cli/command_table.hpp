#pragma once

#include "parser.hpp"

#include <span>

namespace t3::cli {

struct Command {
  /// Like "thread start".
  std::string_view name;
  std::string_view summary;
  Result<ExitCode> (*run)(Parser&);

  Result<ExitCode> runWith(Parser& parser) const;
  /// Does not run it.
  [[nodiscard]] std::vector<Parameter> parameters() const;
};

std::span<const Command> allCommands();
const Command* findCommand(std::string_view name);

/// The words that can follow a group such as "thread", or "" for the first word. Empty for anything else.
std::vector<std::string_view> membersOf(const std::string& group);

} // namespace t3::cli
