#include "probe.hpp"

#include "library.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

namespace t3::git {
namespace {

bool changesReading(const Setting& setting) {
  const std::string& key = setting.key;
  const bool isPartial =
      key.starts_with("remote.") && (key.ends_with(".promisor") || key.ends_with(".partialclonefilter"));
  return !setting.isOff && (isPartial || key.starts_with("extensions."));
}

bool replacesObjects(git_repository* repository) {
  const auto stop = [](const char*, void*) { return 1; };
  return git_reference_foreach_glob(repository, "refs/replace/*", stop, nullptr) != 0;
}

} // namespace

bool libraryFitsEnvironment() {
  constexpr std::array unknownToLibrary{"GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_COUNT",
                                        "GIT_ATTR_SOURCE"};
  return std::ranges::none_of(unknownToLibrary,
                              [](const char* name) { return std::getenv(name) != nullptr; });
}

bool libraryCanRead(git_repository* repository) {
  const auto settings = settingsOf(repository);
  return settings && std::ranges::none_of(*settings, changesReading) && !replacesObjects(repository);
}

} // namespace t3::git
