#include "index_file.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <cstring>

namespace t3::git {
namespace {

// The layout is in gitformat-index(5).
constexpr std::size_t headerBytes = 12;
constexpr std::size_t statBytes = 40;
constexpr std::size_t modeOffset = 24;
constexpr unsigned extendedFlag = 0x4000;
constexpr unsigned skipWorktreeFlag = 0x4000;
constexpr unsigned intentToAddFlag = 0x2000;
constexpr unsigned ourStage = 2;
constexpr std::size_t maxStatedLength = 0xFFF;
/// In version 4, a few bytes can repeat a path of any length.
constexpr std::size_t maxIndexPathBytes = 16U << 10U;

std::uint32_t wordAt(const char* at) {
  std::uint32_t word = 0;
  std::memcpy(&word, at, sizeof word);
  return ntohl(word);
}

void appendWord(std::string& bytes, std::size_t word) {
  const std::uint32_t ordered = htonl(static_cast<std::uint32_t>(word));
  bytes.append(reinterpret_cast<const char*>(&ordered), sizeof ordered);
}

std::int64_t timeAt(const char* at) {
  return (std::int64_t{wordAt(at)} * 1'000'000'000) + wordAt(at + 4);
}

std::size_t paddingAfter(std::size_t entryBytes) {
  return 8 - (entryBytes % 8);
}

/// The checksum follows `end`, so a read that starts before `end` may run a few bytes past it.
struct Parser {
  const char* at;
  const char* end;
  std::uint32_t version;
  std::size_t idBytes;

  unsigned flags() {
    at += 2;
    return wordAt(at - 2) >> 16U;
  }

  std::size_t variableNumber() {
    auto byte = static_cast<unsigned char>(*at++);
    std::size_t number = byte & 0x7FU;
    while ((byte & 0x80U) != 0 && at < end) {
      byte = static_cast<unsigned char>(*at++);
      number = ((number + 1) << 7U) | (byte & 0x7FU);
    }
    return number;
  }

  bool addEntry(IndexEntries& entries) {
    const char* start = at;
    if (at + statBytes + idBytes >= end) {
      return false;
    }
    IndexEntry& entry = entries.emplace_back();
    const IndexEntry* previous = entries.size() > 1 ? &entry - 1 : nullptr;
    entry.changedAt = timeAt(at);
    entry.modifiedAt = timeAt(at + 8);
    entry.inode = wordAt(at + 20);
    entry.mode = wordAt(at + modeOffset);
    entry.size = wordAt(at + 36);
    std::memcpy(entry.id.data(), at + statBytes, idBytes);
    at += statBytes + idBytes;
    const unsigned basic = flags();
    const unsigned extended = (basic & extendedFlag) != 0 ? flags() : 0;
    const unsigned stage = (basic >> 12U) & 3U;
    entry.skipWorktree = (extended & skipWorktreeFlag) != 0;
    entry.conflicted = stage != 0;
    entry.unsettled = stage != 0 || (extended & intentToAddFlag) != 0;

    // Version 4 says how much to drop from the end of the path before, and what to put there.
    if (const std::size_t dropped = version == 4 ? variableNumber() : 0;
        version == 4 && previous != nullptr) {
      entry.path.assign(previous->path, 0, previous->path.size() - dropped);
    }
    if (at >= end) {
      return false;
    }
    const std::size_t length = strnlen(at, end - at);
    entry.path.append(at, length);
    at += length;
    at += version == 4 ? 1 : paddingAfter(at - start);
    const bool isSound = at <= end && entry.path.size() <= maxIndexPathBytes;

    if (stage != 0 && previous != nullptr && previous->path == entry.path) {
      entries.erase(entries.end() - (stage == ourStage ? 2 : 1));
    }
    return isSound;
  }
};

std::unexpected<Error> unreadable() {
  return fail(ErrorCode::OperationFailed,
              "The index is damaged, or in a format that t3 does not know. See what git status says.");
}

} // namespace

Result<IndexFile> parseIndex(std::string_view bytes, std::size_t idBytes) {
  if (bytes.size() < headerBytes + idBytes || !bytes.starts_with("DIRC")) {
    return unreadable();
  }
  Parser parser{.at = &bytes[headerBytes],
                .end = &bytes[bytes.size() - idBytes],
                .version = wordAt(&bytes[4]),
                .idBytes = idBytes};
  const std::size_t count = wordAt(&bytes[8]);
  if (parser.version < 2 || parser.version > 4 || count > bytes.size() / statBytes) {
    return unreadable();
  }
  IndexFile index;
  index.entries.reserve(count);
  for (std::size_t done = 0; done < count; ++done) {
    if (!parser.addEntry(index.entries)) {
      return unreadable();
    }
  }
  while (parser.at < parser.end) {
    const std::string_view name(parser.at, 4);
    const std::int64_t length = std::int64_t{wordAt(parser.at + 4)} + 8;
    const bool abridges = name == "link" || name == "sdir";
    // An extension may be skipped if its name starts with a capital.
    if (length > parser.end - parser.at || (!abridges && (name[0] < 'A' || name[0] > 'Z'))) {
      return unreadable();
    }
    index.abridged = index.abridged || abridges;
    parser.at += length;
  }
  // Lookups rely on the order. A split index has entries without a path.
  if (!index.abridged && std::ranges::adjacent_find(index.entries, std::greater_equal(), &IndexEntry::path) !=
                             index.entries.end()) {
    return unreadable();
  }
  return index;
}

std::string formatIndex(const IndexEntries& entries, std::size_t idBytes) {
  std::string bytes = "DIRC";
  appendWord(bytes, 2);
  appendWord(bytes, entries.size());
  for (const IndexEntry& entry : entries) {
    const std::size_t start = bytes.size();
    bytes.append(modeOffset, '\0');
    appendWord(bytes, entry.mode);
    bytes.resize(start + statBytes);
    bytes.append(entry.id.data(), idBytes);
    const std::size_t length = std::min(entry.path.size(), maxStatedLength);
    bytes += static_cast<char>(length >> 8U);
    bytes += static_cast<char>(length);
    bytes += entry.path;
    bytes.append(paddingAfter(bytes.size() - start), '\0');
  }
  // Only git fsck checks the sum, and zeros stand for none.
  bytes.append(idBytes, '\0');
  return bytes;
}

IndexEntries::const_iterator firstFrom(const IndexEntries& entries, const std::string& path) {
  return std::ranges::lower_bound(entries, path, {}, &IndexEntry::path);
}

bool hasPath(const IndexEntries& entries, const std::string& path) {
  const auto found = firstFrom(entries, path);
  return found != entries.end() && found->path == path;
}

} // namespace t3::git
