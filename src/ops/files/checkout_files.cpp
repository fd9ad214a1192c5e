#include "checkout_files.hpp"

#include "t3/base/hash.hpp"
#include "t3/base/ranges.hpp"
#include "t3/base/text.hpp"
#include "t3/git/git.hpp"
#include "t3/git/ignored.hpp"
#include "t3/process/platform.hpp"
#include "t3/process/untrusted_folder.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <set>

namespace t3::ops {
namespace {

using contract::FileEntry;
using contract::FileKind;

constexpr std::size_t maxPathBytes = 4096;

std::string shownPath(std::string_view path) {
  return "\"" + ellipsize(cleanUtf8(path), 200) + "\"";
}

std::unexpected<Error> cannotOpen(const Path& real) {
  const int cause = errno;
  const std::string name = shownPath(real.filename().native());
  return cause == ENOENT ? invalid("{} does not exist. Check the path.", name)
                         : invalid("{} cannot be opened: {}. Check the path.", name,
                                   std::generic_category().message(cause));
}

/// Without the start of a character whose end was cut off.
std::string_view withoutCutCharacter(std::string_view bytes) {
  for (std::size_t back = 1; back <= std::min<std::size_t>(bytes.size(), 4); ++back) {
    if (static_cast<unsigned char>(bytes[bytes.size() - back]) >= 0xC0) {
      return bytes.substr(0, bytes.size() - back);
    }
  }
  return bytes;
}

} // namespace

bool isText(std::string_view bytes) {
  return !bytes.contains('\0') && cleanUtf8(bytes) == bytes;
}

std::string versionOf(std::string_view bytes) {
  return toHex(sha256(bytes).substr(0, 12));
}

Result<std::string> OpenFile::read(std::size_t count, std::size_t offset) const {
  std::string bytes(std::min(count, size() - std::min(offset, size())), '\0');
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t got =
        pread(descriptor.get(), bytes.data() + done, bytes.size() - done, static_cast<off_t>(offset + done));
    if (got > 0) {
      done += static_cast<std::size_t>(got);
    } else if (got == 0) {
      bytes.resize(done);
    } else if (errno != EINTR) {
      return systemFailure("Cannot read the file");
    }
  }
  return bytes;
}

Descriptor openRealFolder(const Path& folder, bool makes) {
  Descriptor reached(process::openForLookups(AT_FDCWD, "/"));
  for (const Path& part : folder.relative_path()) {

    if (makes) {
      mkdirat(reached.get(), part.c_str(), ACCESSPERMS);
    }
    reached = Descriptor(process::openForLookups(reached.get(), part));
    if (!reached) {
      break;
    }
  }
  return reached;
}

Result<OpenFile> openRealFile(const Path& file) {
  const Descriptor folder = openRealFolder(file.parent_path());
  const Path name = file.filename();
  OpenFile opened;
  // It is looked at first, since opening a device can act on it.
  if (!folder || fstatat(folder.get(), name.c_str(), &opened.status, AT_SYMLINK_NOFOLLOW) != 0) {
    return cannotOpen(file);
  }
  if (S_ISREG(opened.status.st_mode)) {
    opened.descriptor = Descriptor(
        openat(folder.get(), name.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY));
    if (!opened.descriptor || fstat(opened.descriptor.get(), &opened.status) != 0) {
      return cannotOpen(file);
    }
  }
  if (const mode_t mode = opened.status.st_mode; !S_ISREG(mode)) {
    return invalid("{} is {}. Name a regular file.", shownPath(name.native()),
                   S_ISDIR(mode)   ? "a folder"
                   : S_ISLNK(mode) ? "a link that leads nowhere"
                                   : "a pipe, a socket or a device");
  }
  return opened;
}

Result<CheckoutFiles> CheckoutFiles::at(const Path& top, const config::Layout& layout) {
  if (!openRealFolder(top)) {
    return cannotOpen(top);
  }
  T3_LET(checkout, git::locate(top));
  CheckoutFiles files;
  files.top_ = top;
  files.isInRepository_ = checkout && checkout->top != checkout->commonDir;
  // A project may be the home folder, and the owner's token is more than the right to read files.
  files.closed_ = {realPath(layout.userdata()), realPath(layout.runtime()),
                   realPath(layout.serviceEnvironment())};
  if (const Path base = realPath(layout.base); !liesIn(top, base)) {
    files.closed_.push_back(base);
  }
  // A git folder can have any name, and a bare one can hold its worktrees.
  if (checkout && !(files.isInRepository_ && liesIn(checkout->top, checkout->commonDir))) {
    files.closed_.push_back(checkout->commonDir);
  }
  return files;
}

