#pragma once

// Stands in for every keeper, agent and check command. It defines `process::KeeperLink`'s factories, so the
// linker leaves the real ones out. Like them, its processes outlive an engine.

#include "t3/base/json.hpp"
#include "t3/process/keeper.hpp"

#include <nlohmann/json.hpp>

#include <deque>
#include <mutex>

namespace t3::simulation {

/// What became of one message at the agents.
struct Turn {
  /// How often a model read it, and of how many of those a reboot may have hidden the proof.
  int deliveries = 0;
  int unproved = 0;
  std::string said;
  bool ended = false;
  bool checkPassed = false;
};

struct FakeProcess {
  std::string threadId;
  bool isCheck = false;
  /// Otherwise it speaks ACP, and cannot be steered.
  bool speaksClaude = false;
  std::string output;
  std::uint64_t acknowledged = 0;
  std::uint64_t lastInput = 0;
  std::optional<process::AgentExit> exit;
  /// Tells its link, if it has one, that there is news.
  std::function<void()> notify;

  /// The ids and texts of the prompts that it has been sent, and that its model has not read.
  std::deque<std::pair<Json, std::string>> unread;
  /// The words that its model has read, each with the end of the output that shows it.
  std::vector<std::pair<std::string, std::uint64_t>> proofs;
  /// The ids of the prompts that it is answering; and the last word of the first.
  std::vector<Json> prompts;
  std::string word;
  bool asking = false;
  bool ignoresCancel = false;
};

/// The messages and tasks' results in a text, as "message-1" and "task-message-1".
std::vector<std::string> wordsIn(const std::string& text);

class Machine {
public:
  static Machine& get();

  void receive(FakeProcess& agent, const std::string& line);
  /// Has the model read the oldest prompt that waits.
  void read(FakeProcess& agent);
  void say(FakeProcess& agent, const std::string& text);
  static void ask(FakeProcess& agent);
  void endTurn(FakeProcess& agent);
  void exit(FakeProcess& process, process::ExitStatus status);
  /// Every process vanishes, with the output that no engine has acknowledged.
  void reboot();

  std::vector<std::shared_ptr<FakeProcess>> alive();

  /// For `processes`, which the engine's pool changes too.
  std::mutex mutex;
  std::map<Path, std::shared_ptr<FakeProcess>> processes;
  /// By the last word of the message.
  std::map<std::string, Turn> turns;
  std::map<std::string, std::string> lastWordOfThread;
  std::vector<std::string> faults;
};

} // namespace t3::simulation
