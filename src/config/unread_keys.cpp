#include "setting.hpp"

#include "t3/base/names.hpp"
#include "t3/config/edited_json.hpp"

namespace t3::config {
namespace {

constexpr std::size_t maxUnknownKeys = 100;

/// What T3 Code reads in settings.json and t3.json, and t3d does not, or not in every place where T3 Code
/// does.
constexpr std::string_view t3CodeKeys =
    " accentColor addProjectBaseDirectory apiEndpoint autoCompactWindow autoOpenPreview"
    " automaticGitFetchInterval backgroundActivity backgroundActivityProfile bitbucket branchNameInstructions"
    " branchNamingMode browserArtifactsAfterDays compactIdleThreads continueThreadsAfterServerUpdate"
    " cursorKeychainUsageEnabled defaultAutoPull defaultTheme defaultThemeSetAt deviceHosts"
    " deviceOnboardingCompleted easDeviceHosts enableAgentBrowserAccess enableAgentDeviceAccess"
    " enableAssistantStreaming enableDeviceSupport enableLegacyTokenStreaming enableProviderUpdateChecks"
    " environmentIcon fallbackModelSelection favorites iconPath idleCompaction observability previewUrl"
    " previousWorktreesDirectories projectAgentBrowserAccessOverrides projectAutoPullOverrides"
    " projectScriptOverrides projectSettingsFolded providerHealthRefreshInterval providerInstances"
    " providerModelPreferences providers pullRequestMergeMethod removeAgentCreditsOnMerge repositories"
    " responseStreamingMode reviewGuideInstructions reviewGuideModelSelection reviewGuidesEnabled"
    " serverPassword serverUrl shadowHomePath sidebarAutoSettleAfterDays sidebarAutoSettleKeepPullRequests"
    " sidebarAutoSettleOnMerge simlockDeviceHosts simlockDeviceHostsEnabled snoozePresets sourceControlHosts"
    " sourceControlWriterModelSelection sourceControlWritingStyle textGenerationModelSelection"
    " threadTitleInstructions usageLimitSources usageModelAliases usagePriceOverrides valueRedacted"
    " worktreeCleanup ";

/// An object that the schema allows for, whether the file has it or not.
struct Place {
  std::string key;
  const Json* given;
  const Json* known;
};

void addPlaces(const Json& value, const Json& schema, const std::string& key, std::vector<Place>& places) {
  if (const Json& known = member(schema, "properties"); known.is_object()) {
    places.push_back({key, &value, &known});
    for (const auto& [name, inner] : known.items()) {
      addPlaces(member(value, name), inner, dottedKey(key, name), places);
    }
  } else if (value.is_structured()) {
    const Json& inner = member(schema, value.is_array() ? "items" : "additionalProperties");
    for (const auto& [name, entry] : value.items()) {
      addPlaces(entry, entry.is_null() ? entry : inner, dottedKey(key, name), places);
    }
  }
}

/// For a key that is right, but stands too high or too low, or has its object's name before it.
std::optional<std::string> rightPlace(const std::vector<Place>& places, const std::string& objectKey,
                                      const std::string& name) {
  const auto holds = [](const std::string& outer, const std::string& inner) {
    return outer.empty() || inner.starts_with(outer + ".");
  };
  const std::string last = name.substr(name.rfind('.') + 1);
  for (const Place& place : places) {
    if (place.known->contains(last) && place.key != objectKey &&
        (holds(objectKey, place.key) || holds(place.key, objectKey))) {
      return last == name ? dottedKey(place.key, last)
                          : fmt::format("{} inside the object {}", dottedKey("", last), place.key);
    }
  }
  return std::nullopt;
}

UnreadKey judge(const std::vector<Place>& places, const Place& place, const std::string& name) {
  using enum UnreadKey::Kind;
  const std::string key = dottedKey(place.key, name);
  if (!name.contains(' ') && t3CodeKeys.contains(" " + name + " ")) {
    return {T3Code, key, fmt::format("{} is T3 Code's own, and does nothing here.", key)};
  }
  const Json& value = member(*place.given, name);
  const auto nearest = nearestName(name, namesIn(*place.known));
  const auto meant =
      rightPlace(places, place.key, name).value_or(nearest ? dottedKey(place.key, *nearest) : std::string());
  const bool isRestriction = restricts(name, value) || restricts(nearest.value_or(""), value) ||
                             ((meant.empty() ? key : meant).starts_with("limits.") && !value.is_null());
  return {isRestriction ? Restriction : Unknown, key,
          meant.empty() ? fmt::format("There is no setting {}. Remove it.", key)
                        : fmt::format("There is no setting {}. Did you mean {}?", key, meant)};
}

} // namespace

std::vector<UnreadKey> unreadKeysOf(std::string_view text, const Json& json, const Json& schema) {
  std::vector<UnreadKey> found;
  if (const auto unique = checkKeysAreUnique(text); !unique) {
    found.push_back({.message = unique.error().message + " Until then only the last counts."});
  }
  std::vector<Place> places;
  addPlaces(json, schema, "", places);
  std::size_t unknown = 0;
  for (const Place& place : places) {
    for (const std::string& name : namesIn(*place.given)) {
      const bool isRemark = name == "$schema" || name == "$comment" || name.starts_with("//");
      if (unknown < maxUnknownKeys && !place.known->contains(name) && !isRemark) {
        found.push_back(judge(places, place, name));
        unknown += found.back().kind == UnreadKey::Kind::T3Code ? 0 : 1;
      }
    }
  }
  return found;
}

} // namespace t3::config
