#include "parser.hpp"

#include "help.hpp"
#include "input.hpp"
#include "lookup.hpp"
#include "selection.hpp"

#include "t3/base/names.hpp"
#include "t3/cli/cli.hpp"

#include <CLI/CLI.hpp>

#include <deque>

namespace t3::cli {
namespace {

constexpr std::size_t maxQuotedCharacters = 40;

Result<log::Level> parseLogLevel(const std::string& text) {
  // T3 Code's other names for the same levels.
  const std::map<std::string, log::Level> aliases{{"all", log::Level::Debug},
                                                  {"trace", log::Level::Debug},
                                                  {"warn", log::Level::Warning},
                                                  {"fatal", log::Level::Error}};
  const std::string name = lowerAscii(text);
  if (const auto level = enumFromName<log::Level>(name)) {
    return *level;
  }
  if (const auto alias = aliases.find(name); alias != aliases.end()) {
    return alias->second;
  }
  return invalid("\"{}\" is not a log level. Use debug, info, warning, error or none.", text);
}

/// CLI11 would take the argument after `--title=` for its value.
std::vector<std::string> splitEmptyValues(const std::vector<std::string>& arguments) {
  std::vector<std::string> split;
  bool flagsEnded = false;
  for (const std::string& argument : arguments) {
    flagsEnded = flagsEnded || argument == "--";
    if (!flagsEnded && argument.starts_with("--") && argument.find('=') == argument.size() - 1) {
      split.insert(split.end(), {argument.substr(0, argument.size() - 1), ""});
    } else {
      split.push_back(argument);
    }
  }
  return split;
}

Result<Json> readNumber(const Parameter& parameter, const string& word) {
  const Rules& own = parameter.field->rules;
  if (own.typed == Typed::Duration) {
    T3_LET(duration, parseDuration(word));
    if (duration.count() < own.minimum) {
      return invalid("{} cannot be zero. Give a duration like 5m.", parameter.name);
    }
    return Json(duration.count());
  }
  T3_LET(number, parseNumber(parameter.name, word, own.minimum.value_or(0),
                             own.maximum.value_or(own.ceiling.value_or(INT64_MAX))));
  return Json(number);
}

Result<string> readText(const Context& context, Typed typed, const string& word) {
  switch (typed) {
  case Typed::Text:
    return word == "-" ? readInput(word) : word;
  case Typed::Message:
    return readMessage(word);
  case Typed::File:
    return readInput(word);
  case Typed::Path:
    return config::expandPath(word).string();
  case Typed::Project:
    return findProjectId(context, word);
  default:
    return word;
  }
}

/// One value of the member, checked by its rules so that the error can name what was typed.
Result<Json> readValue(const Context& context, const Parameter& parameter, const string& word) {
  const Rules& own = parameter.field->rules;
  if (parameter.isFlag() && trim(word).empty()) {
    return invalid("{} needs a value that is not blank.", parameter.name);
  }
  if (textAt(parameter.schema, "type") == "integer") {
    return readNumber(parameter, word);
  }
  if (const auto choices = arrayAt(parameter.schema, "enum").get<vector<string>>();
      !choices.empty() && std::ranges::count(choices, word) == 0) {
    return invalid("{} cannot be \"{}\". Use {}{}.", parameter.name, ellipsize(word, maxQuotedCharacters),
                   choices.size() > 2 ? "one of: " : "",
                   fmt::format("{}", fmt::join(choices, choices.size() > 2 ? ", " : " or ")));
  }
  T3_LET(text, readText(context, own.typed, word));
  if (own.isObject) {
    Json object = parseJson(text).value_or(Json());
    if (!object.is_object()) {
      return invalid("{} \"{}\" does not hold a JSON object. Check the file.", parameter.name, word);
    }
    return object;
  }
  if (const auto length = static_cast<Int>(countCharacters(trim(cleanUtf8(text))));
      own.maxLength && (length < own.minLength || length > own.maxLength)) {
    return invalid("The {} is blank, or too short or long. Give {} to {} characters.",
                   parameter.isFlag() ? "value of " + parameter.name : string(parameter.field->key()),
                   own.minLength.value_or(0), *own.maxLength);
  }
  return Json(std::move(text));
}

Result<> addPair(const Parameter& parameter, const string& word, Json& pairs) {
  const std::size_t equals = std::min(word.find('='), word.size());
  const string key(trim(cleanUtf8(word.substr(0, equals))));
  const string value(trim(word.substr(std::min(equals + 1, word.size()))));
  if (key.empty() || (value.empty() && (equals < word.size() || !parameter.placeholder.contains('[')))) {
    return invalid("{} cannot be \"{}\". Write key=value.", parameter.name,
                   ellipsize(cleanUtf8(word), maxQuotedCharacters));
  }
  if (pairs.contains(key)) {
    return invalid("{} {} is given twice. Keep one.", parameter.name, ellipsize(key, maxQuotedCharacters));
  }
  pairs[key] = value;
  return {};
}

class Parser {
public:
  explicit Parser(const Command& command) : command_(command) {
    app_.name("t3 " + string(command.name))->description(string(command.summary))->allow_extras();
    app_.get_formatter()->column_width(34);
    app_.set_help_flag();
    declare(parametersOf(GlobalFlags::describe()), true);
    declare(parametersOf(command), false);
  }

