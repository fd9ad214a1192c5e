#include "input.hpp"

#include "t3/base/text.hpp"
#include "t3/config/layout.hpp"
#include "t3/core/decide.hpp"

#include <unistd.h>

#include <ranges>

namespace t3::cli {

Result<std::string> readInput(const std::string& file) {
  constexpr std::size_t maxBytes = 16U << 20U;
  if (file != "-") {
    return readFile(config::expandPath(file), maxBytes);
  }
  auto piped = readAll(STDIN_FILENO, maxBytes);
  return piped ? std::move(piped) : fail(piped.error().code, "Cannot read stdin. {}", piped.error().message);
}

Result<std::string> readMessage(const std::string& argument) {
  auto message = argument == "-" ? readInput(argument) : argument;
  if (message) {
    message = cleanUtf8(*message);
  }
  if (message ? countCharacters(*message) > core::maxPromptCharacters
              : message.error().code == ErrorCode::TooLarge) {
    return fail(ErrorCode::TooLarge,
                "The message is longer than the limit of 120,000 characters. Put it in a file, and ask the "
                "agent to read that.");
  }
  if (message && trim(*message).empty()) {
    return invalid("The message is blank. Say what the agent should do, or pass - and pipe it in.");
  }
  return message;
}

Result<> checkSecret(std::string_view secret) {
  if (trim(secret).empty()) {
    return invalid("The secret is blank. Check where it comes from.");
  }
  if (cleanUtf8(secret) != secret) {
    return invalid("The secret is not UTF-8 text. Encode it, in base64 for example.");
  }
  return {};
}

Result<std::vector<std::string>> readPipedSecrets(std::size_t count) {
  const auto piped = readAll(STDIN_FILENO, count * maxSecretBytes);
  if (!piped) {
    return fail(piped.error().code, "Cannot read the secret from stdin. {}", piped.error().message);
  }
  std::vector<std::string> lines;
  const std::string_view text(piped->data(), piped->size() - (piped->ends_with('\n') ? 1 : 0));
  for (const auto part : std::views::split(text, '\n')) {
    const std::string_view line(part);
    lines.emplace_back(line.substr(0, line.size() - (line.ends_with('\r') ? 1 : 0)));
  }
  if (lines.size() == count) {
    return lines;
  }
  // A key of several lines needs its last line end.
  if (count == 1) {
    return std::vector{*piped};
  }
  return invalid("{} secrets are asked for, and stdin has {} line(s). Give one on each line.", count,
                 lines.size());
}

Result<std::int64_t> parseNumber(std::string_view flag, std::string_view text, std::int64_t min,
                                 std::int64_t max) {
  const auto number = asNumber<std::int64_t>(text);
  if (!number || *number < min || *number > max) {
    return invalid("{} cannot be \"{}\". Give a whole number from {} to {}.", flag, ellipsize(text, 40), min,
                   max);
  }
  return *number;
}

bool looksLikePath(std::string_view argument) {
  return argument.contains('/') || argument.starts_with('.') || argument.starts_with('~');
}

Result<Path> existingPath(const std::string& argument) {
  if (argument.empty()) {
    return invalid("The path is blank. Give a folder, or . for this one.");
  }
  Path path = config::expandPath(argument);
  if (!pathExists(path)) {
    return invalid("{} does not exist. Check the path, or make the folder first.", path.string());
  }
  // JSON would carry it with other bytes, which name another folder.
  if (cleanUtf8(path.string()) != path.string()) {
    return invalid("The path {} is not valid UTF-8. Rename the folder.", path.string());
  }
  return path;
}

} // namespace t3::cli
