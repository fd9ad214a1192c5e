#pragma once

#include "t3/config/layout.hpp"
#include "t3/config/settings.hpp"
#include "t3/engine/catalogues.hpp"
#include "t3/engine/feed.hpp"
#include "t3/engine/providers.hpp"
#include "t3/store/reader.hpp"

namespace t3::git {
struct Base;
}

namespace t3::engine {

class Threads;
struct Shared;

/// How a thread's credential starts, and no other does.
inline constexpr std::string_view threadTokenPrefix = "t3thread_";

/// Makes a command safe to send again: a repeat gets the first answer and does nothing.
struct IdempotencyKey {
  std::string value;
  /// Whether a refusal is remembered too.
  bool keepsRefusal = false;
};

struct Command {
  core::ThreadId threadId;
  /// All are applied, or none.
  std::vector<core::Input> inputs;
  std::optional<IdempotencyKey> key;
  /// The id was made up for this attempt, so a repeat may have another.
  bool madeUpId = false;
  /// Registered in the same commit.
  std::optional<core::Project> project;
  /// It is about the worktree, which outlasts its thread.
  bool reachesDeleted = false;
  /// May refuse the command, seeing its thread with nothing between that and the inputs.
  std::function<Result<>(const core::ThreadState&)> guard;
  /// More threads, which get their inputs in the same commit or not at all.
  std::vector<std::pair<core::ThreadId, std::vector<core::Input>>> others;
  // Stored in the same commit, if the command is not refused.
  std::shared_ptr<const core::AutomationChanges> automation;
  std::shared_ptr<const core::BatchChanges> batch;
  /// For the processes of the thread that it makes. They are never in the database.
  std::optional<process::Environment> variables;
};

struct Accepted {
  store::Receipt receipt;
  bool repeated = false;
};

struct RunningAgent {
  core::ThreadId threadId;
  int pid = 0;
};

struct Load {
  std::size_t threadsInMemory = 0;
  std::size_t activeRuns = 0;
  std::size_t queuedRuns = 0;
  std::size_t pendingRequests = 0;
  core::Sequence sequence = 0;
};

/// The policy and the settings, as a daemon that started now would read them.
Result<config::SettingsFile> openSettings(const config::Layout& layout);

/// Decides, commits, publishes and carries out effects. For the loop's thread only.
class Engine {
public:
  /// The caller holds the data directory's lock. No process is started or stopped before `start`.
  static Result<std::unique_ptr<Engine>> open(Loop& loop, const config::Layout& layout);
  ~Engine();

  /// Where agents on this machine reach the daemon. Call it before `start`.
  void setLocalOrigin(std::string origin);
  /// For `drivers::ToolServer`. The names outlive the engine.
  void setWritingTools(std::vector<std::string_view> names);

  /// Records what agents that have ended left behind. `start` begins with this.
  Result<> catchUp();
  /// Adopts the agents that are known, ends those that are not, and takes up unfinished work.
  Result<> start();
  /// Ends when no agent is attached and all is committed, or after a few seconds.
  Async<bool> settle();
  /// Stops or lets go of every agent, then settles.
  Async<bool> stop(bool keepAgents);

  /// Answers after the commit.
  Async<Result<Accepted>> dispatch(Command command);
  /// One input that comes from t3d itself, for a thread that may be deleted.
  Async<Result<>> give(core::ThreadId id, core::Input input);
  /// The one entry for all that is not a thread's: projects, schedules, credentials and notifications. A
  /// repeat of the key is not looked for here, and would find `subjectId` in its receipt.
  Async<Result<>> commit(store::Transaction transaction, std::optional<IdempotencyKey> key = {},
                         std::string subjectId = {});
  /// What the command with this key gave, if there was one.
  Async<Result<std::optional<Accepted>>> recall(std::optional<IdempotencyKey> key);
  /// Stores a refusal under its key, if the key asks for that, and gives it back.
  Async<Error> refuse(Error error, std::optional<IdempotencyKey> key);

  /// Until the result is destroyed no run starts in this thread, nor in the checkout with this top unless
  /// that is empty. Refused while one works there, or another has the hold.
  Result<std::shared_ptr<void>> holdCheckout(const core::ThreadId& id, const std::string& top);

  /// Checks that the plan's branch can be made, and finds its base as seen from `checkout`. It joins a fetch
  /// of that base which is under way in the repository.
  Async<Result<git::Base>> resolvePlan(Path checkout, core::WorktreePlan plan);

  /// Until the result is destroyed the thread's agent, which waits for another, leaves its place free.
  std::shared_ptr<void> blockOnWait(const core::ThreadId& id);
  [[nodiscard]] bool isBlockedOnWait(const core::ThreadId& id) const;

  /// The thread whose agent has this credential, or null. Valid until the next suspension.
  [[nodiscard]] const core::ThreadState* threadOfCredential(std::string_view token) const;

  /// Replaces a thread's title with one from its provider, later, unless someone else does first.
  void generateTitle(const core::Thread& thread, std::string_view firstMessage);

  /// As decided, which may be a moment ahead of what is committed. Oldest first, deleted ones too.
  [[nodiscard]] const std::vector<core::Project>& projects() const;
  /// Null if it does not exist or is deleted. Valid until the next suspension.
  [[nodiscard]] const core::Project* findProject(const core::ProjectId& id) const;
  /// Where the thread's agent works.
  [[nodiscard]] std::string folderOf(const store::ThreadRecord& record) const;
  /// Null unless the thread is in memory. Valid until the next suspension.
  [[nodiscard]] const core::ThreadState* liveThread(const core::ThreadId& id) const;
  [[nodiscard]] bool hasLiveThreads(const core::ProjectId& id) const;
  [[nodiscard]] std::vector<RunningAgent> agents() const;
  [[nodiscard]] Load load() const;
  /// Whether a run of this provider instance has met a usage limit that has not lifted.
  [[nodiscard]] bool isAtLimit(const std::string& instanceId) const;

  /// For single rows by key, which take microseconds. Anything longer goes through `read`.
  store::Reader& lookup();

  /// Runs `work(store::Reader&)`, which returns a Result, off the loop and on one commit.
  template <class Work>
  auto read(Work work) {
    return loop().offload(Pool::Reads, {}, [this, work = std::move(work)]() mutable {
      std::optional<decltype(work(std::declval<store::Reader&>()))> value;
      const auto opened = withReader([&](store::Reader& reader) { value.emplace(work(reader)); });
      return opened ? std::move(*value) : std::unexpected(opened.error());
    });
  }

  /// Whether it has started, and is not stopping.
  [[nodiscard]] bool isOnline() const;
  Loop& loop();
  Feed& feed();
  [[nodiscard]] const config::Layout& layout() const;
  [[nodiscard]] const std::string& environmentId() const;
  std::shared_ptr<const config::Settings> settings();
  std::optional<std::string> settingsProblem();
  std::shared_ptr<const Providers> providers();
  Catalogues& catalogues() { return catalogues_; }

private:
  explicit Engine(std::unique_ptr<Shared> shared);
  Result<> withReader(const std::function<void(store::Reader&)>& work);

  std::unique_ptr<Shared> shared_;
  std::unique_ptr<Threads> threads_;
  Catalogues catalogues_{*this};
};

} // namespace t3::engine
