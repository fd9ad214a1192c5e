#include "names.hpp"

#include "t3/base/ranges.hpp"
#include "t3/base/text.hpp"

#include <algorithm>
#include <cctype>

namespace t3::git {

bool isValidRef(const std::string& ref) {
  const auto isForbidden = [](char byte) {
    return static_cast<unsigned char>(byte) <= ' ' || std::string_view("\x7F~^:?*[\\").contains(byte);
  };
  const std::string framed = "/" + ref + "/";
  const auto holds = [&](const char* part) { return framed.contains(part); };
  return std::ranges::none_of(ref, isForbidden) && !ref.ends_with('.') &&
         std::ranges::none_of(std::array{"//", "/.", "..", ".lock/", "@{"}, holds);
}

OptionalName after(std::string_view prefix, const OptionalName& text) {
  return text && text->starts_with(prefix) ? OptionalName(text->substr(prefix.size())) : std::nullopt;
}

std::string shown(std::string_view name) {
  return "\"" + ellipsize(oneLine(cleanUtf8(name)), 120) + "\"";
}

std::string inQuotes(std::string_view text) {
  std::string result = "\"";
  for (const char byte : text) {
    if (byte == '"' || byte == '\\' || byte == '\n') {
      result += '\\';
    }
    result += byte == '\n' ? 'n' : byte;
  }
  return result + '"';
}

void addBelow(const std::string& folder, const Names& paths, Names& all) {
  for (const std::string& path : paths) {
    all.push_back(folder + "/" + path);
  }
}

Names splitLines(std::string_view text, char end) {
  const auto lines = linesIn(text, end);
  return {lines.begin(), lines.end()};
}

Names splitAtNul(std::string_view text) {
  return splitLines(text, '\0');
}

std::string joinWithNul(const Names& fields) {
  return joined(fields, "", [](const std::string& field) { return field + '\0'; });
}

std::string entryStem(const Path& worktree) {
  std::string stem = worktree.filename().string();
  std::ranges::replace_if(
      stem, [](unsigned char byte) { return std::isalnum(byte) == 0 && byte != '_'; }, '-');
  return stem;
}

} // namespace t3::git
