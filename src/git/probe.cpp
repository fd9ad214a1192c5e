#include "probe.hpp"

#include "library.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

namespace t3::git {
namespace {

using ConfigHandle = Handle<git_config, git_config_free>;

constexpr const char* settingsThatChangeReading =
    R"(^extensions\.|^remote\..*\.(promisor|partialclonefilter)$)";

/// Whether any level or included file gives a matching key a value other than "off".
bool usesSetting(git_repository* repository, const char* pattern) {
  const auto stopIfOn = [](const git_config_entry* entry, void*) {
    int on = 1;
    const bool off = entry->value != nullptr && git_config_parse_bool(&on, entry->value) == 0 && on == 0;
    return off ? 0 : 1;
  };
  ConfigHandle config;
  const int opened = git_repository_config_snapshot(Into(config), repository);
  return opened != 0 || git_config_foreach_match(config.get(), pattern, stopIfOn, nullptr) != 0;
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
  return !usesSetting(repository, settingsThatChangeReading) && !replacesObjects(repository);
}

} // namespace t3::git
