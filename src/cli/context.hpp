#pragma once

#include "output.hpp"

#include "t3/base/log.hpp"
#include "t3/base/random.hpp"
#include "t3/base/text.hpp"
#include "t3/daemon/client.hpp"

namespace t3::cli {

using namespace daemon;

enum class ExitCode { Success = 0, Failure = 1, NeedsPerson = 2, TimedOut = 3, AlreadyRunning = 78 };
/// `{}` is success.
using Exit = Result<ExitCode>;

/// What every command is given: the way to the operations, and the global flags.
struct Context : Client {
  vector<string> commandLine;
  bool json = false;
  optional<log::Level> logLevel;
  /// The flags that were typed, by their long names.
  vector<string> given;
  bool hasReadStdin = false;
  bool takesKey = false;

  /// Gives the call a random key unless it has one, so that it happens once however often it is tried.
  template <class Op>
  auto callOnce(typename Op::Args args) const {
    args.clientRequestId = args.clientRequestId.value_or(randomUuid());
    auto result = call<Op>(args);
    if (!result && result.error().code == ErrorCode::Unavailable && takesKey && !noStart) {
      result.error().message +=
          " To try again without doing it twice, add --key " + quoteForShell(*args.clientRequestId);
    }
    return result;
  }

  /// Whether lists are to be tables. Pipes and files get the lines that scripts know.
  [[nodiscard]] bool drawsTables() const { return !json && isTerminal(stdout); }

  /// Tells a person at a terminal what they may want next. `purpose` is like "Follow it".
  void printNext(std::string_view purpose, vector<string> words) const {
    if (!json && isTerminal(stderr)) {
      printNote("{}: {}", purpose, suggest(std::move(words)));
    }
  }

  /// Prints the JSON with `--json`, else the line.
  ExitCode report(const Json& value, std::string_view line) const {
    json ? printJson(value) : printLine(line);
    return ExitCode::Success;
  }

  /// Prints the JSON with `--json`, else each entry, or a note if there is none.
  template <class Entry, class Print>
  ExitCode list(const Json& value, const vector<Entry>& entries, const Print& print,
                std::string_view ifNone) const {
    if (json) {
      printJson(value);
    } else if (entries.empty()) {
      printNote(ifNone);
    } else {
      std::ranges::for_each(entries, print);
    }
    return ExitCode::Success;
  }
};

} // namespace t3::cli
