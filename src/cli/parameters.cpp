#include "parser.hpp"

namespace t3::cli {
namespace {

T3_RECORD(MachineFlag,
  (optional<string>, environment,
    flag("--environment MACHINE", "A linked machine's id or label, to do this there")));

/// The member's help, with its choices and its default.
string helpOf(const Parameter& parameter, const Json& initial) {
  const Rules& own = parameter.field->rules;
  std::string_view help = own.usageHelp.empty() ? own.help : own.usageHelp;
  help.remove_suffix(help.ends_with('.') ? 1 : 0);
  vector<string> facts;
  if (const auto choices = arrayAt(parameter.schema, "enum").get<vector<string>>(); !choices.empty()) {
    facts.push_back(fmt::format("{}", fmt::join(choices, ", ")));
  }
  if (parameter.field->hasDefault && !initial.is_boolean() && initial != Json("") && parameter.isFlag() &&
      own.typed != Typed::Duration) {
    facts.push_back("default: " + (initial.is_string() ? initial.get<string>() : dumpJson(initial)));
  }
  return facts.empty() ? string(help) : fmt::format("{} ({})", help, fmt::join(facts, "; "));
}

Parameter parameterFor(const codec::Field& field, const Json& initial) {
  const auto words = split(field.rules.usage, ' ');
  const bool isOptional = words[0].starts_with('[');
  const std::string_view names = isOptional ? words[0].substr(1, words[0].size() - 2) : words[0];
  codec::SchemaWalk walk;
  const Json schema = field.type->schema(field.rules, walk);
  Parameter parameter{.field = &field,
                      .names = string(names),
                      .name = string(split(names, ',').back()),
                      .placeholder = string(words.size() > 1 ? words[1] : ""),
                      .schema = schema.contains("items") ? schema["items"] : schema,
                      .required = !isOptional && !names.starts_with('-'),
                      .repeats = schema.contains("items"),
                      .switchesTo = initial != true};
  parameter.repeats = parameter.repeats || parameter.takesPairs();
  parameter.help = helpOf(parameter, initial);
  return parameter;
}

} // namespace

vector<Parameter> parametersOf(const codec::RecordType& record) {
  constexpr std::string_view bothWays = "--[no-]";
  const Json defaults = record.defaults();
  vector<Parameter> all;
  for (const codec::Field& field : record.fields) {
    if (const auto* inner = field.rules.isInlined ? field.type->record() : nullptr) {
      std::ranges::move(parametersOf(*inner), std::back_inserter(all));
    } else if (!field.rules.usage.empty()) {
      all.push_back(parameterFor(field, member(defaults, field.key())));
    }
    if (field.rules.usage.starts_with(bothWays)) {
      const string word(field.rules.usage.substr(bothWays.size()));
      all.back().names = all.back().name = "--" + word;
      all.push_back({&field, "--no-" + word, "--no-" + word, "", "Cancel that"});
      all.back().switchesTo = false;
    }
  }
  return all;
}

vector<Parameter> parametersOf(const Command& command) {
  vector<Parameter> all = parametersOf(*command.flags);
  if (command.isForwardable) {
    all.push_back(parametersOf(MachineFlag::describe()).front());
  }
  return all;
}

} // namespace t3::cli
