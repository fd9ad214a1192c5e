#include "parser.hpp"

#include "output.hpp"

#include "t3/base/names.hpp"
#include "t3/base/text.hpp"
#include "t3/cli/cli.hpp"

#include <CLI/CLI.hpp>

namespace t3::cli {
namespace {

constexpr std::size_t maxQuotedCharacters = 40;
constexpr const char* globalGroup = "Global options";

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

/// "--port PORT" gives "--port" and "PORT".
std::pair<std::string, std::string> splitUsage(std::string_view usage) {
  const std::size_t space = usage.find(' ');
  return {std::string(usage.substr(0, space)), std::string(usage.substr(space + 1))};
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

} // namespace

struct Parser::State {
  CLI::App app;
  std::vector<std::string> arguments;
  std::map<std::string, std::string> refusals;
  Context context;
  std::optional<std::string> baseDir;
  std::optional<std::string> logLevel;
  bool helpAsked = false;
  bool versionAsked = false;
  bool onlyDeclares = false;

  Result<> parse();
  Result<> checkLeftovers() const;
  Result<> checkRepeats() const;
  Result<> applyGlobals();
};

Result<> Parser::State::parse() {
  std::vector<std::string> reversed = splitEmptyValues(arguments);
  std::ranges::reverse(reversed);
  std::string problem;
  try {
    app.parse(reversed);
  } catch (const CLI::CallForHelp&) {
    helpAsked = true;
  } catch (const CLI::ParseError& error) {
    problem = error.what();
  }
  // An unknown flag is the likely cause of any other problem, so it is told first.
  T3_TRY(checkLeftovers());
  if (!problem.empty() && !versionAsked) {
    return invalid("{}. See `{} --help`.", problem, app.get_name());
  }
  return checkRepeats();
}

Result<> Parser::State::checkRepeats() const {
  for (const CLI::Option* option : app.get_options()) {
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

Result<> Parser::State::checkLeftovers() const {
  std::vector<std::string> leftovers = app.remaining();
  std::erase(leftovers, "--");
  for (const std::string& leftover : leftovers) {
    if (const auto refusal = refusals.find(leftover.substr(0, leftover.find('=')));
        refusal != refusals.end()) {
      return invalid("{} {}", refusal->first, refusal->second);
    }
  }
  const auto isFlag = [](const std::string& word) { return word.size() > 1 && word.starts_with('-'); };
  if (const auto flag = std::ranges::find_if(leftovers, isFlag); flag != leftovers.end()) {
    std::vector<std::string> flags;
    for (const CLI::Option* option : app.get_options()) {
      if (isFlag(option->get_name())) {
        flags.push_back(option->get_name());
      }
    }
    const auto nearest = nearestName(flag->substr(0, flag->find('=')), flags);
    return invalid("Unknown flag {}.{} See `{} --help`; text that starts with a dash goes after `--`.",
                   ellipsize(*flag, maxQuotedCharacters),
                   nearest ? fmt::format(" Did you mean {}?", *nearest) : "", app.get_name());
  }
  if (!leftovers.empty()) {
    return invalid("\"{}\" is one argument too many. Put text with spaces in quotes, or see `{} --help`.",
                   ellipsize(leftovers.front(), maxQuotedCharacters), app.get_name());
  }
  return {};
}

Result<> Parser::State::applyGlobals() {
  T3_LET(layout, config::Layout::resolve(baseDir));
  context.layout = layout;
  context.baseDirGiven = baseDir.has_value();
  if (logLevel) {
    T3_LET(level, parseLogLevel(*logLevel));
    context.logLevel = level;
  }
  log::setLevel(context.logLevel.value_or(log::Level::Warning));
  return {};
}

Parser::Parser(std::string_view command, std::string_view summary, std::vector<std::string> commandLine,
               std::vector<std::string> arguments)
    : state_(std::make_unique<State>()) {
  state_->arguments = std::move(arguments);
  state_->context.commandLine = std::move(commandLine);
  CLI::App& app = state_->app;
  app.name("t3 " + std::string(command))->description(std::string(summary))->allow_extras();
  app.get_formatter()->column_width(34);

  app.option_defaults()->group(globalGroup);
  app.set_help_flag("-h,--help", "Print this help");
  flag("--version", state_->versionAsked, "Print the version");
  option("--base-dir DIR", state_->baseDir, "The data directory (default: T3CODE_HOME, else ~/.t3d)");
  flag("--json", state_->context.json, "Keep stdout to JSON");
  flag("--no-start", state_->context.noStart, "Fail instead of starting a daemon");
  option("--log-level LEVEL", state_->logLevel, "debug, info, warning, error or none", "T3CODE_LOG_LEVEL");
  app.option_defaults()->group("Options");
}

Parser::~Parser() = default;

void Parser::argument(const std::string& name, std::string& value, const std::string& help) {
  const auto store = [&value](const std::string& given) { value = given; };
  state_->app.add_option_function<std::string>(name, store, help)->type_name("")->required();
}

void Parser::argument(const std::string& name, std::optional<std::string>& value, const std::string& help) {
  const auto store = [&value](const std::string& given) { value = given; };
  state_->app.add_option_function<std::string>(name, store, help)->type_name("");
}

void Parser::argument(const std::string& name, std::vector<std::string>& values, const std::string& help) {
  state_->app.add_option(name, values, help)->type_name("")->required();
}

void Parser::option(std::string_view usage, std::optional<std::string>& value, const std::string& help,
                    const std::string& variable) {
  const auto [name, placeholder] = splitUsage(usage);
  const auto store = [&value, name](const std::string& given) {
    if (trim(given).empty()) {
      throw CLI::ValidationError(name + " needs a value that is not blank");
    }
    value = given;
  };
  state_->app.add_option_function<std::string>(name, store, help)
      ->type_name(placeholder)
      ->envname(variable)
      ->take_last();
}

void Parser::option(std::string_view usage, std::vector<std::string>& values, const std::string& help) {
  const auto [name, placeholder] = splitUsage(usage);
  state_->app.add_option(name, values, help)->type_name(placeholder)->allow_extra_args(false);
}

void Parser::flag(const std::string& name, bool& value, const std::string& help,
                  const std::string& variable) {
  state_->app.add_flag(name, value, help)->envname(variable);
}

void Parser::ignore(const std::string& name) {
  state_->app.add_flag(name)->group("");
}

void Parser::allowEnvironment() {
  option("--environment MACHINE", state_->context.environment,
         "A linked machine's id or label, to do this there");
}

void Parser::refuse(const std::string& name, const std::string& reason) {
  state_->refusals.emplace(name, reason);
}

void Parser::onlyDeclare() {
  state_->onlyDeclares = true;
}

std::vector<Parameter> Parser::parameters() const {
  std::vector<Parameter> all;
  for (const CLI::Option* option : state_->app.get_options()) {
    if (!option->get_group().empty()) {
      all.push_back({.name = option->get_name(),
                     .placeholder = option->get_expected_max() > 0 ? option->get_type_name() : "",
                     .help = option->get_description(),
                     .variable = option->get_envname(),
                     .required = option->get_required(),
                     .repeats = option->get_expected_max() > 1,
                     .global = option->get_group() == globalGroup});
    }
  }
  return all;
}

Result<ExitCode> Parser::run(const std::function<Result<ExitCode>(const Context&)>& command) {
  if (state_->onlyDeclares) {
    return ExitCode::Success;
  }
  T3_TRY(state_->parse());
  if (state_->helpAsked) {
    printText(trim(state_->app.help()));
    return ExitCode::Success;
  }
  if (state_->versionAsked) {
    return static_cast<ExitCode>(printVersion());
  }
  T3_TRY(state_->applyGlobals());
  return command(state_->context);
}

} // namespace t3::cli
