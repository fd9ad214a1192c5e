#pragma once

// What many operations take or give.

#include "t3/base/ranges.hpp"
#include "t3/contract/operation.hpp"
#include "t3/core/decide.hpp"

namespace t3::contract {

using namespace rules;
using std::optional;
using std::string;
using std::vector;
using Int = std::int64_t;

inline constexpr Rules anId = trimmed(256);
inline constexpr Rules namesThread =
    anId.about("The thread's id, or a unique start of it.")
        .argument("thread",
                  "The start of its id, `last`, `.` in its worktree, its branch, or words of its title");
inline constexpr Rules namesProject = anId.about("The project's id, or a unique start of it.");
inline constexpr Rules repeatKey = anId.about("A call repeated with the same value does nothing twice.");
inline constexpr Rules keyFlag =
    repeatKey.flag("--key KEY", "Repeating the command with this key does nothing twice");
inline constexpr Rules projectFlag =
    namesProject.flag("--project PROJECT", "A project's id, or a path inside it").as(Typed::Project);
inline constexpr Rules projectArgument =
    projectFlag.argument("[project]", "A project's id, or a path inside it. Default: all projects");
inline constexpr Rules runtimeModeFlag = flag("--runtime-mode MODE", "What the agent may do without asking");
inline constexpr Rules aTitle = trimmed(core::maxTitleCharacters);
inline constexpr Rules aTime = about("ISO 8601, like 2026-11-01T10:00:00Z.");
inline constexpr Rules aCursor = atLeast(0);
inline constexpr Rules aWait = atLeast(1).clampedTo(45'000).about("How long to wait.");
inline constexpr Int usualWaitMs = 30'000;

constexpr Rules pageOf(Int most) {
  return atLeast(1).clampedTo(most);
}

struct Nothing {
  static const codec::RecordType& describe();
};

T3_RECORD(OneThread, (optional<string>, threadId, namesThread));
T3_RECORD(Acknowledged, (core::Sequence, sequence));

using OptionValue = std::variant<bool, string>;
inline constexpr Rules anInstance = anId.about("A provider instance, such as claudeAgent or codex.");
inline constexpr Rules aModel = anId.about("\"default\" leaves it to the agent.");

T3_RECORD(OptionChoice, (string, id, anId) (OptionValue, value));
/// What it leaves out is chosen for it.
T3_RECORD(ModelChoice,
  (optional<string>, instanceId,
    anInstance.flag("--provider INSTANCE", "claude, codex, or another from `t3 provider list`"))
  (optional<string>, model, aModel.flag("--model SLUG", "One from `t3 provider list`"))
  (optional<vector<OptionChoice>>, options));
T3_RECORD(WholeModelChoice,
  (string, instanceId, anInstance)
  (string, model, aModel)
  (optional<vector<OptionChoice>>, options));

T3_RECORD(WorkspaceChoice,
  (core::StrategyType, type, about("The project's folder, a new worktree, or one that exists."))
  (optional<string>, baseRef,
    trimmed(1024).about("For a new worktree: a branch, tag or commit. The default branch by default.")
      .flag("--worktree REF", "Work in a new worktree, from this branch, tag or commit"))
  (optional<string>, branch,
    trimmed(1024).about("For a new worktree: the branch to make or open.").flag("--branch NAME"))
  (optional<bool>, startFromOrigin,
    about("For a new worktree: fetch first, and start from the remote's branch.").flag("--from-origin"))
  (optional<string>, worktreePath, trimmed().about("For one that exists: its folder.")));

T3_RECORD(Verify,
  (string, command, trimmed(65536).about("Run by sh in the agent's folder.")
    .flag("--verify COMMAND", "A check that must pass; the agent gets two tries to fix a failure"))
  (Int, retries, atLeast(0).upTo(20).about("Further turns after a failure."), 2)
  (Int, timeoutMs, atLeast(1).upTo(86'400'000).about("For each attempt."), 600'000));
inline constexpr Rules aCheck = about("A check that must pass before the work counts as completed.");

T3_RECORD(Confinement,
  (optional<core::Sandbox>, sandbox,
    about("What the kernel lets it write. It is inherited, and can only narrow.")
      .flag("--sandbox KIND", "What the kernel lets it write"))
  (optional<core::Network>, network, about("Which hosts its sandbox can reach. Likewise.")
    .flag("--network KIND", "Which hosts its sandbox can reach")));

T3_RECORD(Caps,
  (optional<Int>, deadlineMs, atLeast(1).about("Stop it, and all below it, this long from now.")
    .flag("--deadline DURATION").as(Typed::Duration))
  (optional<Int>, maxTokens,
    atLeast(1).about("Stop it once it and all below it have used this many, not counting cached input.")
      .flag("--max-tokens COUNT"))
  (optional<double>, maxCostUsd, atLeast(0).about("The same in dollars.")
                                     .flag("--budget USD", "Stop it once it and all below it have cost this much")));

T3_RECORD(AttachmentName, (string, id, anId));
inline constexpr Rules someAttachments = about("Up to 8 results of attachment_upload.");
inline constexpr Rules anOutputSchema =
    anyObject.about("A JSON Schema that the result must fit. It comes back as `output`.")
        .flag("--output-schema FILE", "A JSON Schema for the result, which --wait --json gives as output")
        .as(Typed::File);
inline constexpr Rules anOutput = about("What was submitted for the outputSchema.");
inline constexpr Rules ownVariables = about("Only for the t3 command: its environment.");

T3_RECORD(FailureView, (core::Failure, failure, inlined) (core::FailureClass, kind, any.named("class")));

/// Where a thread works, and what its turns have changed there.
T3_RECORD(WorkspaceView,
  (string, path) (Nullable<string>, branch) (Nullable<string>, baseRef) (Nullable<string>, baseCommit)
  (bool, fetched) (core::DiffStat, changed, inlined)
  (optional<bool>, opensBranch, about("The branch was there before, and baseCommit is where it was.")));

// The same as core has them.
std::vector<core::ModelOption> toCore(const vector<OptionChoice>& options);
core::ModelRequest toCore(const ModelChoice& choice);
core::ModelSelection toCore(const WholeModelChoice& choice);
core::WorkspaceStrategy toCore(const WorkspaceChoice& choice);
core::Check toCore(const Verify& verify);
/// Nothing if none is given.
optional<core::Budget> toCore(const Caps& caps, Time now);

template <class T>
auto toCore(const optional<T>& given) {
  return given.transform([](const T& value) { return toCore(value); });
}

} // namespace t3::contract
