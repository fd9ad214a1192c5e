#pragma once

#include "credentials.hpp"
#include "journal.hpp"

#include "t3/engine/engine.hpp"

#include <mutex>

namespace t3::engine {

/// What every part of the engine uses.
struct Shared {
  Shared(Loop& eventLoop, config::Layout paths, config::SettingsFile file)
      : loop(eventLoop), layout(std::move(paths)), settingsFile(std::move(file)), journal(loop, feed) {}

  /// Also notices a change: logs a file that has newly broken, and calls `onSettingsChange`.
  std::shared_ptr<const config::Settings> settings();
  std::shared_ptr<const Providers> providers();

  [[nodiscard]] const core::Project* findProject(const core::ProjectId& id) const;
  /// Takes the project into memory, and gives the event that stores it.
  core::Event putProject(core::Project project);

  /// Only an agent behind a launcher can be elsewhere.
  std::string toolsUrl(const std::optional<Provider>& provider) {
    const bool mayBeFar = provider && provider->hasLauncher();
    return (mayBeFar ? settings()->agentOrigin.value_or(localOrigin) : localOrigin) + "/mcp";
  }
  /// Ends the keeper of this folder, if there is one, and removes all that was kept for its process.
  void discardProcess(const Path& keeperFolder);

  Loop& loop;
  config::Layout layout;
  /// Whether processes may be started.
  bool online = false;
  bool stopping = false;
  std::string environmentId;
  Credentials credentials;
  /// Where this machine's agents reach the daemon. Empty if it does not listen.
  std::string localOrigin;
  std::vector<std::string_view> writingTools;
  config::SettingsFile settingsFile;
  Feed feed;
  Journal journal;
  // After the journal, so that the writer closes last and can fold the log into the database.
  std::optional<store::Reader> reader;
  std::mutex spareReadersMutex;
  std::vector<store::Reader> spareReaders;
  std::vector<core::Project> projects;
  /// The provider instances that have refused a turn for their usage limit.
  std::map<std::string, core::KnownLimit> limits;
  /// Must not change anything before it returns.
  std::function<void()> onSettingsChange;

private:
  std::optional<std::string> loggedProblem_;
  std::shared_ptr<const config::Settings> seenSettings_;
  std::shared_ptr<const Providers> providers_;
};

} // namespace t3::engine
