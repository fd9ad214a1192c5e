#pragma once

// What a driver can find out from its CLI outside a thread: its catalogue, and its conversations.

#include "t3/base/files.hpp"
#include "t3/core/agent_events.hpp"

#include <functional>
#include <map>
#include <memory>

namespace t3::drivers {

struct Program {
  /// The first is a path, or a name to look up.
  std::vector<std::string> argv;
  /// On top of the daemon's and the instance's.
  std::map<std::string, std::string> environment;
};

/// A running program, spoken to in lines. Destroying it ends the program.
class Dialogue {
public:
  virtual ~Dialogue() = default;

  virtual Result<> send(std::string_view line) = 0;
  /// Fails, with the end of its stderr, when the program has ended or the query's time is up.
  virtual Result<std::string> receive() = 0;
};

struct FileEntry {
  Path path;
  Time modifiedAt;
};

/// Does a driver's I/O for it, off the event loop, with the instance's environment.
class ProviderIo {
public:
  virtual ~ProviderIo() = default;

  /// Its stdout, whatever its exit code.
  virtual Result<std::string> run(const Program& program) = 0;
  /// In `folder()` unless `cwd` is given.
  virtual Result<std::unique_ptr<Dialogue>> talk(const Program& program,
                                                 const std::optional<Path>& cwd = {}) = 0;

  /// The files whose names end so, in a folder and up to `depth` levels below it, newest first.
  virtual std::vector<FileEntry> findFiles(const Path& folder, std::string_view ending, int depth) = 0;
  /// Calls `each` until it says false. Lines past 64 MiB are skipped.
  virtual Result<> readLines(const Path& file, const std::function<bool(std::string_view)>& each) = 0;

  /// Of the instance's environment, such as HOME.
  [[nodiscard]] virtual std::optional<std::string> variable(const std::string& name) const = 0;
  /// An empty folder that belongs to no project.
  [[nodiscard]] virtual Path folder() const = 0;
};

struct OptionInfo {
  std::string id;
  std::string label;
  /// Takes true or false.
  bool isFlag = false;
  /// Empty if any text will do.
  std::vector<std::string> values;
  std::optional<std::string> defaultValue;
};
T3_FIELDS(OptionInfo, id, label, isFlag, values, defaultValue)

struct ModelInfo {
  std::string slug;
  std::string name;
  /// The one that the agent uses when none is named.
  bool isDefault = false;
  /// Other names that select it.
  std::vector<std::string> aliases;
  std::vector<OptionInfo> options;
};
T3_FIELDS(ModelInfo, slug, name, isDefault, aliases, options)

enum class SignIn { Unknown, Yes, No };
T3_ENUM_NAMES(SignIn, "unknown", "authenticated", "unauthenticated")

enum class Capability {
  Steer,
  Resume,
  Fork,
  Import,
  Images,
  Questions,
  Plan,
  Subagents,
  Cost,
  ContextFill,
  UsageWindows
};
T3_ENUM_NAMES(Capability, "steer", "resume", "fork", "import", "images", "questions", "plan", "subagents",
              "cost", "context-fill", "usage-windows")

enum class CommandKind { Command, Prompt, Skill };
T3_ENUM_NAMES(CommandKind, "command", "prompt", "skill")

/// What a message may begin with, after a slash.
struct SlashCommand {
  std::string name;
  std::string description;
  CommandKind kind = CommandKind::Command;
  /// What may follow it.
  std::optional<std::string> hint;
  /// The file that defines it, if that is known.
  std::optional<std::string> path;
};
T3_FIELDS(SlashCommand, name, description, kind, hint, path)

/// What the CLI says of itself.
struct Catalogue {
  std::optional<std::string> version;
  SignIn signIn = SignIn::Unknown;
  /// For a person, such as how to sign in.
  std::optional<std::string> advice;
  std::vector<ModelInfo> models;
  /// A model that is not listed may still be good if its name starts with one of these.
  std::vector<std::string> unlistedModelPrefixes;
  /// It has no modes of its own, so t3d applies the runtime mode to its permission requests.
  bool daemonAppliesModes = false;
  /// What it does natively.
  std::vector<Capability> capabilities;
  /// Those that it has in any folder.
  std::vector<SlashCommand> commands;
};
T3_FIELDS(Catalogue, version, signIn, advice, models, unlistedModelPrefixes, daemonAppliesModes, capabilities,
          commands)

/// A conversation in the provider's own storage.
struct NativeConversation {
  std::string nativeId;
  /// Its first prompt will do.
  std::string title;
  std::string cwd;
  std::optional<Time> updatedAt;
};
T3_FIELDS(NativeConversation, nativeId, title, cwd, updatedAt)

/// Gets a conversation's messages, oldest first, without context that the CLI added by itself.
using MessageSink = std::function<void(bool fromUser, std::string text, std::optional<Time> time)>;

} // namespace t3::drivers
