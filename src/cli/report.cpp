#include "report.hpp"

#include "doctor.hpp"
#include "service/environment.hpp"

#include "t3/base/text.hpp"
#include "t3/config/edited_json.hpp"
#include "t3/process/command.hpp"

#include <nlohmann/json.hpp>
#include <sys/utsname.h>

#include <algorithm>
#include <set>

namespace t3::cli {
namespace {

constexpr std::string_view mask = "[redacted]";

/// Masks every text but those of keys that only choose among fixed words, and collects what it masked.
void maskTexts(Json& value, std::string_view key, std::set<std::string>& masked) {
  constexpr auto harmless =
      std::to_array<std::string_view>({"driver", "instanceId", "model", "defaultRuntimeMode",
                                       "defaultThreadEnvMode", "decision", "events", "memoryMax"});
  if (value.is_string() && std::ranges::find(harmless, key) == harmless.end()) {
    masked.insert(value.get<std::string>());
    value = mask;
  }
  for (auto each = value.begin(); value.is_structured() && each != value.end(); ++each) {
    maskTexts(*each, value.is_object() ? std::string_view(each.key()) : key, masked);
  }
}

void replaceAll(std::string& text, std::string_view old, std::string_view with) {
  for (std::size_t at = text.find(old); at != std::string::npos; at = text.find(old, at + with.size())) {
    text.replace(at, old.size(), with);
  }
}

/// A long run of letters and digits may be a token from anywhere. Ids have dashes every few characters.
std::string maskLongWords(std::string_view text) {
  constexpr std::size_t shortest = 20;
  std::string kept;
  while (!text.empty()) {
    const auto isPart = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
    const std::string_view word(text.begin(),
                                std::max(std::ranges::find_if_not(text, isPart), text.begin() + 1));
    kept +=
        word.size() >= shortest && word.find_first_of("0123456789") != std::string_view::npos ? mask : word;
    text.remove_prefix(word.size());
  }
  return kept;
}

/// A provider that fails may quote its key.
std::set<std::string> secretVariables(const config::Layout& layout) {
  constexpr auto marks =
      std::to_array<std::string_view>({"key", "token", "secret", "pass", "auth", "credential"});
  std::set<std::string> values;
  for (const auto& [name, value] : process::currentEnvironment()) {
    if (std::ranges::any_of(marks, [&](std::string_view mark) { return lowerAscii(name).contains(mark); })) {
      values.insert(value);
    }
  }
  for (const auto& [name, value] : readServiceEnvironment(layout).value_or(process::Environment{})) {
    values.insert(value);
  }
  return values;
}

} // namespace

std::string makeReport(const Context& context) {
  constexpr std::size_t logBytes = 32U << 10U;
  constexpr std::size_t shortestSecret = 8;
  utsname system{};
  uname(&system);
  std::string checks;
  for (const Finding& finding : checkUp(context, false)) {
    checks += describe(finding) + "\n";
  }
  Json settings =
      config::parseEditedJson(readFile(context.layout.settings(), 4U << 20U).value_or("")).value_or(Json());
  std::set<std::string> masked = secretVariables(context.layout);
  maskTexts(settings, "", masked);
  const std::string log = cleanUtf8(readFile(context.layout.serverLog(), 16U << 20U).value_or(""));
  std::string report = fmt::format(
      "# t3d " T3_VERSION
      " on {} {} {}\n\n## t3 doctor\n\n{}\n## settings.json\n\n{}\n\n## The end of server.log\n\n{}",
      system.sysname, system.release, system.machine, checks, dumpJson(settings, 2),
      lastBytes(log, logBytes));
  for (const std::string& text : masked) {
    if (text.size() >= shortestSecret) {
      replaceAll(report, text, mask);
    }
  }
  if (const std::string home = config::expandHome("~"); home.size() > 1) {
    replaceAll(report, home, "~");
  }
  return maskLongWords(report);
}

} // namespace t3::cli
