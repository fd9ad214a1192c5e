#pragma once

// A driver translates between one agent protocol and the core's agent events. It does no I/O and
// has no clock or randomness, so the same lines always give the same events.

#include "t3/base/ranges.hpp"
#include "t3/config/settings.hpp"
#include "t3/drivers/provider_query.hpp"

#include <memory>
#include <span>

namespace t3::drivers {

struct Output {
  std::vector<core::AgentEvent> events;
  /// For the agent's stdin, without line ends.
  std::vector<std::string> lines;
};

/// The protocol state of one agent process.
class Conversation {
public:
  virtual ~Conversation() = default;

  /// Begins the handshake, which ends in AgentReady or AgentFailed.
  virtual void open(Output& out) = 0;
  /// One line of the agent's stdout, without its line end. It may hold anything.
  virtual void receive(std::string_view line, Output& out) = 0;

  /// Only when the agent is ready and has no turn.
  virtual void startTurn(const core::Prompt& prompt, Output& out) = 0;
  /// Only during a turn, its own or ours, and only if the driver can steer. A message that the agent gets too
  /// late for its turn is still delivered, before TurnEnded.
  virtual void steer(const core::Prompt& prompt, Output& out) = 0;
  /// Asks the agent to end its turn.
  virtual void interrupt(Output& out) = 0;
  /// Answers an open request, once.
  virtual void respond(const std::string& key, const core::Response& response, Output& out) = 0;

  /// A better cause than "it exited", if the end of its stderr shows one.
  [[nodiscard]] virtual std::optional<core::Failure> explainExit(std::string_view errorTail) const = 0;
  /// The step of the handshake that is waiting for an answer, such as "session/new".
  [[nodiscard]] virtual std::string phase() const = 0;

  /// A small, versioned value from which `Driver::restore` goes on exactly as this would.
  [[nodiscard]] virtual std::string save() const = 0;
};

struct Host {
  /// The path of `t3` itself.
  std::string ownProgram;
  bool isRoot = false;
  /// Random, and new for each launch.
  std::string secret;
  /// A variable of the daemon's environment, or "".
  std::function<std::string(const std::string& name)> variable = [](const std::string&) { return ""; };
  /// A small file of the agent's configuration, or "".
  std::function<std::string(const Path&)> readFile = [](const Path&) { return ""; };
  /// Whether there is such a file or folder.
  std::function<bool(const Path&)> exists = [](const Path&) { return false; };
  /// Without links.
  std::function<Path(const Path&)> realPath = [](const Path& path) { return path; };
};

/// t3d's own MCP server, which the agent is to know as `toolServerName` and to call without asking.
struct ToolServer {
  std::string url;
  /// Stands for the bearer token in lines for the agent's stdin, and is replaced as they are sent.
  std::string token;
  /// For the system prompt, or else for the conversation's first prompt.
  std::string instructions;
  // For `t3 mcp`, which stands in where an agent takes servers only on stdio. They are paths where it runs.
  std::string program;
  std::string home;
  std::string tokenFile;
  /// The names of those that are not marked as read-only.
  std::vector<std::string_view> writingTools;
};

inline constexpr std::string_view toolServerName = "t3-code";

struct LaunchRequest {
  core::AgentSetup setup;
  /// The provider's id of the conversation to go on with.
  std::optional<std::string> resumeId;
  /// Go on in a copy of that conversation, leaving it as it is. A driver that cannot says ResumeFailed.
  bool fork = false;
  /// The `nativeTurn` of the last turn that the copy has. Without it the copy is whole.
  std::optional<std::string> forkAfter;
  std::optional<ToolServer> tools;
  /// The project's own folder, if the agent works in a worktree of it.
  std::optional<Path> worktreeOf;
  /// Where the driver's `plugin` will be when the agent starts.
  std::optional<Path> pluginFile;
  /// The worktrees of other repositories, in which it works too.
  std::vector<Path> otherFolders;
};

/// Signs of a login that can be seen without running the CLI. Any one of them will do.
struct SignInHints {
  std::vector<std::string> variables;
  /// Absolute, or relative to the user's home.
  std::vector<std::string> files;
};

struct Traits {
  /// As in settings, and the id of its default instance.
  std::string_view name;
  std::string_view displayName;
  /// The next step for someone who lacks the program.
  std::string_view installHint;
  /// The oldest release that it is known to work with. Empty if none is known.
  std::string_view leastVersion;
  /// Whether an instance exists without an entry in the settings.
  bool hasDefaultInstance = false;
  /// Whether it may be picked for a launch that names no provider.
  bool pickedByDefault = false;
  bool canSteer = false;
  /// It sends PromptSettled for each prompt. Otherwise its first work on one is the proof.
  bool confirmsPrompts = false;
  /// Whether a plan comes as a text of its own. Otherwise a reply in plan mode is the plan.
  bool proposesPlans = false;
  /// Its conversations go on in the folder that they began in, wherever it is started.
  bool staysInFolder = false;
  /// It has a `findTranscript`.
  bool keepsTranscript = false;
  /// JavaScript for the agent to load, if any.
  std::string_view plugin;
  /// How the names of its models begin, to find the provider for a model named alone.
  std::span<const std::string_view> modelPrefixes;
};

/// What to tell a person, if that release is older than the least. One that is not numbered is not judged.
std::optional<std::string> versionWarning(const Traits& traits, std::string_view version);

enum class OptionType { Flag, Text };

struct OptionRule {
  std::string_view id;
  OptionType type = OptionType::Text;
  /// Empty if any text will do.
  std::vector<std::string_view> choices;
};

class Driver {
public:
  virtual ~Driver() = default;

