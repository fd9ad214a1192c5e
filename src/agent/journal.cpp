#include "journal.hpp"

#include "t3/base/codec.hpp"
#include "t3/base/files.hpp"
#include "t3/base/text.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <fstream>

namespace t3::agent {
namespace {

constexpr std::size_t maxFiles = 1000;
/// A file that grows past this loses its older half.
constexpr off_t maxFileBytes = 512 << 10;
constexpr std::size_t maxTitleCharacters = 80;

/// Empty if there is no home.
Path journalFolder() {
  if (const Path state = ownVariable("XDG_STATE_HOME"); state.is_absolute()) {
    return state / "t3-scripted-agent";
  }
  const Path home = ownVariable("HOME");
  return home.is_absolute() ? home / ".local/state/t3-scripted-agent" : Path();
}

/// Empty for an id that is not ours.
Path fileOf(const std::string& sessionId) {
  const Path folder = journalFolder();
  const bool good =
      sessionId.starts_with(sessionPrefix) &&
      sessionId.find_first_not_of("0123456789abcdef-", sessionPrefix.size()) == std::string::npos;
  return good && !folder.empty() ? folder / (sessionId + ".jsonl") : Path();
}

std::vector<std::pair<fs::file_time_type, Path>> filesNewestFirst() {
  std::vector<std::pair<fs::file_time_type, Path>> files;
  std::error_code problem;
  for (fs::directory_iterator entry(journalFolder(), problem); entry != fs::directory_iterator();
       entry.increment(problem)) {
    if (entry->path() == fileOf(entry->path().stem().string())) {
      files.emplace_back(entry->last_write_time(problem), entry->path());
    }
  }
  std::ranges::sort(files, std::greater{});
  return files;
}

void makeRoomFor(const Path& file) {
  if (pathExists(file) || !makePrivateFolder(file.parent_path())) {
    return;
  }
  for (auto files = filesNewestFirst(); files.size() >= maxFiles; files.pop_back()) {
    removeAll(files.back().second);
  }
}

std::vector<Record> recordsIn(const Path& file, std::size_t limit) {
  std::vector<Record> records;
  std::ifstream stream(file);
  for (std::string line; records.size() < limit && std::getline(stream, line);) {
    if (auto record = decodeText<Record>(line)) {
      records.push_back(std::move(*record));
    }
  }
  return records;
}

} // namespace

void appendRecord(const std::string& sessionId, Record record) {
  const Path file = fileOf(sessionId);
  if (file.empty()) {
    return;
  }
  makeRoomFor(file);
  record.text = keepHeadAndTail(record.text, maxRecordBytes);
  const Descriptor fd(open(file.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOFOLLOW, 0600));
  struct stat status{};
  if (fd && writeAll(fd.get(), dumpJson(encode(record)) + "\n") && fstat(fd.get(), &status) == 0 &&
      status.st_size > maxFileBytes) {
    auto records = readRecords(sessionId);
    records.erase(records.begin(), records.begin() + std::ssize(records) / 2);
    writeRecords(sessionId, records);
  }
}

void writeRecords(const std::string& sessionId, const std::vector<Record>& records) {
  std::string lines;
  for (const Record& record : records) {
    lines += dumpJson(encode(record)) + "\n";
  }
  if (const Path file = fileOf(sessionId); !file.empty()) {
    makeRoomFor(file);
    std::ignore = replaceFile(file, lines, Durability::Unsynced);
  }
}

std::vector<Record> readRecords(const std::string& sessionId) {
  return recordsIn(fileOf(sessionId), SIZE_MAX);
}

Json listSessions(const std::string& cwd) {
  Json sessions = Json::array();
  for (const auto& [time, file] : filesNewestFirst()) {
    if (const auto first = recordsIn(file, 1); !first.empty() && (cwd.empty() || cwd == first[0].cwd)) {
      sessions.push_back(
          {{"sessionId", file.stem().string()},
           {"cwd", first[0].cwd},
           {"title", ellipsize(firstLine(first[0].text), maxTitleCharacters)},
           {"updatedAt", formatTime(std::chrono::floor<Duration>(std::chrono::file_clock::to_sys(time)))}});
    }
  }
  return sessions;
}

} // namespace t3::agent
