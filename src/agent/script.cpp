#include "script.hpp"

#include "t3/base/json.hpp"
#include "t3/base/ranges.hpp"
#include "t3/base/text.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

namespace t3::agent {
namespace {

constexpr double maxNumber = 1e9;
constexpr std::size_t maxQuotedCharacters = 80;

struct Syntax {
  std::string_view arguments;
  bool takesText = false;
  /// A verb that takes text may have one before it.
  std::size_t minNumbers = 0;
  std::size_t maxNumbers = 0;
};

Syntax syntaxOf(Verb verb) {
  switch (verb) {
  case Verb::Say:
  case Verb::Think:
  case Verb::Seen:
  case Verb::Plan:
  case Verb::Subagent:
  case Verb::On:
    return {" TEXT", true};
  case Verb::Mcp:
    return {" SERVER TOOL [JSON]", true};
  case Verb::Shell:
    return {" COMMAND", true};
  case Verb::Write:
    return {" PATH TEXT", true};
  case Verb::Ask:
    return {" QUESTION | A | B", true};
  case Verb::Todo:
    return {" STEP | STEP", true};
  case Verb::Background:
    return {" SECONDS TEXT", true, 1, 1};
  case Verb::Window:
    return {" PERCENT [SECONDS]", false, 1, 2};
  case Verb::Stream:
    return {" N [MS]", false, 1, 2};
  case Verb::Sleep:
    return {" SECONDS", false, 1, 1};
  case Verb::Limit:
    return {" [SECONDS]", false, 0, 1};
  case Verb::Error:
    return {" [STATUS]", false, 0, 1};
  case Verb::Usage:
    return {" INPUT OUTPUT", false, 2, 2};
  case Verb::Crash:
    return {" [CODE]", false, 0, 1};
  case Verb::Info:
  case Verb::Echo:
  case Verb::Hang:
  case Verb::Empty:
    break;
  }
  return {};
}

bool isWordByte(char byte) {
  return std::isalnum(static_cast<unsigned char>(byte)) != 0 || byte == '_';
}

/// Where the next directive starts, or npos.
std::size_t findDirective(std::string_view text, std::size_t from) {
  for (std::size_t at = text.find("@@", from); at != std::string_view::npos; at = text.find("@@", at + 1)) {
    const bool afterSpace = at == 0 || std::isspace(static_cast<unsigned char>(text[at - 1])) != 0;
    if (afterSpace && at + 2 < text.size() && isWordByte(text[at + 2])) {
      return at;
    }
  }
  return std::string_view::npos;
}

bool readNumbers(std::string_view text, std::vector<double>& numbers) {
  while (!text.empty()) {
    const double number = asNumber<double>(takeWord(text)).value_or(-1);
    if (!(number >= 0 && number <= maxNumber)) {
      return false;
    }
    numbers.push_back(number);
  }
  return true;
}

bool isToolCall(std::string_view text) {
  takeWord(text);
  const bool namesTool = !takeWord(text).empty();
  return namesTool && (text.empty() || parseJson(text).value_or(Json()).is_object());
}

Result<Directive> parseDirective(std::string_view text) {
  const std::string_view name(text.begin() + 2, std::find_if_not(text.begin() + 2, text.end(), isWordByte));
  const auto verb = enumFromName<Verb>(name);
  if (!verb) {
    return invalid("@@{} is not a directive. Use one of: {}.", ellipsize(name, maxQuotedCharacters),
                   fmt::join(enumNames(Verb{}), ", "));
  }
  Directive directive{*verb, std::string(trim(text.substr(2 + name.size())))};
  const Syntax syntax = syntaxOf(*verb);
  std::string numbers = syntax.takesText ? "" : directive.argument;
  if (syntax.takesText && syntax.maxNumbers > 0) {
    numbers = directive.argument.substr(0, directive.argument.find_first_of(" \t"));
    directive.argument = std::string(trim(std::string_view(directive.argument).substr(numbers.size())));
  }
  const bool good =
      (!syntax.takesText || !directive.argument.empty()) && readNumbers(numbers, directive.numbers) &&
      directive.numbers.size() >= syntax.minNumbers && directive.numbers.size() <= syntax.maxNumbers;
  if (!good || (*verb == Verb::Mcp && !isToolCall(directive.argument))) {
    return invalid("\"{}\" cannot be followed. Write @@{}{}.", ellipsize(trim(text), maxQuotedCharacters),
                   name, syntax.arguments);
  }
  return directive;
}

} // namespace

Result<std::vector<Directive>> parseScript(std::string_view prompt) {
  std::vector<Directive> script;
  for (std::size_t at = findDirective(prompt, 0); at != std::string_view::npos;) {
    const std::size_t next = findDirective(prompt, at + 2);
    const std::string_view text = prompt.substr(at, next - at);
    T3_LET(directive, parseDirective(text.substr(0, text.find('\n'))));
    script.push_back(std::move(directive));
    at = next;
  }
  return script;
}

std::vector<Directive> takeReactions(std::vector<Directive>& script) {
  const auto first = std::ranges::find(script, Verb::On, &Directive::verb);
  std::vector<Directive> reactions(first, script.end());
  script.erase(first, script.end());
  return reactions;
}

std::vector<Directive> reactionsTo(std::string_view prompt, const std::vector<Directive>& reactions) {
  std::vector<Directive> script;
  bool applies = false;
  for (const Directive& directive : reactions) {
    if (directive.verb == Verb::On) {
      applies = prompt.contains(directive.argument);
    } else if (applies) {
      script.push_back(directive);
    }
  }
  return script;
}

std::string_view takeWord(std::string_view& text) {
  const std::string_view word = text.substr(0, text.find_first_of(" \t"));
  text = trim(text.substr(word.size()));
  return word;
}

std::string withLineEnds(std::string_view text) {
  return replaced(text, "\\n", "\n");
}

std::vector<std::string_view> splitAtBars(std::string_view text) {
  return mapped(split(text, '|'), trim);
}

} // namespace t3::agent
