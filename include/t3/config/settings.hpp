#pragma once

#include "t3/base/files.hpp"
#include "t3/base/time.hpp"
#include "t3/config/policy.hpp"
#include "t3/core/agent_events.hpp"
#include "t3/core/approval_rules.hpp"
#include "t3/core/ids.hpp"
#include "t3/core/modes.hpp"
#include "t3/core/project.hpp"

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace t3::config {

/// What is put before an agent's command.
struct Launcher {
  /// Empty for none.
  std::vector<std::string> argv;
  /// It hands its arguments to a shell, as ssh does.
  bool shell = false;
  /// The agent gets a keeper of its own on the far side.
  bool remote = false;
  /// Where `t3` is there, if not where it is here.
  std::optional<std::string> program;
};

struct ProviderInstance {
  std::string id;
  std::string driver;
  std::optional<std::string> displayName;
  bool enabled = true;
  /// Of its agents working at once.
  std::size_t maxConcurrent = SIZE_MAX;
  /// Bytes for one agent with all that it runs, or 0.
  std::uint64_t memoryMax = 0;
  std::map<std::string, std::string> environment;
  // From its `config`, with `~` expanded. An empty string counts as not set.
  std::optional<std::string> binaryPath;
  std::optional<std::string> homePath;
  /// Split into words as a POSIX shell would, with no expansion.
  std::vector<std::string> launchArgs;
  std::vector<std::string> command;
  /// What its agent must be able to write in a sandbox, besides what its driver knows of.
  std::vector<std::string> stateDirs;
  /// Models to accept although the CLI does not list them.
  std::vector<std::string> customModels;
  Launcher launcher;
};

enum class ThreadEnvMode { Local, Worktree };
T3_ENUM_NAMES(ThreadEnvMode, "local", "worktree")

enum class SubmoduleMode { Recursive, TopLevel, None };
T3_ENUM_NAMES(SubmoduleMode, "recursive", "top-level", "none")

/// What a sandbox gets, or is denied, beyond the usual. A project's entries add to the general ones.
struct SandboxSettings {
  // Absolute paths.
  std::vector<std::string> write;
  std::vector<std::string> read;
  std::vector<std::string> hide;
  /// Names of variables to pass on although they look like secrets.
  std::vector<std::string> env;
  /// In lower case. Each may begin with "*." and end with a port.
  std::vector<std::string> hosts;
};
T3_FIELDS(SandboxSettings, write, read, hide, env, hosts)

/// As `SandboxSettings::hosts` has it, from a host or a URL.
std::optional<std::string> hostPatternOf(std::string_view text);

/// A saved launch. What a launch names itself comes first.
struct Preset {
  /// It goes before the launch's own message.
  std::optional<std::string> prompt;
  std::optional<std::string> provider;
  std::optional<std::string> model;
  std::optional<core::RuntimeMode> runtimeMode;
  std::optional<core::InteractionMode> interactionMode;
  std::optional<bool> worktree;
  std::optional<std::string> verify;
  /// In dollars.
  std::optional<double> budget;
  std::optional<std::int64_t> maxTokens;
  std::optional<Duration> deadline;
};

/// What `projectSettingsOverrides` can set per project.
struct ThreadDefaults {
  std::optional<core::ModelSelection> defaultModelSelection;
  std::optional<core::RuntimeMode> defaultRuntimeMode;
  std::optional<ThreadEnvMode> defaultThreadEnvMode;
  bool newWorktreesStartFromOrigin = true;
  std::string branchNamePrefix = "t3";
  std::optional<SubmoduleMode> worktreeSubmodules;
  std::vector<core::Script> defaultProjectScripts;
  SandboxSettings sandbox;
  /// Globs of files that an agent may change only with approval, if the thread has a check.
  std::vector<std::string> verifyProtect;
  std::optional<std::string> defaultVerify;
  /// By `provider/model`, by model or by provider.
  std::map<std::string, core::Price> prices;
  std::map<std::string, Preset> presets;
};

/// Nothing if `prices` has none for it.
std::optional<core::Price> priceOf(const ThreadDefaults& defaults, const core::ModelSelection& model);

/// When worktrees, logs and threads are removed unasked. An empty duration is never.
struct StorageCleanup {
  std::optional<Duration> worktreeAfter;
  std::optional<Duration> worktreeSettledAfter;
  std::optional<Duration> logsAfter;
  std::optional<Duration> archivedThreadsAfter;
  bool worktreeOnMerge = false;
  bool worktreeOnDelete = false;
  bool worktreeUnchanged = false;
  /// A worktree with uncommitted changes stays, whatever the other rules say.
  bool keepUncommitted = true;
};

struct Limits {
  std::size_t toolOutputBytes = 256U << 10U;
  std::uint64_t attachmentBytes = 1U << 30U;
  std::size_t workingAgents = 32;
  std::int64_t delegationDepth = 4;
  std::size_t openChildren = 64;
  std::int64_t automaticTurns = 100;
  Duration agentStart = std::chrono::seconds(60);
  Duration agentIdle = std::chrono::minutes(10);
};

enum class NotificationEvent { NeedsYou, RunFinished, RunFailed, BatchEnded };
T3_ENUM_NAMES(NotificationEvent, "needs_you", "run_finished", "run_failed", "batch_ended")

struct NotificationTarget {
  std::string url;
  /// The bytes to sign with.
  std::optional<std::string> key;
  std::vector<NotificationEvent> events;
};

struct ForgeHost {
  std::optional<std::string> token;
  /// Without a trailing slash.
  std::optional<std::string> apiUrl;
};

struct RelaySettings {
  /// Without a trailing slash.
  std::string url;
  std::string token;
  /// A PEM file with the one certificate to accept, for a relay that signed its own.
  std::optional<Path> certificate;
  bool operator==(const RelaySettings&) const = default;
};

struct Settings {
  /// Only those in the file, in the order of their ids.
  std::vector<ProviderInstance> providerInstances;
  ThreadDefaults threadDefaults;
  /// Each is `threadDefaults` with the project's overrides applied.
  std::map<core::ProjectId, ThreadDefaults> projectDefaults;
  std::optional<Path> worktreesDirectory;
  StorageCleanup storageCleanup;
  Limits limits;
  /// Empty for never.
  std::optional<Duration> autoSettleAfter = std::chrono::days(7);
  /// In lower case and without ports; the hosts of `publicUrl` and `agentOrigin` too.
  std::vector<std::string> allowedHosts;
  /// Without a trailing slash.
  std::optional<std::string> publicUrl;
  std::optional<std::string> agentOrigin;
  std::vector<NotificationTarget> notifications;
  std::vector<core::ApprovalRule> approvalRules;
  bool continueThreadsAfterServerUpdate = true;
  bool autoResumeLimitedThreads = false;
  bool snoozeLimitedThreads = false;
  std::vector<core::ModelSelection> limitFallbacks;
  bool autoSettleOnMerge = true;
  // By the host's name, in lower case.
  std::map<std::string, ForgeHost> github;
  std::map<std::string, ForgeHost> gitlab;
  std::map<std::string, ForgeHost> gitea;
  std::optional<RelaySettings> relay;
  bool manageAgentMemory = true;
  bool linkedEnvironmentsEnabled = false;
  bool guestSharingEnabled = false;
  /// By environment id or label; "local" is this machine.
  std::map<std::string, std::int64_t> loadBalancingWeights;
  /// It has been applied to all the rest.
  Policy policy;
  /// Those of the file, not of the policy.
  std::vector<UnreadKey> unreadKeys;

  [[nodiscard]] const ThreadDefaults& defaultsFor(const core::ProjectId& project) const;
};

/// A warning for each of a file's unread keys but T3 Code's own.
std::vector<std::string> warningsOf(const std::vector<UnreadKey>& keys, std::string_view file);

/// For a key of `projectSettingsOverrides` that is no project's id.
std::string noProjectWarning(const core::ProjectId& id);

/// The name in a URL or a `Host` header: in lower case, without port, brackets or final dot.
std::string hostOf(std::string_view urlOrAuthority);

/// Says whether this build has a driver. The `config` of any other is not read, so it may hold
/// anything. When empty, every driver counts as known.
using KnownDriver = std::function<bool(std::string_view driver)>;

/// The error names the line or the key, and quotes no value. An unknown key is no error.
Result<Settings> parseSettings(std::string_view text, const KnownDriver& knownDriver = {},
                               const Policy& policy = {});

/// settings.json. A missing file means the defaults.
class SettingsFile {
public:
  /// Fails if the file is there and broken.
  static Result<SettingsFile> open(Path file, KnownDriver knownDriver = {}, Policy policy = {});

  /// Reads the file again if it has changed. While it is broken, emptied or only just gone, the
  /// last good settings stay.
  std::shared_ptr<const Settings> current();

  /// What was wrong with the file at the last `current`, with its path.
  [[nodiscard]] const std::optional<std::string>& problem() const { return problem_; }

private:
  Result<> load();

  Path file_;
  KnownDriver knownDriver_;
  Policy policy_;
  /// Tells one version of the file from the next.
  std::string stamp_;
  /// What `settings_` was read from.
  std::string text_;
  std::shared_ptr<const Settings> settings_;
  std::optional<std::string> problem_;
};

/// The content of settings.json, with the policy applied. Blocks.
Result<Json> readSettingsJson(const Path& file, const Policy& policy);

/// Sets top-level keys of settings.json, and leaves the rest of its text as it is. Blocks.
Result<> changeSettings(const Path& file, const Json& changes, const Policy& policy);

/// t3.json, the settings that come with a repository.
struct ProjectFile {
  std::optional<ThreadEnvMode> defaultThreadEnvMode;
  std::optional<SubmoduleMode> worktreeSubmodules;
  std::vector<core::Script> scripts;
  std::vector<std::string> verifyProtect;
  std::optional<std::string> defaultVerify;
  std::map<std::string, Preset> presets;
  std::vector<UnreadKey> unreadKeys;
};

/// Nothing if the folder has no t3.json. The error names the file, and the line or the key.
Result<std::optional<ProjectFile>> readProjectFile(const Path& folder);
/// The error names the line or the key.
Result<ProjectFile> parseProjectFile(std::string_view text);

} // namespace t3::config
