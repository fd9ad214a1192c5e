#pragma once

#include "context.hpp"

#include <functional>
#include <memory>

namespace t3::cli {

/// An argument or a flag, as the help shows it.
struct Parameter {
  /// Like "thread" or "--title".
  std::string name;
  /// Empty unless it is a flag that takes a value.
  std::string placeholder;
  std::string help;
  std::string variable;
  bool required = false;
  bool repeats = false;
  /// Every command has it.
  bool global = false;

  [[nodiscard]] bool isFlag() const { return name.starts_with('-'); }
};

/// The arguments of one command. It knows the global flags, and keeps CLI11 out of all other files.
/// What it is given to fill must outlive `run`.
class Parser {
public:
  /// `command` is like "thread start"; `arguments` are the command line less those words.
  Parser(std::string_view command, std::string_view summary, std::vector<std::string> commandLine,
         std::vector<std::string> arguments);
  ~Parser();

  void argument(const std::string& name, std::string& value, const std::string& help);
  void argument(const std::string& name, std::optional<std::string>& value, const std::string& help);
  /// One or more.
  void argument(const std::string& name, std::vector<std::string>& values, const std::string& help);

  /// `usage` is like "--port PORT". `variable` names the environment variable that stands in for it.
  void option(std::string_view usage, std::optional<std::string>& value, const std::string& help,
              const std::string& variable = {});
  /// May be given several times.
  void option(std::string_view usage, std::vector<std::string>& values, const std::string& help);
  void flag(const std::string& name, bool& value, const std::string& help, const std::string& variable = {});

  /// A flag that scripts pass and that changes nothing here.
  void ignore(const std::string& name);
  /// `--environment`, for a command whose operations a linked machine can do.
  void allowEnvironment();
  /// A flag that is answered with "<name> <reason>".
  void refuse(const std::string& name, const std::string& reason);

  /// Makes `run` do nothing, for a caller that wants only the parameters.
  void onlyDeclare();
  [[nodiscard]] std::vector<Parameter> parameters() const;

  /// Parses, then runs the command, unless help or the version was asked for.
  Result<ExitCode> run(const std::function<Result<ExitCode>(const Context&)>& command);

private:
  struct State;
  std::unique_ptr<State> state_;
};

} // namespace t3::cli
