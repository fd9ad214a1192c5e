#include "key_log.hpp"

#include "t3/base/names.hpp"
#include "t3/base/text.hpp"
#include "t3/config/edited_json.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace t3::config {
namespace {

constexpr std::size_t maxUnknownKeys = 100;

/// What T3 Code reads in settings.json and t3.json, and t3d does not, or not in every place where T3 Code
/// does.
constexpr std::string_view t3CodeKeys =
    " accentColor addProjectBaseDirectory apiEndpoint async autoCompactWindow autoOpenPreview"
    " automaticGitFetchInterval backgroundActivity backgroundActivityProfile bitbucket branchNameInstructions"
    " branchNamingMode browserArtifactsAfterDays compactIdleThreads continueThreadsAfterServerUpdate"
    " cursorKeychainUsageEnabled defaultAutoPull defaultTheme defaultThemeSetAt deviceHosts"
    " deviceOnboardingCompleted easDeviceHosts enableAgentBrowserAccess enableAgentDeviceAccess"
    " enableAssistantStreaming enableDeviceSupport enableLegacyTokenStreaming enableProviderUpdateChecks"
    " environmentIcon fallbackModelSelection favorites iconPath idleCompaction observability previewUrl"
    " previousWorktreesDirectories projectAgentBrowserAccessOverrides projectAutoPullOverrides"
    " projectScriptOverrides projectSettingsFolded providerHealthRefreshInterval providerInstances"
    " providerModelPreferences providers pullRequestMergeMethod removeAgentCreditsOnMerge repositories"
    " responseStreamingMode reviewGuideInstructions reviewGuideModelSelection reviewGuidesEnabled runOnSettle"
    " serverPassword serverUrl shadowHomePath sidebarAutoSettleAfterDays sidebarAutoSettleKeepPullRequests"
    " sidebarAutoSettleOnMerge simlockDeviceHosts simlockDeviceHostsEnabled snoozePresets sourceControlHosts"
    " sourceControlWriterModelSelection sourceControlWritingStyle textGenerationModelSelection"
    " threadTitleInstructions usageLimitSources usageModelAliases usagePriceOverrides valueRedacted"
    " worktreeCleanup ";

bool isRemark(std::string_view name) {
  return name == "$schema" || name == "$comment" || name.starts_with("//");
}

} // namespace

std::string dottedKey(const std::string& parent, std::string_view name) {
  const std::string shown = ellipsize(oneLine(cleanUtf8(name)), 80);
  return parent.empty() ? shown : parent + "." + shown;
}

void KeyLog::noteAsked(const std::string& objectKey, const Json& object, std::string_view name) {
  asked_[{objectKey, &object}].emplace(name);
}

std::vector<UnreadKey> KeyLog::unread(std::string_view text) const {
  std::vector<UnreadKey> found;
  if (const auto unique = checkKeysAreUnique(text); !unique) {
    found.push_back({.message = unique.error().message + " Until then only the last counts."});
  }
  std::size_t unknown = 0;
  for (const auto& [place, names] : asked_) {
    const Json& object = *place.second;
    for (auto entry = object.begin(); object.is_object() && entry != object.end(); ++entry) {
      if (unknown < maxUnknownKeys && !names.contains(entry.key()) && !isRemark(entry.key())) {
        found.push_back(judge(place, entry.key(), *entry));
        unknown += found.back().kind == UnreadKey::Kind::T3Code ? 0 : 1;
      }
    }
  }
  return found;
}

UnreadKey KeyLog::judge(const Place& place, const std::string& name, const Json& value) const {
  using enum UnreadKey::Kind;
  const std::string key = dottedKey(place.first, name);
  if (!name.contains(' ') && t3CodeKeys.contains(" " + name + " ")) {
    return {T3Code, key, fmt::format("{} is T3 Code's own, and does nothing here.", key)};
  }
  const std::set<std::string>& siblings = asked_.at(place);
  const auto nearest = nearestName(name, {siblings.begin(), siblings.end()});
  const auto meant =
      rightPlace(place.first, name).value_or(nearest ? dottedKey(place.first, *nearest) : std::string());
  const bool isRestriction = restricts(name, value) || restricts(nearest.value_or(""), value) ||
                             ((meant.empty() ? key : meant).starts_with("limits.") && !value.is_null());
  return {isRestriction ? Restriction : Unknown, key,
          meant.empty() ? fmt::format("There is no setting {}. Remove it.", key)
                        : fmt::format("There is no setting {}. Did you mean {}?", key, meant)};
}

/// For a key that is right, but stands too high or too low, or has its object's name before it.
std::optional<std::string> KeyLog::rightPlace(const std::string& objectKey, const std::string& name) const {
  const auto holds = [](const std::string& outer, const std::string& inner) {
    return outer.empty() || inner.starts_with(outer + ".");
  };
  const std::string last = name.substr(name.rfind('.') + 1);
  for (const auto& [place, names] : asked_) {
    if (names.contains(last) && place.first != objectKey &&
        (holds(objectKey, place.first) || holds(place.first, objectKey))) {
      return last == name ? dottedKey(place.first, last)
                          : fmt::format("{} inside the object {}", dottedKey("", last), place.first);
    }
  }
  return std::nullopt;
}

} // namespace t3::config
