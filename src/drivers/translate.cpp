#include "translate.hpp"

#include "t3/base/text.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace t3::drivers {

using namespace core;

void emitWholeText(const std::string& key, TextKind kind, std::string text, Output& out) {
  if (!text.empty()) {
    out.events.emplace_back(TextDelta{key, kind, std::move(text)});
    out.events.emplace_back(TextEnded{key});
  }
}

std::string joinedText(const Json& content, std::string_view separator) {
  if (!content.is_array()) {
    return content.is_string() ? content.get<std::string>() : "";
  }
  std::string joined;
  for (const Json& part : content) {
    const std::string& text = part.is_string() ? part.get_ref<const std::string&>() : textAt(part, "text");
    joined += joined.empty() || text.empty() ? "" : separator;
    joined += text;
  }
  return joined;
}

std::string signedLines(char sign, std::string_view text) {
  return joined(linesIn(text), "", [&](std::string_view line) { return fmt::format("{}{}\n", sign, line); });
}

FileChange fileChangeOf(std::string fileName, std::string_view diff) {
  std::int64_t additions = 0;
  std::int64_t deletions = 0;
  char previous = '\n';
  for (const char byte : diff) {
    additions += previous == '\n' && byte == '+' ? 1 : 0;
    deletions += previous == '\n' && byte == '-' ? 1 : 0;
    previous = byte;
  }
  return {std::move(fileName), additions, deletions};
}

ItemUpdated todoUpdate(std::vector<TodoStep> steps) {
  const bool done =
      std::ranges::all_of(steps, [](const TodoStep& step) { return step.status == StepStatus::Completed; });
  return {.key = "todos",
          .status = done ? ItemStatus::Completed : ItemStatus::Running,
          .detail = TodoList{std::move(steps)}};
}

std::vector<TodoStep> stepsOf(const Json& entries, std::string_view textKey) {
  std::vector<TodoStep> steps;
  for (const Json& entry : entries) {
    steps.push_back(
        {std::to_string(steps.size() + 1), textAt(entry, textKey), stepStatusOf(textAt(entry, "status"))});
  }
  return steps;
}

StepStatus stepStatusOf(std::string_view name) {
  if (name == "completed") {
    return StepStatus::Completed;
  }
  return name == "in_progress" || name == "inProgress" ? StepStatus::Running : StepStatus::Pending;
}

std::vector<Question> questionsOf(const Json& questions) {
  std::vector<Question> all;
  for (const Json& entry : questions) {
    Question question{.id = optionalTextAt(entry, "id").value_or(std::to_string(all.size() + 1)),
                      .header = textAt(entry, "header"),
                      .question = textAt(entry, "question"),
                      .multiSelect = flagAt(entry, "multiSelect")};
    for (const Json& option : arrayAt(entry, "options")) {
      question.options.push_back({textAt(option, "label"), textAt(option, "description")});
    }
    all.push_back(std::move(question));
  }
  return all;
}

std::int64_t tokensAt(const Json& object, std::string_view key) {
  return std::clamp<std::int64_t>(integerAt(object, key).value_or(0), 0, INT32_MAX);
}

std::optional<double> amountAt(const Json& object, std::string_view key) {
  const Json& value = member(object, key);
  return value.is_number() && value.get<double>() >= 0
             ? std::optional(std::min<double>(value.get<double>(), INT32_MAX))
             : std::nullopt;
}

std::vector<std::string> wordsIn(const Json& array, std::string_view key) {
  std::vector<std::string> words;
  for (const Json& entry : array) {
    if (const Json& word = key.empty() ? entry : member(entry, key); word.is_string()) {
      words.push_back(word.get<std::string>());
    }
  }
  return words;
}

std::string asLabel(std::string_view text) {
  constexpr std::size_t maxCharacters = 120;
  return ellipsize(firstLine(text), maxCharacters);
}

std::optional<Time> unixTimeAt(const Json& object, std::string_view key) {
  const std::int64_t seconds = integerAt(object, key).value_or(0);
  return seconds > 0 && seconds <= UINT32_MAX ? std::optional(Time(std::chrono::seconds(seconds)))
                                              : std::nullopt;
}

std::string asSentence(std::string_view text) {
  constexpr std::size_t maxCharacters = 500;
  const std::string line = ellipsize(oneLine(trim(text)), maxCharacters);
  if (line.empty()) {
    return "It gave no reason.";
  }
  return line.ends_with('.') ? line : line + ".";
}

std::optional<Time> timeOfRow(std::string_view line, std::string_view type) {
  if (!line.contains(fmt::format("\"{}\"", type))) {
    return std::nullopt;
  }
  const Json row = parseJson(line).value_or(Json());
  const auto time = parseTime(textAt(row, "timestamp"));
  return time && textAt(row, "type") == type && !flagAt(row, "isSidechain") ? std::optional(*time)
                                                                            : std::nullopt;
}

bool mentionsAny(std::string_view text, std::initializer_list<std::string_view> phrases) {
  return std::ranges::any_of(phrases,
                             [lower = lowerAscii(text)](auto phrase) { return lower.contains(phrase); });
}

// The order matters: a spent window offers credits for sale, and Google's limit per minute speaks of billing.
LimitKind limitKindOf(std::string_view words) {
  if (mentionsAny(words, {"credit balance", "out of credits", "insufficient credit", "insufficient balance",
                          "insufficient_quota", "credits are depleted", "payment required", "spend cap",
                          "with your chatgpt plan"})) {
    return LimitKind::Credit;
  }
  if (mentionsAny(words, {"not your usage limit"})) {
    return LimitKind::Rate;
  }
  if (mentionsAny(words, {"usage limit", "usage_limit", "per day", "perday", "daily", "weekly", "monthly",
                          "hour limit", "will reset"})) {
    return LimitKind::Window;
  }
  if (mentionsAny(words, {"per min", "perminute", "retry in", "try again in"})) {
    return LimitKind::Rate;
  }
  return mentionsAny(words, {"billing details"}) ? LimitKind::Credit : LimitKind::Rate;
}

Failure limitFailure(std::string_view provider, LimitKind kind, std::string_view words,
                     std::optional<Time> resetAt) {
  const std::string quote = trim(words).empty() ? "" : fmt::format(" It said: \"{}\"", asSentence(words));
  if (resetAt || kind == LimitKind::Window) {
    // With a reset time the thread may resume by itself, so this asks for no message.
    const std::string next =
        resetAt ? fmt::format(" until {}. Another provider can go on sooner.", formatTime(*resetAt))
                : ". Send a message later to go on, or use another provider.";
    return {FailureCode::UsageLimit, fmt::format("{} has hit its usage limit{}{}", provider, next, quote),
            resetAt};
  }
  if (kind == LimitKind::Credit) {
    return {FailureCode::NoCredit,
            fmt::format("{} has no credit left. Add some to its account, or use another provider.{}",
                        provider, quote)};
  }
  return {
      FailureCode::RateLimited,
      fmt::format("{} was refused for making too many requests. Send a message in a minute to go on, or run "
                  "fewer agents at once.{}",
                  provider, quote)};
}

Failure blockedByHook(std::string_view provider, std::string_view reason) {
  return {FailureCode::PromptBlocked,
          fmt::format("A hook of {}'s blocked the message: {} Reword it, or change the hook.", provider,
                      asSentence(reason))};
}

} // namespace t3::drivers
