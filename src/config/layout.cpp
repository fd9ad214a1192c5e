#include "t3/config/layout.hpp"

#include "t3/base/random.hpp"
#include "t3/base/text.hpp"

#include <pwd.h>
#include <unistd.h>

#include <array>

namespace t3::config {
namespace {

/// Empty if the user has none.
std::string homeFolder() {
  if (std::string home = ownVariable("HOME"); !home.empty()) {
    return home;
  }
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 16384> buffer{};
  getpwuid_r(getuid(), &entry, buffer.data(), buffer.size(), &found);
  return found == nullptr ? "" : found->pw_dir;
}

bool startsAtHome(std::string_view path) {
  return path == "~" || path.starts_with("~/");
}

} // namespace

std::string expandHome(std::string_view path) {
  const std::string home = startsAtHome(path) ? homeFolder() : "";
  return home.empty() ? std::string(path) : home + std::string(path.substr(1));
}

Path expandPath(std::string_view path) {
  Path full = expandHome(path);
  if (full.is_relative()) {
    std::error_code ignored;
    full = fs::current_path(ignored) / full;
  }
  full = full.lexically_normal();
  return full.has_filename() ? full : full.parent_path();
}

Result<Layout> Layout::resolve(const std::optional<std::string>& flag) {
  if (flag && trim(*flag).empty()) {
    return invalid("--base-dir is empty. Name a folder, or leave the flag out.");
  }
  std::string named = flag.value_or(ownVariable("T3CODE_HOME"));
  if (trim(named).empty()) {
    named = "~/.t3d";
  }
  if (startsAtHome(expandHome(named))) {
    return invalid("There is no home folder for {}. Set HOME, or pass a full path as --base-dir.", named);
  }
  Layout layout{expandPath(named)};
  if (pathExists(layout.base) && !isFolder(layout.base)) {
    return invalid("The data directory {} is a file. Pass a folder as --base-dir.", layout.base.string());
  }
  return layout;
}

Result<> Layout::create() const {
  for (const Path& folder : {userdata(), secrets(), logs(), runtime(), agents()}) {
    T3_TRY(makePrivateFolder(folder));
  }
  return {};
}

Result<std::string> loadEnvironmentId(const Layout& layout) {
  const Path file = layout.environmentId();
  if (pathExists(file)) {
    T3_LET(content, readFile(file, 4096));
    if (std::string id{firstLine(cleanUtf8(content))}; !id.empty()) {
      return id;
    }
  }
  std::string id = randomUuid();
  T3_TRY(replaceFile(file, id + "\n"));
  return id;
}

} // namespace t3::config
