#pragma once

// Linked machines, and what they call on each other.

#include "t3/auth/authority.hpp"
#include "t3/contract/tasks.hpp"

namespace t3::contract {

inline constexpr Rules anAccess = any.oneOf(auth::accessNames);
inline constexpr std::string_view usualAccess = "approval-required";

enum class LinkStatus { Reachable, Unreachable, Expired };
T3_ENUM_NAMES(LinkStatus, "reachable", "unreachable", "expired")
T3_RECORD(LinkView,
  (string, environmentId) (string, label) (string, access) (vector<string>, urls) (Time, expiresAt)
  (LinkStatus, status) (Nullable<string>, lastError));

struct EnvironmentLink {
  static constexpr Spec spec{"environment_link",
                             "Links this machine to another, with a pairing code that was made there.",
                             Right::Operate};
  T3_RECORD(Args,
    (vector<string>, urls, trimmed(2000).entries(1, 8).about("Its addresses, in the order to try them.")
      .flag("--url URL", "Another address of the same machine"))
    (string, pairingCode, anId
      .flag("--pairing-code CODE", "From `t3 pair` there, or - for stdin").as(Typed::Text))
    (string, access,
      anAccess.about("The most that work from here may do there.").flag("--access ACCESS"), usualAccess)
    (optional<string>, certificate,
      trimmed(65536).about("In PEM: the only one to accept, if it signed its own.")
        .flag("--certificate FILE").as(Typed::File))
    (optional<string>, label, trimmed(80).about("Its host name by default.").flag("--label LABEL"))
    (bool, keepExisting, about("Leave a working link to it as it is, and do not spend the code.")));
  T3_RECORD(Result, (LinkView, link, inlined) (bool, created));
};

struct EnvironmentList {
  static constexpr Spec spec{.name = "t3_environment_links",
                             .summary =
                                 "Lists the linked machines, whose ids other tools take as environmentId.",
                             .right = Right::Read,
                             .agents = Agents::Any,
                             .managesLinks = true};
  using Args = Nothing;
  T3_RECORD(Result, (string, environmentId) (bool, enabled) (vector<LinkView>, links) (string, notListed));
};

enum class AskStatus { Pending, Linked, Declined, Cancelled, Failed };
T3_ENUM_NAMES(AskStatus, "pending", "linked", "declined", "cancelled", "failed")

struct EnvironmentAsk {
  static constexpr Spec spec{.name = "t3_environment_link",
                             .summary = "Asks the user to link another machine. The answer comes as a "
                                        "message, so end your turn. Never ask for a pairing code in chat.",
                             .right = Right::Operate,
                             .agents = Agents::Any,
                             .managesLinks = true};
  T3_RECORD(Args,
    (optional<string>, environmentId, anId)
    (optional<string>, url, trimmed(2000))
    (string, hint, trimmed(200).about("Which machine you mean."), "")
    (string, reason, trimmed(2000), "")
    (string, requestedAccess, anAccess, usualAccess)
    (optional<string>, clientRequestId, repeatKey));
  T3_RECORD(Result,
    (AskStatus, status) (optional<string>, turnItemId) (optional<string>, environmentId)
    (optional<string>, label) (optional<string>, access) (optional<string>, message));
};

struct EnvironmentUnlink {
  static constexpr Spec spec{.name = "t3_environment_unlink",
                             .summary =
                                 "Ends the link to a machine. Its open tasks fail here, and go on there.",
                             .right = Right::Operate,
                             .agents = Agents::Unlimited,
                             .isDestructive = true,
                             .managesLinks = true};
  T3_RECORD(Args,
    (string, environmentId, anId.argument("environment", "Its id, the start of that, or its label")));
  T3_RECORD(Result, (string, environmentId) (bool, removed) (bool, endedThere));
};

struct EnvironmentPlace {
  static constexpr Spec spec{"environment_place",
                             "Says which machine should have a new thread, and why. It starts nothing.",
                             Right::Operate};
  T3_RECORD(Args,
    (optional<string>, projectId, namesProject)
    (optional<string>, projectPath, trimmed().about("Instead of projectId: an absolute path."))
    (optional<ModelChoice>, modelSelection)
    (optional<core::RuntimeMode>, runtimeMode)
    (optional<WorkspaceChoice>, workspaceStrategy)
    (string, place, anId.about("auto, local or a linked environment."), "auto")
    (optional<string>, clientRequestId, repeatKey));
  T3_RECORD(Result, (core::Placement, placement, inlined) (Nullable<string>, remoteProjectId));
  static constexpr Needs needs = Needs::LastingDaemon;
};

/// What work needs of a machine. A task has `parentSelection` and `target`, and a launch `modelSelection`.
T3_RECORD(WorkNeeds,
  (optional<core::ModelSelection>, parentSelection) (optional<Target>, target)
  (optional<ModelChoice>, modelSelection)
  (optional<string>, runtimeMode) (optional<core::WorkspaceStrategy>, workspaceStrategy));

T3_RECORD(RepositoryIdentity,
  (vector<string>, remotes) (optional<string>, firstCommit) (string, subdirectory, any, ""));

struct LinkProbe {
  static constexpr Spec spec{
      "link_probe", "For a linked daemon: finds the project with a repository, and the room for work in it.",
      Right::Read, Agents::OnlyLinks};
  T3_RECORD(Args, (RepositoryIdentity, repository) (optional<WorkNeeds>, needs, any.named("wish")));
  T3_RECORD(Result, (core::ProjectId, projectId) (optional<core::Headroom>, headroom));
};

/// A task as its parent's machine sends it.
T3_RECORD(RemoteLaunch,
  (optional<core::ModelSelection>, parentSelection) (TaskSetup, setup, inlined)
  (string, projectId, any, "") (string, title, any, "") (Int, depth, any, 1)
  (optional<core::DelegatedFrom>, delegatedFrom) (optional<core::Reach>, reach) (optional<string>, message)
  (optional<bool>, needsCost, about("It counts towards a budget in dollars.")));

struct LinkPlan {
  static constexpr Spec spec{"link_plan", "For a linked daemon: checks a task, and starts nothing.",
                             Right::Operate, Agents::OnlyLinks};
  T3_RECORD(Args, (RemoteLaunch, launch));
  T3_RECORD(Result, (core::AgentSetup, setup, inlined) (core::Network, network, any, core::Network::Open));
};

struct LinkSync {
  static constexpr Spec spec{
      "link_sync", "For a linked daemon: starts, answers or stops its task, then waits for a change.",
      Right::Read, Agents::OnlyLinks};
  T3_RECORD(Args,
    (core::ThreadId, taskThreadId, anId)
    (optional<RemoteLaunch>, launch)
    (vector<core::OwedAnswer>, answers)
    (bool, stop)
    (string, version, about("That of the last answer."), "")
    (Int, timeoutMs, aWait, usualWaitMs));
  T3_RECORD(Result, (core::RemoteProgress, progress, inlined) (string, version));
  /// A link that was made read-only can still follow and stop what it started.
  static bool writes(const Args& args) { return args.launch || !args.answers.empty(); }
};

struct LinkEnd {
  static constexpr Spec spec{"link_end", "For a linked daemon: ends its link.", Right::Read,
                             Agents::OnlyLinks};
  using Args = Nothing;
  T3_RECORD(Result, (bool, ended));
};

} // namespace t3::contract
