#include "../parser.hpp"

namespace t3::cli {
namespace {

struct Format {
  /// With the version, the global flags and the commands.
  std::string_view page;
  /// With the name, the arguments, the summary and the parameters.
  std::string_view command;
  /// With its usage and its help.
  std::string_view parameter;
  /// What stands for the characters that mean something in running text.
  std::map<char, std::string_view> escapes;
  bool escapesUsage = false;

  [[nodiscard]] std::string text(std::string_view plain) const {
    std::string escaped;
    for (bool inCode = false; const char character : plain) {
      // Markdown takes what is between backticks as it is.
      inCode = inCode != (character == '`' && !escapes.contains('`'));
      const auto found = inCode ? escapes.end() : escapes.find(character);
      escaped += found != escapes.end() ? found->second : std::string_view(&character, 1);
    }
    return escaped;
  }

  [[nodiscard]] std::string usage(const std::string& plain) const {
    return escapesUsage ? text(plain) : plain;
  }
};

Format markdown() {
  return {.page = R"(# Command reference

`t3 manual` prints this page. [The `t3` command](cli.md) explains outputs and exit codes. Every command takes:

{1}{2})",
          .command = "\n## t3 {0}\n\n`t3 {0}{1}`: {2}.\n\n{3}",
          .parameter = "- `{}`: {}\n",
          .escapes = {{'<', "&lt;"}, {'*', "\\*"}}};
}

Format manPage() {
  return {.page = R"(.TH T3 1 "" "t3d {0}"
.SH NAME
t3 \- run coding agents for people, scripts and other agents
.SH SYNOPSIS
\fBt3\fR \fIcommand\fR [\fIoptions\fR]
.SH DESCRIPTION
t3 keeps agents' threads, gives them git worktrees, and starts work from schedules and webhooks.
To see it work, run \fBt3 demo\fR.
.SH OPTIONS
Every command takes these.
{1}.SH COMMANDS
{2}.SH EXIT STATUS
0 for success, 1 for an error or a run that did not complete, 2 when a run waits for a person,
3 when \-\-timeout ran out, and 78 when another daemon owns the data directory.
.SH FILES
.TP
\(ti/.t3d
The data directory. The settings are in userdata/settings.json.
.SH SEE ALSO
The manual in share/doc/t3d.)",
          .command = ".SS t3 {}{}\n{}.\n{}",
          .parameter = ".TP\n\\fB{}\\fR\n\\&{}\n",
          .escapes = {{'\\', "\\e"}, {'-', "\\-"}, {'"', "\\(dq"}, {'~', "\\(ti"}, {'`', "\\(ga"}},
          .escapesUsage = true};
}

std::string usageOf(const Parameter& parameter) {
  std::string usage = parameter.isFlag() ? parameter.name : '<' + parameter.name + '>';
  usage += parameter.placeholder.empty() ? "" : ' ' + parameter.placeholder;
  return parameter.repeats ? usage + "..." : usage;
}

std::string listOf(const std::vector<Parameter>& parameters, const Format& format) {
  std::string list;
  for (const Parameter& parameter : parameters) {
    const std::string_view variable = parameter.field->rules.variable;
    list += fmt::format(
        fmt::runtime(format.parameter), format.usage(usageOf(parameter)),
        format.text(parameter.help + (variable.empty() ? "" : fmt::format(" (or {})", variable))));
  }
  return list;
}

std::string sectionOf(const Command& command, const Format& format) {
  const std::vector<Parameter> parameters = parametersOf(command);
  std::string arguments;
  for (const Parameter& parameter : parameters) {
    if (!parameter.isFlag()) {
      arguments += parameter.required ? ' ' + usageOf(parameter) : " [" + usageOf(parameter) + ']';
    }
  }
  std::string section =
      fmt::format(fmt::runtime(format.command), format.usage(std::string(command.name)),
                  format.usage(arguments), format.text(command.summary), listOf(parameters, format));
  section.resize(section.size() - (section.ends_with("\n\n") ? 1 : 0));
  return section;
}

T3_RECORD(ManualFlags, (bool, man, flag("--man", "As a man page")));

Exit printManual(const Context& /*context*/, const ManualFlags& flags) {
  const Format format = flags.man ? manPage() : markdown();
  const auto sections =
      joined(allCommands(), "", [&](const Command& each) { return sectionOf(each, format); });
  printText(fmt::format(fmt::runtime(format.page), T3_VERSION,
                        listOf(parametersOf(GlobalFlags::describe()), format), sections));
  return {};
}

} // namespace

Commands manualCommands() {
  return {command<printManual>("manual", "Print every command with its flags, as Markdown or a man page")};
}

} // namespace t3::cli
