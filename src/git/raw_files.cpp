#include "raw_files.hpp"

#include "names.hpp"
#include "stored_files.hpp"

#include "t3/base/hash.hpp"
#include "t3/base/text.hpp"

#include <algorithm>
#include <cstdlib>

namespace t3::git {
namespace {

/// File systems keep coarser time than the clock.
constexpr std::int64_t slackSeconds = 2;

enum class Conversion { None, OnAdding, BothWays };

struct LineEndSettings {
  Conversion unasked = Conversion::None;
  bool writesCrlf = false;
  bool namesAttributes = false;
};

Result<LineEndSettings> lineEndSettings(const Runner& git) {
  T3_LET(listing, git.lookUp({"config", "--get-regexp", R"(^core\.(autocrlf|eol|attributesfile)$)"}));
  std::map<std::string, std::string> values{{"core.autocrlf", "false"}};
  for (const std::string& line : splitLines(lowerAscii(listing.value_or("")))) {
    const std::string key = line.substr(0, line.find(' '));
    values[key] = after(key + " ", line).value_or("true");
  }
  const std::string& automatic = values["core.autocrlf"];
  const bool isOff = automatic == "false" || automatic == "no" || automatic == "off" || automatic == "0";
  const Conversion unasked = isOff                  ? Conversion::None
                             : automatic == "input" ? Conversion::OnAdding
                                                    : Conversion::BothWays;
  return LineEndSettings{unasked, unasked == Conversion::BothWays || values["core.eol"] == "crlf",
                         values.contains("core.attributesfile")};
}

bool hasAttributes(const Workbench& bench, const IndexEntries& entries) {
  const char* config = std::getenv("XDG_CONFIG_HOME");
  const Path settings = config != nullptr ? Path(config) : Path(ownVariable("HOME")) / ".config";
  return pathExists(bench.commonDir / "info/attributes") || pathExists(settings / "git/attributes") ||
         pathExists("/etc/gitattributes") || std::ranges::any_of(entries, [](const IndexEntry& entry) {
           return isNamed(entry.path, ".gitattributes");
         });
}

/// Those of the regular files that may have changed since `previous`, or that were inexact then.
IndexEntries candidatesAmong(const IndexEntries& entries, const SnapshotCommit* previous) {
  const std::int64_t since = previous != nullptr ? (previous->time - slackSeconds) * 1'000'000'000 : 0;
  const auto isRecent = [&](const IndexEntry& entry) { return entry.changedAt >= since; };
  const bool all = previous == nullptr || std::ranges::any_of(entries, [&](const IndexEntry& entry) {
                     return isRecent(entry) && isNamed(entry.path, ".gitattributes");
                   });
  // A file keeps its time when the folder above it is renamed.
  std::set<std::string_view> inexactNames;
  const auto nameOf = [](std::string_view path) { return path.substr(path.rfind('/') + 1); };
  if (previous != nullptr) {
    for (const auto& [path, blob] : previous->notes.raw) {
      inexactNames.insert(nameOf(path));
    }
  }
  IndexEntries candidates;
  std::ranges::copy_if(entries, std::back_inserter(candidates), [&](const IndexEntry& entry) {
    return entry.permissions && (all || isRecent(entry) || inexactNames.contains(nameOf(entry.path)));
  });
  return candidates;
}

Names pathsOf(const IndexEntries& entries) {
  Names paths;
  std::ranges::transform(entries, std::back_inserter(paths), &IndexEntry::path);
  return paths;
}

Result<std::map<std::string, Conversion>> conversionsOf(const Workbench& bench, const Names& paths,
                                                        const LineEndSettings& settings) {
  T3_LET(output, bench.git({"check-attr", "--all", "-z", "--stdin"}, joinWithNul(paths)));
  const Names fields = splitAtNul(output);
  std::map<std::string, Conversion> conversions;
  for (const std::string& path : paths) {
    conversions[path] = settings.unasked;
  }
  std::set<std::string> large;
  for (std::size_t at = 0; at + 2 < fields.size(); at += 3) {
    const auto [path, name, value] = std::tie(fields[at], fields[at + 1], fields[at + 2]);
    Conversion& conversion = conversions[path];
    if (name == "filter" && value == "lfs") {
      large.insert(path);
    } else if (value != "unset" && (name == "filter" || name == "ident" || name == "working-tree-encoding")) {
      conversion = Conversion::BothWays;
    } else if (value != "unset" && (name == "text" || name == "crlf" || name == "eol")) {
      conversion = std::max(conversion, settings.writesCrlf || value == "crlf" ? Conversion::BothWays
                                                                               : Conversion::OnAdding);
    }
  }
  // LFS loses nothing, and its files are too large to read for nothing.
  std::erase_if(conversions, [&](const auto& each) {
    return each.second == Conversion::None || large.contains(each.first);
  });
  return conversions;
}

/// The blobs of what a checkout of these entries gives.
Result<Names> checkedOut(const Workbench& bench, const IndexEntries& entries, std::size_t idBytes) {
  const Path folder = bench.scratch.path() / "round-trip";
  T3_TRY(replaceFile(bench.indexFile(), formatIndex(entries, idBytes), Durability::Unsynced));
  T3_TRY(bench.git({"checkout-index", "--all", "--force", "--prefix=" + folder.string() + "/"}));
  return hashRaw(quietlyIn(bench.top), folder, pathsOf(entries), Objects::OnlyName);
}

} // namespace

Result<Names> hashRaw(const Runner& git, const Path& folder, const Names& paths, Objects objects) {
  if (paths.empty()) {
    return {};
  }
  std::string lines;
  for (const std::string& path : paths) {
    lines += inQuotes((folder / path).string()) + "\n";
  }
  Names arguments{"hash-object", "--no-filters", "--stdin-paths"};
  if (objects == Objects::Store) {
    arguments.emplace_back("-w");
  }
  T3_LET(listing, git.synced().text(arguments, lines));
  return splitLines(listing);
}

Result<std::map<std::string, std::string>> storeRawFiles(const Workbench& bench, const IndexEntries& entries,
                                                         std::size_t idBytes,
                                                         const SnapshotCommit* previous) {
  IndexEntries candidates = candidatesAmong(entries, previous);
  const Runner git = quietlyIn(bench.top);
  T3_LET(settings, candidates.empty() ? LineEndSettings{} : lineEndSettings(git));
  if (candidates.empty() ||
      (settings.unasked == Conversion::None && !settings.namesAttributes && !hasAttributes(bench, entries))) {
    return {};
  }
  T3_LET(conversions, conversionsOf(bench, pathsOf(candidates), settings));
  std::erase_if(candidates, [&](const IndexEntry& entry) { return !conversions.contains(entry.path); });
  T3_LET(blobs, hashRaw(git, bench.top, pathsOf(candidates), Objects::OnlyName));

  std::map<std::string, std::string> raw;
  Names inexact;
  IndexEntries converted;
  Names convertedBlobs;
  for (std::size_t at = 0; at < candidates.size(); ++at) {
    const IndexEntry& entry = candidates[at];
    const bool bothWays = conversions.at(entry.path) == Conversion::BothWays;
    if (blobs.at(at) == toHex({entry.id.data(), idBytes})) {
      if (bothWays) {
        raw[entry.path] = blobs[at];
      }
    } else if (bothWays) {
      converted.push_back(entry);
      convertedBlobs.push_back(blobs[at]);
    } else {
      inexact.push_back(entry.path);
    }
  }
  // Only what is really lost is stored, so that the plain text of an encrypted file never is. A filter that
  // fails here fails a revert too, before that touches a file.
  const auto again =
      converted.empty() ? Names() : checkedOut(bench, converted, idBytes).value_or(convertedBlobs);
  for (std::size_t at = 0; at < converted.size(); ++at) {
    if (again.at(at) != convertedBlobs[at]) {
      inexact.push_back(converted[at].path);
    }
  }
  T3_LET(stored, hashRaw(git, bench.top, inexact, Objects::Store));
  for (std::size_t at = 0; at < inexact.size(); ++at) {
    raw[inexact[at]] = stored.at(at);
  }
  return raw;
}

} // namespace t3::git
