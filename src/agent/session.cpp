#include "session.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace t3::agent {
namespace {

constexpr std::size_t keptHistoryBytes = 1U << 20U;
constexpr std::int64_t contextTokens = 200'000;

template <class Enum>
Json entriesOf(const char* valueKey) {
  Json entries = Json::array();
  for (const std::string_view name : enumNames(Enum{})) {
    entries.push_back({{valueKey, name}, {"name", name}});
  }
  return entries;
}

template <class Enum>
Json selectOption(std::string_view id, std::string_view name, std::string_view category, Enum current) {
  return {{"id", id},
          {"name", name},
          {"category", category},
          {"type", "select"},
          {"currentValue", nameOf(current)},
          {"options", entriesOf<Enum>("value")}};
}

template <class Enum>
Result<> choose(Enum& setting, std::string_view id, std::string_view value) {
  const auto chosen = enumFromName<Enum>(value);
  if (!chosen) {
    return invalid("There is no such {}. Use one of: {}.", id, fmt::join(enumNames(Enum{}), ", "));
  }
  setting = *chosen;
  return {};
}

} // namespace

void Session::remember(std::string_view text) {
  history += text;
  if (history.size() > 2 * keptHistoryBytes) {
    history.erase(0, history.size() - keptHistoryBytes);
  }
}

void Session::record(Role role, std::string text) const {
  appendRecord(id, {role, std::move(text), cwd.string(), totals});
}

void Session::restore(const std::vector<Record>& records) {
  history.clear();
  for (const Record& earlier : records) {
    remember(earlier.text + "\n");
    totals = earlier.totals;
    if (earlier.role == Role::Result) {
      lastResult = earlier.text;
    }
  }
}

Json Session::modes() const {
  return {{"currentModeId", nameOf(mode)}, {"availableModes", entriesOf<Mode>("id")}};
}

Json Session::configOptions() const {
  return Json::array({selectOption("model", "Model", "model", model),
                      selectOption("effort", "Effort", "thought_level", effort),
                      selectOption("mode", "Mode", "mode", mode)});
}

Answer Session::configure(std::string_view configId, std::string_view value) {
  Result<> done = invalid("There is no such option. Use one of: model, effort, mode.");
  if (configId == "model") {
    done = choose(model, configId, value);
  } else if (configId == "effort") {
    done = choose(effort, configId, value);
  } else if (configId == "mode") {
    done = choose(mode, configId, value);
  }
  if (!done) {
    return std::unexpected(Refusal{Refusal::InvalidParams, done.error().message});
  }
  return Json{{"configOptions", configOptions()}};
}

Json Session::usageUpdate() const {
  return {{"sessionUpdate", "usage_update"},
          {"used", std::min(totals.tokens, contextTokens)},
          {"size", contextTokens},
          {"cost", {{"amount", totals.costUsd}, {"currency", "USD"}}}};
}

Json textChunk(std::string_view type, std::string_view text) {
  return {{"sessionUpdate", type}, {"content", {{"type", "text"}, {"text", text}}}};
}

} // namespace t3::agent
