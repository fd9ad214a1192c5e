#include "names.hpp"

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
  Names lines;
  for (std::size_t at = 0; at < text.size(); at += lines.back().size() + 1) {
    lines.emplace_back(text.substr(at, text.find(end, at) - at));
  }
  return lines;
}

Names splitAtNul(std::string_view text) {
  return splitLines(text, '\0');
}

std::string joinWithNul(const Names& fields) {
  std::string text;
  for (const std::string& field : fields) {
    text.append(field).push_back('\0');
  }
  return text;
}

Path realPath(const Path& path) {
  std::error_code problem;
  Path real = std::filesystem::weakly_canonical(std::filesystem::absolute(path, problem), problem);
  if (problem) {
    real = path;
  }
  return real.has_filename() ? real : real.parent_path();
}

std::string entryStem(const Path& worktree) {
  std::string stem = worktree.filename().string();
  std::ranges::replace_if(
      stem, [](unsigned char byte) { return std::isalnum(byte) == 0 && byte != '_'; }, '-');
  return stem;
}

} // namespace t3::git
