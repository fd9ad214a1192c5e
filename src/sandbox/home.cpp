#include "home.hpp"

#include "t3/process/untrusted_folder.hpp"

namespace t3::sandbox {
namespace {

constexpr std::uintmax_t maxCopiedBytes = 1U << 20U;

/// False for what is no link and no small file. A stand-in that `isNew` needs no drafts, which take as long
/// again.
bool copyEntry(const Credentials& credentials, const Path& entry, const Path& standIn, bool isNew = false) {
  const process::UntrustedFolder folder(standIn);
  std::error_code problem;
  const fs::file_status status = fs::symlink_status(entry, problem);
  if (const auto text = credentials.scrubbed(entry)) {
    std::ignore = folder.write(entry.filename(), *text);
  } else if (fs::is_symlink(status)) {
    std::ignore = folder.link(fs::read_symlink(entry, problem), entry.filename());
  } else if (!fs::is_regular_file(status) || fs::file_size(entry, problem) > maxCopiedBytes) {
    return false;
  } else if (const Path copy = standIn / entry.filename(); isNew && fs::copy_file(entry, copy, problem)) {
    fs::last_write_time(copy, fs::last_write_time(entry, problem), problem);
  } else {
    std::ignore = folder.copyIn(entry, entry.filename());
  }
  return true;
}

void showEntry(View& view, const Path& entry, const Path& standIn) {
  const process::UntrustedFolder folder(standIn);
  std::error_code problem;
  const fs::file_status status = fs::symlink_status(entry, problem);
  // The place for a mount must be no link, or bubblewrap would follow it.
  if (fs::is_directory(status) ? folder.makeFolder(entry.filename()).has_value()
                               : fs::is_regular_file(status) && folder.write(entry.filename(), "")) {
    view.mounts.show(entry);
  }
}

} // namespace

void lendEntry(View& view, const Credentials& credentials, const Path& entry, const Path& standIn) {
  if (!credentials.isWithheld(entry) && !copyEntry(credentials, entry, standIn)) {
    showEntry(view, entry, standIn);
  }
}

Result<Home> Home::lend(View& view, const Credentials& credentials, std::set<Path> replaced) {
  Home home;
  if (!view.home().has_relative_path()) {
    return home;
  }
  T3_LET(standIn, view.scratch("home"));
  home.credentials_ = &credentials;
  home.home_ = view.home();
  home.standIn_ = view.standIns[home.home_] = standIn;
  home.replaced_ = std::move(replaced);
  view.mounts.substitute(home.home_, standIn, Access::ReadOnly);
  T3_TRY(home.lendGitSettings(view));
  for (const Path& entry : listFolder(home.home_)) {
    if (!home.isLent(entry)) {
      continue;
    }
    if (std::string stamp = process::stampOf(entry); copyEntry(credentials, entry, standIn, true)) {
      home.stamps_[entry] = std::move(stamp);
    } else {
      showEntry(view, entry, standIn);
      home.replaced_.insert(entry);
    }
  }
  return home;
}

/// `git config --global` writes a lock beside the file, so that must be in a folder that can be written.
Result<> Home::lendGitSettings(View& view) {
  const Path file = home_ / ".gitconfig";
  gitSettings_ = pathExists(file) ? file : placeOf(view.folder("XDG_CONFIG_HOME", ".config") / "git/config");
  if (view.isInSettings(file) || view.isInSettings(gitSettings_)) {
    return {};
  }
  T3_LET(folder, view.scratch("git"));
  view.mounts.substitute("/run/git", folder, Access::Writable);
  gitFolder_ = folder;
  replaced_.insert(file);
  refreshGitSettings();
  return process::UntrustedFolder(standIn_).link("/run/git/config", file.filename());
}

void Home::refreshGitSettings() {
  const Path usual = home_ / ".gitconfig";
  const Path file = pathExists(usual) ? usual : gitSettings_;
  const std::string stamp = process::stampOf(realPath(file));
  if (!gitFolder_.empty() && std::exchange(gitStamp_, stamp) != stamp) {
    std::string text = credentials_->scrubbed(file).value_or(readFile(file, maxCopiedBytes).value_or(""));
    // The files that it includes are found from its own folder.
    text += file == usual ? "" : fmt::format("\n[include]\n\tpath = \"{}\"\n", file.string());
    std::ignore = process::UntrustedFolder(gitFolder_).write("config", text);
  }
}

bool Home::isLent(const Path& entry) const {
  return !replaced_.contains(entry) && !credentials_->isWithheld(entry);
}

void Home::refresh() {
  refreshGitSettings();
  std::map<Path, std::string> before = std::exchange(stamps_, {});
  for (const Path& entry : listFolder(home_)) {
    const std::string stamp = isLent(entry) ? process::stampOf(entry) : "";
    const auto known = before.find(entry);
    // A folder in the stand-in may have a mount on it.
    const bool isFree = known != before.end() || process::stampOf(standIn_ / entry.filename()).empty();
    if (!stamp.empty() && isFree &&
        ((known != before.end() && known->second == stamp) || copyEntry(*credentials_, entry, standIn_))) {
      stamps_[entry] = stamp;
      before.erase(entry);
    }
  }
  for (const auto& [gone, stamp] : before) {
    process::UntrustedFolder(standIn_).remove(gone.filename());
  }
}

} // namespace t3::sandbox
