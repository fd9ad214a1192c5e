#pragma once

// The daemon, and the machine that it runs on.

#include "t3/config/settings.hpp"
#include "t3/contract/common.hpp"

namespace t3::contract {

T3_RECORD(AgentProcessView, (core::ThreadId, threadId) (int, pid) (std::uint64_t, rssBytes));
T3_RECORD(RelayStatus, (string, url) (bool, connected) (Int, held) (Nullable<string>, problem));
/// `failures` are those of that job, in a row.
T3_RECORD(FailingWorker, (string, name) (string, job) (Int, failures) (string, problem));

struct ServerStatus {
  static constexpr Spec spec{"server_status", "Describes the daemon and its agent processes.", Right::Read,
                             Agents::Shell};
  using Args = Nothing;
  T3_RECORD(Result,
    (bool, running) (int, pid) (string, version) (string, origin) (Nullable<string>, hooksOrigin)
    (Nullable<RelayStatus>, relay) (vector<AgentProcessView>, agents) (Nullable<string>, settingsProblem)
    (vector<FailingWorker>, failingWorkers));
  static constexpr Needs needs = Needs::RunningDaemon;
};

struct ServerMetrics {
  static constexpr Spec spec{"server_metrics", "Gives the figures of /metrics.", Right::Read};
  using Args = Nothing;
  T3_RECORD(Result,
    (std::size_t, threadsInMemory) (std::size_t, activeRuns) (std::size_t, queuedRuns)
    (std::size_t, pendingRequests)
    (std::size_t, agentProcesses) (std::size_t, sockets) (core::Sequence, eventSequence)
    (std::uint64_t, residentMemoryBytes));
  static constexpr Needs needs = Needs::RunningDaemon;
};

struct EventsRead {
  static constexpr Spec spec{
      .name = "events_read",
      .summary = "Reads the event log. `missed` says that it no longer reaches back to `since`.",
      .right = Right::Read};
  T3_RECORD(Args,
    (core::Sequence, since,
      atLeast(0).about("The sequence of the last answer.")
        .flag("--since SEQUENCE", "Start after this event"), 0)
    (Int, limit, pageOf(1000), 500)
    (bool, wait, about("If there is no event yet, wait for one."))
    (Int, timeoutMs, aWait, usualWaitMs));
  T3_RECORD(Result,
    (vector<Json>, events, anyObject) (core::Sequence, sequence) (bool, hasMore) (bool, missed));
  static Needs needs(const Args& args) { return args.wait ? Needs::LastingDaemon : Needs::Store; }
};

T3_RECORD(DaemonProcess, (int, pid));

struct ServerStop {
  static constexpr Spec spec{"server_stop", "Ends the agents, then the daemon.", Right::Maintain};
  T3_RECORD(Args,
    (bool, keepAgents, about("Leave the agents running, for the next daemon.").flag("--keep-agents")));
  using Result = DaemonProcess;
  static constexpr Needs needs = Needs::RunningDaemon;
};

struct ServerRestart {
  static constexpr Spec spec{
      "server_restart", "Replaces the daemon with the binary now on disk. Agents go on.", Right::Maintain};
  using Args = Nothing;
  using Result = DaemonProcess;
  static constexpr Needs needs = Needs::RunningDaemon;
};

using AnyPreference = std::variant<bool, string, Map<Json>>;

/// The few settings that an agent may change. The last three are T3 Code's own, and do nothing here.
T3_RECORD(Preferences,
  (optional<config::ThreadEnvMode>, defaultThreadEnvMode)
  (optional<bool>, newWorktreesStartFromOrigin)
  (optional<bool>, enableProviderUpdateChecks)
  (optional<AnyPreference>, backgroundActivity)
  (optional<AnyPreference>, sourceControlWritingStyle));

T3_RECORD(PreferencesView,
  (config::ThreadEnvMode, defaultThreadEnvMode) (bool, newWorktreesStartFromOrigin)
  (Json, enableProviderUpdateChecks) (Json, backgroundActivity) (Json, sourceControlWritingStyle));

T3_RECORD(Platform, (string, os) (string, arch));
/// What anyone may know, before signing in.
T3_RECORD(MachineView, (string, environmentId) (string, label) (Platform, platform) (string, serverVersion));

struct EnvironmentRead {
  static constexpr Spec spec{"t3_environment_read",
                             "Describes the machine that t3 runs on, and its preferences.", Right::Read,
                             Agents::Any};
  using Args = Nothing;
  T3_RECORD(Result, (MachineView, machine, inlined) (PreferencesView, preferences));
};

struct PreferencesUpdate {
  static constexpr Spec spec{.name = "t3_environment_preferences_update",
                             .summary = "Changes the machine's preferences, in its settings file.",
                             .right = Right::Operate,
                             .agents = Agents::Unlimited,
                             .refusesUnknown = "This changes only the preferences that t3_environment_read "
                                               "shows. For other settings, edit settings.json."};
  using Args = Preferences;
  using Result = PreferencesView;
};

struct SettingsSchema {
  static constexpr Spec spec{"settings_schema", "Gives the JSON Schema of settings.json.", Right::Read};
  using Args = Nothing;
  T3_RECORD(Result, (Json, schema, anyObject));
};

} // namespace t3::contract