bool CheckoutFiles::isClosed(const Path& real) const {
  const std::string lower = lowerAscii(real.native()) + "/";
  return lower.contains("/.git/") || lower.contains("/../") || !liesIn(real, top_) ||
         std::ranges::any_of(closed_, [&](const Path& folder) { return liesIn(real, folder); });
}

Result<Path> CheckoutFiles::resolve(std::string_view path) const {
  if (path.contains('\0') || path.size() > maxPathBytes) {
    return invalid("The path has a NUL, or is longer than {} bytes. Check it.", maxPathBytes);
  }
  Path real = realPath(top_ / path);
  if (!liesIn(real, top_)) {
    return invalid("{} leads out of {}. Name something inside it.", shownPath(path), top_.string());
  }
  if (isClosed(real)) {
    return invalid("{} is git's own, or t3d's. Use git or t3 for it.", shownPath(path));
  }
  return real;
}

std::optional<FileEntry> CheckoutFiles::entry(const std::string& path) const {
  const Path place = top_ / path;
  struct stat status{};
  if (isClosed(place) || lstat(place.c_str(), &status) != 0) {
    return std::nullopt;
  }
  FileEntry found{cleanUtf8(path), FileKind::Other};
  // JSON cannot name a file whose name is not UTF-8.
  if (found.path != path ||
      (S_ISLNK(status.st_mode) && (!resolve(path) || stat(place.c_str(), &status) != 0))) {
    return found;
  }
  if (S_ISREG(status.st_mode)) {
    found.kind = FileKind::File;
    found.sizeBytes = status.st_size;
  } else if (S_ISDIR(status.st_mode)) {
    found.kind = FileKind::Directory;
  }
  return found;
}

Result<contract::FileEntries> CheckoutFiles::list(const std::string& folder) const {
  T3_LET(real, resolve(folder));
  const Descriptor opened = openRealFolder(real);
  if (!opened) {
    return cannotOpen(real);
  }
  // Entries are named by the path that was asked for, so that a linked folder has its place in a tree.
  const Path asked = (top_ / folder / "").lexically_normal().parent_path();
  const bool keepsName = liesIn(asked, top_) && realPath(asked) == real;
  const auto prefixOf = [&](const Path& path) { return path == top_ ? "" : nameOf(path) + "/"; };
  const std::string prefix = prefixOf(keepsName ? asked : real);
  const std::string realPrefix = prefixOf(real);

  std::set<std::string> ignored;
  for (std::string& path : isInRepository_ ? git::listIgnored(top_).value_or(std::vector<std::string>())
                                           : std::vector<std::string>()) {
    ignored.insert(std::move(path));
  }
  const bool isAllIgnored = std::ranges::any_of(
      ignored, [&](const std::string& path) { return path.ends_with('/') && realPrefix.starts_with(path); });

  contract::FileEntries found;
  std::map<std::string, FileEntry> ordered;
  std::error_code problem;
  for (fs::directory_iterator at(process::pathTo(opened), problem); at != fs::directory_iterator();
       at.increment(problem)) {
    if (std::ssize(ordered) == contract::maxFileEntries) {
      found.truncated = true;
      break;
    }
    const std::string name = at->path().filename();
    if (auto each = entry(realPrefix + name)) {
      const bool isFolder = each->kind == FileKind::Directory;
      each->path = cleanUtf8(prefix + name);
      each->ignored =
          onlyIf(isAllIgnored || ignored.contains(realPrefix + name + (isFolder ? "/" : "")), true);
      ordered[(isFolder ? "0" : "1") + lowerAscii(name) + '\0' + name] = std::move(*each);
    }
  }
  if (problem) {
    errno = problem.value();
    return cannotOpen(real);
  }
  for (auto& [order, each] : ordered) {
    found.entries.push_back(std::move(each));
  }
  return found;
}

Result<contract::FileRead::Result> CheckoutFiles::read(const contract::FileRead::Args& args) const {
  T3_LET(real, resolve(args.path));
  T3_LET(file, openRealFile(real));
  if (args.asBytes && file.size() > maxFileBytes) {
    return fail(ErrorCode::TooLarge,
                "{} is larger than 10 MiB. Get it with file_url, or on the daemon's machine.",
                shownPath(args.path));
  }
  const std::size_t most = args.asBytes ? maxFileBytes : maxTextBytes;
  T3_LET(bytes, file.read(most));
  contract::FileRead::Result result{
      .path = cleanUtf8(nameOf(real)), .sizeBytes = file.status.st_size, .truncated = file.size() > most};
  if (!result.truncated) {
    result.version = versionOf(bytes);
  }
  if (args.asBytes) {
    result.dataBase64 = toBase64(bytes);
  } else if (const std::string_view text = result.truncated ? withoutCutCharacter(bytes) : bytes;
             isText(text)) {
    result.text = text;
  }
  return result;
}

} // namespace t3::ops
