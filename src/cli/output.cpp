#include "output.hpp"

#include "t3/base/ranges.hpp"
#include "t3/base/text.hpp"

#include <nlohmann/json.hpp>
#include <unistd.h>

namespace t3::cli {
namespace {

/// Spells control characters as JSON does, so JSON text keeps its meaning. Takes valid UTF-8.
std::string spellControls(std::string_view text) {
  const auto byteAt = [&](std::size_t at) { return static_cast<unsigned char>(text[at]); };
  std::string spelled;
  spelled.reserve(text.size());
  for (std::size_t at = 0; at < text.size(); ++at) {
    const unsigned char byte = byteAt(at);
    if (byte == 0xC2 && at + 1 < text.size() && byteAt(at + 1) < 0xA0) {
      // U+0080 to U+009F, which some terminals obey like ESC.
      spelled += fmt::format("\\u{:04x}", byteAt(++at));
    } else if ((byte < ' ' && byte != '\n' && byte != '\t' && byte != '\r') || byte == 0x7F) {
      spelled += fmt::format("\\u{:04x}", byte);
    } else if (byte != '\r') {
      spelled += text[at];
    }
  }
  return spelled;
}

/// Carriage returns, and the characters that turn the direction of writing around.
std::string spellHidden(std::string text) {
  const auto spell = [&](const std::string& bytes, unsigned code) {
    text = replaced(text, bytes, fmt::format("\\u{:04x}", code));
  };
  spell("\r", '\r');
  for (const unsigned code :
       {0x202AU, 0x202BU, 0x202CU, 0x202DU, 0x202EU, 0x2066U, 0x2067U, 0x2068U, 0x2069U}) {
    spell({'\xE2', static_cast<char>(0x80U | ((code >> 6U) & 0x3FU)),
           static_cast<char>(0x80U | (code & 0x3FU))},
          code);
  }
  return text;
}

/// A failure stays on the stream, where it is seen before the program exits.
void write(std::FILE* stream, std::string_view bytes) {
  std::fwrite(bytes.data(), 1, bytes.size(), stream);
  std::fflush(stream);
}

} // namespace

bool isTerminal(std::FILE* stream) {
  return isatty(fileno(stream)) != 0;
}

std::string plainLine(std::string_view text) {
  std::string line = spellControls(cleanUtf8(text));
  std::ranges::replace_if(line, [](char byte) { return byte == '\n' || byte == '\t'; }, ' ');
  return line;
}

std::string quotedLines(std::string_view text) {
  const std::string safe = spellControls(spellHidden(cleanUtf8(trim(text))));
  return joined(linesIn(safe), "", [](std::string_view line) { return fmt::format("    {}\n", line); });
}

void writeText(std::FILE* stream, std::string_view text) {
  if (isTerminal(stream)) {
    write(stream, spellControls(text));
  } else {
    write(stream, text);
  }
}

void printText(std::string_view text) {
  writeText(stdout, text);
  if (!text.ends_with('\n')) {
    write(stdout, "\n");
  }
}

void printLine(std::string_view text) {
  write(stdout, plainLine(text) + '\n');
}

void printJson(const Json& value) {
  write(stdout, spellControls(dumpJson(value)) + '\n');
}

void printIndentedJson(const Json& value) {
  write(stdout, spellControls(dumpJson(value, 2)) + '\n');
}

void printDrawing(std::string_view lines) {
  write(stdout, lines);
}

void printNote(std::string_view text) {
  write(stderr, plainLine(text) + '\n');
}

void printWarnings(const Json& result) {
  for (const Json& warning : arrayAt(result, "warnings")) {
    if (warning.is_string()) {
      printNote("Warning: " + warning.get<std::string>());
    }
  }
}

void printPaths(std::string_view label, const std::vector<std::string>& paths) {
  if (!paths.empty()) {
    printNote("{}: {}", label, listOfNames(paths));
  }
}

Json encodeError(const Error& error) {
  return {{"code", nameOf(error.code)}, {"message", error.message}};
}

} // namespace t3::cli