  Exit run(const vector<string>& commandLine, const vector<string>& arguments) {
    T3_TRY(parse(arguments));
    if (app_.count("--help") > 0) {
      printText(fmt::format("{}\n{}", trim(app_.help()), helpFooter(string(command_.name))));
      return {};
    }
    if (app_.count("--version") > 0) {
      return static_cast<ExitCode>(printVersion());
    }
    context_.commandLine = commandLine;
    context_.takesKey = app_.get_option_no_throw("--key") != nullptr;
    T3_TRY(applyGlobals());
    T3_LET(given, read(false));
    return command_.run(context_, given);
  }

private:
  /// A parameter, and what was typed for it.
  struct Slot {
    Parameter parameter;
    bool isGlobal = false;
    vector<string> words;
    bool isSet = false;
  };

  void declare(vector<Parameter> parameters, bool areGlobal) {
    for (Parameter& each : parameters) {
      // `--environment` is listed with the command, and says how its other flags are looked up.
      const bool isGlobal = areGlobal || each.name == "--environment";
      Slot& slot = slots_.emplace_back(Slot{std::move(each), isGlobal});
      const Parameter& own = slot.parameter;
      CLI::Option* option = nullptr;
      if (own.isFlag() && own.placeholder.empty()) {
        option = app_.add_flag(own.names, slot.isSet, own.help);
      } else if (own.repeats) {
        option = app_.add_option(own.names, slot.words, own.help)->allow_extra_args(!own.isFlag());
      } else {
        const auto store = [&slot](const string& word) { slot.words = {word}; };
        option = app_.add_option_function<string>(own.names, store, own.help)->take_last();
      }
      option->type_name(own.placeholder)->required(own.required)->envname(string(own.field->rules.variable));
      option->group(areGlobal ? "Global options" : "Options");
    }
  }

  Result<> parse(const vector<string>& arguments) {
    // A preset may bring its own prompt.
    const auto isPreset = [](const string& word) {
      return word == "--preset" || word.starts_with("--preset=");
    };
    if (CLI::Option* message = app_.get_option_no_throw("message");
        message != nullptr && std::ranges::any_of(arguments, isPreset)) {
      message->required(false);
    }
    vector<string> reversed = splitEmptyValues(arguments);
    std::ranges::reverse(reversed);
    string problem;
    try {
      app_.parse(reversed);
    } catch (const CLI::ParseError& error) {
      problem = error.what();
    }
    // An unknown flag is the likely cause of any other problem, so it is told first.
    T3_TRY(checkLeftovers());
    if (!problem.empty() && app_.count("--help") + app_.count("--version") == 0) {
      return invalid("{}. See `{} --help`.", problem, app_.get_name());
    }
    return checkRepeats();
  }

