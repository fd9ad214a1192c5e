#include "keys.hpp"

#include "t3/config/edited_json.hpp"
#include "t3/config/settings.hpp"

#include <nlohmann/json.hpp>
#include <sys/stat.h>

#include <cerrno>
#include <ctime>
#include <thread>

namespace t3::config {
namespace {

constexpr std::size_t maxFileBytes = 4U << 20U;
/// Some editors move the old file away before they write the new one.
constexpr Duration missingGrace = 3s;

/// Empty when stat cannot vouch for the content. Timestamps are coarse, so a file that changed just
/// now could change again and look the same.
std::string stampOf(const Path& file) {
  struct stat status{};
  if (stat(file.c_str(), &status) != 0) {
    return errno == ENOENT ? "missing" : "";
  }
  if (std::time(nullptr) - status.st_ctime <= 2) {
    return "";
  }
  return fmt::format("{} {} {} {}", status.st_dev, status.st_ino, status.st_size, status.st_ctime);
}

/// Whether the file, or its folder if it is missing, has changed within this time.
bool changedWithin(const Path& file, Duration time) {
  std::error_code problem;
  const auto changed = fs::last_write_time(pathExists(file) ? file : file.parent_path(), problem);
  return !problem && std::chrono::abs(fs::file_time_type::clock::now() - changed) < time;
}

/// Waits a moment for the content of a file that an editor has just emptied.
Result<std::string> readOnceSaved(const Path& file) {
  auto text = readIfPresent(file);
  for (int tries = 0; tries < 25 && text && isBlankJson(*text) && pathExists(file) && changedWithin(file, 1s);
       ++tries) {
    std::this_thread::sleep_for(20ms);
    text = readIfPresent(file);
  }
  return text;
}

} // namespace

Result<std::string> readIfPresent(const Path& file) {
  struct stat status{};
  if (stat(file.c_str(), &status) != 0) {
    if (errno != ENOENT) {
      return systemFailure("Cannot read " + file.string());
    }
    return lstat(file.c_str(), &status) == 0
               ? invalid("{} is a link to a file that is not there. Restore that, or remove the link.",
                         file.string())
               : Result<std::string>{};
  }
  // Opening a pipe would block.
  if (!S_ISREG(status.st_mode)) {
    return invalid("{} is not a regular file. Move it away.", file.string());
  }
  return readFile(file, maxFileBytes);
}

Result<SettingsFile> SettingsFile::open(Path file, KnownDriver knownDriver, Policy policy) {
  SettingsFile opened;
  opened.file_ = std::move(file);
  opened.knownDriver_ = std::move(knownDriver);
  opened.policy_ = std::move(policy);
  T3_TRY(opened.load());
  return opened;
}

std::shared_ptr<const Settings> SettingsFile::current() {
  if (stamp_.empty() || stampOf(file_) != stamp_) {
    const auto loaded = load();
    problem_ = loaded ? std::nullopt : std::optional(loaded.error().message);
  }
  return settings_;
}

Result<> SettingsFile::load() {
  // Stamped before the read, so that a change during it is seen next time.
  std::string stamp = stampOf(file_);
  stamp_.clear();
  T3_LET(text, settings_ ? readIfPresent(file_) : readOnceSaved(file_));
  // A save in progress must not bring back the defaults, which may allow more.
  if (isBlankJson(text) && !isBlankJson(text_)) {
    if (pathExists(file_)) {
      return invalid("{} is empty. For the defaults, write {{}} in it or remove it.", file_.string());
    }
    if (changedWithin(file_, missingGrace)) {
      return invalid("{} has just gone. The defaults apply if it stays away.", file_.string());
    }
  }
  stamp_ = std::move(stamp);
  if (settings_ && text == text_) {
    return {};
  }
  auto parsed = parseSettings(text, knownDriver_, policy_);
  if (!parsed) {
    return invalid("Fix {}: {}", file_.string(), parsed.error().message);
  }
  settings_ = std::make_shared<const Settings>(std::move(*parsed));
  text_ = std::move(text);
  return {};
}

Result<Json> readSettingsJson(const Path& file, const Policy& policy) {
  T3_LET(text, readOnceSaved(file));
  auto json = parseEditedJson(text);
  if (!json) {
    return invalid("Fix {}: {}", file.string(), json.error().message);
  }
  policy.applyTo(*json);
  return json;
}

Result<> changeSettings(const Path& file, const Json& changes, const Policy& policy) {
  T3_LET(wanted, readSettingsJson(file, {}));
  wanted.update(changes);
  policy.applyTo(wanted);
  T3_LET(text, readIfPresent(file));
  for (const auto& [key, value] : changes.items()) {
    T3_TRY(member(wanted, key) == value ? Result<>() : policy.forbid("a change of " + key));
    T3_LET(changed, withMember(text, {key}, value));
    text = std::move(changed);
  }
  // It may be a link into someone's dotfiles.
  return replaceFile(realPath(file), text);
}

Result<std::optional<ProjectFile>> readProjectFile(const Path& folder) {
  const Path file = folder / "t3.json";
  if (!pathExists(file)) {
    std::error_code ignored;
    if (fs::is_symlink(file, ignored)) {
      return invalid("{} is a link that leads nowhere. Fix or remove it.", file.string());
    }
    return std::nullopt;
  }
  T3_LET(text, readIfPresent(file));
  auto parsed = parseProjectFile(text);
  if (!parsed) {
    return invalid("Fix {}: {}", file.string(), parsed.error().message);
  }
  return std::move(*parsed);
}

} // namespace t3::config
