#include "view.hpp"

#include "t3/base/text.hpp"

#include <algorithm>

namespace t3::sandbox {

Result<Path> View::scratch(const std::string& name) const {
  Path made = realPath(plan.privateFolder) / name;
  T3_TRY(makePrivateFolder(made));
  return made;
}

bool View::isInSettings(const Path& place) const {
  const auto isIt = [&](const Path& path) { return realPath(path) == realPath(place); };
  const auto overlaps = [&](const Path& path) {
    return liesIn(realPath(place), realPath(path)) || liesIn(realPath(path), realPath(place));
  };
  return std::ranges::any_of(plan.settings.read, isIt) || std::ranges::any_of(plan.settings.write, isIt) ||
         std::ranges::any_of(plan.settings.hide, overlaps);
}

std::vector<Path> View::programs() const {
  std::vector<Path> paths{process::ownProgram()};
  // The arguments of a check may be an agent's.
  if (!plan.driver.empty()) {
    paths.insert(paths.end(), command.argv.begin(), command.argv.end());
  }
  if (const auto path = command.environment.find("PATH"); path != command.environment.end()) {
    const auto folders = split(path->second, ':');
    paths.insert(paths.end(), folders.begin(), folders.end());
  }
  std::erase_if(paths, [](const Path& path) { return !path.is_absolute(); });
  return paths;
}

Path placeOf(const Path& path) {
  return realPath(path.parent_path()) / path.filename();
}

} // namespace t3::sandbox
