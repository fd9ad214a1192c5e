#pragma once

#include "command.hpp"

namespace t3::cli {

T3_RECORD(GlobalFlags,
  (bool, help, flag("-h,--help", "Print this help"))
  (bool, version, flag("--version", "Print the version"))
  (optional<string>, baseDir,
    flag("--base-dir DIR", "The data directory (default: T3CODE_HOME, else ~/.t3d)"))
  (bool, json, flag("--json", "Keep stdout to JSON"))
  (bool, noStart, flag("--no-start", "Leave no daemon running; fail if the work needs one"))
  (optional<string>, logLevel,
    flag("--log-level LEVEL", "debug, info, warning, error or none").orVariable("T3CODE_LOG_LEVEL")));

/// A member of a record, as an argument or a flag.
struct Parameter {
  const codec::Field* field;
  /// Like "thread" or "-m,--message".
  string names;
  /// The last of those.
  string name;
  /// Empty unless it is a flag that takes a value.
  string placeholder;
  string help;
  /// Of one value.
  Json schema;
  bool required = false;
  bool repeats = false;
  /// What a flag without a value gives.
  bool switchesTo = true;

  [[nodiscard]] bool isFlag() const { return name.starts_with('-'); }
  /// Its words are the entries of a map.
  [[nodiscard]] bool takesPairs() const {
    return placeholder.starts_with("KEY") && textAt(schema, "type") == "object";
  }
  [[nodiscard]] bool namesThreads() const {
    return name == "thread" || name == "threads" || name == "--thread";
  }
};

vector<Parameter> parametersOf(const codec::RecordType& record);
/// Without the global ones.
vector<Parameter> parametersOf(const Command& command);

/// `arguments` are the command line less the command's name. This keeps CLI11 out of all other files.
Exit parseAndRun(const Command& command, const vector<string>& commandLine, const vector<string>& arguments);

} // namespace t3::cli
