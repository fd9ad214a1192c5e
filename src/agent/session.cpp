#include "session.hpp"

#include "t3/base/ranges.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

namespace t3::agent {
namespace {

constexpr std::size_t keptHistoryBytes = 1U << 20U;
constexpr std::int64_t contextTokens = 200'000;
constexpr std::size_t maxKeyedResults = 256;

template <class Enum>
Json entriesOf(const char* valueKey) {
  return mapped(enumNames(Enum{}),
                [&](std::string_view name) { return Json{{valueKey, name}, {"name", name}}; });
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

void keepForLater(Session& session, const Record& record) {
  if (record.role == Role::Prompt) {
    auto script = parseScript(record.text).value_or(std::vector<Directive>{});
    if (auto reactions = takeReactions(script); !reactions.empty()) {
      session.reactions = std::move(reactions);
    }
  } else if (record.key && record.text.size() <= maxRecordBytes) {
    std::erase_if(session.keyedResults, [&](const Record& old) { return old.key == record.key; });
    session.keyedResults.push_back(record);
    if (session.keyedResults.size() > maxKeyedResults) {
      session.keyedResults.pop_front();
    }
  }
}

/// As JSON, but a string without its quotes.
std::optional<std::string> fieldOf(const std::deque<Record>& results, std::string_view reference) {
  const std::size_t dot = reference.rfind('.');
  const auto found = std::ranges::find_if(
      results, [&](const Record& result) { return result.key == reference.substr(0, dot); });
  if (dot == std::string_view::npos || found == results.end()) {
    return std::nullopt;
  }
  const Json value = member(parseJson(found->text).value_or(Json()), reference.substr(dot + 1));
  const std::string text = dumpJson(value);
  return value.is_string() ? text.substr(1, text.size() - 2) : text;
}

} // namespace

void Session::remember(std::string_view text) {
  history += text;
  if (history.size() > 2 * keptHistoryBytes) {
    history.erase(0, history.size() - keptHistoryBytes);
  }
}

void Session::record(Role role, std::string text, std::optional<std::string> key) {
  Record made{role, std::move(text), cwd.string(), totals, std::move(key)};
  keepForLater(*this, made);
  appendRecord(id, std::move(made));
}

void Session::restore(const std::vector<Record>& records) {
  history.clear();
  for (const Record& earlier : records) {
    remember(earlier.text + "\n");
    totals = earlier.totals;
    keepForLater(*this, earlier);
    if (earlier.role == Role::Result) {
      lastResult = earlier.text;
    }
  }
}

std::string Session::withResults(std::string_view text) const {
  std::string filled;
  for (std::size_t at = text.find("${"); at != std::string_view::npos; at = text.find("${")) {
    filled += text.substr(0, at);
    text.remove_prefix(at + 2);
    const std::size_t end = text.find('}');
    const auto value =
        end == std::string_view::npos ? std::nullopt : fieldOf(keyedResults, text.substr(0, end));
    filled += value.value_or("${");
    text.remove_prefix(value ? end + 1 : 0);
  }
  return filled.append(text);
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
    return std::unexpected(Refusal{rpc_codes::invalidParams, done.error().message});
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
