// Replacing a file that an agent may be writing too.

#include "checkout_files.hpp"

#include "t3/base/hash.hpp"
#include "t3/base/random.hpp"
#include "t3/base/text.hpp"
#include "t3/process/platform.hpp"
#include "t3/process/untrusted_folder.hpp"

#include <fcntl.h>
#include <unistd.h>

namespace t3::ops {
namespace {

constexpr std::string_view byteOrderMark = "\xEF\xBB\xBF";

std::unexpected<Error> saveConflict(std::string_view what) {
  return fail(ErrorCode::NeedsForce,
              "The file {}, so nothing was written. Read it again, or force the write.", what);
}

/// Editors in browsers drop carriage returns. Lines that were there get their own ends back, and new ones
/// the usual end.
std::string withLineEndsOf(std::string_view old, const std::string& text) {
  if (!old.contains("\r\n") || text.contains("\r\n")) {
    return text;
  }
  std::vector<std::string_view> before = split(old, '\n');
  before.pop_back();
  const auto bare = [](std::string_view line) {
    return line.substr(0, line.size() - (line.ends_with('\r') ? 1 : 0));
  };
  const bool isUsual =
      2 * std::ranges::count_if(before, [](std::string_view line) { return line.ends_with('\r'); }) >
      std::ssize(before);
  // From the end, so that lines with the same text take their ends in order.
  std::map<std::string_view, std::string> ends;
  for (auto line = before.rbegin(); line != before.rend(); ++line) {
    ends[bare(*line)] += line->ends_with('\r') ? '\r' : '\n';
  }
  std::string result;
  std::vector<std::string_view> lines = split(text, '\n');
  for (const std::string_view line : std::span(lines).first(lines.size() - 1)) {
    bool hasReturn = isUsual;
    if (const auto known = ends.find(line); known != ends.end() && !known->second.empty()) {
      hasReturn = known->second.back() == '\r';
      known->second.pop_back();
    }
    result.append(line).append(hasReturn ? "\r\n" : "\n");
  }
  return result.append(lines.back());
}

/// `old` has at most one byte more than a file may have.
Result<std::string> bytesToSave(const contract::FileWrite::Args& args, std::string_view old) {
  if (args.dataBase64) {
    auto bytes = fromBase64(*args.dataBase64);
    return bytes ? Result<std::string>(std::move(*bytes))
                 : invalid("dataBase64 is not base64. Encode the file, without line breaks.");
  }
  if (old.size() > maxTextBytes || !isText(old)) {
    return invalid(
        "The file is binary, not UTF-8 or larger than 2 MiB, so a text would damage it. Replace its "
        "bytes with `t3 file write`.");
  }
  const bool lostMark = old.starts_with(byteOrderMark) && !args.text->starts_with(byteOrderMark);
  return withLineEndsOf(old, std::string(lostMark ? byteOrderMark : "") + *args.text);
}

Result<> checkReplaceable(const contract::FileWrite::Args& args, const OpenFile& file, std::string_view old) {
  if (!args.version) {
    return saveConflict("exists, and no version of it was named");
  }
  if (*args.version != versionOf(old)) {
    return saveConflict("has changed since it was read");
  }
  return (file.status.st_mode & S_IWUSR) == 0 ? saveConflict("is read-only") : Result<>();
}

/// The old file is exchanged and then looked at, so that a write at the last moment is seen too.
Result<> replaceIfUnchanged(const Path& draft, const Path& place, const Path& realDraft,
                            std::string_view old) {
  if (process::isOpenForWriting(place)) {
    return saveConflict("is being written by another program");
  }
  if (!process::exchangeNames(draft, place)) {
    return errno == ENOENT                             ? saveConflict("was deleted since it was read")
           : rename(draft.c_str(), place.c_str()) == 0 ? Result<>()
                                                       : systemFailure("Cannot replace the file");
  }
  const auto replaced = openRealFile(realDraft);
  if (replaced && replaced->read(maxFileBytes + 1) == old) {
    return {};
  }
  process::exchangeNames(draft, place);
  return saveConflict("has changed since it was read");
}

Result<> putInPlace(const Path& draft, const Path& place, bool mayReplace) {
  if (!mayReplace && process::renameIfAbsent(draft, place)) {
    return {};
  }
  if (!mayReplace && errno == EEXIST) {
    return saveConflict("has just been made by another program");
  }
  return rename(draft.c_str(), place.c_str()) == 0 ? Result<>() : systemFailure("Cannot write the file");
}

Result<> fillDraft(const Descriptor& draft, std::string_view bytes, const struct stat* old) {
  if (draft && old != nullptr) {
    // Only root can give a file away.
    std::ignore = fchown(draft.get(), old->st_uid, old->st_gid);
  }
  if (!draft || (old != nullptr && fchmod(draft.get(), old->st_mode & ACCESSPERMS) != 0) ||
      !writeAll(draft.get(), bytes) || fsync(draft.get()) != 0) {
    return fail(ErrorCode::OperationFailed, "The file cannot be written: {}. It is as it was.",
                std::generic_category().message(errno));
  }
  return {};
}

} // namespace

Result<contract::FileWrite::Result> CheckoutFiles::write(const contract::FileWrite::Args& args) const {
  if (args.text.has_value() == args.dataBase64.has_value() || (args.version && args.force)) {
    return invalid("A write takes either text or dataBase64, and not both a version and force. Keep one.");
  }
  T3_LET(real, resolve(args.path));
  if (args.path.ends_with('/')) {
    return invalid("The path ends in a slash. Name a file.");
  }
  const bool exists = !process::stampOf(real).empty();
  T3_LET(file, exists ? openRealFile(real) : OpenFile());
  T3_LET(old, file.read(maxFileBytes + 1));
  if (!exists && args.version) {
    return saveConflict("was deleted since it was read");
  }
  T3_TRY(exists && !args.force ? checkReplaceable(args, file, old) : Result<>());
  T3_LET(bytes, bytesToSave(args, old));
  if (bytes.size() > maxFileBytes) {
    return fail(ErrorCode::TooLarge,
                "That is more than the limit of 10 MiB. Copy it on the daemon's machine.");
  }

  const Descriptor folder = openRealFolder(real.parent_path(), true);
  if (!folder) {
    return invalid("The file's folder cannot be made or entered. Check the path.");
  }
  const std::string draftName = fmt::format(".t3-save-{:.8}", randomUuid());
  const Path draft = process::pathTo(folder) / draftName;
  const Path place = process::pathTo(folder) / real.filename();
  Result<> saved =
      fillDraft(Descriptor(openat(folder.get(), draftName.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                                  exists ? S_IRUSR | S_IWUSR : DEFFILEMODE)),
                bytes, exists ? &file.status : nullptr);
  if (saved) {
    saved = exists && !args.force ? replaceIfUnchanged(draft, place, real.parent_path() / draftName, old)
                                  : putInPlace(draft, place, args.force);
  }
  unlinkat(folder.get(), draftName.c_str(), 0);
  T3_TRY(saved);
  return contract::FileWrite::Result{cleanUtf8(nameOf(real)), std::ssize(bytes), versionOf(bytes)};
}

} // namespace t3::ops