  Result<> checkRepeats() const {
    for (const CLI::Option* option : app_.get_options()) {
      const std::vector<std::string>& values = option->results();
      if (option->get_expected_max() != 1 ||
          std::ranges::adjacent_find(values, std::not_equal_to()) == values.end()) {
        continue;
      }
      if (namesCapOrRight(option->get_name())) {
        return invalid("{} is given twice, with different values. Keep one.", option->get_name());
      }
      printNote(fmt::format("Warning: {} is given twice, with different values. Only the last counts.",
                            option->get_name()));
    }
    return {};
  }

  Result<> checkLeftovers() const {
    std::vector<std::string> leftovers = app_.remaining();
    std::erase(leftovers, "--");
    for (const std::string& leftover : leftovers) {
      const string name = leftover.substr(0, leftover.find('='));
      for (const Refusal& refusal : command_.refusals) {
        if (std::ranges::count(split(refusal.flags, ','), name) > 0) {
          return invalid("{} {}", name, refusal.reason);
        }
      }
    }
    const auto isFlag = [](const std::string& word) { return word.size() > 1 && word.starts_with('-'); };
    if (const auto flag = std::ranges::find_if(leftovers, isFlag); flag != leftovers.end()) {
      std::vector<std::string> flags;
      for (const CLI::Option* option : app_.get_options()) {
        if (isFlag(option->get_name())) {
          flags.push_back(option->get_name());
        }
      }
      const auto nearest = nearestName(flag->substr(0, flag->find('=')), flags);
      return invalid("Unknown flag {}.{} See `{} --help`; text that starts with a dash goes after `--`.",
                     ellipsize(*flag, maxQuotedCharacters),
                     nearest ? fmt::format(" Did you mean {}?", *nearest) : "", app_.get_name());
    }
    if (!leftovers.empty()) {
      return invalid("\"{}\" is one argument too many. Put text with spaces in quotes, or see `{} --help`.",
                     ellipsize(leftovers.front(), maxQuotedCharacters), app_.get_name());
    }
    return {};
  }

  /// What was typed, by the keys of the members.
  Result<Json> read(bool globals) {
    Json given = Json::object();
    for (const auto& [parameter, isGlobal, words, isSet] : slots_) {
      if (isGlobal != globals || (!isSet && words.empty())) {
        continue;
      }
      Json& value = given[parameter.field->key()];
      if (isSet && !value.is_null()) {
        return invalid("{} and {} say the opposite. Keep one.", context_.given.back(), parameter.name);
      }
      context_.given.push_back(parameter.name);
      value = isSet ? Json(parameter.switchesTo) : Json();
      for (const string& word : words) {
        if (parameter.takesPairs()) {
          T3_TRY(addPair(parameter, word, value));
          continue;
        }
        T3_LET(meant, parameter.namesThreads() ? pinThreadName(context_, command_.name, word) : word);
        T3_LET(one, readValue(context_, parameter, meant));
        (parameter.repeats ? value.emplace_back() : value) = std::move(one);
        context_.hasReadStdin |= word == "-" && parameter.field->rules.typed != Typed::Plain;
      }
    }
    return given;
  }

  Result<> applyGlobals() {
    T3_LET(given, read(true));
    T3_LET(globals, decode<GlobalFlags>(given));
    T3_LET(layout, config::Layout::resolve(globals.baseDir));
    static_cast<Client&>(context_) = {layout, globals.baseDir.has_value(), globals.noStart,
                                      optionalTextAt(given, "environment")};
    context_.json = globals.json;
    if (globals.logLevel) {
      T3_LET(level, parseLogLevel(*globals.logLevel));
      context_.logLevel = level;
    }
    log::setLevel(context_.logLevel.value_or(log::Level::Warning));
    return {};
  }

  const Command& command_;
  CLI::App app_;
  /// CLI11 points into them.
  std::deque<Slot> slots_;
  Context context_;
};

} // namespace

Exit parseAndRun(const Command& command, const vector<string>& commandLine, const vector<string>& arguments) {
  return Parser(command).run(commandLine, arguments);
}

} // namespace t3::cli
