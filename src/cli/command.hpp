#pragma once

#include "context.hpp"

namespace t3::cli {

/// Flags that a command answers with "<flag> <reason>". They have commas between them.
struct Refusal {
  std::string_view flags;
  std::string_view reason;
};

struct Command {
  /// Like "thread start".
  std::string_view name;
  std::string_view summary;
  /// Its flags and arguments are those members of this record that have a `usage`.
  const codec::RecordType* flags;
  Exit (*run)(const Context& context, const Json& given);
  /// It takes `--environment`.
  bool isForwardable = false;
  std::span<const Refusal> refusals;
  /// A failure is printed on stdout, as JSON.
  bool failsInJson = false;

  [[nodiscard]] Command refusing(std::span<const Refusal> those) && {
    refusals = those;
    return *this;
  }
};

using Commands = vector<Command>;

template <class Flags>
std::remove_cvref_t<Flags> flagsOf(Exit (*)(const Context&, Flags));
Nothing flagsOf(Exit (*)(const Context&));

/// `Run` is `Exit(const Context&, Flags&)` for any record, or takes only the context.
template <auto Run>
Command command(std::string_view name, std::string_view summary) {
  using Flags = decltype(flagsOf(Run));
  return {name, summary, &Flags::describe(),
          [](const Context& context, [[maybe_unused]] const Json& given) -> Exit {
            if constexpr (std::is_invocable_v<decltype(Run), const Context&>) {
              return Run(context);
            } else {
              T3_LET(flags, decode<Flags>(given));
              return Run(context, flags);
            }
          }};
}

/// The same for one that needs nothing of this machine, so that it can be done wherever `Op` can.
template <class Op, auto Run>
Command command(std::string_view name, std::string_view summary) {
  Command made = command<Run>(name, summary);
  made.isForwardable = Op::spec.isForwardable();
  return made;
}

template <class Op, auto Print>
Exit callAndPrint(const Context& context, const typename Op::Args& args) {
  T3_LET(result, context.call<Op>(args));
  context.json ? printJson(result.raw) : Print(context, result);
  printWarnings(result.raw);
  return {};
}

/// A command that is one operation. `Print` is `void(const Context&, const Op::Result&)`.
template <class Op, auto Print>
Command printing(std::string_view name, std::string_view summary) {
  return command<Op, callAndPrint<Op, Print>>(name, summary);
}

// One for each file of commands/.
Commands openCommands();
Commands demoCommands();
Commands overviewCommands();
Commands configCommands();
Commands threadStartCommands();
Commands threadRunCommands();
Commands threadReadCommands();
Commands threadHistoryCommands();
Commands changeCommands();
Commands fileCommands();
Commands reviewCommands();
Commands landCommands();
Commands batchCommands();
Commands threadCopyCommands();
Commands threadLifeCommands();
Commands worktreeCommands();
Commands scriptCommands();
Commands terminalCommands();
Commands inboxCommands();
Commands scheduleCommands();
Commands hookCommands();
Commands pullRequestCommands();
Commands projectCommands();
Commands providerCommands();
Commands environmentCommands();
Commands accessCommands();
Commands daemonCommands();
Commands serviceCommands();
Commands policyCommands();
Commands upkeepCommands();
Commands eventCommands();
Commands callCommands();
Commands mcpCommands();
Commands completionCommands();
Commands manualCommands();

const Commands& allCommands();
const Command* findCommand(std::string_view name);

/// The words that can follow a group such as "thread", or "" for the first word. Empty for anything else.
vector<std::string_view> membersOf(const string& group);

} // namespace t3::cli
