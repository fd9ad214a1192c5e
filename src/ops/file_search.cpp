#include "file_search.hpp"

#include "t3/base/ranges.hpp"
#include "t3/base/text.hpp"
#include "t3/git/branches.hpp"

#include <algorithm>
#include <span>

namespace t3::ops {
namespace {

constexpr std::size_t maxWalked = 20'000;

/// For a folder that is in no repository.
std::vector<std::string> walk(const Path& folder) {
  std::vector<std::string> files;
  std::error_code problem;
  fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied, problem);
  for (std::size_t seen = 0; entry != fs::end(entry) && seen < maxWalked; entry.increment(problem), ++seen) {
    const std::string name = entry->path().filename();
    if (name.starts_with('.') || name == "node_modules") {
      entry.disable_recursion_pending();
    } else if (entry->is_regular_file(problem)) {
      files.push_back(entry->path().lexically_relative(folder));
    }
  }
  return files;
}

/// In lower case, with Latin letters' accents left off.
std::string plainLetters(std::string_view text) {
  // From U+00C0 to U+017F.
  constexpr std::string_view latin =
      "aaaaaaaceeeeiiiidnooooo ouuuuytsaaaaaaaceeeeiiiidnooooo ouuuuytyaaaaaaccccccccddddeeeeeeeeeegggg"
      "gggghhhhiiiiiiiiiiiijjkkkllllllllllnnnnnnnnnoooooooorrrrrrssssssssttttttuuuuuuuuuuuuwwyyyzzzzzzs";
  if (std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; })) {
    return lowerAscii(text);
  }
  const std::string lower = foldCase(text);
  std::string plain;
  for (std::size_t at = 0; at < lower.size(); ++at) {
    const unsigned lead = static_cast<unsigned char>(lower[at]);
    const unsigned next = static_cast<unsigned char>(lower[at + 1]);
    const unsigned point = (lead & 0xE0U) == 0xC0U ? ((lead & 0x1FU) << 6U) | (next & 0x3FU) : 0;
    const bool isAccent = point >= 0x300 && point < 0x370;
    if (point >= 0xC0 && point - 0xC0 < latin.size()) {
      plain += latin[point - 0xC0];
      ++at;
    } else if (isAccent) {
      ++at;
    } else {
      plain += lower[at];
    }
  }
  return plain;
}

/// Lower is better.
std::optional<int> rankOf(std::string_view path, std::string_view query) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  if (path.contains(query)) {
    return name.starts_with(query) ? 0 : name.contains(query) ? 1 : 2;
  }
  for (const char letter : path) {
    query.remove_prefix(query.starts_with(letter) ? 1 : 0);
  }
  return query.empty() ? std::optional(3) : std::nullopt;
}

} // namespace

Result<std::vector<std::string>> filesToSearch(const Path& folder, bool isInRepository) {
  return isInRepository ? git::listFiles(folder) : walk(folder);
}

std::vector<std::string> bestMatches(const std::vector<std::string>& paths, std::string_view query,
                                     std::size_t limit) {
  const std::string wanted = plainLetters(trim(query));
  std::vector<std::tuple<int, std::size_t, std::string_view>> ranked;
  for (const std::string& file : paths) {
    if (const auto rank = rankOf(plainLetters(file), wanted)) {
      ranked.emplace_back(*rank, file.size(), file);
    }
  }
  const auto end = ranked.begin() + static_cast<std::ptrdiff_t>(std::min(limit, ranked.size()));
  std::ranges::partial_sort(ranked, end);
  return mapped(std::span(ranked.begin(), end),
                [](const auto& each) { return cleanUtf8(std::get<2>(each)); });
}

Result<std::vector<std::string>> searchFiles(const Path& folder, std::string_view query, std::size_t limit) {
  T3_LET(checkout, git::locate(folder));
  T3_LET(files, filesToSearch(folder, checkout.has_value()));
  return bestMatches(files, query, limit);
}

} // namespace t3::ops