  [[nodiscard]] virtual const Traits& traits() const = 0;

  /// The model options that it knows.
  [[nodiscard]] virtual std::vector<OptionRule> options() const { return {}; }

  /// Refuses a mode or an option that it cannot honour, saying why.
  [[nodiscard]] virtual Result<Program> program(const config::ProviderInstance& instance, const Host& host,
                                                const LaunchRequest& request) const = 0;

  /// What a person should know of such a start, such as that the folder's own settings are left out.
  [[nodiscard]] virtual std::optional<std::string> startNotice(const config::ProviderInstance& /*instance*/,
                                                               const Host& /*host*/,
                                                               const LaunchRequest& /*request*/) const {
    return std::nullopt;
  }

  /// A program that reads one prompt on stdin and prints the answer, changing no file and leaving
  /// no conversation behind. Nothing if the provider has none.
  [[nodiscard]] virtual std::optional<Program> oneShot(const config::ProviderInstance& instance,
                                                       const core::ModelSelection& selection) const = 0;

  [[nodiscard]] virtual SignInHints signInHints(const config::ProviderInstance& instance) const = 0;

  /// What a person runs in the thread's folder to go on with a conversation. Empty if there is nothing.
  [[nodiscard]] virtual Program resumeCommand(const config::ProviderInstance& instance,
                                              const std::string& nativeId) const = 0;

  /// What a person runs to begin a conversation in their terminal. Nothing if the provider has no such form.
  [[nodiscard]] virtual std::optional<Program>
  terminalCommand(const config::ProviderInstance& /*instance*/, const std::string& /*prompt*/,
                  const std::optional<std::string>& /*model*/) const {
    return std::nullopt;
  }

  // These three block, through `io`. They make no model request, and leave no conversation behind if
  // they can help it.

  [[nodiscard]] virtual Result<Catalogue> probe(const config::ProviderInstance& instance, const Host& host,
                                                ProviderIo& io) const = 0;
  /// Newest first, without those of subagents. `cwd` is for a provider that lists one project at a time.
  [[nodiscard]] virtual Result<std::vector<NativeConversation>>
  listConversations(const config::ProviderInstance& instance, const Host& host, ProviderIo& io,
                    std::size_t limit, const std::optional<Path>& cwd) const = 0;
  /// `cwd` is where to look, for a provider that cannot find it by its id alone. One that is not known is
  /// ThreadNotFound.
  [[nodiscard]] virtual Result<NativeConversation> readConversation(const config::ProviderInstance& instance,
                                                                    const Host& host, ProviderIo& io,
                                                                    const std::string& nativeId,
                                                                    const std::optional<Path>& cwd,
                                                                    const MessageSink& each) const = 0;

  /// Those in the files of the user, and of the project in `cwd`. It blocks, and runs nothing.
  [[nodiscard]] virtual Result<std::vector<SlashCommand>>
  listCommands(const config::ProviderInstance& /*instance*/, const Host& /*host*/, ProviderIo& /*io*/,
               const Path& /*cwd*/) const {
    return {};
  }
  /// What to send in the place of a slash command that only the CLI's terminal interface knows. It is empty
  /// for one
  /// that cannot be expanded.
  [[nodiscard]] virtual std::optional<std::string> expandCommand(const config::ProviderInstance& /*instance*/,
                                                                 const Host& /*host*/, const Path& /*cwd*/,
                                                                 std::string_view /*text*/) const {
    return std::nullopt;
  }
  /// The file of a conversation that another process can add to without a running agent noticing. It blocks.
  [[nodiscard]] virtual std::optional<Path> findTranscript(const config::ProviderInstance& /*instance*/,
                                                           ProviderIo& /*io*/,
                                                           const std::string& /*nativeId*/) const {
    return std::nullopt;
  }
  /// When the model gave the reply that this line of such a file holds, if it holds one.
  [[nodiscard]] virtual std::optional<Time> timeOfReply(std::string_view /*line*/) const {
    return std::nullopt;
  }

  [[nodiscard]] virtual std::unique_ptr<Conversation> begin(const LaunchRequest& request) const = 0;
  [[nodiscard]] virtual Result<std::unique_ptr<Conversation>> restore(std::string_view saved) const = 0;
};

/// In the order in which they are picked by default.
std::span<const Driver* const> allDrivers();

/// Null if there is none of that name.
const Driver* findDriver(std::string_view name);

} // namespace t3::drivers
