#include "t3/config/service_environment.hpp"

#include "t3/base/edited_text.hpp"
#include "t3/base/text.hpp"

#include <algorithm>

namespace t3::config {

Result<std::map<std::string, std::string>> parseServiceEnvironment(std::string_view bytes) {
  constexpr std::string_view exported = "export ";
  constexpr auto reserved = std::to_array<std::string_view>(
      {"PATH", "T3CODE_HOME", "T3_BOOT_SERVICE_UNIT", "T3_SERVICE_LAUNCHER_CONTEXT"});
  const std::string text = editedText(bytes);
  std::map<std::string, std::string> variables;
  std::size_t number = 0;
  for (std::string_view line : split(text, '\n')) {
    ++number;
    line = trim(line);
    if (line.empty() || line.starts_with('#')) {
      continue;
    }
    line.remove_prefix(line.starts_with(exported) ? exported.size() : 0);
    const std::string_view name = trim(line.substr(0, line.find('=')));
    std::string_view value = trim(line.substr(line.find('=') + 1));
    const auto isPart = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
    const bool quoted = value.starts_with('"') || value.starts_with('\'');
    if (!line.contains('=') || line.contains('\0') || name.empty() || !std::ranges::all_of(name, isPart) ||
        (quoted && (value.size() < 2 || value.back() != value.front()))) {
      return invalid("Line {} is not KEY=VALUE in UTF-8, with any quote closed at its end.", number);
    }
    if (std::ranges::count(reserved, name) > 0) {
      return invalid("Line {} sets {}, which `t3 service install` takes from your shell. Remove the line.",
                     number, name);
    }
    variables[std::string(name)] = quoted ? value.substr(1, value.size() - 2) : value;
  }
  return variables;
}

} // namespace t3::config
