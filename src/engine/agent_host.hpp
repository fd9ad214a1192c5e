#pragma once

#include "line_splitter.hpp"

#include "t3/base/abridged_json.hpp"
#include "t3/drivers/driver.hpp"
#include "t3/engine/loop.hpp"
#include "t3/process/crash_notes.hpp"
#include "t3/process/keeper.hpp"
#include "t3/store/transaction.hpp"

namespace t3::engine {

/// One agent process: moves bytes between its keeper and its driver.
class AgentHost final : private process::KeeperListener {
public:
  class Owner {
  public:
    virtual ~Owner() = default;

    virtual void onAgentInput(core::Input input) = 0;
    /// A burst of output has been read to its end.
    virtual void onAgentPause() = 0;
    /// The keeper has all that was sent.
    virtual void onAgentInputTaken() = 0;
    virtual void onAllocation(core::AllocationChanged change) = 0;
    /// The owner may destroy the host.
    virtual void onAgentExit(core::AgentExited exit) = 0;
  };

  /// `conversation` is null if its saved state could not be read. Such an agent can only be stopped.
  AgentHost(Owner& owner, Path folder, store::AgentCursor cursor,
            std::unique_ptr<drivers::Conversation> conversation, std::string token);

  void launch(Loop& loop, const process::Command& command);
  void attach(Loop& loop);

  /// Calls `say(Conversation&, Output&)`. Its lines are sent after the next commit.
  template <class Say>
  void tell(Say say) {
    drivers::Output output;
    if (conversation_) {
      say(*conversation_, output);
      unsaved_ = true;
    }
    take(output);
  }

  [[nodiscard]] bool hasUnsavedProgress() const { return unsaved_; }
  [[nodiscard]] bool hasUnsavedInputs() const { return !newInputs_.empty(); }
  /// Puts the cursor and the new inputs into a write. Give it to `saved` once it is committed.
  void save(store::ThreadWrite& write);
  void saved(std::uint64_t outputOffset, std::vector<store::AgentInput> inputs);
  void stop();
  void pace(Duration interval) { link_->pace(interval); }

  [[nodiscard]] const core::AgentId& id() const { return cursor_.id; }
  [[nodiscard]] const Path& folder() const { return folder_; }
  [[nodiscard]] int pid() const { return link_ ? link_->agentPid() : 0; }
  /// Sentences on where a start is stuck.
  [[nodiscard]] std::string diagnosis() const;

private:
  void onOutput(std::string_view bytes) override;
  void onInputTaken(std::uint64_t number) override;
  void onErrors() override;
  void onExit(process::AgentExit exit) override;

  void read(std::string_view bytes);
  void receive(std::string_view line, std::uint64_t offset);
  void noteIfRisky(std::uint64_t offset, std::size_t lineBytes);
  void onAbridged(const Result<AbridgedJson>& line);
  void reportLine(std::string message);
  void reportExit(process::AgentExit exit);
  void take(drivers::Output& output);
  [[nodiscard]] core::Failure causeOf(const process::AgentExit& exit) const;

  /// A line that is being abridged off the loop, and what has come after it.
  struct LongLine {
    std::uint64_t offset = 0;
    std::string laterOutput;
    std::optional<process::AgentExit> exit;
  };

  Owner& owner_;
  Loop* loop_ = nullptr;
  Path folder_;
  store::AgentCursor cursor_;
  std::unique_ptr<drivers::Conversation> conversation_;
  std::string token_;
  LineSplitter lines_;
  std::shared_ptr<LongLine> longLine_;
  /// By offset, for the lines that are not stored yet and are large enough to exhaust memory.
  std::map<std::uint64_t, process::CrashNote> riskyLines_;
  std::vector<store::AgentInput> newInputs_;
  bool unsaved_ = false;
  std::uint64_t lastSent_ = 0;
  /// It had ended before this daemon came.
  bool foundEnded_ = false;
  /// Empty until its stderr has been seen.
  std::optional<bool> awaitsAllocation_;
  std::unique_ptr<process::KeeperLink> link_;
};

} // namespace t3::engine
